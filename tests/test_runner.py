"""When a run stops, what it skips, and how several runs become one report."""

import itertools
import json
import unittest
from unittest import mock as patching

from llm_handshake import Config, run_checks
from llm_handshake.config import Prices
from llm_handshake.engine.run import Interrupted
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import CHAT, Fault, lookup
from llm_handshake.mock.gateway import DEFECTS
from llm_handshake.mock.messages import refusal
from llm_handshake.reporting import gate
from tests.servers import unused_port
from tests.support import check, cli, codes, findings, statuses


def custom(edit, stage="request", route=CHAT):
    return Fault("custom", "", "test", stage, route, frozenset(), (), edit)


def refusing(status, message="no", when=lambda body: True, route=CHAT):
    def edit(body, request):
        if when(body):
            raise refusal(message, status)

    return custom(edit, route=route)


class StopTest(unittest.TestCase):
    def run_against(self, *faults, probes="all", path="/v1", **settings):
        with MockServer(faults) as mock:
            report = check(mock.base_url.replace("/v1", path), probes, **settings)
        return report, [request for request in mock.requests if request.method == "POST"]

    def assert_stopped(self, report, code):
        self.assertEqual(
            [finding.code for finding in findings(report) if finding.severity == "fail"], [code]
        )
        self.assertEqual(statuses(report)["json"], "skip")
        self.assertEqual(gate(report), 1)

    def test_the_first_plain_request_stops_the_run(self):
        cases = {
            "key_rejected": refusing(401),
            "access_denied": refusing(403),
            "server_error": refusing(500),
            "quota_exhausted": refusing(429, "insufficient_quota"),
            "model_rejected": refusing(400, "Invalid model name passed in"),
            "token_field_rejected": refusing(
                400, "Unsupported parameter: 'max_tokens' is not supported with this model"
            ),
        }
        for code, fault in cases.items():
            with self.subTest(code):
                report, posted = self.run_against(fault, token_limit_field="max_tokens")
                self.assert_stopped(report, code)
                self.assertEqual((len(posted), report.totals.requests), (1, 2))
        self.assertIn("--token-limit-field max_completion_tokens", findings(report)[0].hint)

    def test_a_refused_list_says_nothing_of_the_key_while_chat_answers(self):
        for status in (401, 403):
            report, posted = self.run_against(refusing(status, route="/models"), probes="core")
            self.assertEqual((codes(report), len(posted)), (["models_refused"], 6))

    def test_a_skip_names_the_code_that_the_report_shows(self):
        report, _ = self.run_against(refusing(401, route="/models"), probes="core,model-lookup")
        self.assertEqual(report.results[-1].reason, "needs models, which had models_refused")

    def test_a_key_that_every_route_rejects_is_one_finding(self):
        report, posted = self.run_against(refusing(401, route="*"))
        self.assert_stopped(report, "key_rejected")
        self.assertEqual(len(posted), 1)
        self.assertIn("No key was sent", findings(report)[0].hint)

    def test_a_wrong_base_url_is_one_finding_with_the_likely_fix(self):
        for path, advice in {
            "": "no /v1",
            "/v1/v1": "/v1 twice",
            "/v1/chat/completions": "full route",
        }.items():
            with self.subTest(path):
                report, _ = self.run_against(path=path)
                self.assert_stopped(report, "route_not_found")
                self.assertIn(advice, findings(report)[0].hint)
                self.assertEqual(
                    len({result.reason for result in report.results if result.status == "skip"}), 1
                )

    def test_a_wrong_model_is_one_finding(self):
        report, _ = self.run_against(model="mock-caht")
        self.assertEqual(codes(report), ["model_rejected"])

    def test_a_missing_list_is_the_servers_fault_when_chat_works(self):
        report, _ = self.run_against(refusing(404, route="/models"), probes="core")
        self.assertEqual(codes(report), ["models_unavailable"])

    def test_an_unreachable_server_gets_one_attempt_and_a_word_on_proxies(self):
        url = f"http://127.0.0.1:{unused_port()}/v1"
        ran = cli(
            *f"check --base-url {url} --no-auth --model m --probes all".split(),
            *"--allow-inference --repeat 3 --format json".split(),
            env={"HTTPS_PROXY": "http://127.0.0.1:1"},
        )
        self.assertEqual((ran.code, ran.json()["totals"]["requests"]), (1, 1))
        self.assertIn("HTTPS_PROXY is set", ran.json()["results"][0]["findings"][0]["hint"])

    def test_a_status_that_one_feature_meets_is_that_probes_finding(self):
        for status, code in {
            500: "server_error",
            403: "access_denied",
            400: "request_rejected",
        }.items():
            report, _ = self.run_against(
                refusing(status, when=lambda body: "tools" in body), probes="core"
            )
            self.assertEqual(codes(report), [code])
            self.assertEqual(
                [statuses(report)[name] for name in ("tools", "tool-stream", "json")],
                ["fail", "skip", "pass"],
            )
            self.assertEqual(report.results[5].reason, f"needs tools, which had {code}")

    def test_a_provoked_status_never_stops(self):
        report, _ = self.run_against(
            refusing(503, when=lambda body: body.get("model") != "mock-chat"),
            probes="errors,delivery",
        )
        self.assertEqual(set(codes(report)), {"client_mistake_as_5xx"})
        self.assertEqual(statuses(report)["hang-up"], "pass")

    def test_a_budget_spent_on_thinking_is_one_inconclusive_finding(self):
        with MockServer(thinking=500) as mock:
            spent, enough = (
                check(mock.base_url, "all", max_output_tokens=128),
                check(mock.base_url, "all", max_output_tokens=2048),
            )
        self.assertEqual(
            [(f.code, f.cause) for f in findings(spent)], [("reasoning_budget", "model")]
        )
        self.assertEqual(gate(spent), 1)
        self.assertLessEqual({f.cause for f in findings(enough)}, {"model"})

    def test_reported_usage_past_the_cost_limit_stops(self):
        def inflate(body, request):
            body["usage"] |= {
                "prompt_tokens": 10**6,
                "total_tokens": 10**6 + body["usage"]["completion_tokens"],
            }

        report, posted = self.run_against(
            custom(inflate, "body"), probes="core", prices=Prices(1, 0), max_cost=0.5
        )
        self.assert_stopped(report, "cost_limit_reached")
        self.assertEqual((len(posted), report.totals.cost), (1, 1.0))

    def test_an_interrupted_run_keeps_what_was_paid_for(self):
        def interrupt(progress):
            if progress.done == 3:
                raise KeyboardInterrupt

        with MockServer() as mock, self.assertRaises(Interrupted) as caught:
            config = Config(
                base_url=mock.base_url,
                model="mock-chat",
                probes=("core",),
                allow_inference=True,
                concurrency=1,
            )
            run_checks(config, interrupt)
        report = caught.exception.report
        self.assertTrue(report.interrupted)
        self.assertEqual(
            [statuses(report)[name] for name in ("models", "chat", "json")],
            ["pass", "pass", "skip"],
        )

    def test_a_bug_is_exit_5_and_shows_no_text(self):
        with patching.patch(
            "llm_handshake.http.client.Client.send", side_effect=KeyError("sk-canary")
        ):
            ran = cli("demo")
        self.assertEqual((ran.code, ran.out), (5, ""))
        self.assertIn("KeyError", ran.err)
        self.assertNotIn("canary", ran.err)


