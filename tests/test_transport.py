"""What the client sends, and how it reaches the server."""

import os
import socket
import ssl
import threading
import unittest
from unittest import mock

from llm_handshake import __version__
from llm_handshake.common.errors import InputError
from llm_handshake.config import Config
from llm_handshake.dialects.chat.api import CHAT
from llm_handshake.http.client import Client
from llm_handshake.http.exchange import Request
from llm_handshake.http.request import request_headers, request_target
from tests.servers import (
    CA_FILE,
    TLS,
    Proxy,
    Server,
    close,
    drip,
    hang,
    head,
    pause,
    reply,
    reset,
    side_by_side,
    unused_port,
)

KEY = "sk-canary-0123456789"
POST = CHAT.post(b'{"a": 1}')
OK = reply(b"{}")
DEFAULT_HEADERS = {
    "User-Agent": f"llm-handshake/{__version__}",
    "Accept": "application/json",
    "Accept-Encoding": "identity",
}


def send(url, request=POST, **options):
    with Client(Config(base_url=url, **{"api_key": KEY, "timeout": 10, **options})) as client:
        return client.send(request)


class RequestTest(unittest.TestCase):
    URL = "https://example.invalid/v1"

    @mock.patch("llm_handshake.http.stalls._BEAT", 60)  # as if the watching thread could not run
    def test_a_stall_of_our_own_is_recorded_from_the_start_of_the_request(self):
        with Server(pause(0.1), OK) as server:
            exchange = send(server.url)
        self.assertEqual(exchange.status, 200)
        (stall,) = exchange.stalls
        self.assertLessEqual(stall.start, 0)
        self.assertGreaterEqual(stall.end, exchange.duration)

    def test_the_server_gets_exactly_the_planned_request(self):
        request = POST._replace(headers=(("OpenAI-Beta", "x"), ("content-type", "text/plain")))
        with Server(OK) as server:
            exchange = send(server.url, request)
        self.assertEqual((exchange.request, exchange.status, exchange.body), (request, 200, b"{}"))
        headers = {
            "Host": f"127.0.0.1:{server.port}",
            "Content-Length": "8",
            "Authorization": f"Bearer {KEY}",
        }
        headers |= DEFAULT_HEADERS | dict(request.headers)
        self.assertEqual(
            [seen[:4] for seen in server.requests],
            [("POST", "/v1" + POST.route, headers, POST.body)],
        )

    @mock.patch.dict(os.environ, TENANT_TOKEN="t-secret")
    def test_azure_dialect(self):
        with Server(OK) as server:
            send(
                f"{server.origin}/openai/deployments/d",
                auth_header="api-key",
                query={"api-version": "2024-10-21", "é": "a b&c"},
                headers={"X-Team": "a"},
                header_env={"X-Tenant": "TENANT_TOKEN"},
            )
        (seen,) = server.requests
        self.assertEqual(
            seen.target,
            "/openai/deployments/d/chat/completions?api-version=2024-10-21&%C3%A9=a%20b%26c",
        )
        expected = {
            "api-key": KEY,
            "X-Team": "a",
            "X-Tenant": "t-secret",
            "Content-Type": "application/json",
        }
        self.assertEqual({name: seen.headers[name] for name in expected}, expected)
        self.assertNotIn("Authorization", seen.headers)

    def test_the_query_joins_the_routes_own(self):
        config = Config(base_url=self.URL, query={"v": "1"})
        self.assertEqual(
            request_target(config, Request("GET", "/realtime?model=m")), "/realtime?model=m&v=1"
        )

    def test_a_request_replaces_the_key_but_never_adds_one(self):
        request = Request("GET", "/models", key="wrong")
        keyed = Config(base_url=self.URL, api_key=KEY)
        self.assertEqual(request_headers(keyed, request)["Authorization"], "Bearer wrong")
        self.assertEqual(request_headers(keyed, request._replace(key="")), DEFAULT_HEADERS)
        self.assertEqual(request_headers(Config(base_url=self.URL), request), DEFAULT_HEADERS)

    def test_the_api_chooses_the_keys_header_unless_the_user_did(self):
        request = Request("GET", "/models", key_headers=("x-api-key",))
        for options, name in (({}, "x-api-key"), ({"auth_header": "api-key"}, "api-key")):
            config = Config(base_url=self.URL, api_key=KEY, **options)
            self.assertEqual(request_headers(config, request), {**DEFAULT_HEADERS, name: KEY})

    @mock.patch("llm_handshake.http.client.LINGER_SECONDS", 0.05)
    def test_the_api_says_which_event_ends_its_stream(self):
        request = POST._replace(ends_stream=lambda event: event.name == "message_stop")
        with Server(head(), b"event: message_stop\ndata: {}\n\n") as server:
            exchange = send(server.url, request)
        self.assertEqual((exchange.left_open, exchange.failure), (True, None))

    def test_shown_headers_name_variables_that_only_the_client_needs_set(self):
        config = Config(
            base_url=self.URL,
            api_key=KEY,
            api_key_env="MY_KEY",
            header_env={"X-T": "NEVER_SET_TOKEN"},
        )
        shown = request_headers(config, Request("GET", "/models"), shown=True)
        self.assertEqual(
            shown, {**DEFAULT_HEADERS, "Authorization": "Bearer $MY_KEY", "X-T": "$NEVER_SET_TOKEN"}
        )
        self.assertRaisesRegex(InputError, "NEVER_SET_TOKEN", Client, config)

    def test_redirects_are_returned_and_not_followed(self):
        with Server(OK) as elsewhere:
            for status in (301, 302, 303, 307, 308):
                for request in (POST, Request("GET", "/models")):
                    with Server(reply(b"", f"Location: {elsewhere.url}", status=status)) as server:
                        exchange = send(server.url, request)
                    self.assertEqual(
                        (exchange.status, exchange.headers["location"]), (status, elsewhere.url)
                    )
        self.assertEqual(elsewhere.connections, 0)

    def test_a_reply_that_comes_before_the_body_is_sent_is_read(self):
        def read_head_only(peer):
            peer.read_request(with_body=False)

        with Server(read_head_only, reply(b"no", status=413), pause(0.05), raw=True) as server:
            exchange = send(server.url, POST._replace(body=bytes(16_000_000)))
        # Windows discards what has arrived when a connection is reset.
        self.assertIn(
            exchange.status or exchange.failure.kind, (413, "reset") if os.name == "nt" else (413,)
        )


