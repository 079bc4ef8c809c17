"""Events a second on a long stream. It is made beforehand, so the server costs almost nothing."""

from __future__ import annotations

import statistics
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import long_streams as streams
from harness import Failed, Lab, Row, run

EVENTS = 50_000
TARGET = 2  # times openai-python's rate

_CHAT: dict[str, streams.Edit | None] = {
    "whose events all differ": None,
    "with usage on every chunk": streams.add_usage,
    "with llama.cpp's timings on every chunk": streams.add_timings,
    "with logprobs on every chunk": streams.add_logprobs,
    "with 5 top_logprobs on every chunk": partial(streams.add_logprobs, alternatives=5),
    "of text, reasoning and empty deltas in random order": streams.mix_deltas,
    "of two calls whose fragments alternate and all have an id": streams.alternate_calls,
}
_RESPONSES: dict[str, streams.Edit | None] = {
    "whose events all differ": None,
    "with every second delta empty": streams.empty_responses_deltas,
    "with 5 top_logprobs on every delta": streams.add_responses_logprobs,
    "with a new item_id on each delta": streams.change_item_id,
}

# Each prints the seconds that the work took, without start-up, and the events that it saw.
_OURS = """
import sys, time
from llm_handshake import Config, run_checks
config = Config(
    base_url=sys.argv[1], model="mock-chat", probes=sys.argv[2], allow_inference=True,
    max_response_bytes=2**26,  # with logprobs, the stream is past the default
)
started = time.perf_counter()
report = run_checks(config)
seconds = time.perf_counter() - started
print(seconds, sum(count for _, count in report.results[-1].requests[0].timeline))
"""
_OPENAI = """
import sys, time, openai
client = openai.OpenAI(base_url=sys.argv[1], api_key="none")
if sys.argv[2] == "stream":
    create, unseen = client.chat.completions.create, 1  # it hides [DONE]
    prompt = {"messages": [{"role": "user", "content": "Count."}]}
else:
    create, unseen = client.responses.create, 0
    prompt = {"input": "Count."}
started = time.perf_counter()
events = sum(1 for _ in create(model="mock-chat", stream=True, **prompt))
print(time.perf_counter() - started, events + unseen)
"""
_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
    b"Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
)


def stream(lab: Lab) -> Iterator[Row]:
    has_peer = bool(_openai_version(lab))
    for kind, edit in _CHAT.items():
        events = streams.chat_stream(EVENTS, edit)
        yield _row(lab, f"chat stream {kind}", "stream", events, has_peer)
    for kind, edit in _RESPONSES.items():
        events = streams.responses_stream(EVENTS, edit)
        yield _row(lab, f"Responses stream {kind}", "responses-limit", events, has_peer)


def _row(lab: Lab, kind: str, probe: str, events: list[bytes], has_peer: bool) -> Row:
    ours, theirs = [], []
    with _serving(events) as base_url:
        for _ in range(lab.options.runs):
            ours.append(_rate([lab.python, "-c", _OURS, base_url, probe]))
            if has_peer:
                theirs.append(_rate([lab.options.openai_python, "-c", _OPENAI, base_url, probe]))
    measure = f"A {EVENTS:,}-event {kind}, parsed and judged"
    target = f"at least {TARGET}x openai-python's events a second"
    rate = statistics.median(ours)
    if not has_peer:
        return Row(measure, target, f"{rate:,.0f} events a second", None)
    peer = statistics.median(theirs)
    result = f"{rate / peer:.1f}x ({rate:,.0f} and {peer:,.0f})"
    return Row(measure, target, result, rate >= TARGET * peer)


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


def _rate(command: list[str]) -> float:
    seconds, events = run(command).output.split()
    if int(events) != EVENTS:
        raise Failed(f"{events} of {EVENTS} events were read")
    return EVENTS / float(seconds)


@contextmanager
def _serving(events: list[bytes]) -> Iterator[str]:
    chunks = (b"%x\r\n%b\r\n" % (len(event), event) for event in [*events, b""])
    reply = _HEAD + b"".join(chunks)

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
