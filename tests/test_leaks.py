"""No output has the key. Without --evidence, no output has the server's words either."""

import html
import json
import re
import tempfile
import traceback
import unittest
from pathlib import Path
from urllib.parse import quote

from llm_handshake import Config, InputError, build_plan, reporting, run_checks
from tests.hostile.cases import JSON, SSE, completion, delta, event, streamed
from tests.hostile.replay import KEY
from tests.servers import Server, close, reply, unused_port
from tests.support import cli

HEADER_KEY, UPSTREAM_KEY = "gsk_4Rt8Yu2Io6Pa0Sd3Fg7Hj1Kl5", "upstream-QwErTyUiOpAsDfGhJk"
SECRETS = (KEY, HEADER_KEY, UPSTREAM_KEY)
ENV = {"OPENAI_API_KEY": KEY, "EXTRA": HEADER_KEY, "BEHIND": UPSTREAM_KEY}
WORDS, PATH = "Zebra crossing", "/accounts/zebra-team/v1"


def leaked(text):
    """The pieces of a key that a reader could put together, whatever is between their letters."""
    letters = re.sub(r"[^a-z0-9]", "", html.unescape(text).lower())
    keys = (re.sub(r"[^a-z0-9]", "", key.lower()) for key in SECRETS)
    return [
        key[at : at + 16]
        for key in keys
        for at in range(len(key) - 15)
        if key[at : at + 16] in letters
    ]


def reflections(text):
    """By name: the probe to run, and a reply that repeats the text."""
    said = json.dumps(text).encode()
    error = b'{"error":{"message":%s,"type":%s,"code":%s,"param":%s}}' % ((said,) * 4)
    call = b'"tool_calls":[{"index":0,"id":%s,"type":%s,"function":{"name":%s,"arguments":%s}}]' % (
        (said,) * 4
    )
    pieces = [
        delta(b'"content":%s' % json.dumps(text[at : at + 3]).encode())
        for at in range(0, len(text), 3)
    ]
    escaped = "".join(f"\\u{ord(char):04x}" for char in text).encode()
    headers = [
        f"{name}: {text}"
        for name in ("Content-Type", "X-Request-Id", "Retry-After", "Set-Cookie", "Via")
    ]
    return {
        "headers": ("chat", reply(completion(), *headers, f"X-Ratelimit-{quote(text, '')}: 1")),
        "a redirect": ("chat", reply(said, f"Location: https://a.test/{quote(text)}", status=302)),
        "the status line": ("chat", b"HTTP/1.1 %s\r\n\r\n" % said),
        "a chunk's size": (
            "chat",
            b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%s\r\n" % said,
        ),
        "the list": (
            "models",
            reply(b'{"data":[{"id":%s,"object":%s,%s:1}]}' % ((said,) * 3), JSON),
        ),
        "an error": ("chat", reply(error, JSON, status=401)),
        "an error page": (
            "chat",
            reply(f"<html>{html.escape(text)} {quote(text, '')}".encode(), status=500),
        ),
        "an error event": ("stream", reply(streamed(pieces[0], event(error)), SSE)),
        "text and words": (
            "chat",
            reply(completion(b'"content":%s' % said, b',"object":%s' % said, said[1:-1]), JSON),
        ),
        "escaped text": ("json", reply(completion(b'"content":"%s"' % escaped), JSON)),
        "deltas": ("stream", reply(streamed(*pieces, finish=b"null"), SSE)),
        "an event's name": ("stream", reply(b"event: %s\n%s%s\n" % (said, streamed(), said), SSE)),
        "a call": ("tools", reply(completion(call), JSON)),
        "a streamed call": ("tool-stream", reply(streamed(delta(call)), SSE)),
    }


def about_itself(text):
    """The two texts of the server's that every report has."""
    return "chat", reply(
        completion(more=b',"model":%s' % json.dumps(text).encode()), JSON, f"Server: {text}"
    )


class ReflectionTests(unittest.TestCase):
    def written(self, probe, answer, *options):
        """Everything that a run writes, on a terminal too, and the report's repr."""
        with Server(answer, close) as server, tempfile.TemporaryDirectory() as folder:
            url, saved = server.origin + PATH, Path(folder, "report.json")
            line = (
                f"check --base-url {url} --model m --probes {probe} --allow-inference "
                f"--header-env X-Extra=EXTRA --upstream-url {url} --upstream-api-key-env BEHIND"
            )
            ran = cli(*line.split(), "--output", saved, *options, env=ENV, terminal=True)
            self.assertIn(ran.code, (0, 1), ran.err)
            report = reporting.load(saved)
        pages = [reporting.render(report, format, verbose=True) for format in reporting.FORMATS]
        return "\n".join([ran.out, repr(report), *pages]), ran.err

    def test_no_key_is_repeated(self):
        text = " ".join(SECRETS)
        cases = {
            **reflections(text),
            "itself": about_itself(text),
            "in lower case": about_itself(text.lower()),
        }
        cases["as a word"] = ("chat", reply(completion(), f"Content-Type: {UPSTREAM_KEY}"))
        for name, (probe, answer) in cases.items():
            with self.subTest(name):
                self.assertEqual(leaked("".join(self.written(probe, answer, "--evidence"))), [])

    def test_bench_and_inspect_repeat_no_key(self):
        for name in ("an error", "an error event", "deltas"):
            answer = reflections(KEY)[name][1].replace(
                b"\r\n", f"\r\nServer: {KEY}\r\n".encode(), 1
            )
            with (
                self.subTest(name),
                Server(answer) as server,
                tempfile.TemporaryDirectory() as folder,
            ):
                Path(folder, "capture").write_bytes(answer)
                bench = f"bench --base-url {server.url} --model m --allow-inference --requests 1"
                for words in (bench.split(), ("inspect", Path(folder, "capture"))):
                    ran = cli(*words, "--evidence", "--format", "json", env=ENV, terminal=True)
                    self.assertEqual(
                        (leaked(ran.out + ran.err), "[redacted]" in ran.out), ([], True)
                    )

    def test_without_evidence_a_report_has_no_words_of_the_server_and_no_path(self):
        cases = {**reflections(f"{WORDS} {PATH}"), "itself": about_itself(PATH)}
        cases["as a word"] = ("chat", reply(completion(finish=PATH[1:-3].encode()), JSON))
        for name, (probe, answer) in cases.items():
            with self.subTest(name):
                self.assertEqual(re.findall("(?i).{0,40}zebra", self.written(probe, answer)[0]), [])


