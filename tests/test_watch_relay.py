"""The relay of `watch` passes on every byte, at once, and only to --base-url."""

import gzip
import json
import queue
import random
import socket
import threading
import unittest
from unittest import mock

from llm_handshake.sources.watch import call as why
from llm_handshake.sources.watch import guard, link
from tests.hostile.cases import JSON, SSE, completion, delta, streamed
from tests.servers import (
    CA_FILE,
    LAST_CHUNK,
    Proxy,
    Server,
    chunked_head,
    chunks,
    close,
    hang,
    head,
    reply,
    reset,
    unused_port,
)
from tests.watching import (
    CHAT,
    PATIENCE,
    Relayed,
    codes_of,
    receive,
    relayed_to,
    request,
    request_head,
)

ANSWER = reply(completion(), JSON)
STREAM_REQUEST = request(body=CHAT | {"stream": True})
FIRST_EVENT = chunked_head(SSE) + chunks(delta(b'"role":"assistant","content":"a"'))


def echo(peer):
    for data in iter(lambda: peer.socket.recv(65536), b""):
        peer.send(data)


class PassingTests(unittest.TestCase):
    def test_only_the_host_changes(self):
        answer = reply(completion(), JSON, "set-Cookie: a=1", "set-Cookie: b=2")
        headers = ("x-Twice: 1", "x-Twice: 2", "Authorization: Bearer k", "Accept-Encoding: gzip")
        line = "POST /v1/chat/completions?a=%2F../b"
        for tls in (None, "localhost"):
            server = Server(answer, tls=tls)
            with self.subTest(tls=tls), relayed_to(server, ca_file=CA_FILE) as (relayed, sock):
                for _ in range(2):
                    sock.sendall(request(*headers, line=line))
                    self.assertEqual(receive(sock, len(answer)), answer)
                    self.assertEqual(codes_of(relayed.verdict()), [])
                sent = request(*headers, line=line, host=f"127.0.0.1:{server.port}")
                self.assertEqual([one.raw for one in server.requests], [sent, sent])
                self.assertEqual(server.connections, 1)

    def test_each_byte_passes_before_the_next_is_sent(self):
        whole = chunked_head(SSE) + chunks(streamed(delta(b'"content":"a"'))) + LAST_CHUNK
        to_send = queue.SimpleQueue()
        self.addCleanup(to_send.put, None)
        server = Server(lambda peer: peer.run(iter(to_send.get, None)))
        with relayed_to(server) as (relayed, sock):
            sock.sendall(STREAM_REQUEST)
            chance, start = random.Random(1), 0
            while start < len(whole):
                piece = whole[start : start + chance.randint(1, 9)]
                to_send.put(piece)
                self.assertEqual(receive(sock, len(piece)), piece)
                start += len(piece)
            self.assertEqual(codes_of(relayed.verdict()), [])

    def test_events_that_are_parsed_late_pass_at_once_and_are_all_recorded(self):
        events = [delta(b'"content":"%d"' % number) for number in range(40)]
        for ending, failure in ((LAST_CHUNK, None), (reset, "cut"), (close, "cut")):
            to_send = queue.SimpleQueue()
            self.addCleanup(to_send.put, None)
            server = Server(lambda peer, to_send=to_send: peer.run(iter(to_send.get, None)))
            with self.subTest(ending), relayed_to(server) as (relayed, sock):
                sock.sendall(STREAM_REQUEST)
                for piece in (chunked_head(SSE), *map(chunks, events)):
                    to_send.put(piece)
                    self.assertEqual(receive(sock, len(piece)), piece)
                to_send.put(ending)
                call = relayed.call()
                self.assertEqual([piece for _, piece in call.reply.pieces], events)
                self.assertEqual(call.failure and call.failure.kind, failure)

    def test_a_chunked_upload_passes_as_it_arrives(self):
        body = json.dumps(CHAT).encode()
        got = queue.SimpleQueue()

        def read_upload(peer):
            peer.read_request()
            peer.send(head(status=100))
            got.put(receive(peer.socket, len(chunks(body[:9]))))
            got.put(receive(peer.socket, len(chunks(body[9:]) + LAST_CHUNK)))

        with relayed_to(Server(read_upload, ANSWER, hang, raw=True)) as (relayed, sock):
            sock.sendall(request_head("Transfer-Encoding: chunked", "Expect: 100-continue"))
            self.assertEqual(receive(sock, len(head(status=100))), head(status=100))
            for part in (chunks(body[:9]), chunks(body[9:]) + LAST_CHUNK):
                sock.sendall(part)
                self.assertEqual(got.get(timeout=PATIENCE), part)
            self.assertEqual(receive(sock, len(ANSWER)), ANSWER)
            self.assertEqual(relayed.verdict().model, "mock-chat")

    def test_a_reply_and_an_upload_can_overlap_over_tls(self):
        body = random.Random(1).randbytes(4_000_000)

        def echo_upload(peer):
            peer.read_request(with_body=False)
            peer.send(head(f"Content-Length: {len(body)}"))
            echo(peer)

        server = Server(echo_upload, tls="localhost", raw=True)
        with relayed_to(server, ca_file=CA_FILE) as (_, sock):
            sock.sendall(request_head(f"Content-Length: {len(body)}"))
            receive(sock, len(head(f"Content-Length: {len(body)}")))
            threading.Thread(target=sock.sendall, args=(body,), daemon=True).start()
            self.assertTrue(receive(sock, len(body)) == body)

    def test_an_early_refusal_reaches_an_application_that_still_uploads(self):
        refusal = reply(b'{"error":{"message":"too large"}}', "Connection: close", status=413)
        server = Server(lambda peer: peer.read_request(with_body=False), refusal, hang, raw=True)
        with relayed_to(server) as (relayed, sock):
            sock.sendall(request_head("Content-Length: 1000") + b"{")
            self.assertEqual(receive(sock, len(refusal)), refusal)
            self.assertEqual(relayed.verdict().result.requests[0].status, 413)

    def test_an_upgrade_becomes_a_tunnel(self):
        accepted = head("Upgrade: websocket", status=101)
        with relayed_to(Server(accepted, echo)) as (relayed, sock):
            sock.sendall(request_head("Upgrade: websocket", line="GET /v1/realtime"))
            self.assertEqual(receive(sock, len(accepted)), accepted)
            for frame in (b"\x81\x02hi", b"\x00" * 9):
                sock.sendall(frame)
                self.assertEqual(receive(sock, len(frame)), frame)
            self.assertEqual(relayed.verdict().unjudged, why.UPGRADED)

    def test_through_a_proxy(self):
        for tls in (None, "localhost"):
            with (
                self.subTest(tls=tls),
                Proxy() as proxy,
                relayed_to(Server(ANSWER, tls=tls), proxy=proxy.origin, ca_file=CA_FILE) as pair,
            ):
                pair[1].sendall(request())
                self.assertEqual(receive(pair[1], len(ANSWER)), ANSWER)
                self.assertEqual(proxy.connections, 1)

    def test_only_codings_that_can_be_judged_are_offered_beside_gzip(self):
        for given, sent in {
            "gzip, deflate, br, zstd": "gzip, deflate",
            "zstd,gzip": "gzip",
            "gzip,deflate": "gzip,deflate",
            "zstd": "zstd",
            "br, gzip;q=0": "br, gzip;q=0",
        }.items():
            server = Server(ANSWER)
            with self.subTest(given), relayed_to(server) as (_, sock):
                sock.sendall(request(f"Accept-Encoding: {given}"))
                receive(sock, len(ANSWER))
                self.assertEqual(server.requests[0].headers["Accept-Encoding"], sent)