class ReachTest(unittest.TestCase):
    def test_an_unknown_name(self):
        with mock.patch(
            "socket.getaddrinfo", side_effect=socket.gaierror(-2, "Name or service not known")
        ):
            exchange = send("http://localhost/v1")
        self.assertEqual(
            (exchange.status, exchange.failure), (None, ("dns", "Name or service not known"))
        )

    def test_a_lookup_that_never_ends(self):
        over = threading.Event()
        self.addCleanup(over.set)
        with mock.patch("socket.getaddrinfo", side_effect=lambda *_, **__: over.wait()):
            self.assertEqual(
                send("http://localhost", timeout=0.05).failure,
                ("timeout", "while looking up the server"),
            )

    def test_a_connection_that_is_never_answered(self):
        with mock.patch("socket.socket.connect", side_effect=TimeoutError):
            self.assertEqual(
                send("http://127.0.0.1").failure, ("timeout", "while connecting to the server")
            )

    def test_a_refused_address_gives_way_to_the_next(self):
        with Server(OK) as server:
            ports = (unused_port(), server.port)
            addresses = [
                (socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", port)) for port in ports
            ]
            self.assertEqual(send(f"http://127.0.0.1:{ports[0]}").failure.kind, "connect")
            with mock.patch("socket.getaddrinfo", return_value=addresses):
                self.assertEqual(send("http://localhost").status, 200)

    def test_a_server_that_never_reads(self):
        with Server(hang, raw=True) as server:
            exchange = send(server.url, POST._replace(body=bytes(32_000_000)), timeout=0.2)
        self.assertEqual(exchange.failure.kind, "timeout")


class TlsTest(unittest.TestCase):
    def test_certificates(self):
        for certificate, ca_file, expected in (
            ("localhost", CA_FILE, None),
            ("localhost", None, "tls_untrusted"),
            ("expired", CA_FILE, "tls_untrusted"),
            ("wrong-host", CA_FILE, "tls_hostname"),
        ):
            with self.subTest(certificate, ca_file=ca_file), Server(OK, tls=certificate) as server:
                for url in (server.url, server.url.replace("127.0.0.1", "localhost")):
                    exchange = send(url, ca_file=ca_file)
                    self.assertEqual(exchange.failure and exchange.failure.kind, expected)
                self.assertEqual(len(server.requests), 0 if expected else 2)

    def test_ca_file_adds_to_the_systems_roots(self):
        with (
            mock.patch.dict(os.environ, SSL_CERT_FILE=CA_FILE),
            Server(OK, tls="localhost") as server,
        ):
            self.assertEqual(send(server.url, ca_file=str(TLS / "wrong-host.pem")).status, 200)

    def test_an_unusable_ca_file_is_refused_whatever_the_scheme(self):
        for scheme in ("http", "https"):
            for name, cause in (
                ("missing.pem", "cannot be read"),
                ("server.key", "not a PEM file of certificates"),
            ):
                config = Config(base_url=f"{scheme}://127.0.0.1", ca_file=str(TLS / name))
                self.assertRaisesRegex(InputError, cause, Client, config)

    def test_the_context_is_built_once_and_only_for_https(self):
        for tls, expected in ((None, 0), ("localhost", 1)):
            with (
                mock.patch(
                    "ssl.create_default_context", wraps=ssl.create_default_context
                ) as create,
                Server(reply(b"", "Connection: close"), tls=tls) as server,
                Client(Config(base_url=server.url, ca_file=CA_FILE)) as client,
            ):
                statuses = [client.send(POST).status for _ in range(2)]
            self.assertEqual((statuses, create.call_count), ([200, 200], expected))

    def test_handshakes_that_go_wrong(self):
        def outcome(steps):
            with Server(lambda peer: peer.socket.recv(4096), *steps, raw=True) as server:
                return send(server.url.replace("http", "https"), timeout=0.5).failure.kind

        cases = {
            "plain HTTP": [reply(b"", status=400)],
            "closed": [close],
            "reset": [reset],
            "dripped": [drip(b"\x16\x03\x03\x10\x00" + bytes(4096))],
        }
        expected = {"plain HTTP": "tls", "closed": "tls", "reset": "tls", "dripped": "timeout"}
        self.assertEqual(side_by_side(outcome, cases), expected)

    def test_a_damaged_record(self):
        def send_unencrypted(peer):
            socket.socket.sendall(peer.socket, b"\x17\x03\x03\x00\x20" + bytes(32))

        with Server(head("Content-Length: 9"), send_unencrypted, tls="localhost") as server:
            exchange = send(server.url, ca_file=CA_FILE)
        self.assertEqual((exchange.status, exchange.failure.kind), (200, "tls"))


class ProxyTest(unittest.TestCase):
    def test_proxy_variables_are_not_read(self):
        with Proxy() as proxy, Server(OK) as server:
            variables = dict.fromkeys(("http_proxy", "HTTP_PROXY", "all_proxy"), proxy.origin)
            with mock.patch.dict(os.environ, variables, no_proxy=""):
                self.assertEqual(send(server.url).status, 200)
        self.assertEqual(proxy.connections, 0)

    def test_http_names_the_whole_url(self):
        with Proxy() as proxy, Server(OK) as server:
            self.assertEqual(send(server.url, proxy=proxy.origin).body, b"{}")
        self.assertEqual([seen.target for seen in proxy.requests], [server.url + POST.route])
        self.assertEqual(server.requests[0].headers["Host"], f"127.0.0.1:{server.port}")

    def test_https_is_tunnelled_and_the_proxy_never_sees_the_key(self):
        with Proxy() as proxy, Server(OK, tls="localhost") as server:
            self.assertEqual(send(server.url, proxy=proxy.origin, ca_file=CA_FILE).body, b"{}")
            self.assertEqual(send(server.url, proxy=proxy.origin).failure.kind, "tls_untrusted")
        authority = f"127.0.0.1:{server.port}"
        self.assertEqual(proxy.requests[0][:4], ("CONNECT", authority, {"Host": authority}, b""))
        (seen,) = server.requests
        self.assertEqual(
            (seen.target, seen.headers["Authorization"]), ("/v1" + POST.route, f"Bearer {KEY}")
        )

    def test_a_proxy_that_fails(self):
        def outcome(steps):
            with Server(*steps) as proxy:
                return send("https://localhost", proxy=proxy.origin, timeout=0.5).failure

        failures = side_by_side(
            outcome, {"refuses": [reply(b"", status=407)], "closes": [close], "drips": [drip(OK)]}
        )
        self.assertEqual(failures["refuses"], ("proxy", "it answered CONNECT with status 407"))
        self.assertEqual(failures["closes"].kind, "proxy")
        self.assertEqual(failures["drips"], ("timeout", "while waiting for the proxy's tunnel"))
        self.assertEqual(
            send("http://localhost", proxy=f"http://127.0.0.1:{unused_port()}").failure.kind,
            "proxy",
        )
