"""Chat Completions runs every common probe, and a few that only it has a form for."""

from __future__ import annotations

from ...http.exchange import Request
from ...probes import common
from ...probes.probe import Probe, compare
from ...probes.prompts import BOTH_TOOLS, GREETING, SHORT_LIMIT, STORY
from ...probes.step import Step, Tuning
from ...probes.tools import tool_probe
from ...wire.ask import Ask, user
from . import features, legacy_functions, rare_forms, sdk_forms, second_turn, thinking
from .other_limit import check_other_field
from .suite import SUITE
from .write import write_function

_SAMPLING = {
    "temperature": 0.5,
    "top_p": 1,
    "presence_penalty": 0.1,
    "frequency_penalty": 0.1,
    "seed": 7,
    "user": "llm-handshake",
    "prompt_cache_key": "llm-handshake",
    "response_format": {"type": "text"},
}


def _sampling() -> Probe:
    ask = Ask(user(GREETING), members=_SAMPLING)
    step = SUITE.counted_step("sampling", ask, tests=features.SAMPLING_AND_TEXT_FORMAT)
    summary = "common sampling parameters and spelled-out defaults are accepted"
    return SUITE.probe(
        step, "parameters", summary, ("conversation",), ("chat",), exercises=("sampling",)
    )


def _other_limit() -> Probe:
    def step_with(member: str) -> Step:
        # If the limit is ignored, nothing bounds this request. So it is a stream that we leave.
        return SUITE.step(
            "token-limit-other",
            Ask(user(STORY), limit=SHORT_LIMIT, limit_member=member, stream=True),
            tests_limit=True,
            any_answer=True,
            request={"hang_up_after": 5 * SHORT_LIMIT},
        )

    def build(tuning: Tuning) -> Request:
        return step_with(tuning.other_limit_member).build(tuning)

    step = step_with("")._replace(build=build)
    return SUITE.probe(
        step,
        "parameters",
        "the other token-limit field cuts the answer too",
        ("parameters",),
        ("stream",),
        script=compare(check_other_field, streamed=step, plain=SUITE.cut_story),
        exercises=("token-limit",),
    )


def _legacy_functions() -> Probe:
    functions = [write_function(tool) for tool in BOTH_TOOLS]
    ask = Ask(user(STORY), members={"functions": functions})
    step = SUITE.counted_step("legacy-functions", ask, tests=features.FUNCTIONS)
    return tool_probe(
        SUITE,
        step,
        "the deprecated functions parameter reaches the model",
        capability="legacy-functions",
        groups=("parameters",),
        script=compare(
            legacy_functions.check_offered, offered=step, short=SUITE.greeting, long=SUITE.cut_story
        ),
    )


_OWN = [_sampling(), _other_limit(), _legacy_functions(), second_turn.PROBE]
PROBES = common.probes(SUITE, [*_OWN, *sdk_forms.PROBES, *thinking.PROBES, *rare_forms.PROBES])
