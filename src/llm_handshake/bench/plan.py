"""The requests of a bench: a first one alone, the rest of the warm-up, and the measured ones."""

from __future__ import annotations

from dataclasses import replace

from ..catalogue.registry import all_apis
from ..common.errors import InputError, check_range, unknown
from ..config import DEFAULT_OUTPUT_TOKENS, DEFAULT_TIMEOUT, Config
from ..engine.plan import Plan, Planned, within_limits
from ..probes.probe import Probe
from ..probes.prompts import STORY
from ..probes.step import Step, Tuning
from ..probes.suite import Suite
from ..wire.api import Dialect
from ..wire.ask import Ask, user
from .model import DEFAULT_API

DEFAULT_REQUESTS = 20
DEFAULT_CONCURRENCY = 2  # on the command line
_PYTHON_CONCURRENCY = 4  # from Python, for a Config that gives none
MAX_REQUESTS = 1000
MAX_OUTPUT_TOKENS = 250_000  # every event is kept until the run ends

# The names of the three probes.
FIRST = "first-request"
WARM_UP = "warm-up"
MEASURED = "bench"


def build_bench_plan(
    config: Config,
    requests: int = DEFAULT_REQUESTS,
    warmup: int | None = None,
    api: str = DEFAULT_API,
) -> Plan:
    """What `run_bench` would send.

    By default the warm-up loads the model, and then opens each connection.
    """
    # A bench adapts nothing, so that two of them measure the same thing.
    concurrency = config.concurrency or _PYTHON_CONCURRENCY
    config = replace(
        config,
        concurrency=concurrency,
        timeout=config.timeout or DEFAULT_TIMEOUT,
        token_limit_field=Tuning(config).limit_member,
    )
    if warmup is None:
        warmup = 1 if concurrency == 1 else 1 + concurrency
    _check(config, requests, warmup)
    probes = _probes(Suite(_dialect(api)), requests, warmup)
    planned = []
    for probe in probes:
        planned += [Planned(step, probe, step.build(Tuning(config))) for step in probe.steps]
    return within_limits(Plan(config, probes, tuple(planned), {}, adapts=False))


def _probes(suite: Suite, requests: int, warmup: int) -> tuple[Probe, ...]:
    first, *warming = [_step(suite, f"warm-up-{n}", n) for n in range(1, warmup + 1)]
    measured = [_step(suite, f"request-{n}", warmup + n) for n in range(1, requests + 1)]
    probes = [Probe(FIRST, "streaming", "whether there is anything to measure", (first,))]
    if warming:
        summary = "judged, and left out of the figures"
        probes.append(Probe(WARM_UP, "streaming", summary, tuple(warming), needs=(FIRST,)))
    probes.append(Probe(MEASURED, "streaming", "judged and timed", tuple(measured), needs=(FIRST,)))
    return tuple(probes)


def _dialect(name: str) -> Dialect:
    dialects = {api.name: api for api in all_apis() if isinstance(api, Dialect)}
    if name not in dialects:
        raise unknown("API", name, dialects, f"choose from {', '.join(dialects)}")
    return dialects[name]


def _step(suite: Suite, name: str, number: int) -> Step:
    # No two prompts start alike, so a cache cannot answer for the model.
    ask = Ask(user(f"{number}. {STORY}"), stream=True, stream_usage=True)
    return suite.step(name, ask, any_answer=True, repeatable=False, plain=True)


def _check(config: Config, requests: int, warmup: int) -> None:
    if not config.model:
        raise InputError("bench needs a chat model: pass --model, or set OPENAI_MODEL")
    if config.upstream_url or config.repeat > 1:
        raise InputError(
            "bench measures one endpoint once, so it takes neither an upstream nor a repeat count"
        )
    check_range("--requests", requests, 1, MAX_REQUESTS)
    check_range("--warmup", warmup, 1, MAX_REQUESTS)
    tokens = (requests + warmup) * (config.max_output_tokens or DEFAULT_OUTPUT_TOKENS)
    if tokens > MAX_OUTPUT_TOKENS:
        raise InputError(
            f"bench is not a load tester: this asks for {tokens:,} output tokens, and the limit is "
            f"{MAX_OUTPUT_TOKENS:,}; lower --requests or --max-output-tokens"
        )
