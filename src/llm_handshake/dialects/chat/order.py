"""The order of a chat stream: the role first, each piece once, one finish_reason, then [DONE]."""

from __future__ import annotations

from itertools import pairwise

from ...common.words import counted
from ...findings.describe import keyword
from ...findings.rule import Findings, Topic, openapi
from ...rules.turn import agent_loop, limits, stop, structured, text, tools, usage
from ...wire.reply import Reply
from .choices import Choice, choices_of
from .completion import FINISH_MISSING

TOPIC = Topic("Chat: the order of a stream", order=2)

_SOURCE = openapi("CreateChatCompletionStreamResponse")

DONE_MISSING = TOPIC.rule(
    "done_missing",
    "warn",
    "server",
    "The stream ends without data: [DONE].",
    why="The main SDKs end with the body, "
    "but some clients wait for it forever or count the request as failed.",
    fix="Send data: [DONE] and a blank line after the last chunk.",
    bad="the last chunk, then the end",
    good="the last chunk, then data: [DONE]",
    source=openapi("CreateChatCompletionRequest.stream_options"),
    needs_content=True,
)
DONE_EARLY = TOPIC.rule(
    "data_after_done",
    "fail",
    "server",
    "Chunks follow data: [DONE].",
    why="Clients stop reading at [DONE], so the text, finish reason or usage after it is lost.",
    fix="Send [DONE] last.",
    bad="data: [DONE], then the usage chunk",
    good="the usage chunk, then data: [DONE]",
    source=_SOURCE,
)
DONE_REPEATED = TOPIC.rule(
    "done_repeated",
    "warn",
    "server",
    "The stream has data: [DONE] more than once.",
    why="Clients that finish on each one run their completion handlers twice.",
    fix="A gateway that adds its own [DONE] must drop the upstream's.",
    bad="data: [DONE] twice",
    good="data: [DONE] once",
    source=_SOURCE,
)
ROLE_MISSING = TOPIC.rule(
    "role_missing",
    "fail",
    "server",
    "No delta of the stream has the assistant role.",
    why="Stream helpers throw when they build the final message, or leave its role empty.",
    fix='Send "role": "assistant" in the first delta of each choice.',
    bad='"delta": {"content": "Hi"}',
    good='"delta": {"role": "assistant", "content": "Hi"}',
    source=_SOURCE,
    needs_content=True,
)
ROLE_REPEATED = TOPIC.rule(
    "role_repeated",
    "warn",
    "server",
    "The role is sent again in later deltas.",
    why="It is allowed, but clients that append every string member end up with "
    "assistantassistant as the role.",
    fix="Send the role in the first delta only.",
    bad='"role": "assistant" in every delta',
    good='"role": "assistant" once',
    source=_SOURCE,
)
ROLE_LATE = TOPIC.rule(
    "role_late",
    "fail",
    "server",
    "The role comes only after the answer has begun.",
    why="Stream helpers pass on no text until they have seen the role, "
    "so the start of the answer is not shown.",
    fix="Send the role in the first delta.",
    bad='"content": "Hi", then "role": "assistant"',
    good='"role": "assistant", then "content": "Hi"',
    source=_SOURCE,
)
FINISH_REPEATED = TOPIC.rule(
    "finish_reason_repeated",
    "warn",
    "server",
    "A choice's finish_reason is sent more than once.",
    why="The answer arrives whole, but clients that add chunks up get stopstop as the reason.",
    fix="Send a finish_reason on one chunk of each choice.",
    bad='"stop", then "stop" again',
    good='"stop" once',
    source=_SOURCE,
)
FINISH_CHANGES = TOPIC.rule(
    "finish_reason_changes",
    "fail",
    "server",
    "A choice ends twice, with different reasons.",
    why="Some clients keep the first reason and some the last, so an application may skip "
    "a tool call, or take a cut answer for a whole one.",
    fix="Send a finish_reason on one chunk of each choice. A gateway must not add its own.",
    bad='"tool_calls", then "stop"',
    good='"tool_calls" once',
    source=_SOURCE,
    hides=(FINISH_REPEATED, limits.UNREPORTED, tools.FINISH),
)
AFTER_FINISH = TOPIC.rule(
    "output_after_finish",
    "fail",
    "server",
    "A choice goes on after its finish_reason.",
    why="Clients that stop at the first finish_reason lose the rest of the answer.",
    fix="Keep finish_reason null until the choice's last chunk.",
    bad='"finish_reason": "stop" on every chunk',
    good='"finish_reason": null until the last',
    source=_SOURCE,
    hides=(FINISH_REPEATED, FINISH_CHANGES, limits.UNREPORTED, tools.FINISH, limits.LIMIT_UNPROVEN),
)
TEXT_REPEATED = TOPIC.rule(
    "deltas_repeat_text",
    "fail",
    "server",
    "Deltas repeat text that was already sent.",
    why="Clients append each delta, so the answer comes out with its words repeated.",
    fix="Send only the new text in each delta.",
    bad='"He", "Hello", "Hello!"',
    good='"He", "llo", "!"',
    source=_SOURCE,
    any_client=True,
    hides=(
        structured.INVALID,
        text.ALTERED,
        text.STREAM_DIFFERS,
        agent_loop.TEXT_DAMAGED,
        limits.UNREPORTED,
        limits.LIMIT_IGNORED,
        usage.IMPLAUSIBLE,
        stop.STOP_UNPROVEN,
        limits.LIMIT_UNPROVEN,
    ),
)


