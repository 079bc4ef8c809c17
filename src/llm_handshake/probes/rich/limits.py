"""The group `limits`: requests of a coding agent's size. They cost too much to be in `all`.

The group also has the rarer forms of an agent's requests: see each dialect's rare_forms.py.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...findings.rule import Findings
from ...rules.turn import caching, lost_input
from ...wire.ask import Ask, Message, Tool, user
from ...wire.reply import Reply
from ..probe import Probe, Run, Script, Stage, compare, script
from ..prompts import BOTH_TOOLS, GREETING, closed_object
from ..step import Step
from ..suite import Suite
from .building import words

GROUP = "limits"

_OUTPUT_LIMIT = 32_000  # what Claude Code, OpenCode and Qwen Code ask for
_TOOL_COUNT = 129  # one more than the commonest limit
PREFIX = f"Notes: {words(1500)}"  # OpenAI caches from 1,024 tokens
_REPEATED = Ask(user(f"{PREFIX}\n\n{GREETING}"))

Measure = Callable[[Reply], dict[str, float]]
RepeatCheck = Callable[[Reply, Reply], Findings]


def probes(suite: Suite) -> list[Probe]:
    prompt = _agent_prompt(suite)
    return [prompt, _output_limit(suite), _many_tools(suite, prompt.steps[0]), prompt_cache(suite)]


def in_group(probe: Probe) -> Probe:
    """For a probe of what agents send now and then, which `all` has no time for."""
    return probe._replace(area=GROUP, groups=(GROUP,), opt_in=True)


def limits_probe(
    name: str,
    summary: str,
    steps: tuple[Step, ...],
    *,
    capability: str,
    needs: tuple[str, ...],
    measure: Measure,
    script: Script | None = None,
) -> Probe:
    """`measure` reads the last reply that was accepted, which may be to a shrunk request."""

    def measure_last(replies: list[Reply]) -> dict[str, float]:
        accepted = [reply for reply in replies if reply.answered]
        return measure(accepted[-1]) if accepted else {}

    return Probe(
        name,
        GROUP,
        summary,
        steps,
        (GROUP,),
        script,
        needs,
        opt_in=True,
        stage=Stage.LATE,
        measure=measure_last,
        exercises=(capability,),
    )


def _agent_prompt(suite: Suite) -> Probe:
    def measure(reply: Reply) -> dict[str, float]:
        # A request that was shrunk is well under the limit, which its finding gives.
        if reply.usage is None or rules not in reply.ask.prompt_text:
            return {}
        return {"prompt_tokens_read": reply.usage.input_tokens}

    rules = f"Rules: {words(5000)}"
    # Qwen Code has a description of this length.
    tools = (*BOTH_TOOLS, Tool("run_command", words(1800), closed_object()))
    messages = (
        Message("system", rules),
        Message("user", f"Files: {words(5000)}\n\n{GREETING}"),
    )
    step = suite.counted_step("agent-prompt", Ask(messages, tools=tools), shrink=True, alone=True)
    return limits_probe(
        step.name,
        "a prompt of 12,000 tokens, with tools, is read whole",
        (step,),
        capability="agent-prompt",
        needs=suite.names("chat"),
        measure=measure,
        script=compare(lost_input.check_long_prompt, reply=step),
    )


def _output_limit(suite: Suite) -> Probe:
    step = suite.step(
        "large-output-limit",
        Ask(user(GREETING), limit=_OUTPUT_LIMIT, stream=True),
        tests_limit=True,
        any_answer=True,
        shrink=True,
        alone=True,
        request={"hang_up_after": 3},
    )
    return limits_probe(
        step.name,
        "a token limit of 32,000 is accepted; the stream is closed at once",
        (step,),
        capability="large-output-limit",
        needs=suite.names("chat", "stream"),
        measure=lambda reply: {"output_tokens_allowed": reply.ask.limit or 0},
    )


def _many_tools(suite: Suite, longer: Step) -> Probe:
    tools = tuple(Tool(f"t{number}", "Run", closed_object()) for number in range(_TOOL_COUNT))
    ask = Ask(user(GREETING), tools=tools)
    step = suite.counted_step("many-tools", ask, shrink=True, alone=True, size_matters=False)
    probe = limits_probe(
        step.name,
        "129 tools are accepted",
        (step,),
        capability="many-tools",
        needs=suite.names("chat"),
        measure=lambda reply: {"tools_accepted": len(reply.ask.tools)},
        script=compare(lost_input.check_same_cut, reply=step, longer=longer),
    )
    return probe._replace(unless=suite.names("tools-offered"))


def prompt_cache(
    suite: Suite, ask: Ask = _REPEATED, check: RepeatCheck = caching.check_repeat
) -> Probe:
    def measure(reply: Reply) -> dict[str, float]:
        return {"tokens_cached_on_a_repeat": reply.usage.cached_tokens} if reply.usage else {}

    first = suite.counted_step("prompt-cache", ask)
    again = suite.counted_step("prompt-cache-again", ask, completed_from=(first.name,))
    return limits_probe(
        first.name,
        "a repeated prompt has the same token count, with its cached tokens inside it",
        (first, again),
        capability="prompt-cache",
        needs=suite.names("chat"),
        measure=measure,
        script=script(partial(_send_twice, check, again), first=first),
    )


def _send_twice(check: RepeatCheck, again: Step, first: Step) -> Run:
    cold = yield first
    if not cold.answered:
        return []
    repeated = yield again
    return check(cold, repeated)
