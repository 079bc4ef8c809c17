"""inspect: each kind of capture, as tools print it and as people save it."""

import base64
import gzip
import json
import os
import random
import zlib
from pathlib import Path
from unittest import TestCase, mock

from llm_handshake import InputError, inspect_capture
from llm_handshake.reporting import render
from tests.terminal import TerminalCase

KEY = "canary-7f3a9c1e5b2d8046"
CHUNK = (
    '{"id":"c","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,%s}]}'
)
EVENTS = [
    CHUNK
    % '"delta":{"role":"assistant","content":"é * curl: (7) HTTP/1.1 200"},"finish_reason":null'
]
EVENTS.append(CHUNK % '"delta":{},"finish_reason":"eos"')
STREAM = "".join(f"data: {event}\n\n" for event in (*EVENTS, "[DONE]")).encode()
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
VERDICT = ["finish_reason_unknown"]
ASKED = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "stream": True}
USAGE_ASKED = {**ASKED, "stream_options": {"include_usage": True}}
MODELS = b'{"object":"list","data":[{"id":"m","object":"model","created":1,"owned_by":"o"}]}'
SHORT = b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n" + MODELS[:40]
VERBOSE = (
    b"*   Trying 127.0.0.1:1...\n} [5 bytes data]\n> POST /team1234/v1/chat/completions HTTP/2\r\n"
    b"> authorization: Bearer " + KEY.encode() + b"\r\n> \r\n} [9 bytes data]\n"
    b"< HTTP/2 200 \r\n< content-type: text/event-stream\r\n< \r\n{ [5 bytes data]\n"
)
INTACT = b"* Connection #0 to host localhost left intact\n"
METER = b"\r100   512    0   400  100   112   9000   2000 --:--:-- --:--:-- --:--:-- 11377"
TITLE = (
    b"  % Total    % Received % Xferd  Average Speed\n"
    b"          Dload  Upload   Total   Spent    Left  Speed\n"
)


def codes(capture, request=None, **options):
    return [
        finding.code
        for result in inspect_capture(capture, request, **options).results
        for finding in result.findings
    ]


def with_header(line, head=HEAD):
    return head[:-2] + line + b"\r\n\r\n"


def entry(url, body, method="POST", status=200, media="text/event-stream", headers=(), **content):
    request = {
        "method": method,
        "url": url,
        "headers": [{"name": n, "value": v} for n, v in headers],
    }
    if method == "POST":
        request["postData"] = {"text": json.dumps(USAGE_ASKED)}
    content = {"mimeType": media, "text": body.decode(), **content}
    return {"request": request, "response": {"status": status, "headers": [], "content": content}}


def har(*entries):
    return json.dumps({"log": {"version": "1.2", "entries": entries}}, indent=1)


