"""Events a second on one long stream, which is made beforehand so that the server costs next to nothing."""

from __future__ import annotations

import json
import statistics
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import MODEL, VERDICT, Failed, Lab, Row, aimed_at, run

EVENTS = 50_000

# Each prints the seconds that the work took, without start-up, and the events that it saw.
_OURS = """
import sys, time
from llm_handshake import Config, run_checks
config = Config(base_url=sys.argv[1], model="mock-chat", probes="stream", allow_inference=True)
started = time.perf_counter()
report = run_checks(config)
print(time.perf_counter() - started, sum(count for _, count in report.results[0].requests[0].timeline))
"""
_OPENAI = """
import sys, time, openai
create = openai.OpenAI(base_url=sys.argv[1], api_key="none").chat.completions.create
started = time.perf_counter()
events = sum(1 for _ in create(model="mock-chat", messages=[{"role": "user", "content": "Count."}], stream=True))
print(time.perf_counter() - started, events + 1)
"""


def events_of(count: int) -> list[bytes]:
    """A correct chat stream of that many events, [DONE] among them."""
    deltas = [
        {"role": "assistant", "content": ""},
        *({"content": f" {n}"} for n in range(count - 3)),
        {},
    ]
    head = {
        "id": "chatcmpl-benchmark",
        "object": "chat.completion.chunk",
        "created": 1_800_000_000,
        "model": MODEL,
    }
    chunks = (
        {
            **head,
            "choices": [
                {
                    "index": 0,
                    "delta": delta,
                    "logprobs": None,
                    "finish_reason": None if delta else "stop",
                }
            ],
        }
        for delta in deltas
    )
    texts = [*(json.dumps(chunk, separators=(",", ":")) for chunk in chunks), "[DONE]"]
    return [f"data: {text}\n\n".encode() for text in texts]


def stream(lab: Lab) -> Iterator[Row]:
    peer = _openai_version(lab)
    with _serving(events_of(EVENTS)) as base_url:
        check = ["check", *aimed_at(base_url), "--probes", "stream", "--format", "json"]
        ways = {
            "the Python API": lambda: _inside([lab.python, "-c", _OURS, base_url]),
            "the CLI, start-up included": lambda: _whole(
                [lab.python, "-m", "llm_handshake", *check]
            ),
            "the zipapp, start-up included": lambda: _whole([*lab.zipapp, *check]),
        }
        if peer:
            ways["openai"] = lambda: _inside([lab.options.openai_python, "-c", _OPENAI, base_url])
        rounds = [{name: way() for name, way in ways.items()} for _ in range(lab.options.runs)]
    rates = {name: EVENTS / statistics.median(times[name] for times in rounds) for name in ways}
    theirs = rates.pop("openai", None)
    for name, rate in rates.items():
        result = (
            f"{rate / theirs:.1f}x ({rate:,.0f} and {theirs:,.0f})"
            if theirs
            else f"{rate:,.0f} events a second"
        )
        measure = f"A {EVENTS:,}-event stream, parsed and judged, through {name}"
        yield Row(
            measure,
            "at least 3x openai-python's events a second",
            result,
            rate >= 3 * theirs if theirs else None,
        )


def _openai_version(lab: Lab) -> str:
    try:
        version = run(
            [lab.options.openai_python, "-c", "import openai; print(openai.__version__)"]
        ).output.strip()
    except Failed:
        lab.notes.append("openai-python was not found; see `--openai-python`.")
        return ""
    lab.notes.append(
        f"openai-python {version} only iterates over the stream, and its start-up is never counted."
    )
    return version


def _inside(command: list[str]) -> float:
    seconds, events = run(command).output.split()
    _check_count(int(events))
    return float(seconds)


def _whole(command: list[str]) -> float:
    seconds, output = run(
        command, VERDICT
    )  # so long a stream is rightly found to ignore the token limit
    _check_count(
        sum(count for _, count in json.loads(output)["results"][0]["requests"][0]["timeline"])
    )
    return seconds


def _check_count(events: int) -> None:
    if events != EVENTS:
        raise Failed(f"{events} of {EVENTS} events were read")


@contextmanager
def _serving(events: list[bytes]) -> Iterator[str]:
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n"
    reply = (
        head + b"\r\n" + b"".join(b"%x\r\n%b\r\n" % (len(event), event) for event in [*events, b""])
    )

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(reply)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