def check(reply: Reply) -> Findings:
    if not reply.streamed:
        return
    yield from check_order(reply)
    for choice in choices_of(reply):
        yield from _check_role(choice)


def check_order(reply: Reply) -> Findings:
    """For a chat stream, or a legacy completion's, which has no role."""
    for choice in choices_of(reply):
        yield from _check_repeats(choice)
    if not reply.exchange.hung_up:
        for choice in choices_of(reply):
            yield from _check_ending(choice)
        yield from _check_done(reply)


def _check_role(choice: Choice) -> Findings:
    path = f"{choice.paths.message}.role"
    events = [event for event in choice.role_events if event is not None]
    if not events:
        yield ROLE_MISSING.at(path, '"assistant"', "absent from every delta")
    elif len(events) > 1:
        yield ROLE_REPEATED.at(path, "once", counted(len(events), "time"), events[1])
    elif choice.output_events and choice.output_events[0] < events[0]:
        yield ROLE_LATE.at(path, "in the first delta", "later", events[0])


def _check_ending(choice: Choice) -> Findings:
    path = choice.paths.ending
    if not choice.finishes:
        yield FINISH_MISSING.at(path, "a reason on the last chunk", "none")
        return
    (first_event, first_reason), *repeats = choice.finishes
    ended = first_event or 0
    if choice.output_events and choice.output_events[-1] > ended:
        yield AFTER_FINISH.at(
            path, "null until the last output", "a reason, then more output", ended
        )
    for event, reason in repeats:
        if reason != first_reason:
            seen = f"{keyword(first_reason)}, then {keyword(reason)}"
            yield FINISH_CHANGES.at(path, "one reason", seen, event)
            return
    if repeats:
        yield FINISH_REPEATED.at(path, "once", counted(len(choice.finishes), "time"), repeats[0][0])


def _check_done(reply: Reply) -> Findings:
    if not reply.done:
        yield DONE_MISSING.at("data", "[DONE]", "the end of the body")
        return
    late = reply.events_of(event for event, _ in reply.chunks if event > reply.done[0])
    if late:
        yield DONE_EARLY.at("data", "nothing after [DONE]", counted(len(late), "chunk"), late[0])
    elif len(reply.done) > 1:
        yield DONE_REPEATED.at("data", "one [DONE]", str(len(reply.done)), reply.done[1])


def _check_repeats(choice: Choice) -> Findings:
    pieces = choice.pieces
    # A model in a loop also repeats itself. With three different pieces or more, it does not
    # match the patterns below by chance.
    if len(pieces) < 4 or len(set(pieces[:100])) < 3:
        return
    if all(_extends(earlier, later) for earlier, later in pairwise(pieces)):
        seen = "all the text so far in each delta"
    elif pieces[-1] * 2 == choice.text:
        seen = "the whole text again in the last delta"
    elif pieces[::2] == pieces[1::2]:
        seen = "every delta twice"
    else:
        return
    yield TEXT_REPEATED.at(choice.paths.text, "only new text", seen, choice.output_events[-1])


def _extends(earlier: str, later: str) -> bool:
    return len(later) > len(earlier) and later.startswith(earlier)
