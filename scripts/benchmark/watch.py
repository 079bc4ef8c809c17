"""What `watch` adds to a call, beside mitmproxy, and how it holds up under many calls.

The server is a process of its own, and pauses before each event as a model does. Without the
pause, every process stays awake and in the CPU's caches, and a proxy seems several times cheaper
than it is in use. Each event carries the time at which it was sent, on the system's clock.
"""

from __future__ import annotations

import http.client
import json
import multiprocessing
import re
import signal
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from harness import MODEL, Command, Failed, Lab, MockServer, Row, environment, run

from llm_handshake.http.chunked import LAST_CHUNK, as_chunk
from llm_handshake.http.listener import HOST, Listener

MOST_ADDED_MS = 2
MOST_OF_PEER = 0.5
STREAMS = 64
CALLS = 10_000
MOST_GROWTH_MIB = 5  # from call 1,000 to the last
TIMED_CALLS = 20  # for each of --runs
EVENT_GAP = 0.01  # seconds, as at 100 tokens a second

# Without this, mitmproxy holds a reply until its end.
_MITMPROXY_STREAMS = "def responseheaders(flow): flow.response.stream = True"
_PATIENCE = 60  # seconds
_ASKED = {"model": MODEL, "messages": [{"role": "user", "content": "Count."}], "stream": True}
_BODY = json.dumps(_ASKED).encode()
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


def _event(delta: dict[str, str], finish: str | None = None) -> bytes:
    chunk = {"id": "c", "object": "chat.completion.chunk", "created": 1767225600, "model": MODEL}
    choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
    return f"data: {json.dumps(chunk | {'choices': choices})}\n\n".encode()


_NO_TIME = b"0" * 20  # a timed stream has its nanoseconds here
_EVENTS = [
    _event({"role": "assistant"}),
    *[_event({"content": _NO_TIME.decode()})] * 20,
    _event({}, "stop"),
    b"data: [DONE]\n\n",
]


class Times(NamedTuple):
    """Of one call, in milliseconds."""

    first_byte: float
    events: list[float]


def watch(lab: Lab) -> Iterator[Row]:
    yield from _latency(lab)
    yield _streams_at_once(lab)
    yield _memory(lab)


def _latency(lab: Lab) -> Iterator[Row]:
    with ExitStack() as stack:
        server_port = stack.enter_context(_timed_server())
        ports = [server_port, stack.enter_context(_watching(lab, server_port)).port]
        if lab.options.mitmdump:
            ports.append(stack.enter_context(_mitmproxy(lab, server_port)).port)
        connections = [stack.enter_context(_connection(port)) for port in ports]
        # They take turns, so that a busy moment falls on all alike.
        rounds = [list(map(_time_call, connections)) for _ in range(TIMED_CALLS * lab.options.runs)]
    first_bytes, events = [], []
    for calls in zip(*rounds, strict=True):
        first_bytes.append(statistics.median(call.first_byte for call in calls))
        events.append(statistics.median(delay for call in calls for delay in call.events))
    for measure, (direct, *through) in (("the first byte", first_bytes), ("each event", events)):
        yield from _latency_rows(measure, *(value - direct for value in through))


def _time_call(connection: http.client.HTTPConnection) -> Times:
    time.sleep(EVENT_GAP)  # so that the work after the previous call is not counted
    started = time.perf_counter()
    reply = _ask(connection)
    first_byte = time.perf_counter() - started
    delays = []
    for event in _EVENTS:
        received = reply.read(len(event))
        received_at = time.perf_counter_ns()
        sent_at = re.search(rb"\d{20}", received)
        if sent_at:
            delays.append((received_at - int(sent_at[0])) / 1e6)
    reply.read()
    return Times(first_byte * 1000, delays)


@contextmanager
def _timed_server() -> Iterator[int]:
    """Gives its port."""
    ports: multiprocessing.SimpleQueue[int] = multiprocessing.SimpleQueue()
    process = multiprocessing.Process(target=_serve_timed_streams, args=(ports,))
    process.start()
    try:
        yield ports.get()
    finally:
        process.terminate()
        process.join()


def _serve_timed_streams(ports: multiprocessing.SimpleQueue[int]) -> None:
    with _serving(lambda: time.sleep(EVENT_GAP), timed=True) as server:
        ports.put(server.port)
        threading.Event().wait()


def _latency_rows(measure: str, ours: float, peer: float | None = None) -> Iterator[Row]:
    name = f"`watch` adds to {measure}"
    yield Row(name, f"at most {MOST_ADDED_MS} ms", f"{ours:.3f} ms", ours <= MOST_ADDED_MS)
    name, target = f"{name}, beside mitmproxy", f"at most {MOST_OF_PEER}x"
    if peer is None:
        yield Row(name, target, "mitmdump was not found", None)
    else:
        result = f"{ours / peer:.2f}x ({ours:.3f} ms and {peer:.3f} ms)"
        yield Row(name, target, result, ours <= MOST_OF_PEER * peer)


