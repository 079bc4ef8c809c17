"""A legacy completion. It shares chat's rules, except for where the text and logprobs are."""

from __future__ import annotations

from ...dialects.chat import chunks, order, usage_chunk
from ...dialects.chat.completion import (
    CHOICES_MISSING,
    FINISH_MISSING,
    FINISH_UNKNOWN,
    IDENTITY,
    check_choices,
)
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...rules.shapes import COUNT, MapOf, Shape, may, need
from ...rules.turn import answer, limits, logprobs, stop, usage
from ...wire.jsontext import as_object, as_objects, as_text
from ...wire.reply import Reply

TOPIC = Topic("Legacy completions", order=1)

_SOURCE = openapi("CreateCompletionResponse")

TEXT_MISSING = TOPIC.rule(
    "completion_text_missing",
    "fail",
    "server",
    "A legacy completion's choice has no text string.",
    why="Clients read choice.text, on every chunk too, and crash.",
    fix='Send the answer as text, not as a message or delta; "" when there is nothing to add.',
    bad='{"index": 0, "message": {"content": "Hi"}}',
    good='{"index": 0, "text": "Hi"}',
    source=_SOURCE,
    hides=(answer.TEXT_LOST, answer.EMPTY_REPLY, answer.REASONING_BUDGET, chunks.MESSAGE_FOR_DELTA),
)
LOGPROBS_LAYOUT = TOPIC.rule(
    "completion_logprobs_layout",
    "fail",
    "server",
    "A legacy completion's logprobs are not parallel arrays.",
    why="Evaluation harnesses read tokens and token_logprobs side by side, "
    "and throw on chat's layout.",
    fix="Send tokens, token_logprobs, top_logprobs and text_offset, "
    "each with one entry for each token.",
    bad='{"content": [{"token": "Hi", "logprob": -0.1}]}',
    good='{"tokens": ["Hi"], "token_logprobs": [-0.1], ...}',
    source=_SOURCE,
)
ECHO_IGNORED = TOPIC.rule(
    "echo_ignored",
    "fail",
    "server",
    "echo is accepted, and the prompt or its log probabilities are left out.",
    why="Evaluation harnesses score the wrong tokens, and report results at chance level.",
    fix="Return the prompt with an entry for each of its tokens, or refuse echo with a 400.",
    bad="logprobs for the new tokens only",
    good="logprobs for the prompt's tokens too",
    source=openapi("CreateCompletionRequest.echo"),
    any_client=True,
    hides=(answer.TEXT_LOST, logprobs.LOGPROBS_IGNORED),
)

_ARRAYS = ("tokens", "token_logprobs", "top_logprobs", "text_offset")
# The first token of an echoed prompt has null for its probability.
_LOGPROB = may(logprobs.NOT_POSITIVE, invalid=logprobs.LOGPROB_POSITIVE)
_LOGPROBS = {
    "tokens": may([str], LOGPROBS_LAYOUT),
    "token_logprobs": may([_LOGPROB], LOGPROBS_LAYOUT),
    "top_logprobs": may([may(MapOf(may(float)), LOGPROBS_LAYOUT)], LOGPROBS_LAYOUT),
    "text_offset": may([COUNT], LOGPROBS_LAYOUT),
}


def _shape(finish: Shape) -> Shape:
    choice = {
        "index": need(int),
        "text": need(str, TEXT_MISSING),
        "finish_reason": finish,
        "logprobs": may(_LOGPROBS, LOGPROBS_LAYOUT),
    }
    choices = need([need(choice, CHOICES_MISSING)], CHOICES_MISSING)
    return need(
        {**IDENTITY, "object": need({"text_completion"}), "choices": choices}, CHOICES_MISSING
    )


_WHOLE = _shape(
    need({"stop", "length", "content_filter"}, missing=FINISH_MISSING, invalid=FINISH_UNKNOWN)
)
CHUNK = _shape(chunks.FINISH)


def check(reply: Reply) -> Findings:
    if reply.streamed:
        yield from chunks.check_members(reply, CHUNK)
        yield from order.check_order(reply)
    else:
        yield from _WHOLE.check(reply.value)
        for position, choice in enumerate(as_objects(reply.body.get("choices"))):
            yield from _check_logprobs(reply.asked, choice, f"choices[{position}].logprobs")
        yield from _check_echo(reply)
    yield from check_choices(reply)
    # No chat template is applied, so the rules about its tokens, tools and formats do not hold.
    for topic in (answer, limits, stop, usage, usage_chunk):
        yield from topic.check(reply)


def _first_prompt(request: Json) -> str:
    prompt = request.get("prompt")
    if isinstance(prompt, list) and prompt:
        prompt = prompt[0]
    return as_text(prompt).strip()


def _check_echo(reply: Reply) -> Findings:
    prompt = _first_prompt(reply.asked)
    choices = as_objects(reply.body.get("choices"))
    if not (prompt and choices and reply.asked.get("echo") is True):
        return
    text = choices[0].get("text")
    scores = as_object(choices[0].get("logprobs")).get("token_logprobs")
    if isinstance(text, str) and prompt not in text:
        yield ECHO_IGNORED.at("choices[0].text", "the prompt, then any new text", "no prompt")
    elif isinstance(scores, list) and len(scores) < len(prompt.split()) - 1:
        expected = "an entry for each of the prompt's tokens"
        yield ECHO_IGNORED.at("choices[0].logprobs", expected, str(len(scores)))
    elif reply.ask.limit == 0 and as_text(text).partition(prompt)[2].strip():
        yield limits.LIMIT_IGNORED.at("max_tokens", "no new text", "text after the prompt")


def _check_logprobs(request: Json, choice: Json, path: str) -> Findings:
    given = choice.get("logprobs")
    if not choice.get("text") or not isinstance(given, (dict, type(None))):
        return
    arrays = as_object(given)
    lengths = {name: len(arrays[name]) for name in _ARRAYS if isinstance(arrays.get(name), list)}
    requested = type(request.get("logprobs")) is int and request["logprobs"] != 0
    if arrays and not {"tokens", "token_logprobs"} <= lengths.keys():
        yield LOGPROBS_LAYOUT.at(path, "tokens and token_logprobs", "other members")
    elif len(set(lengths.values()) - {0}) > 1:
        yield LOGPROBS_LAYOUT.at(path, "arrays of one length", "different lengths")
    elif requested and not lengths.get("token_logprobs"):
        yield logprobs.LOGPROBS_IGNORED.at(path, "an entry for each token", "none")
