"""What `watch` says of an application's calls."""

import json
import os
import shlex
import signal
import stat
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from llm_handshake import Config, reporting
from llm_handshake.mock import MockServer, faults
from llm_handshake.sources.watch import call as why
from llm_handshake.sources.watch import proxy, worker
from llm_handshake.sources.watch.application import environment_for
from llm_handshake.sources.watch.call import Body, Call
from llm_handshake.sources.watch.judging import verdict_on
from llm_handshake.sources.watch.proxy import Proxy
from llm_handshake.sources.watch.summary import report_of
from tests import ROOT
from tests.hostile.cases import JSON
from tests.hostile.command import every_format, start
from tests.hostile.replay import healthy
from tests.servers import Server, reply
from tests.support import cli, codes
from tests.watching import CHAT, PATIENCE, FaultRun, post

# Sends the requests in the JSON file that it is given, and fails if the last is refused.
APPLICATION = """
import http.client, json, os, sys
host, _, path = os.environ["OPENAI_BASE_URL"].removeprefix("http://").partition("/")
for route, headers, body in json.load(open(sys.argv[1])):
    connection = http.client.HTTPConnection(host)
    connection.request("POST", f"/{path}{route}", json.dumps(body), headers)
    reply = connection.getresponse()
    reply.read()
sys.exit(reply.status >= 400)
"""
TOOLS = [{"type": "function", "function": {"name": "f", "parameters": {"type": "object"}}}]
CALL = {"id": "call_1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
CALLED = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "call_1", "content": "18"}
SECOND_TURN = CHAT | {"tools": TOOLS, "messages": [*CHAT["messages"], CALLED, RESULT]}


class WatchCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)

    def watch(self, url, bodies, *options, route="/chat/completions", headers=None, env=None):
        headers = {"Content-Type": "application/json", **(headers or {})}
        Path("app.py").write_text(APPLICATION)
        Path("bodies").write_text(json.dumps([(route, headers, body) for body in bodies]))
        command = ("--", sys.executable, "app.py", "bodies")
        return cli("watch", "--base-url", url, *options, *command, env=env)


class CommandTests(WatchCase):
    def test_sound_calls_are_folded_and_nothing_is_stored(self):
        with MockServer() as server:
            bodies = [CHAT, CHAT | {"stream": True}] * 6
            ran = self.watch(server.base_url, bodies, "--format", "json", "--require", "streaming")
        calls = {one["probe"]: one["metrics"]["calls"] for one in ran.json()["results"]}
        self.assertEqual((ran.code, ran.err, calls), (0, "", {"chat": 6, "streaming": 6}))
        self.assertEqual(ran.json()["remarks"], ["Of 12 calls, 12 had no fault."])
        self.assertEqual(sorted(os.listdir()), ["app.py", "bodies"])

    def test_a_failed_command_and_a_run_without_calls_never_pass(self):
        with MockServer() as server:
            idle = cli("watch", "--base-url", server.base_url, "--", sys.executable, "-c", "")
            with mock.patch(f"{__name__}.APPLICATION", APPLICATION.replace(">= 400", "// 25")):
                failed = self.watch(server.base_url, [CHAT])
        self.assertEqual((idle.code, failed.code), (1, 1))
        self.assertIn("no call came through", idle.out)
        self.assertIn("The command exited with status 8", " ".join(failed.out.split()))

    def test_two_commands_lead_from_a_failing_application_to_the_cause(self):
        with MockServer(["tool-role-rejected"]) as server:
            first = self.watch(server.base_url, [CHAT, SECOND_TURN, SECOND_TURN])
            self.assertEqual((first.code, sorted(os.listdir())), (1, ["app.py", "bodies"]))
            self.assertIn("sent a failed request again, 1 time", first.out)
            for part in first.out.splitlines()[-1].split("; "):
                second = cli(*shlex.split(part)[1:])
        self.assertIn("FAIL  tool_history_rejected", first.out)
        self.assertIn("messages[1]", second.out)
        cause = "an assistant message with `tool_calls`, and the tool's result"
        self.assertIn(cause, " ".join(second.out.split()))
        self.assertEqual(len(json.loads(Path("calls.har").read_text())["log"]["entries"]), 1)

    def test_the_printed_command_repeats_the_path_and_the_query(self):
        error = json.dumps({"error": {"message": "No.", "type": "invalid_request_error"}})
        route = "/v1/chat/completions?api-version=2024-10-21&tenant=acme-private&key=hunter2"
        with Server(reply(error.encode(), status=400)) as server:
            first = self.watch(f"{server.origin}/api", [CHAT], "--save", "a.har", route=route)
            command = first.out.splitlines()[-1]
            self.assertIn('--query=tenant="${QUERY_TENANT:?}"', command)
            command = command.replace("${QUERY_TENANT:?}", "acme-private")
            cli(*shlex.split(command)[1:])
        self.assertNotRegex(first.out + Path("a.har").read_text(), "acme-private|hunter2")
        repeated = {one.target for one in server.requests[1:] if "/chat/" in one.target}
        self.assertEqual(repeated, {"/api" + route.removesuffix("&key=hunter2")})

    def test_a_baseline_excuses_a_known_failure(self):
        with MockServer(["role-never-sent"]) as server:
            bodies = [CHAT | {"stream": True}]
            first = self.watch(server.base_url, bodies, "--output", "known.json")
            second = self.watch(server.base_url, bodies * 2, "--baseline", "known.json")
        self.assertEqual((first.code, second.code), (1, 0))
        self.assertEqual(codes(reporting.load("known.json")), ["role_missing"])

    def test_mistakes_in_the_options(self):
        url = "http://127.0.0.1:8787/v1"
        for message, *words in (
            ("no endpoint",),
            ("--allow-http", "--base-url", "http://server.invalid/v1"),
            ("call itself", "--base-url", url, "--port", 8787),
            ("cannot write", "--base-url", url, "--save", "none/calls.har"),
            ("would overwrite", "--base-url", url, "--save", "a", "--output", "a"),
            ("cannot run ./none", "--base-url", url, "--", "./none"),
        ):
            ran = cli("watch", *words)
            self.assertEqual(ran.code, 2, message)
            self.assertIn(message, ran.err)

    def test_the_environment(self):
        with mock.patch.dict(os.environ, {"HTTP_PROXY": "p", "NO_PROXY": "a"}, clear=True):
            given = environment_for("http://127.0.0.1:1/api/v1")
        self.assertEqual(given["OPENAI_API_BASE"], "http://127.0.0.1:1/api/v1")
        self.assertEqual(given["ANTHROPIC_BASE_URL"], "http://127.0.0.1:1/api")
        self.assertEqual(given["NO_PROXY"], "a,127.0.0.1")


