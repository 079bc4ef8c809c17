"""The mock's HTTP behaviour, gateway and command. Other mock tests borrow the client here."""

import contextlib
import gzip
import http.client
import io
import json
import socket
import threading
import unittest
from typing import NamedTuple
from unittest.mock import patch

from llm_handshake.cli import main
from llm_handshake.common.errors import InputError
from llm_handshake.mock import MockServer, faults
from llm_handshake.mock.gateway import DEFECTS, MockGateway
from llm_handshake.mock.messages import Reply, Request, TokenEvent, Wire

CHAT = "/chat/completions"


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    data: bytes

    @property
    def json(self):
        return json.loads(self.data)

    @property
    def events(self):
        return [
            json.loads(line[6:]) for line in self.data.split(b"\n") if line.startswith(b"data: {")
        ]


def connect(server):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=10))


def send(server, route, body=None, method=None, headers=None):
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    with connect(server) as connection:
        connection.request(
            method or ("GET" if body is None else "POST"), "/v1" + route, data, headers or {}
        )
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def chat(prompt="Hi", **fields):
    return {"model": "mock-chat", "messages": [{"role": "user", "content": prompt}], **fields}


class MockCase(unittest.TestCase):
    def setUp(self):
        self.mock = self.start(MockServer())

    def start(self, server):
        self.addCleanup(server.__exit__)
        return server.__enter__()

    def assert_refused(self, route, body, param=None, status=400):
        answer = send(self.mock, route, body)
        self.assertEqual(answer.status, status, body)
        self.assertEqual(answer.json["error"]["param"], param, body)


class HttpTests(MockCase):
    def test_routes_and_methods(self):
        self.assertIn(
            "mock-image-edit",
            [model["id"] for model in send(self.mock, "/models?a=b").json["data"]],
        )
        self.assertEqual(send(self.mock, "/models/mock%2Dchat").json["id"], "mock-chat")
        self.assert_refused("/models/other", None, "model", 404)
        self.assert_refused("/nowhere", None, status=404)
        self.assert_refused("x/models", None, status=404)
        answer = send(self.mock, CHAT)
        self.assertEqual((answer.status, answer.headers["Allow"]), (405, "POST"))
        self.assertEqual(send(self.mock, CHAT, method="HEAD").data, b"")

    def test_a_body_must_be_an_object(self):
        for body in (b"[]", b"{", b"\xff", b"[" * 100_000):
            self.assert_refused(CHAT, body)

    def test_one_connection_serves_many_requests_and_they_are_logged(self):
        with connect(self.mock) as connection:
            for stream in (True, False, True):
                connection.request(
                    "POST", "/v1" + CHAT, iter([json.dumps(chat(stream=stream)).encode()])
                )
                response = connection.getresponse()
                self.assertIn(b"Hello", response.read())
                self.assertFalse(response.will_close)
        self.assertEqual(
            [request.sent["stream"] for request in self.mock.requests], [True, False, True]
        )

    def test_a_body_of_impossible_size_is_refused_unread(self):
        for length in ("-1", "many", str(2**40)):
            self.assertEqual(
                send(self.mock, CHAT, b"", headers={"Content-Length": length}).status, 400
            )

    def test_only_plain_replies_are_compressed(self):
        headers = {"Accept-Encoding": "gzip, br"}
        self.assertIn(
            b"Hello", gzip.decompress(send(self.mock, CHAT, chat(), headers=headers).data)
        )
        self.assertIn(b"Hello", send(self.mock, CHAT, chat(stream=True), headers=headers).data)

    def test_keys(self):
        locked = self.start(MockServer(api_key="k1"))
        for server, headers, status in (
            (self.mock, {"Authorization": "Bearer any"}, 200),
            (self.mock, {"Authorization": "Bearer sk-invalid-1"}, 401),
            (locked, {}, 401),
            (locked, {"Authorization": "Bearer k2"}, 401),
            (locked, {"Authorization": "Bearer k1"}, 200),
            (locked, {"api-key": "k1"}, 200),
        ):
            self.assertEqual(send(server, "/models", headers=headers).status, status, headers)

    def test_bad_settings_are_one_line(self):
        for settings in (
            {"port": 70000},
            {"port": self.mock.port},
            {"delay": float("nan")},
            {"slots": 0},
        ):
            with self.assertRaises(InputError), MockServer(**settings):
                pass
        with self.assertRaisesRegex(InputError, "did you mean 'include-usage-ignored'"):
            MockServer(["include-usage-ignore"])

    def test_stopping_closes_open_connections(self):
        with MockServer() as server:
            client = socket.create_connection(("127.0.0.1", server.port), timeout=10)
            send(server, "/models")
        with client:
            self.assertEqual(client.recv(1), b"")


