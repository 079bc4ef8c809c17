"""From what an SDK did, beside what it does with the healthy mock, to raises, wrong or ok."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from llm_handshake.report.model import Finding, Json
from llm_handshake.verdicts.clients.table import Cell
from llm_handshake.wire.jsontext import as_object, as_objects, as_text, loads_or_none
from llm_handshake.wire.reply import Reply

OK: Cell = ("ok", "")
_MESSAGE_LENGTH = 140
_SERVER_MESSAGE = "<the server's message>"
_VOLATILE = re.compile(rb"[0-9a-f]{24}|(?<![\d.])1\d{9}(?!\d)")  # ids and times
_NOISE = (
    (r"127\.0\.0\.1:\d+", "<host>"),
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,}", "<id>"),
    (r"\b1\d{9}(\d{3})?\b|\b0x[0-9a-f]{6,}", "<n>"),
    (r"\b(line|column|char|position) \d{2,}", r"\1 N"),
    (r"(?s)(Error code: \d+) - .*", rf"\1 - {_SERVER_MESSAGE}"),
    # What follows these is a dump of the reply, a traceback or a link.
    (
        r"(?s)\s*(\[type=|Traceback|Text: |Value: |received_args=|Original exception|- CompletionUsage|Got: ).*",
        "",
    ),
    (r'(?s)\[\s*\{.*?"message": "((?:[^"\\]|\\.)*)".*', r"\1"),  # Zod's first issue
    (r"(?s)(Input should be|Invalid input: expected) \\?['\"].*", r"\1 <the constant>"),
    (r"\blitellm\.\w+: ", ""),
    (r"\s+", " "),
)


def fingerprint(exchanges: Iterable[bytes]) -> bytes:
    """The same for two runs unless a fault made a difference. Ids and times are numbered as they first appear."""
    numbered = []
    for exchange in exchanges:
        seen: dict[bytes, int] = {}
        numbered.append(
            _VOLATILE.sub(
                lambda match, seen=seen: b"<%d>" % seen.setdefault(match[0], len(seen)), exchange
            )
        )
    return b"\n".join(numbered)


def outcome(
    answer: Json | None, healthy: Json, replies: Sequence[Reply], findings: Collection[Finding]
) -> Cell:
    """`replies` are what the SDK was sent, and `findings` what `check` holds against the server for that request."""
    if answer is None:
        return "wrong", "it waits for ever"
    if "error" in healthy:
        return _refusal_outcome(answer.get("error"), healthy["error"], replies[-1], findings)
    sent_ids = {identity for reply in replies for identity in _call_ids(reply)}
    for got, expected, reply in zip(answer["turns"], healthy["turns"], replies, strict=False):
        if difference := next(
            _differences(got, _acceptable(expected, reply, findings), sent_ids), None
        ):
            return "wrong", difference
    if "error" in answer:
        later = " (on the second turn)" if answer["turns"] else ""
        return "raises", _exception(answer["error"], replies[-1]) + later
    return OK


def _refusal_outcome(
    error: Json | None, healthy: Json, reply: Reply, findings: Collection[Finding]
) -> Cell:
    """The request deserves an error: the right kind should reach the caller, with the server's words."""
    if error is None:  # a lenient server harms no client, unless its answer is to another question
        lenient = reply.answered and not any(finding.any_client for finding in findings)
        return OK if lenient else ("wrong", "no error is raised")
    if not isinstance(error.get("status"), int):
        return "raises", _exception(error, reply)
    if findings and _kind(error["status"]) != _kind(healthy["status"]):
        return (
            "wrong",
            f"the error is {error['type']} with status {error['status']}, not {_kind(healthy['status'])}",
        )
    if not any(
        _words(message)[:24] in _words(error["message"]) for message in _server_messages(reply)
    ):
        return "wrong", "the exception's message lacks the server's reason"
    return OK


def _kind(status: int) -> str:
    return "401" if status in (401, 403) else "429" if status == 429 else f"a {status // 100}xx"


def _words(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def _server_messages(reply: Reply) -> list[str]:
    """The sentences in an error reply, wherever they are."""
    if reply.value is None and not reply.error_events:
        return [text] if (text := reply.exchange.body.decode(errors="replace").strip()) else []
    source = reply.error_events[0][1] if reply.error_events else reply.value
    return [text for text in _strings(source) if " " in text]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)


def _exception(error: Json, reply: Reply) -> str:
    return describe_exception(error, () if reply.answered else _server_messages(reply))


def describe_exception(error: Json, server_messages: Iterable[str]) -> str:
    """One short line that is the same on every run, and true of any server: the mock's own words are taken out."""
    text = error["message"]
    for message in server_messages:
        text = text.replace(message, _SERVER_MESSAGE)
    for pattern, replacement in _NOISE:
        text = re.sub(pattern, replacement, text)
    text = text.removeprefix(f"{error['type']}: ")
    line = f"{error['type']}: {text}".strip(": ").encode("ascii", "backslashreplace").decode()
    return line if len(line) <= _MESSAGE_LENGTH else line[: _MESSAGE_LENGTH - 3].rstrip() + "..."


def _call_ids(reply: Reply) -> Iterator[str]:
    for choice in reply.choices:
        yield from (identity for call in choice.calls for identity in call.ids)


