"""Judges what an SDK did with a fault, beside what it does with the healthy mock."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Any

from differences import INPUT_COUNT, differences
from messages import describe_exception, server_messages

from llm_handshake.dialects.chat.choices import choices_of
from llm_handshake.report.model import Finding, Json
from llm_handshake.verdicts.clients.refusals import STATUS_ERROR
from llm_handshake.verdicts.clients.table import Effect
from llm_handshake.wire.jsontext import as_object, as_objects, as_text, loads_or_none
from llm_handshake.wire.reply import Reply

OK = Effect("ok")


def outcome(
    answer: Json | None, healthy: Json, replies: Sequence[Reply], findings: Collection[Finding]
) -> Effect:
    """`replies` are what the SDK was sent. `findings` are what `check` holds against the server."""
    if answer is None:
        return Effect("wrong", "the call never returns")
    if "error" in healthy:
        return _refusal_outcome(answer.get("error"), healthy["error"], replies[-1], findings)
    sent_ids = {identity for reply in replies for identity in _call_ids(reply)}
    for got, expected, reply in zip(answer["turns"], healthy["turns"], replies, strict=False):
        acceptable = _acceptable(expected, reply, findings)
        for difference in differences(got, acceptable, sent_ids):
            if difference == INPUT_COUNT and _shows_lost_input(findings):
                return Effect("wrong", "the model answers without part of the input")
            return Effect("wrong", difference)
    if "error" not in answer:
        return OK
    if replies[-1].status >= 400 and answer["error"].get("status"):
        return Effect("raises", STATUS_ERROR)
    later = " (on the second turn)" if answer["turns"] else ""
    return Effect("raises", _exception(answer["error"], replies[-1]) + later)


def _shows_lost_input(findings: Collection[Finding]) -> bool:
    """A low token count is either the fault itself, or the evidence of a dropped message."""
    others = [finding for finding in findings if not _is_of_the_counter(finding)]
    return any(finding.any_client and "usage" not in finding.code for finding in others)


def _is_of_the_counter(finding: Finding) -> bool:
    """The reply of count_tokens is a count, though it has no usage."""
    return finding.path == "input_tokens"


def _refusal_outcome(
    error: Json | None, healthy: Json, reply: Reply, findings: Collection[Finding]
) -> Effect:
    """The request deserves an error. The right kind should arrive, with the server's words."""
    if error is None:
        # A lenient server harms no client, unless its answer is to another question.
        if reply.answered and not any(finding.any_client for finding in findings):
            return OK
        return Effect("wrong", "a bad request raises no error")
    if not isinstance(error.get("status"), int):
        return Effect("raises", _exception(error, reply))
    if findings and _kind(error["status"]) != _kind(healthy["status"]):
        if _kind(healthy["status"]) == "key":
            return Effect("wrong", "a wrong key does not raise an authentication error")
        return Effect("wrong", "the application's own mistake is not raised as a 4xx error")
    reasons = [_letters(message)[:24] for message in server_messages(reply)]
    if not any(reason in _letters(error["message"]) for reason in reasons):
        return Effect("wrong", "the exception's message lacks the server's reason")
    return OK


def _kind(status: int) -> str:
    """Statuses that an application handles alike are of one kind."""
    return {401: "key", 403: "key", 429: "rate"}.get(status, f"{status // 100}xx")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def _exception(error: Json, reply: Reply) -> str:
    return describe_exception(error, () if reply.answered else server_messages(reply))


def _call_ids(reply: Reply) -> list[str]:
    return [
        identity
        for choice in choices_of(reply)
        for call in choice.joined_calls
        for identity in call.ids
    ]


def _acceptable(
    expected: Json, reply: Reply, findings: Collection[Finding]
) -> dict[str, list[Any]]:
    """For each part of a turn, the healthy value and any other that is right for this reply."""
    acceptable = {name: [value] for name, value in expected.items()}
    sent = _as_sent(reply)
    if not findings:  # the server was free to say something else, and the SDK should pass it on
        for name, value in sent.items():
            acceptable.setdefault(name, []).append(value)
    acceptable["usage"] = _acceptable_usage(expected.get("usage") or [], sent["usage"], findings)
    return {
        name: values
        for name, values in acceptable.items()
        if expected.get(name) is not None or name == "text"
    }


def _acceptable_usage(
    healthy: list[Any], sent: list[Any], findings: Collection[Finding]
) -> list[list[Any]]:
    """The server's own counts will do, unless they are the fault or show lost input."""
    # None stands for any count: one that the server did not send cannot be wrong.
    strict = [None if given is None else count for count, given in zip(healthy, sent, strict=False)]
    if any("usage" in finding.code + finding.path for finding in findings):
        return [strict]
    if any(map(_is_of_the_counter, findings)):
        return [strict]
    if any(finding.any_client for finding in findings):
        return [strict, [*strict[:1], *sent[1:]]]
    return [strict, sent]


def _as_sent(reply: Reply) -> Json:
    """The turn that an SDK which passes everything on would report."""
    if reply.api.name == "messages":
        return _message_as_sent(reply)
    if reply.api.name == "messages-count-tokens":
        return {"usage": [reply.body.get("input_tokens")]}
    usage = as_object(reply.reported_usage)
    names = ("prompt_tokens", "completion_tokens")
    if "input_tokens" in usage:
        names = ("input_tokens", "output_tokens")
    counted = names[:1] if reply.api.name == "embeddings" else (*names, "total_tokens")
    sent: Json = {"usage": [usage.get(name) for name in counted]}
    if reply.api.name in ("models", "model"):
        sent["models"] = [
            entry.get("id") for entry in as_objects(reply.body.get("data")) or [reply.body]
        ]
    if reply.api.name == "responses":
        sent |= _response_as_sent(
            as_object(reply.chunks[-1][1].get("response")) if reply.chunks else reply.body
        )
    for choice in choices_of(reply)[:1]:
        calls = [
            {"name": call.name, "arguments": loads_or_none(call.arguments.encode())}
            for call in choice.calls
        ]
        sent |= {
            "text": choice.text,
            "shown": choice.text,
            "finish": choice.ending_word,
            "calls": calls,
        }
        sent["parsed"] = loads_or_none(choice.text.encode(errors="replace"))
    return sent


def _message_as_sent(reply: Reply) -> Json:
    usage = reply.usage
    sent: Json = {"usage": [usage.input_tokens, usage.output_tokens] if usage else [None, None]}
    for turn in reply.turns[:1]:
        calls = [
            {"name": call.name, "arguments": loads_or_none(call.arguments)} for call in turn.calls
        ]
        sent |= {"text": turn.text, "shown": turn.text, "calls": calls, "finish": turn.ending_word}
        sent["parsed"] = loads_or_none(turn.text.encode(errors="replace"))
    return sent


def _response_as_sent(response: Json) -> Json:
    items = as_objects(response.get("output"))
    parts = (
        part
        for item in items
        if item.get("type") == "message"
        for part in as_objects(item.get("content"))
    )
    text = "".join(as_text(part.get("text")) for part in parts)
    calls = [
        {"name": item.get("name"), "arguments": loads_or_none(as_text(item.get("arguments")))}
        for item in items
        if item.get("type") == "function_call"
    ]
    sent = {"text": text, "shown": text, "calls": calls, "finish": response.get("status")}
    return {**sent, "parsed": loads_or_none(text)}
