"""Whether the settings for thinking are accepted and have effect, and reasoning can be replayed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...findings.rule import Findings, Found, Rule, Topic, openapi
from ...wire.api import OffSwitch
from ...wire.jsontext import as_object
from ...wire.reply import Reply
from ...wire.text import count_words
from ...wire.usage import part_of
from ..errors import variants
from ..errors.complaints import blames_thinking, complaint, was_accepted
from ..errors.variants import is_left_to_the_script, turn_thinking_off
from .lost_input import UNPROVEN

TOPIC = Topic("Thinking")

_EFFORT = openapi("ReasoningEffort")
_EMPTY_THOUGHT_TOKENS = 4  # a server may count the tags around a thought that is empty

EFFORT_NOT_OFFERED = TOPIC.rule(
    "effort_not_offered",
    "note",
    "rejected",
    "The model shows no thinking, and takes no effort setting.",
    why="That is usual for such a model. It matters only to an application that always sends one.",
    fix="Nothing, unless the model can think.",
    workaround="Leave the effort setting out.",
    bad='400 for "reasoning_effort": "low"',
    good="200 OK",
    source=_EFFORT,
)
EFFORT_REJECTED = TOPIC.rule(
    "effort_rejected",
    "warn",
    "rejected",
    "The model thinks, and the server refuses a low effort setting.",
    why="Agents send the setting to any model that thinks, and get an error.",
    fix="Accept the setting, and map it to the nearest one that the model has.",
    workaround="Leave the effort setting out.",
    bad='400 for "reasoning_effort": "low"',
    good="200 OK",
    source=_EFFORT,
    any_client=True,
)
EFFORT_WITH_TOOLS = TOPIC.rule(
    "effort_with_tools_rejected",
    "warn",
    "rejected",
    "The server takes an effort setting, and takes tools, but refuses the two together.",
    why="Agents send both in every request.",
    fix="Accept the two together.",
    workaround="Leave the effort setting out of requests that have tools.",
    bad='400 for "reasoning_effort": "low" beside "tools"',
    good="200 OK",
    source="https://github.com/veryfront/veryfront-code/pull/3837",
    any_client=True,
)
SWITCH_IGNORED = TOPIC.rule(
    "thinking_switch_ignored",
    "warn",
    "server",
    "The usual switch that turns thinking off is accepted, and the model still thinks.",
    why="The application waits and pays for thinking, which can also use up a small token limit.",
    fix="Turn the model's thinking off, or refuse the switch with a 400.",
    workaround="Allow for thinking in the token limit: no switch turned it off.",
    bad='"reasoning_effort": "none", and reasoning in the reply',
    good="no reasoning",
    source="https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/2047",
    any_client=True,
)
SWITCH_REJECTED = TOPIC.rule(
    "thinking_switch_rejected",
    "note",
    "rejected",
    "The server refuses the usual switch that turns thinking off.",
    why="Some models always think, and some servers have a switch of their own.",
    fix="Accept the switch, if the model can answer without thinking.",
    workaround=SWITCH_IGNORED.workaround,
    bad='400 for "reasoning_effort": "none"',
    good="200 OK, and no reasoning",
    source=_EFFORT,
)
REPLAY_DROPPED = TOPIC.rule(
    "replayed_reasoning_dropped",
    "warn",
    "server",
    "Reasoning that is sent back in a tool loop is accepted, and never shown to the model.",
    why="The model loses its plan at each tool call. The prompt's token count shows it.",
    fix="Pass replayed reasoning, under each of its names, to a template that renders it.",
    workaround="Put what the model must remember in the text of the assistant's message.",
    bad="30 more prompt tokens for a turn with 170 words of reasoning",
    good="230 more",
    source="https://github.com/QwenLM/qwen-code/issues/4285",
    any_client=True,
)
OTHER_NAME_UNREAD = TOPIC.rule(
    "reasoning_name_unread",
    "note",
    "server",
    "Replayed reasoning is taken only under the name that the server itself uses.",
    why="It matters to a client that renames the member, or to a history from another server.",
    fix="Read both reasoning_content and reasoning.",
    bad='400, or no more prompt tokens, for "reasoning"',
    good="the same prompt under either name",
    source=REPLAY_DROPPED.source,
)


def thinks(reply: Reply) -> bool:
    if any(turn.reasoning for turn in reply.turns):
        return True
    usage = reply.usage
    if usage is None or usage.reasoning_tokens <= _EMPTY_THOUGHT_TOKENS:
        return False
    # A count that leaves no token for the answer is wrong, and shows nothing.
    has_answer = any(turn.text or turn.calls for turn in reply.turns)
    return usage.reasoning_tokens < usage.output_tokens or not has_answer


def _states_its_thinking(reply: Reply) -> bool:
    """A total that is too high may be hidden thinking. It may also just be wrong."""
    if any(turn.reasoning for turn in reply.turns):
        return True
    output = reply.usage_names.output or ""
    return part_of(as_object(reply.reported_usage), output, "reasoning_tokens") > 0


def switch_in(reply: Reply) -> OffSwitch | None:
    """The off switch that the request had."""
    for switch in reply.api.off_switches:
        if reply.ask.members.get(switch.member) == switch.value:
            return switch
    return None


def refusal(rule: Rule, path: str, refused: Reply, accepted: Reply, detail: str = "") -> Found:
    seen = f"HTTP {refused.status} {detail}".strip()
    return rule.at(path, "HTTP 200", seen, step=refused.step, against=accepted.step)


def check_effort(
    member: str, alone: Reply, with_tools: Reply, plain: Reply, tools: Reply
) -> Findings:
    """`plain` and `tools` are the same two kinds of request, without the setting in `member`."""
    needed = switch_in(plain)
    if needed and not switch_in(alone) and blames_thinking(alone):  # as it does with no setting
        found = refusal(variants.REFUSED_WHILE_THINKING, "status", alone, plain)
        yield replace(found, workaround=turn_thinking_off(needed))
    elif is_left_to_the_script(alone) and was_accepted(plain):
        rule = EFFORT_REJECTED if thinks(plain) else EFFORT_NOT_OFFERED
        yield refusal(rule, member, alone, plain)
    elif is_left_to_the_script(with_tools) and was_accepted(alone) and was_accepted(tools):
        switch = switch_in(tools)
        if switch and not switch_in(plain):  # the run has had to turn thinking off for tools
            found = refusal(variants.REFUSED_WHILE_THINKING, "tools", with_tools, alone)
            yield replace(found, workaround=turn_thinking_off(switch))
        else:
            yield refusal(EFFORT_WITH_TOOLS, member, with_tools, alone, f"for {member} with tools")


def is_switched_off(reply: Reply) -> bool:
    return reply.answered and not thinks(reply)


def check_switches(tried: Sequence[tuple[OffSwitch, Reply]], thinking: Reply) -> Findings:
    """The usual switch is first, and one that worked is last. `thinking` had none."""
    usual, reply = tried[0]
    if is_left_to_the_script(reply):
        found = refusal(SWITCH_REJECTED, usual.member, reply, thinking)
    elif thinks(reply) and _states_its_thinking(reply):
        seen = f"thinking, with {usual.as_written}"
        found = SWITCH_IGNORED.at(usual.member, "no thinking", seen, step=reply.step)
    else:
        return
    last, last_reply = tried[-1]
    if is_switched_off(last_reply):
        found = replace(found, workaround=f"Turn thinking off with {last.as_written}.")
    yield found


class Replayed(NamedTuple):
    """The turn after a call, in which the call's reasoning was sent back."""

    reply: Reply
    reasoning: str
    is_usual: bool  # under the server's own name for it, or the one that most clients send


