"""What --evidence shows, and what it never does."""

import html
import json
import random
import re
import unittest
from urllib.parse import quote

from llm_handshake import Config, run_checks
from llm_handshake.common.redact import REDACTED, Redactor
from llm_handshake.engine.judge import judge
from llm_handshake.engine.records import Recorder, Sent
from llm_handshake.findings.rule import Found
from llm_handshake.http.exchange import Exchange, Failure, Request
from llm_handshake.http.sse import fill_body
from llm_handshake.mock import MockServer
from llm_handshake.reporting import FORMATS, render
from llm_handshake.rules.shapes import FIELD_TYPE
from llm_handshake.wire.reply import Reply
from tests import servers
from tests.samples import finding
from tests.support import api_named

KEY = 'sk-ZQ7/XJ9+VW4"KZ2&QX8\\JV5_WZ3-YQ6XK1'
BASE = "https://llm.example.com/v1/acct0123456789/team/openai"


def recorded(body, status=200, headers=None, request=None, findings=None, api="chat", failure=None):
    exchange = Exchange(request, status, headers, failure=failure)
    fill_body(exchange, body if isinstance(body, bytes) else body.encode())
    reply = Reply(exchange, api_named(api))
    recorder = Recorder(Config(base_url=BASE, api_key=KEY, evidence=True), Redactor([KEY]))
    if findings is None:
        found = judge(reply)
    else:
        found = [Found(**vars(given), rule=FIELD_TYPE) for given in findings]
    return recorder.result("p", "chat", found, [Sent("s", reply)])


def evidence(*args, **options):
    return recorded(*args, **options).requests[0].evidence


def stream(*events):
    return "".join(
        f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n" for event in events
    )


def delta(index=0, **members):
    return {"id": "c", "choices": [{"index": index, "delta": members}]}


def capitals(text):
    """Only the key has these letters, so any that are shown are a leak."""
    return re.findall("[ZQXJVWKY]", text)


class RedactorTests(unittest.TestCase):
    def test_a_key_is_found_however_it_is_escaped(self):
        for spelled in (
            KEY,
            json.dumps(KEY)[1:-1].replace("/", "\\/"),
            json.dumps(json.dumps(KEY)[1:-1])[1:-1],
            "".join(f"\\u{ord(char):04X}" for char in KEY),
            quote(KEY, safe=""),
            quote(quote(KEY, safe=""), safe=""),
            html.escape(KEY),
            "".join(f"&#{ord(char)};" for char in KEY),
            "".join(f"&#x{ord(char):x};" for char in KEY),
            KEY[:16],
            KEY[9:30],
        ):
            with self.subTest(spelled):
                self.assertEqual(Redactor([KEY])(f"%20 {spelled} &amp;"), f"%20 {REDACTED} &amp;")

    def test_a_dummy_key_is_hidden_only_where_it_is_called_one(self):
        for key in ("x", "H", "none", "ollama", "EMPTY"):
            redact = Redactor([key])
            plain = (
                f'-H "Bearer $OPENAI_API_KEY" -H {key} "tool_choice": "{key}", '
                f"max_tokens, keys, fp_{key}"
            )
            self.assertEqual(redact(plain), plain)
            for form in (
                "Bearer {}",
                "Incorrect API key provided: {}.",
                '"api_key": "{}"',
                "key '{}'",
                "?key={}&a",
            ):
                self.assertEqual(redact(form.format(key)), form.format(REDACTED))
        self.assertEqual(Redactor(["sk-1234"])("got sk-1234"), f"got {REDACTED}")

    def test_a_header_value_is_secret_without_its_scheme_too(self):
        self.assertEqual(Redactor(["Bearer abcd1234"])("got abcd1234"), f"got {REDACTED}")

    def test_a_dummy_key_leaves_commands_as_they_are(self):
        def commands(key):
            config = Config(
                base_url=mock.base_url,
                model="mock-chat",
                api_key=key,
                probes="tools",
                allow_inference=True,
            )
            result = run_checks(config).results[0]
            return result.rerun, result.requests[0].curl

        with MockServer() as mock:
            self.assertEqual(
                {commands(key) for key in ("x", "mock", "sk-llm-handshake-1")}, {commands(KEY)}
            )