class SavedFormsTests(TestCase):
    def test_every_form_has_the_verdict_of_the_clean_file(self):
        clean, zipped = HEAD + STREAM, with_header(b"Content-Encoding: gzip")
        tunnel = b"HTTP/1.1 200 Connection established\r\n\r\n"
        raw_deflate = zlib.compress(STREAM)[2:-4]
        forms = {
            "clean": clean,
            "bare": STREAM,
            "text": clean.decode(),
            "LF": clean.replace(b"\r\n", b"\n"),
            "CRLF twice": clean.replace(b"\n", b"\r\n"),
            "CR": clean.replace(b"\r\n", b"\n").replace(b"\n", b"\r"),
            "BOM": b"\xef\xbb\xbf" + clean,
            "UTF-16": clean.decode().encode("utf-16"),
            "trimmed": clean.rstrip(),
            "one newline": clean[:-1],
            "added newline": clean + b"\n",
            "no blank line": HEAD[:-2] + STREAM,
            "a prompt": b"\n$ curl -i localhost\n" + clean,
            "fenced": b"```http\n" + clean + b"```\n",
            "bold headers": clean.replace(b"Content-Type", b"\x1b[1mContent-Type\x1b[0m"),
            "meter, bare": TITLE + METER + METER + b"\n" + STREAM,
            "-v, interim": VERBOSE.replace(b"< HTTP", b"< HTTP/1.1 100 Continue\r\n< HTTP")
            + STREAM,
            "HTTP/2": clean.replace(b"HTTP/1.1 200 OK", b"HTTP/2 200 "),
            "interim": tunnel
            + b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 307 Moved\r\nLocation: /a\r\n\r\n"
            + clean,
            "folded header": clean.replace(b": text/", b":\r\n text/"),
            "--raw": HEAD + b"%x\r\n%s\r\n0\r\n\r\n" % (len(STREAM), STREAM),
            "gzip": zipped + gzip.compress(STREAM) + b"\n",
            "--raw, trimmed": HEAD + b"%x\r\n%s\r\n0\n" % (len(STREAM), STREAM),
            "gzip members": zipped + gzip.compress(STREAM[:50]) + gzip.compress(STREAM[50:]),
            "gzip alone": gzip.compress(STREAM),
            "gzip, decoded": zipped + STREAM,
            "deflate": with_header(b"Content-Encoding: deflate") + raw_deflate,
            "-v": VERBOSE + STREAM + INTACT,
            "-v, buffered": VERBOSE + STREAM[:50] + INTACT + STREAM[50:],
            "-v, pasted": (VERBOSE + STREAM).replace(b"\r\n", b"\n").replace(b" \n", b"\n"),
            "-v, from the reply on": VERBOSE[VERBOSE.index(b"< HTTP") :] + STREAM,
            "-v, tunnel": b"> CONNECT h:443 HTTP/1.1\r\n> \r\n< "
            + tunnel[:-2]
            + b"< \r\n"
            + VERBOSE
            + STREAM,
            "-iv": VERBOSE + clean + INTACT,
            "meter": TITLE + METER + HEAD + STREAM[:50] + METER + b"\n" + STREAM[50:],
        }
        for name, form in forms.items():
            with self.subTest(name):
                self.assertEqual(codes(form), VERDICT)

    def test_what_curl_says_of_the_connection(self):
        for capture, code in (
            (b"curl: (7) Failed to connect to localhost port 1\n", "connection_failed"),
            (b"curl: (60) SSL certificate problem\nMore details here\n", "tls_untrusted"),
            (b"curl: (60) SSL: no alternative certificate subject name matches\n", "tls_hostname"),
            (b"curl: (56) CONNECT tunnel failed, response 403\n", "proxy_failed"),
            (
                HEAD + b"curl: (56) Illegal or missing hexadecimal sequence in chunked-encoding\n",
                "http_framing",
            ),
            (
                HEAD + STREAM[:70] + b"curl: (56) Recv failure: Connection reset by peer\n",
                "reply_cut",
            ),
            (HEAD + b"curl: (23) Error while processing content unencoding\n", "content_encoding"),
            (SHORT + b"curl: (18) transfer closed with 59 bytes remaining\n", "reply_cut"),
            (
                b"HTTP/1.1 401 No\r\n\r\ncurl: (22) The requested URL returned error: 401\n",
                "key_rejected",
            ),
        ):
            with self.subTest(code):
                self.assertEqual(codes(capture), [code])

    def test_rules_that_cannot_be_judged_stay_silent(self):
        for capture, request in (
            (MODELS, None),
            (
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 999\r\n\r\n"
                + MODELS,
                None,
            ),
            (
                b"HTTP/2 200\r\ncontent-type: a/json\r\ncontent-length: %d\r\n\r\n%s$ "
                % (len(MODELS), MODELS),
                None,
            ),
        ):
            with self.subTest(capture):
                self.assertEqual(codes(capture, request), [])

    def test_an_error_is_a_finding_however_little_was_saved(self):
        error = b'{"error": {"message": "no", "type": "t"}}'
        for capture, request, code in (
            (b"HTTP/1.1 400 Bad\r\nContent-Length: 999\r\n\r\n", None, "request_rejected"),
            (error, None, "request_rejected"),
            (error, ASKED, "request_rejected"),
            (b"HTTP/1.1 400 Bad\r\n\r\n" + error, None, "request_rejected"),
            (VERBOSE.replace(b"2 200", b"2 404") + error, None, "route_not_found"),
        ):
            with self.subTest(capture):
                self.assertEqual(codes(capture, request), [code])
        self.assertEqual(codes('{"detail": "no"}'), ["request_rejected", "error_not_nested"])
        self.assertEqual(codes(MODELS, model="other"), ["model_not_listed"])

    def test_the_forms_of_a_request(self):
        body, url = json.dumps(USAGE_ASKED), "https://h/v1/chat/completions?api-version=1"
        for request in (
            USAGE_ASKED,
            body.encode("utf-16"),
            {"method": "POST", "path": "/v1/chat/completions", "headers": {}, "body": USAGE_ASKED},
            {"url": url, "body_text": body},
            {"url": url, "body_base64": base64.b64encode(body.encode()).decode()},
            {"format": "llm-handshake-plan/1", "requests": [{"url": url, "body": USAGE_ASKED}]},
        ):
            for capture in (STREAM, VERBOSE + STREAM):
                self.assertEqual(
                    sorted(codes(capture, request)), [*VERDICT, "usage_missing"], request
                )
        refusal = b'HTTP/1.1 500 Oops\r\n\r\n{"error": {"message": "no", "type": "t"}}'
        self.assertEqual(codes(refusal, body[:-1]), ["client_mistake_as_5xx"])

    def test_a_route_names_its_api_whatever_the_base_url(self):
        entry = MODELS[MODELS.index(b"[") + 1 : -2]
        for path, method, body, route in (
            ("/models/chat/completions", "POST", STREAM, "/chat/completions"),
            ("/v1/models/org/v2/m:latest", "GET", entry, "/models/org/v2/m%3Alatest"),
            ("/api/v1/models/", "GET", MODELS, "/models"),
        ):
            request = {"method": method, "path": path, "body": ASKED if method == "POST" else None}
            self.assertEqual(inspect_capture(body, request).results[0].requests[0].route, route)

    def test_a_har_file(self):
        url = "https://h/v1/chat/completions"
        report = inspect_capture(
            har(
                entry("https://h/app.js", b"let a", "GET"),
                entry("https://h/models", b"<html>", "GET"),
                entry(url, b"", "OPTIONS"),
                entry(url, base64.encodebytes(STREAM), encoding="base64"),
                entry("https://h/v1/models", MODELS, "GET", media="application/json"),
                entry("https://h/app/ask", STREAM[:-1]),
                entry(url, b""),
                entry(url, b"", status=0),
                entry(url, b"!", encoding="base64"),
                None,
            )
        )
        found = {
            r.probe[7:]: sorted(f.code for f in r.findings) or r.status for r in report.results
        }
        judged = {
            "#4": [*VERDICT, "usage_missing"],
            "#5": "pass",
            "#6": ["event_unterminated", *found["#4"]],
        }
        self.assertEqual(found, {**judged, "#7": "skip", "#8": "skip", "#9": "skip"})

    def test_credentials_in_a_capture_are_secrets(self):
        error = json.dumps(
            {"error": {"message": f"{KEY} at /team1234/v1/chat", "code": 1}}
        ).encode()
        url = "https://h/team1234/v1/chat/completions"
        cookie = entry(url, error, status=400)
        cookie["request"]["cookies"] = [{"name": "id", "value": KEY}]
        for capture in (
            VERBOSE.replace(b"2 200", b"2 400") + error,
            har(entry(url, error, status=400, headers=[("api-key", KEY)])),
            har(entry(url, error, status=400, headers=[("Cookie", f"a=b; id={KEY}")])),
            har(entry(f"{url}?key={KEY}", error, status=400)),
            har(entry(url.replace("//", f"//me:{KEY}@"), error, status=400)),
            har(cookie),
            json.dumps({"error": {"message": f"sk-{KEY} at /chat"}}),
        ):
            shown = render(inspect_capture(capture, evidence=True), "json")
            self.assertNotRegex(shown, "canary|team1234")
            self.assertIn("[redacted] at", shown)

    def test_a_prompt_is_quoted_only_with_evidence(self):
        request = {**ASKED, "messages": [{"role": "user", "content": "my diary"}]}
        for evidence in (False, True):
            self.assertEqual(
                "my diary" in render(inspect_capture(STREAM, request, evidence=evidence), "json"),
                evidence,
            )

    def test_what_cannot_be_read_names_the_cause(self):
        for capture, request, cause in (
            (" \n", None, "is empty"),
            (SHORT, None, "cut short"),
            ("Dear diary", None, "is not output of curl"),
            ('{"name": "a package"}', None, "add --request"),
            (
                b"HTTP/1.1 200 OK\r\nContent-Type: audio/wav\r\n\r\nRIFF",
                {"path": "/v1/audio/speech"},
                "not a chat",
            ),
            ('{"log": {"entries": [', None, "damaged HAR file"),
            (b'{"log": {"a": "\xff"}}', None, "not in UTF-8"),
            ('{"log": {}}', None, "without log.entries"),
            (har(entry("https://h/", b"", "GET")), None, "has no call to"),
            (har(entry("https://h/v1/responses", b"")), None, "exported without its body"),
            ("abc".encode("utf-16")[:-1], None, "is not valid UTF-16"),
            (b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n", None, "not the body"),
            (b"HTTP/1.1 200 OK\r\nnot a header\r\n\r\n{}", None, "at line 2"),
            (with_header(b"Content-Encoding: br") + bytes(99), None, "--compressed"),
            (with_header(b"Content-Encoding: gzip") + bytes(99), None, "does not inflate"),
            (HEAD + b"2\r\nabcdefgh", None, "--raw"),
            (HEAD + b"curl: (23) Failed writing body\n", None, "error 23"),
            (b"data: 1\n\n" * 100_001, None, "100,000 events"),
            (STREAM, "", "the request is empty"),
            (STREAM, '{"method": "POST",', "not valid JSON"),
            (STREAM, {"method": "FETCH"}, "method other than"),
            (STREAM, "curl localhost", "is a command"),
            (STREAM, {"url": "/", "body_base64": "!"}, "not base64"),
            (
                STREAM,
                {"format": "llm-handshake-plan/1", "requests": [{}, {}]},
                "plan of 2 requests",
            ),
        ):
            with self.subTest(cause), self.assertRaisesRegex(InputError, cause):
                inspect_capture(capture, request)

    def test_the_size_limit(self):
        for module, capture in (("sources", STREAM), ("sources.body", gzip.compress(STREAM))):
            with (
                mock.patch(f"llm_handshake.{module}.MAX_FILE_BYTES", 99),
                self.assertRaisesRegex(InputError, "limit"),
            ):
                inspect_capture(capture)

    def test_damaged_captures_get_a_report_or_a_message(self):
        chance = random.Random(5)
        samples = [
            HEAD + STREAM,
            VERBOSE + STREAM,
            MODELS,
            har(entry("https://h/v1/responses", STREAM)).encode(),
        ]
        for _ in range(300):
            data, other = bytearray(chance.choice(samples)), chance.choice(samples)
            for _ in range(chance.randint(1, 3)):
                at, start = chance.randrange(len(data)), chance.randrange(len(other))
                data[at : at + chance.randrange(9)] = other[
                    start : start + chance.randrange(20)
                ] + chance.randbytes(1)
            try:
                self.assertTrue(inspect_capture(bytes(data), evidence=True).results)
            except InputError as error:
                self.assertNotIn("\n", str(error))


class CommandTests(TerminalCase):
    def setUp(self):
        super().setUp()
        self.write("good", MODELS)
        self.write("bad", STREAM.replace(b"[DONE]", b"oops " + KEY.encode()))

    def test_exit_codes_and_the_gate(self):
        self.assertEqual(self.main("inspect", "good"), 0)
        self.assertEqual(self.main("inspect", "good", "bad", "good", "--output", "old.json"), 1)
        report = json.loads(Path("old.json").read_text())
        self.assertEqual(
            (report["kind"], [r["probe"] for r in report["results"]]),
            ("inspect", ["good", "bad", "good (2)"]),
        )
        self.assertEqual(
            self.main("inspect", "bad", "--ignore", "event_not_json,finish_reason_unknown"), 0
        )
        self.assertEqual(self.main("inspect", "good", "bad", "good", "--baseline", "old.json"), 0)
        self.assertEqual(inspect_capture(Path("good")).results[0].status, "pass")

    def test_the_key_in_the_environment_is_redacted(self):
        os.environ.update(OPENAI_API_KEY=KEY, OPENAI_BASE_URL="https://h/v1")
        self.main(
            *"inspect bad --evidence --verbose --request".split(),
            self.write("asked", json.dumps(ASKED)),
        )
        self.assertIn("oops [redacted]", self.out)
        self.assertIn('curl -sSiN "$OPENAI_BASE_URL/chat/completions"', self.out)

    def test_mistakes(self):
        self.assert_refused("cannot read none", "inspect", "none")
        self.assert_refused("only once", "inspect", "-", "--request", "-")
        self.assert_refused("one for each", "inspect", "good", "--request", "a", "--request", "b")
        self.assert_refused("unknown code", "inspect", "good", "--ignore", "nothing")
        self.assert_refused("would overwrite", "inspect", "good", "--output", "good")