def _acceptable(
    expected: Json, reply: Reply, findings: Collection[Finding]
) -> dict[str, list[Any]]:
    """For each datum the healthy value, then any other that is right for this reply."""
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
    """The server's own counts will do, unless they are the fault or show lost input. None stands for any count."""
    strict = [None if given is None else count for count, given in zip(healthy, sent, strict=False)]
    if any("usage" in finding.code + finding.path for finding in findings):
        return [strict]
    return [
        strict,
        [*strict[:1], *sent[1:]] if any(finding.any_client for finding in findings) else sent,
    ]


def _as_sent(reply: Reply) -> Json:
    usage = as_object(reply.reported_usage)
    names = (
        ("input_tokens", "output_tokens")
        if "input_tokens" in usage
        else ("prompt_tokens", "completion_tokens")
    )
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
    for choice in reply.choices[:1]:
        calls = [
            {"name": call.name, "arguments": loads_or_none(call.arguments.encode())}
            for call in choice.calls
        ]
        sent |= {"text": choice.text, "shown": choice.text, "finish": choice.finish, "calls": calls}
        sent["parsed"] = loads_or_none(choice.text.encode(errors="replace"))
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
    return {"text": text, "shown": text, "calls": calls, "finish": response.get("status")}


def _differences(got: Json, acceptable: dict[str, list[Any]], sent_ids: set[str]) -> Iterator[str]:
    """In order of importance. Members that no application acts on, such as `created`, are not reported by drivers."""
    for name, describe in _DESCRIPTIONS.items():
        if name in acceptable:
            descriptions = [describe(got.get(name), value) for value in acceptable[name]]
            if all(descriptions):
                yield descriptions[0]
        if name == "calls":
            yield from _id_differences([call.get("id") for call in got.get("calls", ())], sent_ids)


def _id_differences(ids: list[Any], sent: set[str]) -> Iterator[str]:
    """An SDK may make up an id, so any will do that is there, unique and not several of the server's run together."""
    if not all(map(as_text, ids)):
        yield "a tool call has no id"
    elif len(set(ids)) < len(ids):
        yield "two tool calls have one id"
    elif any(identity not in sent and any(map(identity.startswith, sent)) for identity in ids):
        yield "a tool call's ids are joined into one"


def _calls(got: list[Json], expected: list[Json]) -> str:
    if len(got) != len(expected):
        fewer = "the tool call is lost" if not got else "tool calls are merged or lost"
        return (
            fewer if len(got) < len(expected) else "there are more tool calls than there should be"
        )
    for call, wanted in zip(got, expected, strict=True):
        name = as_text(call.get("name"))
        if name != wanted["name"]:
            doubled = name.startswith(wanted["name"] * 2)
            return "the function's name is " + (
                "repeated" if doubled else "wrong" if name else "missing"
            )
        if call.get("arguments") != wanted.get("arguments"):
            return "the tool call's arguments " + (
                "are invalid" if call.get("invalid") else "are wrong"
            )
    return ""


def _text(got: Any, expected: str | None) -> str:
    if (got or "") == (expected or ""):
        return ""
    return "the text is " + (
        "lost" if not got else "not what it should be" if isinstance(got, str) else "not a string"
    )


def _role(got: Any, expected: str) -> str:
    if got == expected:
        return ""
    return "the role is " + (
        f'"{expected * 2}..."' if as_text(got).startswith(expected * 2) else json.dumps(got)
    )


def _finish(got: Any, expected: str) -> str:
    return (
        "" if got == expected else f'the finish reason is {json.dumps(got)[:24]}, not "{expected}"'
    )


def _vectors(got: list[Any], expected: list[list[float]]) -> str:
    if len(got) != len(expected):
        return "there is not one vector for each input"
    if not all(
        isinstance(vector, list) and all(isinstance(x, (int, float)) for x in vector)
        for vector in got
    ):
        return "an embedding is not a list of numbers"
    if list(map(len, got)) != list(map(len, expected)):
        return "the vectors have the wrong length"
    return "" if all(map(_same_direction, got, expected)) else "an input gets the wrong vector"


def _same_direction(one: list[float], other: list[float]) -> bool:
    product = sum(x * y for x, y in zip(one, other, strict=True))
    return product > 0.9999 * math.hypot(*one) * math.hypot(*other)


def _usage(got: list[Any] | None, expected: list[Any]) -> str:
    for name, count, wanted in zip(
        ("input", "output", "total"), got or [None] * 3, expected, strict=False
    ):
        if wanted is not None and count != wanted:
            wrong = (
                "part of the input is lost or miscounted"
                if name == "input"
                else f"the {name} token count is wrong"
            )
            return wrong if got else "the token counts are lost"
    return ""


def _choices(got: list[Any], expected: list[int]) -> str:
    if len(got) != len(expected):
        return "the number of choices is wrong"
    return "" if got == expected or len(got) == 1 else "the choices are misnumbered"


def _models(got: list[Any], expected: list[str]) -> str:
    return "" if set(map(str, got)) == set(expected) else "model ids are missing or wrong"


def _differs(description: str) -> Any:
    return lambda got, expected: "" if got == expected else description


_DESCRIPTIONS = {
    "calls": _calls,
    "text": _text,
    "shown": lambda got, expected: _text(got, expected).replace("the text", "the streamed text", 1),
    "role": _role,
    "finish": _finish,
    "parsed": _differs("the parsed object is wrong"),
    "choices": _choices,
    "logprobs": _differs("the log probabilities are missing or wrong"),
    "vectors": _vectors,
    "models": _models,
    "usage": _usage,
}