@unittest.skipIf(os.name == "nt", "needs POSIX signals")
class SignalTests(unittest.TestCase):
    def test_without_a_command_each_call_gets_a_line_until_ctrl_c(self):
        with MockServer() as server, start("watch", "--base-url", server.base_url) as process:
            self.addCleanup(process.kill)
            url = process.stderr.readline().split()[-1].decode()
            process.stderr.readline()
            post(url)
            line = process.stderr.readline()
            process.send_signal(signal.SIGINT)
            out, _ = process.communicate(timeout=PATIENCE)
        self.assertIn(b"PASS  POST /chat/completions  200", line)
        self.assertEqual((process.returncode, b"1 call watched" in out), (0, True))

    def test_a_signal_goes_to_the_command_and_the_report_follows(self):
        waits = (sys.executable, "-uc", "import time; print(); time.sleep(60)")
        with MockServer() as server:
            process = start("watch", "--base-url", server.base_url, "--", *waits)
            process.stdout.readline()
            process.terminate()
            out, _ = process.communicate(timeout=PATIENCE)
        self.assertEqual((process.returncode, b"ended by signal 15" in out), (1, True))


class CanaryTests(WatchCase):
    def test_credentials_are_nowhere_and_text_only_where_it_was_asked_for(self):
        places = ("key", "header", "cookie", "query", "path", "body", "reply")
        secret = {place: f"{place[::-1]}7Hq2Zr9Lw4Xc{place}8Vb1" for place in places}
        headers = {
            "Authorization": f"Bearer {secret['key']}",
            "X-Relay-Auth": secret["header"],
            "Cookie": f"id={secret['cookie']}",
        }
        text = f"My private words. {secret['key']}"
        body = CHAT | {"messages": [{"role": "user", "content": text}], "api_key": secret["body"]}
        error = json.dumps({"error": {"message": f"{text} {secret}"}}).encode()
        cookie = f"Set-Cookie: a={secret['reply']}"
        answer = reply(error, JSON, cookie, f"Server: {secret['key']}", status=400)
        route = f"/chat/completions?key={secret['query']}"
        for evidence in ([], ["--evidence"]):
            with self.subTest(evidence), Server(answer) as server:
                options = [*evidence, "--verbose", "--save", "a.har", *every_format(self.folder)]
                url = f"{server.origin}/{secret['path']}/v1"
                ran = self.watch(url, [body], *options, route=route, headers=headers)
                self.assertEqual(server.requests[0].headers | headers, server.requests[0].headers)
                reports = ran.out + ran.err + "".join(map(Path.read_text, Path().glob("r.*")))
                saved = Path("a.har").read_text()
                leaked = [place for place in places if secret[place] in reports + saved]
                self.assertEqual(leaked, [])
                self.assertEqual("private words" in reports, bool(evidence))
                self.assertIn("private words", saved)
                if os.name != "nt":
                    self.assertEqual(stat.S_IMODE(os.stat("a.har").st_mode), 0o600)

    def test_no_key_is_added(self):
        with Server(reply(b"{}")) as server:
            self.watch(server.url, [CHAT], env={"OPENAI_API_KEY": "sk-7Hq2Zr9Lw4Xc8Vb1"})
        self.assertNotIn(b"7Hq2", server.requests[0].raw)


