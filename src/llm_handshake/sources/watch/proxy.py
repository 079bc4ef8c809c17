"""The running proxy: a listener, the relay, and the thread that has each call judged."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from ...common.errors import describe_bug
from ...common.words import listed
from ...config import Config
from ...http.listener import HOST, Listener
from .call import BUG, BUSY, Call, Recording
from .relay import Relay
from .repeats import Repeats
from .tally import Tally
from .verdict import Verdict
from .worker import Worker

MAX_WAITING_CALLS = 2000

_PATIENCE_SECONDS = 60  # at the end, for the verdict on one call


class Proxy:
    """Relays while its `with` block runs. Read `tally` and `repeats` after the block.

    `show` gets a line for each call. With `saving`, the tally keeps entries for a HAR file.
    """

    def __init__(
        self,
        config: Config,
        port: int = 0,
        saving: bool = False,
        show: Callable[[str], object] | None = None,
    ) -> None:
        self.config = config
        self.tally = Tally()
        self.repeats = Repeats()
        self.seconds = 0.0
        self._show = show
        self._waiting: queue.Queue[Recording | None] = queue.Queue()
        self._lock = threading.Lock()
        self._dropped = 0
        self._judged = 0
        self._relay = Relay(config, self._queue)
        self._listener = Listener(port, self._relay.serve)
        self._worker = Worker(config, saving)
        self._thread = threading.Thread(target=self._judge_until_stopped, daemon=True)
        self._started = time.monotonic()
        self.origin = f"http://{HOST}:{self._listener.port}"
        self.base_url = self.origin + urlsplit(config.base_url).path

    def __enter__(self) -> Proxy:
        self._thread.start()
        self._listener.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.seconds = time.monotonic() - self._started
        try:
            self._listener.stop()
            self._relay.stop()
            self._waiting.put(None)
            self._wait_for_verdicts()
        finally:
            self._worker.close()
        if self._dropped:
            self.tally.add_unjudged(BUSY, self._dropped)

    def _queue(self, recording: Recording) -> None:
        with self._lock:
            if self._waiting.qsize() < MAX_WAITING_CALLS:
                self._waiting.put(recording)
            else:
                self._dropped += 1
                recording.release()

    def _wait_for_verdicts(self) -> None:
        while self._thread.is_alive():
            judged = self._judged
            self._thread.join(_PATIENCE_SECONDS)
            if self._thread.is_alive() and self._judged == judged:
                self._worker.kill()  # that call is unjudged, and the next gets a new process

    def _judge_until_stopped(self) -> None:
        for recording in iter(self._waiting.get, None):
            try:
                self._judge(recording.call)
            except Exception as error:  # the later calls must not go missing from the report
                self.tally.add_unjudged(BUG, 1, describe_bug(error))
            recording.release()
            self._judged += 1

    def _judge(self, call: Call) -> None:
        verdict = self._worker.judge(call)
        repeat = self.repeats.add(verdict, call.status)
        self.tally.add(verdict)
        if self._show:
            with suppress(OSError):  # nobody reads the lines any more
                self._show(_line(call, verdict, repeat))


def _line(call: Call, verdict: Verdict, repeat: str) -> str:
    status = verdict.result.status if verdict.result else "skip"
    clock = time.strftime("%H:%M:%S", time.localtime(call.started))
    parts = [clock, status.upper(), verdict.route, str(call.status or "-")]
    parts.append(f"{call.duration * 1000:,.0f} ms")
    if verdict.unjudged:
        parts.append(f"not judged: {verdict.unjudged.reason}")
    elif verdict.faults:
        codes = list(dict.fromkeys(finding.code for finding in verdict.faults))
        parts.append(f"{verdict.whose}: {listed(codes, 3)}")
    if repeat:
        parts.append(f"[{repeat}]")
    return "  ".join(parts)