class ConcurrencyTest(unittest.TestCase):
    def test_a_slow_server_with_one_slot_gives_the_verdicts_of_a_serial_run(self):
        with MockServer(delay=0.2, slots=1) as mock:
            report = check(mock.base_url, "chat,stream,tools,json,sampling", timeout=0.5)
        self.assertEqual(set(statuses(report).values()), {"pass"})

    def test_report_order_is_the_plans_at_any_concurrency(self):
        with MockServer(["done-missing"]) as mock:
            serial, wide = (check(mock.base_url, "all", concurrency=width) for width in (1, 16))
        self.assertEqual(list(statuses(serial).items()), list(statuses(wide).items()))
        self.assertEqual(codes(serial), codes(wide))


class MergeTest(unittest.TestCase):
    def test_a_fault_that_comes_and_goes_is_counted(self):
        turns = itertools.cycle([False, True])
        with MockServer(
            [custom(lambda body, request: next(turns) and body.pop("usage"), "body")]
        ) as mock:
            report = check(mock.base_url, "chat", repeat=5)
        self.assertEqual([(f.code, f.runs) for f in findings(report)], [("usage_missing", 2)])
        self.assertEqual((report.settings.repeat, report.totals.usage_unknown), (5, 2))
        self.assertIsNone(report.results[0].requests[findings(report)[0].request].usage)

    def test_each_finding_gets_its_origin_and_each_key_stays_on_its_side(self):
        with (
            MockServer(["done-missing", "usage-absent"]) as back,
            MockServer(["done-missing", "role-never-sent"]) as front,
        ):
            report = check(
                front.base_url, "chat,stream", api_key="sk-front", upstream_url=back.base_url
            )
        self.assertEqual(
            {f.code: f.origin for f in findings(report)},
            {"done_missing": "upstream", "role_missing": "gateway"},
        )
        self.assertEqual(
            [(repair.probe, repair.code) for repair in report.repairs], [("chat", "usage_missing")]
        )
        self.assertEqual(
            {request.headers.get("authorization") for request in back.requests}, {None}
        )
        self.assertEqual(report.totals.requests, 4)

    def test_an_inconclusive_or_stopped_upstream_blames_nobody(self):
        for behind in ({"thinking": 10_000}, {"api_key": "sk-other"}):
            with (
                self.subTest(behind),
                MockServer(**behind) as back,
                MockServer(["usage-absent"]) as front,
            ):
                report = check(front.base_url, "models,chat", upstream_url=back.base_url)
                self.assertIn("usage_missing", codes(report))
                self.assertEqual("upstream_stopped" in codes(report), "api_key" in behind)
                self.assertEqual({finding.origin for finding in findings(report)}, {None})