class ScheduleTests(MockCase):
    def test_tokens_take_time_whether_streamed_or_not(self):
        streamed = Wire(Reply(events=[{}, TokenEvent(), TokenEvent(), "[DONE]"]), 3, 2)
        self.assertEqual(
            [streamed.pause, *(piece.pause for piece in streamed.pieces)], [3, 0, 2, 2, 0]
        )
        self.assertEqual(Wire(Reply({}, tokens=2), 3, 2).pause, 7)

    def test_a_paced_stream_arrives_whole(self):
        server = self.start(MockServer(delay=0.001, token_delay=0.001))
        self.assertTrue(send(server, CHAT, chat(stream=True)).data.endswith(b"[DONE]\n\n"))

    def test_a_slot_is_held_until_its_client_leaves(self):
        server = self.start(MockServer(slots=1, token_delay=1000))
        with connect(server) as first, connect(server) as second:
            first.request("POST", "/v1" + CHAT, json.dumps(chat(stream=True)))
            held = first.getresponse()
            second.request("POST", "/v1" + CHAT, json.dumps(chat(stream=True)))
            queued = threading.Thread(target=lambda: second.getresponse().close())
            queued.start()
            self.assertEqual(send(server, "/models").status, 200)
            queued.join(0.02)
            self.assertTrue(queued.is_alive())
            held.close()
            first.close()
            queued.join(10)
            self.assertFalse(queued.is_alive())


class GatewayTests(MockCase):
    def test_without_defects_it_changes_nothing(self):
        gateway = self.start(MockGateway(self.mock.base_url, defects=()))
        self.assertEqual(send(gateway, "/models").data, send(self.mock, "/models").data)
        events = send(gateway, CHAT, chat("Repeat: é\u2028", stream=True)).events
        self.assertEqual(
            "".join(event["choices"][0]["delta"].get("content", "") for event in events), "é\u2028"
        )
        self.assertEqual(send(gateway, CHAT, b"{").status, 400)
        self.assertEqual(self.mock.requests[-1].raw, b"{")
        self.assertEqual(send(gateway, "x/models").status, 404)
        speech = {"model": "mock-speech", "input": "Hi", "voice": "alloy"}
        self.assertEqual(send(gateway, "/audio/speech", speech).data[:4], b"RIFF")

    def test_defects_act_on_what_is_forwarded(self):
        gateway = self.start(MockGateway(self.mock.base_url))
        send(
            gateway,
            "/rerank",
            {"model": "mock-rerank", "query": "a", "documents": ["a", "b"], "top_n": 1},
        )
        self.assertNotIn("top_n", self.mock.requests[-1].sent)
        self.assertEqual(len(DEFECTS), 8)

    def test_an_upstream_that_does_not_answer_is_a_502(self):
        gateway = self.start(MockGateway(self.mock.base_url, defects=()))
        with patch.object(MockServer, "respond", side_effect=ConnectionResetError):
            self.assertEqual(send(gateway, "/models").status, 502)

    def test_bad_settings(self):
        self.assertRaisesRegex(InputError, "choose from", MockGateway, self.mock.base_url, ["zzz"])
        self.assertRaisesRegex(
            InputError, "http://", MockGateway, self.mock.base_url.replace("http", "https")
        )


class FaultTests(unittest.TestCase):
    def test_every_fault_is_described_in_one_line(self):
        for name, fault in faults.catalogue().items():
            self.assertRegex(name, r"^[a-z0-9]+(-[a-z0-9]+)*$")
            self.assertRegex(fault.summary, r"^\S.*\.\Z", name)

    def test_a_name_cannot_be_used_twice(self):
        taken = faults.lookup(faults.BROKEN[0])
        self.assertRaises(ValueError, faults.fault("body", "", "", name=taken.name), taken.edit)

    def test_faults_combine_or_say_why_not(self):
        with MockServer(["created-missing", "completion-id-missing"]) as server:
            self.assertFalse({"id", "created"} & send(server, CHAT, chat()).json.keys())
        with MockServer(["stream-created-missing", "created-varies-between-chunks"]) as server:
            answer = send(server, CHAT, chat(stream=True))
        self.assertEqual(answer.status, 500)
        self.assertIn("created-varies-between-chunks", answer.json["error"]["message"])

    def test_a_fault_acts_only_on_its_route(self):
        request = Request("POST", "/v1/completions", {}, b'{"stream_options": {}}')
        request.faults = [faults.lookup("include-usage-ignored")]
        request.apply("request", request.body)
        self.assertIn("stream_options", request.body)


class CommandTests(unittest.TestCase):
    def run_command(self, *arguments):
        with (
            contextlib.redirect_stdout(io.StringIO()) as out,
            contextlib.redirect_stderr(io.StringIO()),
        ):
            return main(["mock-server", *arguments]), out.getvalue()

    def test_it_prints_its_url_and_serves_until_interrupted(self):
        with patch(
            "llm_handshake.cli.mock_server.time", **{"sleep.side_effect": KeyboardInterrupt}
        ):
            code, out = self.run_command(
                "--fault", faults.BROKEN[0], "--delay-ms", "5", "--slots", "1"
            )
        self.assertEqual(code, 130)
        self.assertRegex(out, r"^http://127\.0\.0\.1:\d+/v1\n$")

    def test_it_lists_faults(self):
        code, out = self.run_command("--list-faults")
        self.assertEqual((code, len(out.splitlines())), (0, len(faults.catalogue())))

    def test_an_unknown_fault_is_bad_input(self):
        self.assertEqual(self.run_command("--fault", "zzz"), (2, ""))
