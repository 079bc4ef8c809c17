"""Ways for a server to misbehave, each with the finding that it must get."""

import functools
import gzip
import json
from collections.abc import Callable
from typing import NamedTuple

from tests.hostile.replay import KEY
from tests.servers import (
    LAST_CHUNK,
    chunked_head,
    chunks,
    close,
    drip,
    endless,
    hang,
    head,
    pause,
    reply,
    reset,
)

# Within the default --max-response-bytes, with room for what goes around it.
LARGEST = 16 * 1024 * 1024 - 4096
JSON, SSE = "Content-Type: application/json", "Content-Type: text/event-stream"
USAGE = b'"usage":{"prompt_tokens":9,"completion_tokens":2,"total_tokens":11}'
# One of these makes Python hold a whole text at four bytes a character.
EMOJI = "\N{GRINNING FACE}".encode()


def completion(message=b'"content":"Hi."', more=b"", finish=b"stop"):
    choice = b'{"index":0,"message":{"role":"assistant",%s},"finish_reason":"%s"}' % (
        message,
        finish,
    )
    return _object(b"chat.completion", choice, b"," + USAGE + more)


def _object(kind, choices, more=b""):
    return b'{"id":"c","object":"%s","created":1767225600,"model":"m","choices":[%s]%s}' % (
        kind,
        choices,
        more,
    )


def event(data):
    return b"data: %s\n\n" % data


def delta(members, more=b"", finish=b"null"):
    choice = b'{"index":0,"delta":{%s},"finish_reason":%s}' % (members, finish)
    return event(_object(b"chat.completion.chunk", choice, more))


def streamed(*events, finish=b'"stop"'):
    return b"".join(
        [delta(b'"role":"assistant"'), *events, delta(b"", finish=finish), event(b"[DONE]")]
    )