def is_reasoning_lost(reasoning: str, first: Reply, second: Reply) -> bool:
    """`second` adds a turn with this reasoning to the prompt of `first`.

    A word is at least a token. The margin is for a setting that changes the prompt a little.
    """
    if not (first.usage and second.usage):
        return False
    added = second.usage.input_tokens - first.usage.input_tokens
    return 0 < added < 0.9 * count_words(reasoning)


def check_replays(sent: Mapping[str, Replayed], first: Reply, rejected: Rule) -> Findings:
    """`sent` is by the name of the member that held the reasoning, the server's own name first."""
    own = next(iter(sent.values()))
    if is_left_to_the_script(own.reply):
        yield _own_form_refused(rejected, own.reply, first)
        return
    if not own.reply.answered:
        return
    if not (first.usage and own.reply.usage):
        yield UNPROVEN.at("usage", "token counts", "none", step=own.reply.step)
    yield from _check_each_name(sent, first)


def _check_each_name(sent: Mapping[str, Replayed], first: Reply) -> Findings:
    """A loss is a warning under a usual name. Under another name, it is only a note."""
    own_name = next(iter(sent))
    lost = []
    arrived = []
    for name, one in sent.items():
        if is_reasoning_lost(one.reasoning, first, one.reply):
            lost.append(name)
        elif one.reply.answered:
            arrived.append(name)
    for name, one in sent.items():
        if name in lost and one.is_usual:
            found = _dropped(REPLAY_DROPPED, name, one, first)
        elif name in lost and own_name in arrived:
            found = _dropped(OTHER_NAME_UNREAD, name, one, first)
        elif is_left_to_the_script(one.reply):
            found = refusal(OTHER_NAME_UNREAD, name, one.reply, sent[own_name].reply)
        else:
            continue
        if arrived:
            found = replace(found, workaround=f"Send reasoning back as {arrived[0]}.")
        yield found


def _own_form_refused(rejected: Rule, refused: Reply, first: Reply) -> Found:
    """The rest of the turn may be the cause, and the probes of the tool loop report that."""
    path = refused.api.member_names.get("messages", "messages")
    if "reasoning" in complaint(refused):
        return refusal(rejected, path, refused, first)
    found = refusal(UNPROVEN, path, refused, first)
    message = "The turn after the call is refused, so it shows nothing about its reasoning."
    return replace(found, message=message, hint="See the probes of the tool loop.")


def _dropped(rule: Rule, name: str, replayed: Replayed, first: Reply) -> Found:
    expected = f"a prompt that grows by its {count_words(replayed.reasoning)} words"
    seen = "one that grows by fewer tokens than that"
    return rule.at(name, expected, seen, step=replayed.reply.step, against=first.step)