class HangUpTests(unittest.TestCase):
    def test_the_applications_reaches_a_silent_server_and_is_nobodys_fault(self):
        for sent in (b"", ANSWER[:-9], FIRST_EVENT):
            seen = queue.SimpleQueue()
            server = Server(sent, lambda peer, seen=seen: seen.put(peer.socket.recv(1)))
            with self.subTest(sent), relayed_to(server) as (relayed, sock):
                sock.sendall(STREAM_REQUEST)
                self.assertEqual(receive(sock, len(sent)), sent)
                sock.close()
                self.assertEqual(seen.get(timeout=PATIENCE), b"")
                self.assertEqual(relayed.verdict().unjudged, why.ABANDONED)

    def test_the_event_that_an_application_left_at_is_judged(self):
        sent = FIRST_EVENT + chunks(b"data: {oops\n\n")
        with relayed_to(Server(sent, hang)) as (relayed, sock):
            sock.sendall(STREAM_REQUEST)
            receive(sock, len(sent))
            sock.close()
            self.assertEqual(codes_of(relayed.verdict()), ["event_not_json"])

    def test_the_servers_close_and_reset_arrive_as_such(self):
        with relayed_to(Server(FIRST_EVENT, close)) as (relayed, sock):
            sock.sendall(STREAM_REQUEST)
            self.assertEqual(receive(sock), FIRST_EVENT)
            self.assertEqual(codes_of(relayed.verdict()), ["reply_cut"])
        with relayed_to(Server(reset)) as (relayed, sock):
            sock.sendall(STREAM_REQUEST)
            self.assertRaises(ConnectionResetError, receive, sock)
            self.assertEqual(codes_of(relayed.verdict()), ["connection_closed"])

    def test_an_idle_connection_that_the_server_closed_is_replaced(self):
        closed = queue.SimpleQueue()

        def close_idle(peer):
            peer.socket.shutdown(socket.SHUT_WR)

        server = Server(ANSWER, close_idle)
        stop = link.Link._stop_taking_calls
        with (
            mock.patch.object(
                link.Link, "_stop_taking_calls", lambda one: (stop(one), closed.put(one))
            ),
            relayed_to(server) as (_, sock),
        ):
            sock.sendall(request())
            self.assertEqual(receive(sock, len(ANSWER)), ANSWER)
            closed.get(timeout=PATIENCE)
            sock.sendall(request())
            self.assertEqual(receive(sock, len(ANSWER)), ANSWER)
        self.assertEqual(server.connections, 2)

    def test_a_server_that_cannot_be_reached(self):
        with Server(ANSWER, tls="localhost") as untrusted:
            closed = f"http://127.0.0.1:{unused_port()}/v1"
            for url, code in ((closed, "connection_failed"), (untrusted.url, "tls_untrusted")):
                with self.subTest(code), Relayed(url) as relayed, relayed.connect() as sock:
                    sock.sendall(request())
                    self.assertEqual(receive(sock), b"")
                    self.assertEqual(codes_of(relayed.verdict()), [code])
            self.assertEqual(untrusted.requests, [])


