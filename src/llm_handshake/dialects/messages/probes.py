"""The probes of the Messages API.

`all` runs a short list of them, since chat has already shown most of what the server does with a
conversation. The rest of the common probes are the group messages-extended.
"""

from __future__ import annotations

from functools import partial

from ...probes import common, comparisons
from ...probes.probe import Probe, compare
from ...probes.prompts import FEW_TOKENS, FILLER, GREETING, STORY
from ...probes.thinking import effort_probe
from ...rules.turn import lost_input
from ...wire.ask import Ask, Message, user
from ..short_group import instructed_stream
from . import contract, counting, counts, features, finished, lost, rare_forms, thinking
from .suite import SUITE

# What `all` runs, in order, each with the probes that it needs.
_EVERYDAY = {
    "chat": (),
    "stream": ("chat",),
    "token-limit": ("chat", "stream"),
    "stop": ("chat",),
    "system-turn": ("chat",),
    "x-api-key": ("chat",),
    "bearer": ("chat",),
    "invalid-request": ("chat",),
    "tools": ("chat",),
    "tool-result": ("chat", "tools"),  # next, while the server still has that prompt cached
    "tool-stream": ("chat", "stream"),
    "thinking": ("chat", "stream"),
}
_SYSTEM_BLOCK_TOKENS = 20  # at most, for the system prompt without its filler
_SYSTEM_TURN = SUITE.counted_step(
    "system-turn",
    Ask((*user(STORY), Message("system", FILLER))),
    FEW_TOKENS,
    tests=features.SYSTEM_TURN,
    tests_limit=True,
)


def _stream() -> Probe:
    return instructed_stream(
        SUITE,
        "the events build one message, and the system blocks reach the model",
        lost.SYSTEM_DROPPED,
        long_prompt=_SYSTEM_TURN,
        besides=_SYSTEM_BLOCK_TOKENS,
    )


def _system_turn() -> Probe:
    check = partial(lost_input.check_added, lost.SYSTEM_TURN_DROPPED, FILLER)
    return SUITE.probe(
        _SYSTEM_TURN,
        "chat",
        "a system turn after the user's reaches the model, and a cut-off message says so",
        (),
        script=compare(check, more=_SYSTEM_TURN, less=SUITE.cut_story, short=SUITE.greeting),
        exercises=("system-messages",),
    )


def _x_api_key() -> Probe:
    clearing = {"context_management": {"edits": [{"type": "clear_tool_uses_20250919"}]}}
    step = SUITE.counted_step(
        "x-api-key",
        Ask(user(GREETING), members=clearing),
        tests=features.AS_AN_AGENT,
        request={
            "key_headers": (contract.API_KEY,),
            "headers": (("anthropic-beta", "context-management-2025-06-27"),),
        },
    )
    return SUITE.probe(
        step,
        "parameters",
        "the key in x-api-key, with a beta feature; a repeated prompt's counts add up",
        (),
        script=compare(counts.check_disjoint, first=SUITE.greeting, again=step),
        exercises=("headers",),
    )


def _bearer() -> Probe:
    step = SUITE.counted_step(
        "bearer",
        Ask(user(GREETING), members={"thinking": {"type": "disabled"}}),
        tests=features.AS_THE_SDK,
        repeatable=False,
        request={
            "key_headers": (contract.BEARER,),
            "api_headers": ((contract.VERSION_HEADER, contract.LATEST_VERSION),),
        },
    )
    summary = f"the key as a bearer token, with version {contract.LATEST_VERSION} and thinking off"
    return SUITE.probe(step, "parameters", summary, (), exercises=("headers",))


def _with_reported_stop(probe: Probe) -> Probe:
    """In Messages the reply also says which sequence ended it."""
    if probe.name not in SUITE.names("stop", "stop-stream"):
        return probe
    return probe._replace(script=compare(finished.check_stop_reported, reply=probe.steps[0]))


def _probes() -> list[Probe]:
    own = [_stream(), _system_turn(), _x_api_key(), _bearer(), thinking.PROBE]
    own += [*comparisons.probes(SUITE), effort_probe(SUITE)]
    probes = [_with_reported_stop(probe) for probe in common.probes(SUITE, own)]
    grouped = [*common.in_short_and_extended(SUITE, probes, _EVERYDAY), counting.PROBE]
    rare = common.in_dialect(SUITE, rare_forms.PROBES)  # one replaces a common probe
    return list({probe.name: probe for probe in (*grouped, *rare)}.values())


PROBES = _probes()