def _streams_at_once(lab: Lab) -> Row:
    all_open = threading.Barrier(STREAMS, timeout=_PATIENCE)  # no stream gets ahead of another

    def is_whole(port: int) -> bool:
        with _connection(port) as connection:
            return _ask(connection).read() == b"".join(_EVENTS)

    with (
        _serving(all_open.wait) as server,
        _watching(lab, server.port) as proxy,
        ThreadPoolExecutor(STREAMS) as pool,
    ):
        whole = sum(pool.map(is_whole, [proxy.port] * STREAMS))
    passed = _calls_passed(lab)
    result = f"{whole} whole, {passed} judged"
    return Row("`watch`, streams at once", str(STREAMS), result, whole == passed == STREAMS)


def _memory(lab: Lab) -> Row:
    name, target = f"`watch`, memory over {CALLS:,} calls", f"at most {MOST_GROWTH_MIB} MiB more"
    if sys.platform != "linux":
        return Row(name, target, "needs Linux", None)
    sizes = []
    with MockServer() as mock, _watching(lab, mock.port) as proxy:
        for number in range(1, CALLS + 1):
            with _connection(proxy.port) as connection:
                _ask(connection, json.dumps(_ASKED | {"user": str(number)}).encode()).read()
            if number in (CALLS // 10, CALLS):
                sizes.append(_resident_mib(proxy.pid))
    early, late = sizes
    passed = _calls_passed(lab)
    result = f"{early:.1f} MiB at call {CALLS // 10:,}, then {late:.1f} MiB; {passed:,} judged"
    return Row(name, target, result, late - early <= MOST_GROWTH_MIB and passed == CALLS)


def _resident_mib(pid: int) -> float:
    """With its children, since another process does the judging."""
    status = Path(f"/proc/{pid}/status").read_text()
    own = int(status.partition("VmRSS:")[2].split()[0]) / 1024
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return own + sum(_resident_mib(int(child)) for child in children)


def _calls_passed(lab: Lab) -> int:
    results = json.loads((lab.folder / "watch.json").read_text())["results"]
    return sum(int(one["metrics"]["calls"]) for one in results if one["status"] == "pass")


def _connection(port: int) -> closing[http.client.HTTPConnection]:
    return closing(http.client.HTTPConnection(HOST, port, timeout=_PATIENCE))


def _ask(connection: http.client.HTTPConnection, body: bytes = _BODY) -> http.client.HTTPResponse:
    connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
    return connection.getresponse()


def _serving(before_event: Callable[[], object], timed: bool = False) -> Listener:
    def serve(sock: socket.socket) -> None:
        received = b""
        for data in iter(lambda: sock.recv(65536), b""):
            received += data
            if not received.endswith(_BODY):
                continue
            received = b""
            sock.sendall(_HEAD)
            for chunk in map(as_chunk, _EVENTS):
                before_event()
                sent_at = b"%020d" % time.perf_counter_ns() if timed else _NO_TIME
                sock.sendall(chunk.replace(_NO_TIME, sent_at))
            sock.sendall(LAST_CHUNK)

    return Listener(0, serve)


class Running(NamedTuple):
    port: int
    pid: int


@contextmanager
def _watching(lab: Lab, server_port: int) -> Iterator[Running]:
    options = ["--base-url", f"http://{HOST}:{server_port}/v1", "--output", "watch.json"]
    with _running(lab, [*lab.zipapp, "watch", *options, "--port"]) as running:
        yield running


@contextmanager
def _mitmproxy(lab: Lab, server_port: int) -> Iterator[Running]:
    program = lab.options.mitmdump
    version = run([program, "--version"], home=lab.folder).output.splitlines()[0]
    lab.notes.append(f"{version}, in reverse mode, quiet, and streaming every reply.")
    (lab.folder / "streaming.py").write_text(_MITMPROXY_STREAMS)
    options = ["--mode", f"reverse:http://{HOST}:{server_port}", "--scripts", "streaming.py"]
    command = [program, "--quiet", *options, "--listen-host", HOST, "--listen-port"]
    with _running(lab, command) as running:
        yield running


@contextmanager
def _running(lab: Lab, command: Command) -> Iterator[Running]:
    """The command's last word is its option for the port."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(
        [*command, str(port)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=lab.folder,
        env=environment(lab.folder),
    ) as process:
        try:
            _wait_for(port, process)
            yield Running(port, process.pid)
        except (OSError, http.client.HTTPException) as error:
            raise Failed(f"a call through the proxy failed: {type(error).__name__}") from None
        finally:
            process.send_signal(signal.SIGTERM)


def _wait_for(port: int, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.05)
    raise Failed("a proxy did not start")
