"""Refusals that went away when the run sent the same request in another form."""

from __future__ import annotations

from ...findings.rule import Topic, openapi
from ...wire.api import OffSwitch
from ...wire.reply import Reply
from . import status
from .complaints import wants_higher_limit, was_accepted
from .refusals import named_paths

TOPIC = Topic("Refusals that have a workaround")

REFUSED_WHILE_THINKING = TOPIC.rule(
    "refused_while_thinking",
    "warn",
    "rejected",
    "The server refuses this request while the model thinks, and accepts it with thinking off.",
    why="Thinking is on by default, so an application gets an error until it turns thinking off.",
    fix="Accept the request in both modes.",
    workaround="Turn thinking off for this request.",
    bad="400 for a forced tool call in thinking mode",
    good="200 OK",
    source="https://github.com/deepseek-ai/DeepSeek-V3/issues/1376",
    any_client=True,
)
FORCED_CHOICE_REJECTED = TOPIC.rule(
    "forced_choice_rejected",
    "warn",
    "rejected",
    "The server refuses a tool_choice that names a function, and accepts the tools without it.",
    why="Frameworks name a function to get structured output, and get an error.",
    fix="Accept a named tool_choice.",
    bad='400 for "tool_choice": {"type": "function", ...}',
    good="200 OK",
    source=openapi("CreateChatCompletionRequest.tool_choice"),
    any_client=True,
)
STRING_INPUT_REJECTED = TOPIC.rule(
    "string_input_rejected",
    "warn",
    "rejected",
    "The server refuses a string as input, and accepts a list of messages.",
    why="Most applications send a single prompt as a string, and get an error.",
    fix="Read a string as one user message.",
    workaround="Send input as a list of messages.",
    bad='400 for "input": "Hello"',
    good="200 OK",
    source=openapi("CreateResponse.input"),
    any_client=True,
)
STREAM_REQUIRED = TOPIC.rule(
    "stream_required",
    "warn",
    "rejected",
    "The server refuses to send a whole reply, and accepts the request as a stream.",
    why="SDKs ask for a whole reply by default, and get an error.",
    fix="Collect the stream on the server, and send it as one reply.",
    workaround='Send "stream": true, and join the chunks.',
    bad='400 for "stream": false',
    good="200 OK",
    source="https://github.com/infiniflow/ragflow/issues/5912",
    any_client=True,
)


def turn_thinking_off(switch: OffSwitch) -> str:
    """The workaround for REFUSED_WHILE_THINKING."""
    return f"Turn thinking off for this request, with {switch.as_written}."


def is_left_to_the_script(reply: Reply) -> bool:
    """Whether the probe expects this refusal, and so judges it itself.

    A refusal of the token limit, or one that the setup causes, is judged as usual.
    """
    if not reply.expected.may_be_refused or reply.status not in (400, 422):
        return False
    if was_accepted(reply) or wants_higher_limit(reply):
        return False
    if named_paths(reply).keys() & reply.api.limit_members:
        return False
    return all(finding.cause != "setup" for finding in status.check(reply))