class LeakTests(unittest.TestCase):
    def test_a_key_split_over_deltas_of_any_kind(self):
        chance = random.Random(1)
        for make in (
            lambda piece: [delta(content=piece)],
            lambda piece: [delta(content=piece), delta(1, content="other")],
            lambda piece: [delta(**{chance.choice(["content", "reasoning_content"]): piece})],
            lambda piece: [
                delta(tool_calls=[{"index": 0, "function": {"arguments": json.dumps(piece)[1:-1]}}])
            ],
            lambda piece: [
                {"type": "response.output_text.delta", "output_index": 0, "delta": piece}
            ],
            lambda piece: [{"new_api": piece}],
            lambda piece: [piece],
            lambda piece: [
                {**delta(content=piece), "logprobs": [{"token": piece}, {"token": "a"}]}
            ],
        ):
            for count in (1, 6, len(KEY) - 1):
                cuts = [0, *sorted(chance.sample(range(1, len(KEY)), count)), len(KEY)]
                body = stream(
                    *(
                        event
                        for a, b in zip(cuts, cuts[1:], strict=False)
                        for event in make(KEY[a:b])
                    )
                )
                result = recorded(
                    body,
                    findings=[finding(path="choices[0].delta.content", event=e) for e in (None, 1)],
                )
                shown = result.requests[0].evidence.body + repr(
                    [found.excerpt for found in result.findings]
                )
                self.assertEqual(capitals(shown), [], body)
                self.assertIn(REDACTED, shown)

    def test_log_probabilities_do_not_spell_it(self):
        body = json.dumps({"content": KEY, "logprobs": [{"bytes": list(KEY.encode())}]})
        self.assertNotIn("115", evidence(body).body)

    def test_no_cut_leaves_a_piece(self):
        for offset in range(1, len(KEY), 5):
            body = "." * (6000 - offset) + KEY + "." * 9000 + KEY + "." * (2000 - offset)
            found = evidence(body, 400, {"server": "." * (200 - offset) + KEY})
            self.assertTrue(found.truncated)
            self.assertEqual(capitals(found.body + found.headers["server"]), [])
        self.assertEqual(
            evidence("bad: " + KEY[:9], failure=Failure("cut")).body, f"bad: {REDACTED}"
        )

    def test_a_reflecting_server_gets_it_into_no_format(self):
        body = json.dumps({"error": {"message": f"{KEY} may not use /acct0123456789/v1"}}).encode()
        head = (
            b"HTTP/1.1 400 Bad\r\nTransfer-Encoding: chunked\r\nServer: %s\r\n\r\n" % KEY.encode()
        )
        with servers.Server(
            head, b"".join(b"1\r\n%c\r\n" % byte for byte in body), servers.LAST_CHUNK
        ) as server:
            url = server.url.removesuffix("/v1") + "/acct0123456789/v1"
            report = run_checks(Config(base_url=url, api_key=KEY, evidence=True))
        self.assertIn("may not use", render(report, "markdown"))
        for format in FORMATS:
            self.assertNotRegex(render(report, format), "ZQ7|XK1|acct0")

    def test_only_harmless_headers_and_no_address(self):
        headers = {"set-cookie": "a=b", "openai-organization": "org", "retry-after": "1"}
        for location, shown in (
            ("https://u:p@h.example:8/a?b", "https://h.example:8"),
            ("/login?next=a", ""),
        ):
            found = evidence("<a href=/login?next=a>", 302, {**headers, "location": location})
            self.assertEqual(
                found.headers, {"retry-after": "1", "location": f"{shown}/[path left out]"}
            )
            self.assertNotIn("login", found.body)
        body = "no \\/v1\\/acct0123456789\\/team\\/openai/x for acct0123456789"
        self.assertEqual(evidence(body, 404).body, f"no {REDACTED}/x for {REDACTED}")

    def test_what_is_not_quoted(self):
        result = recorded("{}", 429, request=Request("GET", "/models", status_only=True))
        self.assertEqual((result.requests[0].evidence, result.findings[0].excerpt), (None, None))
        found = evidence(bytes(range(256)), request=Request("POST", "/audio", b"--form\r\n\0"))
        self.assertEqual(found.body, "[256 bytes of binary data]")
        self.assertEqual(found.request_body, "[9 bytes with binary data]")


