"""The members of a chat completion and of its choices."""

from __future__ import annotations

from ...common.words import counted
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...rules.shapes import NAME, Limited, may, need
from ...rules.turn import answer, limits, stop
from ...rules.turn.logprobs import LOGPROB
from ...wire.reply import Reply
from .calls import CALL
from .choices import choices_of
from .usage_chunk import USAGE

TOPIC = Topic("Chat: the completion", order=1)

_SOURCE = openapi("CreateChatCompletionResponse")

ID_MISSING = TOPIC.rule(
    "completion_id_missing",
    "warn",
    "server",
    "The completion has no id.",
    why="Typed clients require it and refuse the whole reply.",
    fix="Send a unique string as id, the same on every chunk of a stream.",
    bad='{"choices": [...]}',
    good='{"id": "chatcmpl-1", "choices": [...]}',
    source=_SOURCE,
)
CREATED_MISSING = TOPIC.rule(
    "created_missing",
    "warn",
    "server",
    "The completion has no created time.",
    why="Typed clients require it and refuse the whole reply.",
    fix="Send created as Unix time in whole seconds.",
    bad='{"id": "c1"}',
    good='{"id": "c1", "created": 1767225600}',
    source=_SOURCE,
)
STATUS_NOT_200 = TOPIC.rule(
    "success_status_not_200",
    "warn",
    "server",
    "A completion comes with a success status other than 200.",
    why="Code that compares the status with 200 takes the answer for an error, "
    "or for a job to be polled.",
    fix="Answer 200. Some web frameworks default to 201 for a POST.",
    bad="201 Created",
    good="200 OK",
    source=openapi("createChatCompletion"),
)
CHOICES_MISSING = TOPIC.rule(
    "choices_missing",
    "fail",
    "server",
    "The reply has no choices to read.",
    why="Every client reads choices, and most index its first element.",
    fix="Send a choices array; outside a stream's usage chunk it has at least one object.",
    bad='{"id": "c1", "choices": null}',
    good='{"id": "c1", "choices": [{"index": 0, ...}]}',
    source=_SOURCE,
    loses_content=True,
    needs_content=True,
)
MESSAGE_MISSING = TOPIC.rule(
    "message_missing",
    "fail",
    "server",
    "A choice has no message.",
    why="Clients read choice.message.content and crash.",
    fix="Put the answer in a message object with a role and content.",
    bad='{"index": 0, "text": "Hi"}',
    good='{"index": 0, "message": {"role": "assistant", "content": "Hi"}}',
    source=_SOURCE,
    loses_content=True,
)
ROLE_MISSING = TOPIC.rule(
    "message_role_missing",
    "fail",
    "server",
    "The answer's message has no role.",
    why="Clients refuse the message, or append it to the history as it is, "
    "and the next request is refused.",
    fix='Send "role": "assistant" in every message.',
    bad='{"content": "Hi"}',
    good='{"role": "assistant", "content": "Hi"}',
    source=_SOURCE,
)
ROLE_WRONG = TOPIC.rule(
    "role_wrong",
    "fail",
    "server",
    "The answer's role is not assistant.",
    why="Applications append the message to the history as it is, "
    "and the next request is refused or misread.",
    fix='Send "role": "assistant".',
    bad='"role": "model"',
    good='"role": "assistant"',
    source=_SOURCE,
)
CONTENT_TYPE = TOPIC.rule(
    "content_not_string",
    "fail",
    "server",
    "The answer's content is not a string.",
    why="Clients concatenate or validate it as a string and throw. "
    "Arrays of parts are for requests only.",
    fix="Send the text as one string, and reasoning in a member of its own.",
    bad='"content": [{"type": "text", "text": "Hi"}]',
    good='"content": "Hi"',
    source=_SOURCE,
    hides=(answer.TEXT_LOST, answer.EMPTY_REPLY),
)
FINISH_MISSING = TOPIC.rule(
    "finish_reason_missing",
    "fail",
    "server",
    "The answer never says how it ended.",
    why="Callers cannot tell a whole answer from a cut one, "
    "and stream helpers throw after the text has arrived.",
    fix="Send a finish_reason for each choice; in a stream, on its last chunk.",
    bad='"finish_reason": null to the end',
    good='"finish_reason": "stop"',
    source=_SOURCE,
    needs_content=True,
)
FINISH_UNKNOWN = TOPIC.rule(
    "finish_reason_unknown",
    "fail",
    "server",
    "The finish_reason is not one that OpenAI uses.",
    why="SDKs pass the word on, so applications misjudge how the answer ended; "
    "typed clients refuse it.",
    fix="Map it to stop, length, tool_calls or content_filter.",
    bad='"finish_reason": "eos_token"',
    good='"finish_reason": "stop"',
    source=_SOURCE,
    hides=(limits.LIMIT_UNPROVEN, stop.STOP_UNPROVEN),
)
SERVICE_TIER = TOPIC.rule(
    "service_tier_unknown",
    "warn",
    "server",
    "The service_tier is not one that OpenAI uses.",
    why="Clients that parse it as an enum refuse the whole reply.",
    fix="Leave it out, or put the vendor's value in a member of its own.",
    bad='"service_tier": "on_demand"',
    good='"service_tier": "default"',
    source=openapi("ServiceTier"),
)
CHOICE_INDEX = TOPIC.rule(
    "choice_index_wrong",
    "fail",
    "server",
    "The choices are not numbered 0, 1, 2 and so on, one for each asked for.",
    why="Clients group text by this index. With a wrong one they merge or drop text, "
    "or show an empty first choice.",
    fix="Number the choices from 0, and keep each one's index for the whole stream.",
    bad='"index": 1 for the only choice',
    good='"index": 0',
    source=_SOURCE,
    loses_content=True,
)