class DemoTest(unittest.TestCase):
    def test_healthy_and_broken(self):
        healthy, broken = cli("demo"), cli("demo", "--broken", "--format", "json")
        self.assertEqual((healthy.code, broken.code), (0, 1))
        self.assertIn("7 pass / 0 warn / 0 fail / 0 skip", healthy.out)
        self.assertIn("7 requests", healthy.out)
        found = {
            r["probe"]: (r["status"], f["code"])
            for r in broken.json()["results"]
            for f in r["findings"]
        }
        expected = {
            "stream-usage": ("warn", "usage_missing"),
            "tool-stream": ("fail", "tool_arguments"),
            "json": ("fail", "json_schema_sample"),
        }
        self.assertEqual(found, expected)

    def test_the_gateway_is_blamed_for_each_defect_and_for_nothing_when_fixed(self):
        ran = cli("demo", "--gateway", "--format", "json")
        found = [f for result in ran.json()["results"] for f in result["findings"]]
        self.assertEqual((ran.code, {f.get("origin") for f in found}), (1, {"gateway"}))
        self.assertEqual(
            {f["code"] for f in found}, {code for name in DEFECTS for code in lookup(name).codes}
        )
        self.assertEqual(cli("demo", "--gateway", "--fixed", "--strict").code, 0)
        self.assertIn(
            "done_missing", cli("demo", "--gateway", "--fault", "gateway-omits-ending").out
        )


class ClientVerdictTest(unittest.TestCase):
    def test_a_rightly_refused_prompt_breaks_no_client(self):
        ran = cli("demo", "--fault", "small-context", "--for", "openai-node", "--format", "json")
        self.assertEqual((ran.code, ran.json()["clients"]["openai-node"]["verdict"]), (0, "works"))

    def test_nothing_is_claimed_of_an_api_that_a_client_was_not_measured_in(self):
        verdicts = cli(
            "demo", "--probes", "chat,responses-text,rerank,routes", "--format", "json"
        ).json()["clients"]
        self.assertEqual(set(verdicts["openai-node"]["features"]), {"chat", "responses"})
        self.assertEqual(set(verdicts["vercel-ai"]["features"]), {"chat"})


class PrivacyTest(unittest.TestCase):
    def test_the_default_check_lists_models_and_says_how_to_go_on(self):
        with MockServer() as mock:
            ran = cli("check", "--base-url", mock.base_url, "--no-auth")
        self.assertEqual((ran.code, [request.route for request in mock.requests]), (0, ["/models"]))
        self.assertIn("--probes app", ran.out.splitlines()[-1])

    def test_the_servers_words_reach_a_terminal_cleaned_and_no_report(self):
        with MockServer([refusing(400, "bad\x1b[2J thing for sk-canary-123456")]) as mock:
            line = f"check --base-url {mock.base_url} --model mock-chat --probes core"
            words = [*line.split(), "--allow-inference"]
            key = {"OPENAI_API_KEY": "sk-canary-123456"}
            piped, shown = (
                cli(*words, "--format", "json", env=key, terminal=on) for on in (False, True)
            )
        self.assertIn("the server says: bad\\x1b[2J thing for [redacted]", shown.err)
        for private in ("thing for", "canary", "mock-embedding", mock.base_url):
            self.assertNotIn(private, json.dumps(piped.json()) + piped.err)


class FirstRunTests(unittest.TestCase):
    def test_a_wrong_model_is_not_followed_by_good_news_for_clients(self):
        with MockServer() as server:
            words = f"--base-url {server.base_url} --no-auth --model absent --probes core".split()
            shown = cli("check", *words, "--allow-inference").out
        self.assertIn("model_rejected", shown)
        self.assertNotRegex(shown, "works|affects every client")

    def test_a_probes_own_metrics_are_shown(self):
        self.assertRegex(
            cli("demo", "--probes", "rerank-quality").out, r"mrr [\d.]+, ndcg_at_10 [\d.]+"
        )

    def test_usage_is_one_line(self):
        for usage in (
            "check [options]",
            "compare BEFORE AFTER [options]",
            "inspect FILE... [options]",
        ):
            self.assertIn(f"usage: llm-handshake {usage}\n\n", cli(usage.split()[0], "--help").out)
