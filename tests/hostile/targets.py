"""For each fuzzed parser: a function that must accept any bytes, and inputs to start from."""

import base64
import functools
import json
import random
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from llm_handshake import Config, InputError, inspect_capture, reporting, run_bench
from llm_handshake.bench import compare_benches, is_bench
from llm_handshake.bench.formats.changes import render_bench_comparison
from llm_handshake.formats import changes, matrix
from llm_handshake.formats.terminal import PLAIN
from llm_handshake.http.sse import SseParser
from llm_handshake.mock import MockServer
from llm_handshake.sources.scanner import pieces_in
from tests import ROOT
from tests.hostile.replay import KEY, as_bytes, healthy, report_with, with_body
from tests.support import check, cli

_TOKEN = re.compile(
    rb'"(?:[^"\\\n]|\\.)*"(?!:)|-?\d[\d.]*|null|true|false|\{[^{}]*}|\[[^\[\]]*]|(?<== )[^\n]+'
)
_VALUES = (
    b"null",
    b"true",
    b"0",
    b"-1",
    b"1.5",
    b"1e999",
    b"-1e308",
    b"1e-320",
    b"1000000000",
    b"9" * 18,
    b"9" * 400,
    b"NaN",
    b'""',
    b'" "',
    b'"\\ud800"',
    b'"\\u0000\\u001b[2J"',
    b'"\xff"',
    b'"\xf0\x9f\x98\x80"',
    b'"{"',
    b'"{}"',
    b'"[1]"',
    b'"length"',
    b'"fail"',
    b'"skip"',
    b"[]",
    b"{}",
    b"[null]",
    b"[[]]",
    b"[{}]",
    b'{"type":[]}',
    b"[" * 99 + b"]" * 99,
    json.dumps(KEY).encode(),
)
_MARKS = (
    b"\n",
    b"\r",
    b"\r\n",
    b"\n\n",
    b":",
    b" ",
    b"data:",
    b"event: error\n",
    b"\xef\xbb\xbf",
    b"\0",
    b'"',
    b"\\",
)
_STATUSES = (None, None, None, None, 200, 302, 400, 401, 404, 429, 500, 501)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Target(NamedTuple):
    run: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]


def mutated(data, chance):
    """One edit. Most keep the JSON well-formed, so that they reach the rules."""
    start = chance.randrange(len(data) + 1)
    token, roll = _TOKEN.search(data, start), chance.random()
    if token and roll < 0.7:
        other = _TOKEN.search(data, chance.randrange(len(data))) or token
        return (
            data[: token.start()]
            + (chance.choice(_VALUES) if roll < 0.55 else other[0])
            + data[token.end() :]
        )
    if roll < 0.85:
        lines = data.splitlines(keepends=True) or [b""]
        at = chance.randrange(len(lines))
        lines[at : at + chance.randrange(3)] = lines[chance.randrange(len(lines)) :][
            : chance.randrange(4)
        ]
        return b"".join(lines)
    return (
        data[:start] + chance.choice(_MARKS) + data[start + chance.choice((0, 1, 8, len(data))) :]
    )


def _require(holds, what):
    if not holds:
        raise AssertionError(what)


@functools.cache
def _folder():
    return tempfile.TemporaryDirectory()


def _saved(data):
    path = Path(_folder().name, "input")
    path.write_bytes(data)
    return path


def _render(report, data, key=None):
    """In one format, which the input picks: all five would take most of the time."""
    formats = reporting.formats_of(report)
    format = formats[len(data) % len(formats)]
    page = reporting.render(report, format, verbose=True)
    page.encode()
    _require(not _CONTROL.search(page), f"a control character in {format}")
    _require(not key or key not in page, f"the key in {format}")
    if format == "json":
        reporting.report_from(json.loads(page), "a report of our own")


def sse(data):
    """The events and flaws do not depend on how the bytes are split."""
    whole, pieces, chance = SseParser(), SseParser(), random.Random(len(data))
    events, at = [], 0
    while at < len(data):
        size = chance.choice((1, 2, 3, 7, 64))
        events += pieces.feed(data[at : at + size])
        at += size
    _require(
        whole.feed(data) + whole.close() == events + pieces.close(),
        "the events depend on the split",
    )
    _require(whole.flaws == pieces.flaws, "the flaws depend on the split")


def _sse_seeds():
    streams = [as_bytes(reply)[-600:] for reply in healthy().values() if reply.streamed]
    return [
        *streams,
        b"\xef\xbb\xbf: hi\r\nid: 1\rretry: 5\r\n\r\nevent:a\ndata\ndata:  b\n\nstray\n\ndata: end",
    ]


def replies(data):
    """The first byte picks the request, the second picks the status, and the rest is the body."""
    steps, (which, status) = list(healthy()), data[:2].ljust(2, b"\0")
    step = steps[which % len(steps)]
    report = report_with(step, with_body(step, data[2:], _STATUSES[status % len(_STATUSES)]))
    _render(report, data, KEY)


def _reply_seeds():
    return [bytes([number, 0]) + as_bytes(reply) for number, reply in enumerate(healthy().values())]


def captures(data):
    """A capture, and after a form feed its request."""
    capture, _, request = data.partition(b"\f")
    try:
        report = inspect_capture(capture, request or None, evidence=True, secrets=[KEY])
    except InputError as error:
        _require(KEY not in str(error), "the key in a message")
    else:
        _render(report, data, KEY)