class MistakeTests(unittest.TestCase):
    def setUp(self):
        self.url = f"http://127.0.0.1:{unused_port()}/v1"

    def assert_silent(self, *words, env=ENV):
        ran = cli(*words, env=env, terminal=True)
        self.assertIn(ran.code, (0, 1, 2), ran.err)
        self.assertEqual(leaked(ran.out + ran.err), [], (words, ran.err))

    def malformed_keys(self):
        return [
            f"{KEY}\n",
            f"{KEY}\r\nA: b",
            f" {KEY}",
            f"\u201c{KEY}\u201d",
            f"{KEY}\udcff",
            f"{KEY}\t",
        ]

    def malformed_urls(self):
        host = self.url.split("/")[2]
        forms = (
            "http://u:{}@%s",
            "http://{}@%s",
            "http://%s/v1?key={}",
            "http://%s/#{}",
            "http://%s:{}",
            "ftp://%s/{}",
        )
        forms += ("http://[{}]/%s", "http://%s/ {}", "%s/{}", "http://%s/{}/v1")
        return [form.format(key) % host for form in forms for key in (KEY, HEADER_KEY)]

    def test_a_malformed_key_or_url_is_not_repeated(self):
        line = f"--header-env X-Extra=EXTRA --upstream-url {self.url} --upstream-api-key-env BEHIND"
        options = line.split()
        for key in self.malformed_keys():
            for variable in ENV:
                self.assert_silent(
                    "check", "--base-url", self.url, *options, env=ENV | {variable: key}
                )
        for url in self.malformed_urls():
            self.assert_silent("check", "--base-url", url, *options[:2], "--evidence", "--verbose")
        self.assert_silent(
            "check", "--base-url", self.url, "--proxy", f"http://u:{KEY}@127.0.0.1:9"
        )

    def test_a_key_in_the_place_of_any_option_is_not_repeated(self):
        flags = set(re.findall(r"--[a-z-]+", cli("check", "--help").out)) - {"--help", "--output"}
        for flag in sorted(flags):
            self.assert_silent("check", "--base-url", self.url, "--verbose", f"{flag}={KEY}")
        for words in (
            ("--header", f"X-Other: {KEY}"),
            ("--query", f"other={KEY}"),
            ("--output", f"{KEY}/report.json"),
            ("--extra-body", json.dumps({"other": KEY})),
            (f"--api-key={KEY}",),
            (f"--{KEY}",),
            (KEY,),
        ):
            self.assert_silent("check", "--base-url", self.url, "--verbose", *words)
        for command in ("", "explain", "report", "inspect", "demo"):
            self.assert_silent(*command.split(), KEY)

    def test_a_key_in_the_place_of_a_name_is_not_repeated_though_no_variable_holds_it(self):
        for command in ("check", "plan"):
            for flag in (
                "--api-key-env=",
                "--header-env=X-Extra=",
                "--timeout=",
                "--probes=",
                "--token-limit-field=",
            ):
                self.assert_silent(
                    command, "--base-url", self.url, flag + HEADER_KEY, env={"OPENAI_API_KEY": "k"}
                )

    def test_python_exceptions_and_reprs_have_no_key(self):
        mistakes = [{"api_key": key} for key in (*self.malformed_keys(), KEY.encode())]
        mistakes += [{"base_url": url} for url in self.malformed_urls() if HEADER_KEY not in url]
        mistakes += [
            {name: KEY}
            for name in ("api_key_env", "proxy", "probes", "ignore", "timeout", "ca_file", "model")
        ]
        mistakes += [
            {"headers": {"X-Other": KEY}},
            {"upstream_url": self.url, "upstream_api_key": UPSTREAM_KEY},
        ]
        for mistake in mistakes:
            try:
                config = Config(**{"base_url": self.url, "api_key": KEY, **mistake})
                shown = repr(config) + repr(build_plan(config)) + repr(run_checks(config))
            except InputError as error:
                shown = repr(error) + traceback.format_exc()
            self.assertEqual(leaked(shown), [], list(mistake))