class UnjudgedTests(unittest.TestCase):
    def verdict(self, answer, sent=None):
        with relayed_to(Server(answer)) as (relayed, sock):
            sock.sendall(sent or request())
            self.assertEqual(receive(sock, len(answer)), answer)
            return relayed.verdict()

    def test_gzip_is_judged_both_ways(self):
        coding = "Content-Encoding: gzip"
        sent = request(coding, body=gzip.compress(json.dumps(CHAT).encode()))
        verdict = self.verdict(reply(gzip.compress(completion()), JSON, coding), sent)
        self.assertEqual((verdict.result.status, verdict.model), ("pass", "mock-chat"))

    def test_zstd_is_not(self):
        coding, data = "Content-Encoding: zstd", b"\x28\xb5\x2f\xfd"
        self.assertEqual(self.verdict(reply(data, coding)).unjudged, why.ENCODED)
        self.assertEqual(self.verdict(ANSWER, request(coding, body=data)).unjudged, why.ENCODED)

    def test_a_large_body(self):
        with mock.patch.object(why, "MAX_BODY_BYTES", 150):
            self.assertEqual(self.verdict(ANSWER).unjudged, why.TOO_LARGE)

    def test_no_memory_left(self):
        with relayed_to(Server(ANSWER)) as (relayed, sock):
            relayed.relay.budget.take(why.MAX_HELD_BYTES)
            sock.sendall(request())
            self.assertEqual(receive(sock, len(ANSWER)), ANSWER)
            self.assertEqual(relayed.verdict().unjudged, why.BUSY)

    def test_other_routes(self):
        for line in ("POST /v1/files", "POST /v1/threads/t1/messages", "GET /v1/chat/completions"):
            verdict = self.verdict(ANSWER, request(line=line, body={}))
            self.assertEqual(verdict.unjudged, why.UNKNOWN_ROUTE, line)

    def test_a_bug_in_parsing(self):
        with mock.patch.object(link, "IncomingReply", side_effect=KeyError):
            self.assertEqual(self.verdict(ANSWER).unjudged, why.BUG)