def filled(unit, size=LARGEST):
    return unit * (size // len(unit))


def _call(arguments=b"{}", index=0):
    return b'{"index":%d,"id":"a%d","type":"function","function":{"name":"f","arguments":"%s"}}' % (
        index,
        index,
        arguments,
    )


@functools.cache
def _bomb(opening):
    return gzip.compress(opening) + gzip.compress(bytes(32 * 1024 * 1024)) * 32  # 1 GiB


def on_the_wire(stream):
    """By name: the code, or None if the reply is sound after all, and the server's steps."""
    kind, body = (SSE, streamed(delta(b'"content":"Hi."'))) if stream else (JSON, completion())
    whole, begun = (
        chunked_head(kind) + chunks(body) + LAST_CHUNK,
        chunked_head(kind) + chunks(body[:150]),
    )
    opening = b"data: " if stream else b'{"id":"'
    stages = {
        "at once": ("connection_closed", b""),
        "in the status line": ("connection_closed", whole[:10]),
        "in the headers": ("connection_closed", whole[:40]),
        "after a 1xx": ("connection_closed", head(status=100)),
        "before the body": ("reply_cut", chunked_head(kind)),
        "in a chunk": ("reply_cut", begun[:-9]),
        "between chunks": ("reply_cut", begun),
        "before the last chunk": ("reply_cut", whole[:-5]),
        "short of its length": ("reply_cut", reply(body, kind)[:-1]),
    }
    endings = {
        f"{end.__name__} {at}": (*sent, pause(0.1), end)
        for at, sent in stages.items()
        for end in (close, reset)
    }
    redirects = {
        f"a {n}": ("redirected", reply(b"", "Location: /v1/again", status=n))
        for n in (301, 302, 307, 308)
    }
    return (
        endings
        | redirects
        | {
            "silence": ("timeout", hang),
            "dripped headers": ("timeout", drip(whole)),
            "a dripped body": ("timeout", chunked_head(kind), drip(chunks(body))),
            "a dripped chunk size": ("timeout", begun, drip(b"1;" + b"x" * 1000)),
            "an endless body": ("reply_too_large", head(kind), endless(body[:-14] * 200)),
            "an endless line": ("reply_too_large", head(kind), opening, endless(b"a" * 65536)),
            "endless blank lines": (
                "reply_too_large",
                head(kind),
                opening * stream,
                endless(b"\n" * 65536),
            ),
            "endless tiny chunks": ("timeout", begun, endless(chunks(b"a") * 1000, every=0.005)),
            "an endless header": ("not_http", b"HTTP/1.1 200 OK\r\nA: ", endless(b"a" * 4096)),
            "endless headers": ("not_http", b"HTTP/1.1 200 OK\r\n", endless(b"A: a\r\n" * 100)),
            "endless comments": (
                "reply_too_large",
                head(kind),
                endless(b": %s\n\n" % (b"a" * 100) * 500),
            ),
            "endless slow comments": ("timeout", head(kind), endless(b": wait\n\n", every=0.05)),
            "endless trailers": (
                "reply_too_large",
                begun,
                b"0\r\n",
                endless(b"A: %s\r\n" % (b"a" * 100) * 500),
            ),
            "a negative chunk size": ("http_framing", begun, b"-1\r\n", endless(b"a" * 4096)),
            "a huge chunk size": (
                "reply_too_large",
                begun,
                b"f" * 16 + b"\r\n",
                endless(b"a" * 4096),
            ),
            "a negative length": ("http_framing", head(kind, "Content-Length: -1"), body),
            "a huge length": ("reply_too_large", head(kind, f"Content-Length: {10**19}"), body),
            "a gzip bomb": (
                "reply_too_large",
                reply(_bomb(opening), kind, "Content-Encoding: gzip"),
            ),
            "not gzip": ("content_encoding", reply(body, kind, "Content-Encoding: gzip")),
            "1xx first": (None, head(status=100), head("Link: </a>", status=103), whole),
            "endless 1xx": ("not_http", endless(head(status=102))),
            "dripped 1xx": ("timeout", endless(head(status=102), every=0.1)),
            "another protocol": ("not_http", b"SSH-2.0-OpenSSH_9.2\r\n"),
            "noise": ("not_http", endless(bytes(range(256)))),
        }
    )


class Content(NamedTuple):
    """A reply that HTTP has nothing against. The body is made on use, as most are 16 MiB."""

    probe: str
    code: str
    body: Callable[[], bytes]
    status: int = 200

    def answer(self):
        body = self.body()
        return reply(
            body, SSE if body.startswith((b"data:", b"event:")) else JSON, status=self.status
        )


def _in_both(
    name, code, message=lambda: b'"content":"Hi."', more=lambda: b"", plain="chat", stream="stream"
):
    """The same members in a plain reply and in a stream. A pair of codes is one for each."""
    codes = (code, code) if isinstance(code, str) else code
    return {
        name: Content(plain, codes[0], lambda: completion(message(), more())),
        f"{name}, streamed": Content(stream, codes[1], lambda: streamed(delta(message(), more()))),
    }


def _text(name, code, unit, opening=b""):
    return _in_both(name, code, lambda: b'"content":"%s"' % (opening + filled(unit)))


def _member(name, code, value):
    return _in_both(name, code, more=lambda: b',"x":' + value())


def _arguments(name, code, text):
    return _in_both(
        name,
        code,
        lambda: b'"tool_calls":[%s]' % _call(text()),
        plain="tools",
        stream="tool-stream",
    )


def _events(code, data, count=99_000, probe="stream"):
    return Content(
        probe, code, lambda: streamed(event(data) * min(count, LARGEST // len(event(data))))
    )


def _listed(probe, code, name, item, count):
    return Content(probe, code, lambda: b'{"%s":[%s]}' % (name, b",".join([item] * count)))


def _response_event(kind, **members):
    data = json.dumps({"type": f"response.{kind}", **members}, separators=(",", ":"))
    return f"event: response.{kind}\n".encode() + event(data.encode())


def _response_text_compared_again():
    text = _response_event("output_text.delta", delta="a" * 5_000_000)
    again = _response_event("output_text.delta", delta="a") + _response_event(
        "content_part.done", part=_PART
    )
    return text + again * 45_000


_PART = {"type": "output_text", "text": ""}
_UNPARSED, _LARGE, _LONG = (
    ("body_not_json", "event_not_json"),
    "reply_too_large",
    "token_limit_ignored",
)
_NOT_UTF8 = ("body_not_utf8", "event_not_json")

SMALL = {
    **_member("deep nesting", _UNPARSED, lambda: b"[" * 50_000 + b"]" * 50_000),
    **_member("nesting just past the limit", _UNPARSED, lambda: b"[" * 101 + b"]" * 101),
    **_member("a number of many digits", _UNPARSED, lambda: b"9" * 100_000),
    **_member("NaN", "json_not_finite", lambda: b"NaN"),
    **_in_both("an infinite count", "field_type", more=lambda: b',"usage":{"prompt_tokens":1e999}'),
    **_in_both("a huge time", "field_value", more=lambda: b',"created":' + b"9" * 4000),
    **_in_both("invalid UTF-8", _NOT_UTF8, lambda: b'"content":"\xff\xed\xa0\x80"'),
    **_in_both(
        "a lone surrogate",
        "lone_surrogate",
        lambda: b'"content":"\\ud800"',
        lambda: b',"model":"\\udc00"',
    ),
    **_arguments("deep arguments", "tool_arguments", lambda: b"[" * 50_000),
    "a tool index of a billion": Content(
        "tool-stream",
        "tool_index_invalid",
        lambda: streamed(delta(b'"tool_calls":[%s]' % _call(index=10**9))),
    ),
    "a huge rerank index": Content(
        "rerank-order",
        "rerank_index_invalid",
        lambda: (
            b'{"results":[%s]}'
            % b",".join(b'{"index":%d,"relevance_score":0}' % n for n in (0, 1, 2, 3, 10**30))
        ),
    ),
    "a choice index of a billion": _events(
        "choice_index_wrong", b'{"choices":[{"index":1000000000}]}', 1
    ),
    "a lone surrogate in an error": Content(
        "chat", "request_rejected", lambda: b'{"error":"\\ud800"}', 400
    ),
}
LARGE = {
    **_member("tiny objects", _LARGE, lambda: b"[%s0]" % filled(b"{},")),
    **_member("tiny strings", _LARGE, lambda: b"[%s0]" % filled(b'"ab",')),
    **_member("tiny numbers", "field_value", lambda: b'[%s0],"created":-1' % filled(b"0.1,")),
    **_member(
        "many names",
        "field_value",
        lambda: b'{%s"":0},"created":-1' % b"".join(b'"%x":"ab",' % n for n in range(1_000_000)),
    ),
    **_member("brackets to the end", _LARGE, lambda: filled(b"[")),
    **_member("digits to the end", _UNPARSED, lambda: filled(b"9")),
    **_text("short words", _LONG, b"ab "),
    **_text("wide words", _LONG, b"ab ", EMOJI),
    **_text("backslashes", "lone_surrogate", b"\\\\", b"\\ud800"),
    **_text("escapes", "lone_surrogate", b"%41&lt;\\u0041", b"\\ud800"),
    **_text("spaces after a tag", "lone_surrogate", b" ", b"\\ud800</s>"),
    **_text("half tokens", "lone_surrogate", b"</s> <|<tool_call>", b"\\ud800"),
    **_text("the key over and over", "lone_surrogate", KEY.encode(), b"\\ud800"),
    **_in_both(
        "bytes that are not UTF-8",
        _NOT_UTF8,
        lambda: b'"content":"%s"' % (b"a" * 2000 + filled(b"\xff")),
    ),
    **_arguments("spaces in arguments", "tool_arguments", lambda: b"{" + filled(b" ")),
    **_arguments(
        "an open string in arguments", "tool_arguments", lambda: b'{\\"a\\":\\"' + filled(b"\\\\n")
    ),
    "braces and spaces for JSON": Content(
        "json",
        "response_format_ignored",
        lambda: completion(b'"content":"a%s"' % filled(b"{" + b" " * 9999)),
    ),
    "thousands of choices": _listed(
        "chat", "choice_index_wrong", b"choices", b'{"index":0}', 400_000
    ),
    "thousands of choices, streamed": _events(
        "delta_missing", b'{"choices":[%s{}]}' % (b"{}," * 9), 80_000
    ),
    "thousands of calls": Content(
        "tools",
        "tool_id_repeated",
        lambda: completion(b'"tool_calls":[%s]' % b",".join([_call()] * 150_000)),
    ),
    "thousands of calls in each choice": _listed(
        "tools",
        "tool_id_missing",
        b"choices",
        b'{"message":{"tool_calls":[%s{}]}}' % (b"{}," * 255),
        1500,
    ),
    "thousands of calls, streamed": Content(
        "tool-stream",
        "tool_choice_ignored",
        lambda: streamed(*(delta(b'"tool_calls":[%s]' % _call(index=n)) for n in range(60_000))),
    ),
    "calls that are looked up each time": Content(
        "tool-stream",
        "tool_index_changes",
        lambda: streamed(
            delta(b'"tool_calls":[%s]' % b",".join(b'{"index":%d}' % n for n in range(256))) * 2500
        ),
    ),
    "arguments in pieces": _events(
        "tool_arguments_resent",
        b'{"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"{"}}]}}]}',
        probe="tool-stream",
    ),
    "sound events": Content("stream", _LONG, lambda: streamed(delta(b'"content":"ab "') * 99_000)),
    "too many events": _events(_LARGE, b"{}", 2_000_000),
    "empty events": _events("choices_missing", b"{}"),
    "broken events": _events("event_not_json", b"{" + b"a" * 150),
    "events of tiny objects": _events(_LARGE, b'{"x":[%s0]}' % (b"{}," * 50)),
    "events with every member wrong": _events(
        "field_type",
        b'{"id":1,"model":1,"usage":{"total_tokens":""},"choices":[0,0,0,0,0,0,0,0,0,0]}',
    ),
    "stray lines": Content("stream", "stream_stray_line", lambda: streamed(filled(b"a stray\n"))),
    "an event of many lines": Content(
        "stream", "event_not_json", lambda: streamed(filled(b"data:a\n"), b"\n")
    ),
    "thousands of models": _listed("models", "model_id_repeated", b"data", b'{"id":"a"}', 450_000),
    "a long error": Content(
        "chat", "request_rejected", lambda: b'{"error":"%s"}' % filled(b"model "), 400
    ),
    "an error of many parts": Content(
        "chat", "server_error", lambda: b'{"error":[%s0]}' % filled(b"0.1,"), 500
    ),
    "thousands of vectors": _listed(
        "embeddings-single", "embedding_count_wrong", b"data", b'{"embedding":[2]}', 240_000
    ),
    "a long vector": _listed(
        "embeddings-single", "field_missing", b"data", b'{"embedding":[%s1]}' % (b"0.1," * 10**6), 4
    ),
    "a long packed vector": Content(
        "embeddings-single",
        "base64_unrequested",
        lambda: b'{"data":[{"embedding":"%s"}]}' % filled(b"PT09"),
    ),
    "thousands of rankings": _listed(
        "rerank-order", "rerank_index_repeated", b"results", b'{"index":99}', 450_000
    ),
    "thousands of items": _listed(
        "responses-tools",
        "tool_id_missing",
        b"output",
        b'{"type":"function_call","arguments":"{"}',
        200_000,
    ),
    "thousands of responses": Content(
        "responses-limit",
        "response_created_missing",
        lambda: _response_event("created", response={}) * 99_000,
    ),
    "a text that is compared again and again": Content(
        "responses-limit", "response_item_unannounced", _response_text_compared_again
    ),
}