class PlaceTests(unittest.TestCase):
    def test_a_long_stream_keeps_the_offending_event_and_its_end(self):
        events = [delta(content=f"word{n}") for n in range(3000)]
        found = evidence(stream(*events[:1500], "{broken", *events[1500:], "[DONE]"))
        self.assertLess(len(found.body), 12_000)
        self.assertRegex(
            found.body, r"(?s)word0.*left out]\n\ndata: .*data: {broken.*left out].*\[DONE]\n\n\Z"
        )

    def test_the_marked_place(self):
        body = (
            '{"id": "c", "choices": [{"index": 0}, {"index": "1", "message": {"role": 7}}], '
            '"usage": {"n": 1}}'
        )
        call = {"index": 0, "function": {"arguments": '{"a": '}}
        calls = stream(
            delta(tool_calls=[call]),
            delta(tool_calls=[{"index": 0, "function": {"arguments": "x}"}}]),
        )
        text = stream(
            delta(content="Hi <|im"), delta(content="_end|>"), {"usage": {"n": 1}}, "[DONE]"
        )
        final = stream(
            {"type": "response.output_text.delta", "delta": "Hi"}, {"response": {"status": "x"}}
        )
        for reply, path, event, mark in (
            (body, "choices[1].message.role", None, '"role": 7'),
            (body, "choices[1].message.content", None, '"message": {"role": 7}'),
            (body, "usage.n.deeper", None, '"n": 1'),
            (body, "choices[].index", None, body[12:-20]),
            (body, "created", None, body),
            (body, "status", None, "200"),
            (body, "Content-Type", None, "text/plain"),
            (body, "Content-Length", None, None),
            (body, "tool_choice", None, '"tool_choice": "none"'),
            ('{"content": "a<think>"}', "content", None, "<think>"),
            ('{"a": "NaN", "b": NaN}', "body", None, "NaN"),
            ('{"a": 1} {"b": 2}', "body", None, '{"b": 2}'),
            ('{"a": 1,', "body", None, ","),
            ("[" * 200_000, "body", None, "[" * 20),
            (calls, "choices[0].delta.tool_calls[0].function.arguments", 0, "x}"),
            (calls, "choices[0].delta.tool_calls[1].index", 1, '"index": 0'),
            (text, "choices[0].delta.content", None, "<|im_end|>"),
            (text, "choices[0].delta.content", 1, '"content": "_end|>"'),
            (text, "usage.n", None, '"n": 1'),
            (text, "data", None, "data: [DONE]"),
            (text, "body", 3, "data: [DONE]"),
            (text, "timing", None, None),
            (stream('{"a": oops}'), "data", 0, "oops}"),
            ("retry: 1\n\n", "data", 0, "[an event with only an id or retry field]"),
            (final, "output[0].content[0].text", None, "Hi"),
            (final, "response.status", None, '"status": "x"'),
        ):
            with self.subTest(path=path, reply=reply[:30]):
                result = recorded(
                    reply,
                    headers={"content-type": "text/plain"},
                    request=Request("POST", "/x", b'{"tool_choice": "none"}'),
                    findings=[
                        finding(path=path, event=event, expected="JSON" if reply is calls else "")
                    ],
                    api="responses" if reply is final else "chat",
                )
                excerpt = result.findings[0].excerpt
                self.assertEqual(excerpt and excerpt.mark, mark)
