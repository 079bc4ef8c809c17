"""Every fault and every misbehaviour, through the relay of `watch`, in both directions."""

import random
import signal
import socket
import sys
import threading
import unittest
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from llm_handshake.mock import faults
from llm_handshake.sources.watch import call as why
from tests.hostile import cases
from tests.hostile.cases import JSON, LARGE, SMALL, completion
from tests.hostile.command import CAP, on_linux, start
from tests.servers import CA_FILE, LAST_CHUNK, Server, chunks, reply
from tests.support import check, findings
from tests.test_fault_matrix import WAITS
from tests.watch_gaps import APPLICATIONS_LIMITS, GAPS
from tests.watching import FaultRun, Relayed, codes_of, post, receive, request, request_head

ANSWER = reply(completion(), JSON)


def run_with(name):
    fault = faults.catalogue()[name]
    return FaultRun(fault, 3 if fault.codes & WAITS else 20)


class FaultMatrixTests(unittest.TestCase):
    def test_watch_gives_every_code_that_one_exchange_shows(self):
        found_in_full = 0
        missed = set()
        faulty = [fault for fault in faults.catalogue().values() if fault.codes]
        for fault in faults.catalogue().values():
            with self.subTest(fault.name):
                run = run_with(fault.name)
                missed |= fault.codes - run.by_watch
                # The relay hides the end of an idle connection, which spares the application.
                relayed = fault.codes - {"keep_alive_not_kept"}
                self.assertEqual(run.by_check, relayed, "the relay changed what check finds")
                self.assertEqual(run.unexplained, set(), "see tests/watch_gaps.py")
                found_in_full += bool(fault.codes) and fault.codes <= run.by_watch
        self.assertEqual(GAPS - missed, set(), "no longer a gap")
        print(f"\nwatch gives every code of {found_in_full} of {len(faulty)}", file=sys.stderr)


class HostileServerTests(unittest.TestCase):
    def test_the_application_meets_the_same_misbehaviour(self):
        for probe, tls in (("chat", None), ("stream", "localhost")):
            for name, (code, *steps) in cases.on_the_wire(probe == "stream").items():
                with self.subTest(name, probe=probe), Server(*steps, tls=tls) as server:
                    self.assert_same(server, probe, code)

    def assert_same(self, server, probe, code):
        with Relayed(server.url, ca_file=CA_FILE) as relayed:
            report = check(relayed.base_url, probe, timeout=1 if code == "timeout" else 20)
            verdict = relayed.verdict()
        failures = [finding.code for finding in findings(report) if finding.severity == "fail"]
        self.assertEqual(failures, [code] if code else [])
        self.assertEqual((len(server.requests), server.connections), (1, 1))
        if code not in APPLICATIONS_LIMITS:
            self.assertIn(code, codes_of(verdict) if code else [None])
            self.assertEqual(verdict.failed, bool(code))
        elif not verdict.failed:
            self.assertIn(verdict.unjudged, (why.ABANDONED, why.TOO_LARGE))


@contextmanager
def real_watch(case, server):
    """Yields its URL. It must end with a report, without a bug, and within the memory cap."""
    with start("watch", "--base-url", server.url, "--evidence") as process:
        try:
            url = process.stderr.readline().split()[-1].decode()
            lines = []
            reader = threading.Thread(target=lambda: lines.extend(process.stderr))
            reader.start()
            yield url
            status = Path(f"/proc/{process.pid}/status").read_text()
        finally:
            process.send_signal(signal.SIGINT)
        out = process.stdout.read()
        reader.join()
    case.assertIn(process.returncode, (0, 1))
    case.assertNotRegex(out + b"".join(lines), rb"Traceback|a bug in this tool")
    case.assertLess(int(status.partition("VmHWM:")[2].split()[0]) * 1024, CAP)


@on_linux
class WholeCommandTests(unittest.TestCase):
    def test_hostile_content_passes_whole(self):
        answers = []
        with Server(lambda peer: peer.send(answers[0])) as server, real_watch(self, server) as url:
            for name, content in (SMALL | LARGE).items():
                answers[:] = [content.answer()]
                with self.subTest(name):
                    self.assertTrue(post(url)[1] == answers[0].partition(b"\r\n\r\n")[2])

    def test_hostile_applications_harm_no_other(self):
        with Server(ANSWER) as server, real_watch(self, server) as url:
            address = ("127.0.0.1", urlsplit(url).port)
            stalled = [socket.create_connection(address) for _ in range(64)]
            for sock in stalled:
                self.addCleanup(sock.close)
                sock.sendall(request()[:-9])
            for data in _hostile_requests():
                with socket.create_connection(address, timeout=30) as sock, suppress(OSError):
                    sock.sendall(data)
                    sock.shutdown(socket.SHUT_WR)
                    receive(sock)
            self.assertEqual(post(url), (200, completion()))
        outside = [one.target for one in server.requests if not one.target.startswith("/v1/")]
        self.assertEqual(outside, [])

    def test_hostile_request_bodies_pass_whole(self):
        bodies = [b"[" * 1_000_000, b"\xff" * 99, b'{"messages":[%s0]}' % (b"{}," * 5_000_000)]
        bodies += [b'{"model":"\\ud800","messages":7,"tools":[[]]}', bytes(100_000_000)]
        with Server(ANSWER) as server, real_watch(self, server) as url:
            for body in bodies:
                with socket.create_connection(("127.0.0.1", urlsplit(url).port), 30) as sock:
                    sock.sendall(request(body=body))
                    self.assertEqual(receive(sock, len(ANSWER)), ANSWER)
                self.assertTrue(server.requests.pop().body == body)


def _hostile_requests():
    chunked = request_head("Transfer-Encoding: chunked")
    yield from (bytes(range(256)) * 999, b"\r\n" * 99_999, b"POST /" + b"a" * 999_999)
    yield request_head(*["A: a"] * 9999)
    yield request_head(f"Content-Length: {10**8}") + b"{"
    yield request_head("Content-Length: -1")
    for ending in (b"-1\r\n", b"f" * 16 + b"\r\n", b"0\r\n" + b"A: a\r\n" * 9999):
        yield chunked + ending
    chance = random.Random(1)
    for _ in range(300):
        data = bytearray(chance.choice([request(), chunked + chunks(b"{}") + LAST_CHUNK]))
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.choice(b"\r\n\0 :/.%;0")
        yield bytes(data)