FINISH_REASONS = frozenset({"stop", "length", "tool_calls", "content_filter", "function_call"})
# A fraction is a wrong value and not a wrong type: the SDKs that refuse a string take it.
SECONDS = Limited(
    (int, float), "Unix time in whole seconds", lambda time: type(time) is int and 0 < time < 10**11
)

IDENTITY: Json = {
    "id": need(NAME, missing=ID_MISSING, invalid=ID_MISSING),
    "created": need(SECONDS, missing=CREATED_MISSING),
    "model": need(NAME),
    "system_fingerprint": may(str),
    "service_tier": may(
        {"auto", "default", "flex", "scale", "priority", "fast"}, invalid=SERVICE_TIER
    ),
    "usage": USAGE,
}
_TOKEN = {"token": need(str), "logprob": LOGPROB, "bytes": may([int])}
LOGPROBS = may(
    {"content": may([{**_TOKEN, "top_logprobs": need([_TOKEN])}]), "refusal": may([_TOKEN])}
)
_MESSAGE = {
    "role": need({"assistant"}, ROLE_WRONG, missing=ROLE_MISSING),
    "content": may(str, CONTENT_TYPE),
    "refusal": may(str),
    "reasoning_content": may(str),
    "annotations": may([dict]),
    "tool_calls": may([CALL]),
}
_CHOICE = {
    "index": need(int),
    "message": need(_MESSAGE, MESSAGE_MISSING),
    "finish_reason": need(FINISH_REASONS, missing=FINISH_MISSING, invalid=FINISH_UNKNOWN),
    "logprobs": LOGPROBS,
}
COMPLETION = need(
    {
        **IDENTITY,
        "object": need({"chat.completion"}),
        "choices": need([need(_CHOICE, CHOICES_MISSING)], CHOICES_MISSING),
    },
    CHOICES_MISSING,
)


def check(reply: Reply) -> Findings:
    if reply.status not in (200, None):  # a saved body has no status
        yield STATUS_NOT_200.at("status", "HTTP 200", f"HTTP {reply.status}")
    if not reply.streamed:
        yield from COMPLETION.check(reply.value)
    yield from check_choices(reply)


def check_choices(reply: Reply) -> Findings:
    """What holds for chat and legacy completions alike, streamed or not."""
    if not reply.turns and (reply.streamed or reply.body.get("choices") == []):
        yield CHOICES_MISSING.at("choices", "at least one choice", "none")
    yield from _check_indexes(reply)


def _check_indexes(reply: Reply) -> Findings:
    indexes = [choice.index for choice in choices_of(reply)]
    if not all(type(index) is int for index in indexes):
        return
    wanted = reply.ask.choices
    prompts = reply.asked.get("prompt")
    if isinstance(prompts, list):  # a legacy completion answers each of them
        wanted *= len(prompts)
    if reply.ask.known and len(indexes) > wanted:
        yield CHOICE_INDEX.at("choices[].index", counted(wanted, "choice"), str(len(indexes)))
    elif sorted(indexes) != list(range(len(indexes))):
        yield CHOICE_INDEX.at("choices[].index", "distinct numbers from 0", "a gap or a repeat")