class ProxyTests(unittest.TestCase):
    def test_whose_fault_and_a_loop(self):
        lines = []
        with (
            MockServer(["role-never-sent"]) as server,
            Proxy(Config(base_url=server.base_url), show=lines.append) as running,
        ):
            post(running.base_url, CHAT | {"messages": [*CHAT["messages"], RESULT]})
            post(running.base_url, CHAT | {"stream": True})
            for turn in range(5):
                forced = {"tools": TOOLS, "tool_choice": "required", "user": str(turn)}
                post(running.base_url, CHAT | forced)
        self.assertIn("the request's fault: request_invalid", "\n".join(lines))
        self.assertIn("the server's fault: role_missing", "\n".join(lines))
        self.assertEqual(sum(line.endswith("[loop]") for line in lines), 1)
        self.assertIn("5 calls in a row", report_of(running).remarks[1])

    def test_a_judge_that_dies_or_lags_costs_only_verdicts(self):
        with MockServer() as server:
            with (
                mock.patch.object(worker, "_PROGRAM", "import os; os.read(0, 1)"),
                Proxy(Config(base_url=server.base_url)) as dying,
            ):
                self.assertEqual([post(dying.base_url)[0] for _ in range(2)], [200, 200])
            with (
                mock.patch.object(proxy, "MAX_WAITING_CALLS", 0),
                Proxy(Config(base_url=server.base_url)) as lagging,
            ):
                self.assertEqual(post(lagging.base_url)[0], 200)
        for stopped, reason in ((dying, why.BUG), (lagging, why.BUSY)):
            report = report_of(stopped)
            self.assertEqual([result.probe for result in report.results], [reason.name])
            self.assertFalse(report.complete)

    def test_a_bug_in_folding_loses_no_later_call(self):
        with MockServer() as server, Proxy(Config(base_url=server.base_url)) as running:
            running.repeats.add = mock.Mock(side_effect=[KeyError, ""])
            post(running.base_url)
            post(running.base_url)
        statuses = {result.probe: result.status for result in report_of(running).results}
        self.assertEqual(statuses, {why.BUG.name: "skip", "chat": "pass"})

    def test_a_bug_is_named_without_its_text(self):
        with mock.patch.object(worker, "verdict_on", side_effect=KeyError("secret")):
            verdict = worker.judge_safely(Call("GET", "/", {}), None, saving=False)
        self.assertRegex(verdict.detail, r"\AKeyError at ")
        self.assertNotIn("secret", repr(verdict))


class VerdictTests(unittest.TestCase):
    def test_no_point_at_which_to_leave_a_healthy_stream_is_a_fault(self):
        config = Config(base_url="http://127.0.0.1:1/v1")
        streams = {name: one.exchange for name, one in healthy().items() if one.streamed}
        for name, exchange in streams.items():
            sent, data = exchange.request, exchange.stream_bytes
            for end in (*range(0, len(data), len(data) // 25 + 1), len(data)):
                call = Call("POST", f"/v1{sent.route}", {}, Body([(0, sent.body)], ended=True))
                call.status, call.headers, call.abandoned = 200, exchange.headers, True
                call.reply = Body([(0, data[:end])])
                causes = {fault.cause for fault in verdict_on(call, config, False).faults}
                # One whole stream has an answer that its token limit cuts short.
                self.assertLessEqual(causes, {"model"} if end == len(data) else set(), (name, end))

    def test_a_few_faults_get_the_codes_of_check(self):
        names = "role-never-sent tool-role-rejected terminal-event-missing"
        for name in (*names.split(), "wrong-key-echoed", "error-is-string"):
            with self.subTest(name):
                fault = faults.catalogue()[name]
                run = FaultRun(fault, PATIENCE)
                self.assertEqual(run.by_check, fault.codes)
                self.assertLessEqual(fault.codes, run.by_watch)


class ZipappTests(WatchCase):
    def test_the_judging_process_starts_from_the_archive(self):
        build = [sys.executable, ROOT / "scripts" / "build_zipapp.py", "--output", "app.pyz"]
        subprocess.run(build, check=True, capture_output=True)
        Path("app.py").write_text(APPLICATION)
        Path("bodies").write_text(json.dumps([("/chat/completions", {}, CHAT)]))
        Path("json.py").write_text("raise SystemExit('a file of the user was imported')")
        python = [sys.executable, "-I"]
        env = os.environ | {"XDG_CACHE_HOME": str(self.folder)}
        with MockServer() as server:
            words = ["watch", "--base-url", server.base_url, "--", *python, "app.py", "bodies"]
            for start_up in ("compiled", "cached"):
                ran = subprocess.run([*python, "app.pyz", *words], capture_output=True, env=env)
                self.assertIn(b"Of 1 call, 1 had no fault.", ran.stdout, start_up)