class GuardTests(unittest.TestCase):
    def test_what_is_refused_reaches_no_server(self):
        with Server(ANSWER) as server, Server(ANSWER) as other, Relayed(server.url) as relayed:
            other_host = f"127.0.0.1:{other.port}"
            targets = [other.url + "/models", f"//{other_host}/v1", f"@{other_host}/v1", "*", "/"]
            targets += ["/v1x/models", "/v1/../admin", "/v1/%2e%2E/admin", "/v1/..%2fadmin"]
            targets += ["/v1/%252e%252e/a", "/v1/..;/admin", "/v1/a\\..\\..\\admin", "/v1/.."]
            cases = [(guard.OUTSIDE, request(line=f"GET {target}")) for target in targets]
            cases += [
                (guard.OUTSIDE, request(line=f"CONNECT {other_host}")),
                (guard.FOREIGN_HOST, request(host="rebound.invalid")),
                (guard.FOREIGN_HOST, request(host="127.0.0.1.invalid")),
                (guard.FOREIGN_HOST, request("Host: rebound.invalid")),
                (guard.WEB_PAGE, request("Origin: null")),
                (guard.WEB_PAGE, request("Sec-Fetch-Site: cross-site")),
                (guard.MALFORMED, request("Transfer-Encoding: chunked")),
                (guard.MALFORMED, request("Content-Length: 1")),
                (guard.MALFORMED, request("A: b\rC: d")),
                (guard.MALFORMED, b"PRI * HTTP/2.0\r\n\r\n"),
            ]
            for refusal, sent in cases:
                with self.subTest(sent[:60]), relayed.connect() as sock:
                    sock.sendall(sent)
                    self.assertEqual(receive(sock), guard.refusal_reply(refusal))
                    self.assertEqual(relayed.verdict().unjudged, refusal)
            self.assertEqual((server.connections, other.connections), (0, 0))

    def test_a_declined_upgrade_leaves_the_guard_on(self):
        server = Server(ANSWER)
        with relayed_to(server) as (_, sock):
            sock.sendall(request("Upgrade: h2c") + request(line="GET /admin"))
            self.assertEqual(receive(sock), ANSWER + guard.refusal_reply(guard.OUTSIDE))
            self.assertEqual(len(server.requests), 1)

    def test_node_and_odd_model_ids_pass(self):
        with relayed_to(Server(ANSWER)) as (_, sock):
            line = "GET /v1/models/org%2Fa..b"
            sock.sendall(request("Sec-Fetch-Mode: cors", line=line, host="localhost:1"))
            self.assertEqual(receive(sock, len(ANSWER)), ANSWER)
