"""A chat completion's members, how it ended, and whether it says anything."""

from __future__ import annotations

from ...common.words import counted
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...rules.shapes import NAME, Limited, may, need
from ...rules.turn.answer import REASONING_BUDGET
from ...rules.turn.limits import LOGPROBS
from ...rules.turn.structured import TRUNCATED
from ...rules.turn.tools import CALL
from ...rules.turn.usage import USAGE
from ...wire import asked
from ...wire.chat import Choice
from ...wire.jsontext import as_count
from ...wire.reply import Reply

TOPIC = Topic("Chat")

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
    why="Code that compares the status with 200 takes the answer for an error, or for a job to be polled.",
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
    why="Clients refuse the message, or append it to the history as it is, and the next request is refused.",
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
    why="Applications append the message to the history as it is, and the next request is refused or misread.",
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
    why="Clients concatenate or validate it as a string and throw. Arrays of parts are for requests only.",
    fix="Send the text as one string, and reasoning in a member of its own.",
    bad='"content": [{"type": "text", "text": "Hi"}]',
    good='"content": "Hi"',
    source=_SOURCE,
    hides=("text_lost", "empty_reply"),
)
FINISH_MISSING = TOPIC.rule(
    "finish_reason_missing",
    "fail",
    "server",
    "The answer never says how it ended.",
    why="Callers cannot tell a whole answer from a cut one, and stream helpers throw after the text has arrived.",
    fix="Send a finish_reason for each choice; in a stream, on its last chunk.",
    bad='"finish_reason": null to the end',
    good='"finish_reason": "stop"',
    source=_SOURCE,
    hides=("limit_unproven", "stop_unproven", "truncation_unproven", "reply_truncated"),
    needs_content=True,
)
FINISH_UNKNOWN = TOPIC.rule(
    "finish_reason_unknown",
    "fail",
    "server",
    "The finish_reason is not one that OpenAI uses.",
    why="SDKs pass the word on, so applications misjudge how the answer ended; typed clients refuse it.",
    fix="Map it to stop, length, tool_calls or content_filter.",
    bad='"finish_reason": "eos_token"',
    good='"finish_reason": "stop"',
    source=_SOURCE,
    hides=("limit_unproven", "stop_unproven"),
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
    why="Clients file text under its index, so it is merged, dropped or left beside an empty first choice.",
    fix="Number the choices from 0, and keep each one's index for the whole stream.",
    bad='"index": 1 for the only choice',
    good='"index": 0',
    source=_SOURCE,
    loses_content=True,
)
TEXT_LOST = TOPIC.rule(
    "text_lost",
    "fail",
    "server",
    "Tokens were generated, and the answer has no text.",
    why="The caller pays for an answer and gets an empty one.",
    fix="Look for a parser or gateway that swallows the content.",
    bad='"content": null with "completion_tokens": 12',
    good='"content": "Hello!"',
    source=_SOURCE,
    any_client=True,
    hides=("limit_unproven", "stop_unproven", "stream_text_differs", "empty_reply"),
    needs_content=True,
)
EMPTY_REPLY = TOPIC.rule(
    "empty_reply",
    "warn",
    "model",
    "The model gave no answer, so there is nothing to judge.",
    why="A model may end its turn at once; that is not the server's fault.",
    fix="Run again. If it is always empty, check the model's chat template.",
    bad='"content": ""',
    good='"content": "Hello!"',
    source=_SOURCE,
    hides=("limit_unproven", "stop_unproven", "stream_text_differs"),
    needs_content=True,
)
DECLINED = TOPIC.rule(
    "model_declined",
    "warn",
    "model",
    "The model refused, or a content filter stepped in.",
    why="Either may happen to any prompt, and leaves nothing to judge.",
    fix="Run again, or relax the filter for these synthetic prompts.",
    bad='"finish_reason": "content_filter"',
    good='"finish_reason": "stop"',
    source=_SOURCE,
    hides=(
        "no_tool_call",
        "limit_unproven",
        "stop_unproven",
        "parallel_unproven",
        "stream_text_differs",
        "tool_choice_unproven",
        "truncation_unproven",
        "tools_with_schema_unproven",
    ),
    needs_content=True,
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
    if not reply.choices and (reply.streamed or reply.body.get("choices") == []):
        yield CHOICES_MISSING.at("choices", "at least one choice", "none")
    yield from _check_indexes(reply)
    if not reply.exchange.hung_up:
        for choice in reply.choices:
            yield from _check_output(reply, choice)


def _check_indexes(reply: Reply) -> Findings:
    indexes = [choice.index for choice in reply.choices]
    if not all(type(index) is int for index in indexes):
        return
    prompts = reply.asked.get("prompt")
    wanted = (as_count(reply.asked.get("n")) or 1) * (
        len(prompts) if isinstance(prompts, list) else 1
    )
    if reply.asked and len(indexes) > wanted:
        yield CHOICE_INDEX.at("choices[].index", counted(wanted, "choice"), str(len(indexes)))
    elif sorted(indexes) != list(range(len(indexes))):
        yield CHOICE_INDEX.at("choices[].index", "distinct numbers from 0", "a gap or a repeat")


def _check_output(reply: Reply, choice: Choice) -> Findings:
    if choice.declined:
        yield DECLINED.at(
            choice.path, "an answer", "a refusal" if choice.refusal else "content_filter"
        )
    elif not (choice.text.strip() or choice.calls or _has_other_output(choice)):
        yield from _check_silence(reply, choice)


def _has_other_output(choice: Choice) -> bool:
    calls_claimed = choice.finish in ("tool_calls", "function_call")  # the tool rules judge that
    return calls_claimed or choice.has_other_output


def _check_silence(reply: Reply, choice: Choice) -> Findings:
    usage = reply.usage
    thought = bool(choice.reasoning or usage and usage.reasoning_tokens)
    generated = usage.output_tokens // len(reply.choices) if usage else choice.empty_deltas - 2
    # A stop string or a tool parser can rightly swallow what a weak model wrote.
    swallowed = (
        choice.pieces
        or asked.stop_strings(reply.asked)
        or reply.asked.get("tools")
        or not reply.asked
    )
    cut = choice.finish == "length" and not choice.pieces
    if cut and reply.asked.get("tools") and not thought:
        yield TRUNCATED.at(
            choice.message_path, "a call or text", "neither, as a parser holds half a call back"
        )
    elif cut and (thought or usage or choice.empty_deltas < 6):
        yield REASONING_BUDGET.at(
            choice.text_path, "an answer", "only reasoning" if thought else "no text"
        )
    elif generated >= 4 and not thought and not swallowed:
        yield TEXT_LOST.at(
            choice.text_path,
            "text",
            f"none, from {counted(generated, 'token' if usage else 'delta')}",
        )
    else:
        yield EMPTY_REPLY.at(choice.text_path, "text", "only reasoning" if thought else "none")
