"""A legacy completion, plain or streamed. It shares chat's rules, but for where the text and logprobs are."""

from __future__ import annotations

import re
from dataclasses import replace

from ...dialects.chat import chunks
from ...dialects.chat.completion import (
    CHOICES_MISSING,
    FINISH_MISSING,
    FINISH_UNKNOWN,
    IDENTITY,
    check_choices,
)
from ...findings.rule import Findings, Topic, openapi
from ...rules.shapes import COUNT, MapOf, Shape, may, need
from ...rules.turn import limits, usage
from ...wire.jsontext import as_object, as_objects, as_text
from ...wire.reply import Reply

TOPIC = Topic("Legacy completions")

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
    hides=("text_lost", "empty_reply", "reasoning_budget", "message_instead_of_delta"),
)
LOGPROBS_LAYOUT = TOPIC.rule(
    "completion_logprobs_layout",
    "fail",
    "server",
    "A legacy completion's logprobs are not parallel arrays.",
    why="Evaluation harnesses read tokens and token_logprobs side by side, and throw on chat's layout.",
    fix="Send tokens, token_logprobs, top_logprobs and text_offset, each with one entry for each token.",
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
    hides=("text_lost", "logprobs_ignored"),
)

_ARRAYS = ("tokens", "token_logprobs", "top_logprobs", "text_offset")
# The first token of an echoed prompt has null for its probability.
_LOGPROB = may(limits.NOT_POSITIVE, invalid=limits.LOGPROB_POSITIVE)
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
_CHUNK = _shape(chunks.FINISH)


def check(reply: Reply) -> Findings:
    for finding in _findings(reply):
        yield replace(finding, path=re.sub(r"\.(message|delta)\.content$", ".text", finding.path))


def _findings(reply: Reply) -> Findings:
    if reply.streamed:
        yield from chunks.check_stream(reply, _CHUNK)
    else:
        yield from _WHOLE.check(reply.value)
        yield from _check_logprobs(reply)
        yield from _check_echo(reply)
    yield from check_choices(reply)
    yield from limits.check(reply)
    yield from usage.check(reply)


def _check_echo(reply: Reply) -> Findings:
    given = reply.asked.get("prompt")
    prompt = as_text(given[0] if isinstance(given, list) and given else given).strip()
    if not (prompt and reply.asked.get("echo") is True):
        return
    for choice in as_objects(reply.body.get("choices"))[:1]:
        scores, text = as_object(choice.get("logprobs")).get("token_logprobs"), choice.get("text")
        if isinstance(text, str) and prompt not in text:
            yield ECHO_IGNORED.at("choices[0].text", "the prompt, then any new text", "no prompt")
        elif isinstance(scores, list) and len(scores) < len(prompt.split()) - 1:
            yield ECHO_IGNORED.at(
                "choices[0].logprobs", "an entry for each of the prompt's tokens", str(len(scores))
            )
        elif reply.limit == 0 and as_text(text).partition(prompt)[2].strip():
            yield limits.LIMIT_IGNORED.at("max_tokens", "no new text", "text after the prompt")


def _check_logprobs(reply: Reply) -> Findings:
    for position, choice in enumerate(as_objects(reply.body.get("choices"))):
        path, given = f"choices[{position}].logprobs", choice.get("logprobs")
        if not choice.get("text") or not isinstance(given, (dict, type(None))):
            continue
        lengths = {
            name: len(given[name])
            for name in _ARRAYS
            if given and isinstance(given.get(name), list)
        }
        if given and not {"tokens", "token_logprobs"} <= lengths.keys():
            yield LOGPROBS_LAYOUT.at(path, "tokens and token_logprobs", "other members")
        elif len(set(lengths.values()) - {0}) > 1:
            yield LOGPROBS_LAYOUT.at(path, "arrays of one length", "different lengths")
        elif (
            type(reply.asked.get("logprobs")) is int
            and reply.asked["logprobs"]
            and not lengths.get("token_logprobs")
        ):
            yield limits.LOGPROBS_IGNORED.at(path, "an entry for each token", "none")