def _capture_seeds():
    alike = {(reply.api.name, reply.streamed, reply.status): reply for reply in healthy().values()}
    return [seed for reply in alike.values() for seed in _as_captures(reply)]


def pastes(data):
    """Any text gets a report or a message, and is read in one pass."""
    ends = [piece.end for piece in pieces_in(data.decode(errors="surrogateescape"))]
    _require(ends == sorted(set(ends)), "a piece that does not move on")
    with suppress(InputError):
        _require(inspect_capture(data).results, "a report without a result")


def _paste_seeds():
    return [path.read_bytes() for path in sorted(ROOT.glob("fixtures/pastes/*/*"))]


def _as_captures(reply):
    request, body = reply.exchange.request, as_bytes(reply)
    sent, path = request.body or b"", f"/v1{request.route}"
    head = [
        f"HTTP/1.1 {reply.status} OK",
        *(f"{name}: {value}" for name, value in reply.headers.items()),
        "",
    ]
    asked = [f"{request.method} {path} HTTP/1.1", f"Authorization: Bearer {KEY}", ""]
    verbose = [
        *(f"> {line}" for line in asked),
        *(f"< {line}" for line in head),
        "{ [5 bytes data]",
    ]
    content = {
        "mimeType": reply.media_type,
        "encoding": "base64",
        "text": base64.b64encode(body).decode(),
    }
    entry = {
        "request": {
            "method": request.method,
            "url": f"https://a.test{path}?key=1",
            "cookies": [{"value": "a"}],
            "headers": [{"name": "api-key", "value": KEY}],
            "postData": {"text": sent.decode("latin-1")},
        },
        "response": {"status": reply.status, "headers": [], "content": content},
    }
    described = {
        "method": request.method,
        "path": path,
        "headers": {"Accept-Encoding": "gzip"},
        "body": reply.asked,
    }
    yield body + b"\f" + sent
    yield "\r\n".join([*head, ""]).encode() + body + b"\f" + json.dumps(described).encode()
    yield "\n".join(["* Connected", *verbose, ""]).encode() + body + b"curl: (18) transfer closed\n"
    yield json.dumps({"log": {"entries": [entry]}}).encode()


def reports(data):
    """A saved report is refused, or can be rendered, gated and compared."""
    try:
        report = reporting.load(_saved(data))
    except InputError:
        return
    _render(report, data)
    usual = _usual_reports()[is_bench(report)]
    for before, after in ((usual, report), (report, usual)):
        with suppress(InputError):
            _compare(before, after)
    with suppress(InputError):
        reporting.gate(report)
    if not is_bench(report):
        with suppress(InputError):
            table = matrix.build_matrix([("a", usual), ("b", report)], False)
            for format in matrix.FORMATS:
                matrix.render_matrix(table, format, True, PLAIN).encode()


def _compare(before, after):
    compare, render = reporting.compare, changes.render_comparison
    if is_bench(before):
        compare, render = compare_benches, render_bench_comparison
    comparison = compare(before, after, allow_target_change=True)
    for format in changes.FORMATS:
        render(comparison, format, True, PLAIN).encode()


@functools.cache
def _usual_reports():
    with MockServer(["done-missing"]) as mock:
        config = Config(
            base_url=mock.base_url, model="mock-chat", allow_inference=True, max_output_tokens=4
        )
        return check(mock.base_url, "models,stream", evidence=True, max_output_tokens=2), run_bench(
            config, 3, 1
        )


def _report_seeds():
    return [
        json.dumps(json.loads(reporting.render(report, "json"))).encode()
        for report in _usual_reports()
    ]


def config(data):
    """`plan` reads the file and sends nothing. It ends with a plan, or with one line."""
    ran = cli("plan", "--config", _saved(data))
    _require(ran.code == 0 or ran.code == 2 and ran.err.count("\n") == 1, ran.err)
    _require(not _CONTROL.search(ran.out + ran.err), "a control character")


def _config_seeds():
    endpoint = "base-url = http://127.0.0.1:9/v1\nmodel = m  # a comment\n"
    options = (
        "probes = chat,\n  stream\ntimeout: 2.5\nrepeat = 2\n"
        "no-auth\nevidence = yes\nmax-output-tokens = 9\n",
        'header =\n  A: b\n  C: "d"\nquery = a=b\nheader-env = X-Key=KEY\n'
        'extra-body = {"a": [1, {"b": "c"}]}\n',
        "input-price = 1\noutput-price = 2\nmax-cost = 3\nignore = done_missing\nproxy = http://127.0.0.1:9\n",
        "upstream-url = https://[::1]:9/v1\nauth-header = api-key\n"
        "format = json\noutput = 'a b'\nrequests = 3\n",
    )
    texts = [f"[defaults]\n{more}\n[one]\n{endpoint}" for more in options]
    return [*(text.encode() for text in texts), endpoint.replace("\n", "\r\n").encode("utf-16")]


TARGETS = {
    "sse": Target(sse, _sse_seeds),
    "config": Target(config, _config_seeds),
    "replies": Target(replies, _reply_seeds),
    "captures": Target(captures, _capture_seeds),
    "pastes": Target(pastes, _paste_seeds),
    "reports": Target(reports, _report_seeds),
}
