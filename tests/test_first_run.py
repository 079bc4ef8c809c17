"""With no tuning option, a run finds the form that each kind of provider takes."""

import json
import random
import unittest

from llm_handshake import Config, InputError, build_plan
from llm_handshake.config import Prices
from llm_handshake.mock.faults import ANY, Fault
from llm_handshake.reporting import gate
from llm_handshake.verdicts.capabilities import capabilities
from tests.stand_ins import CHAT, StandIn, all_of, error, limit_of, refusing
from tests.support import check, cli, codes, findings, statuses


def run(rule=None, probes="core", server=None, **settings):
    with StandIn(rule, **server or {}) as stand_in:
        return check(stand_in.base_url, probes, **settings), stand_in


def has(member):
    return lambda request: member in request.body


def forces_a_tool(request):
    return request.body.get("tool_choice") not in (None, "auto", "none")


def hide_thinking(value, request):
    for choice in value.get("choices", ()):
        choice.get("message", choice.get("delta", {})).pop("reasoning_content", None)
    (value.get("usage") or {}).pop("completion_tokens_details", None)


HIDDEN = [
    Fault("hidden", "", "test", stage, ANY, (), (), hide_thinking) for stage in ("body", "event")
]


class HealthyTest(unittest.TestCase):
    def test_a_model_that_does_not_think_gets_no_conditional_request(self):
        for probes in ("core", "all"):
            report, server = run(probes=probes)
            plan = build_plan(Config(base_url=server.base_url, model="mock-chat", probes=probes))
            self.assertEqual((len(server.requests), report.adaptations), (plan.requests, ()))


class LimitFieldTest(unittest.TestCase):
    def test_the_other_field_is_found_however_the_error_names_it(self):
        errors = {
            "param": {"message": "Not supported.", "param": "max_tokens"},
            "words": {"message": "max_tokens is not supported with this model"},
            "only the other field": {"message": "Please use max_completion_tokens."},
            "nothing": {},
        }
        for kind, members in errors.items():
            with self.subTest(kind):
                report, server = run(refusing(has("max_tokens"), **members))
                (finding,) = findings(report)
                self.assertEqual((finding.severity, finding.cause), ("warn", "rejected"))
                self.assertIn("Send max_completion_tokens", finding.workaround)
                self.assertEqual(report.results[1].requests[finding.request].status, 400)
                self.assertTrue(all("temperature" in body for body in server.answered))
                self.assertEqual(
                    (report.settings.token_limit_field, gate(report)), ("max_tokens", 0)
                )

    def test_the_field_and_the_temperature_are_both_refused_without_a_word(self):
        report, _ = run(all_of(refusing(has("max_tokens")), refusing(has("temperature"))))
        self.assertEqual((codes(report), len(report.adaptations)), (["token_field_unsupported"], 2))

    def test_a_field_that_the_user_gave_is_never_swapped(self):
        rule = refusing(has("max_tokens"), param="max_tokens")
        report, server = run(rule, token_limit_field="max_tokens")
        self.assertEqual((codes(report), len(server.posted)), (["token_field_rejected"], 1))


class SmallestLimitTest(unittest.TestCase):
    def test_it_is_found_however_the_error_says_it(self):
        cases = (
            (16, {"message": "Expected a value >= 16.", "code": "integer_below_min_value"}, 16),
            (50, {"message": "max_tokens must be greater than 49"}, 50),
            (50, {"param": "max_tokens"}, 128),
            (16, {}, 16),
        )
        for least, members, found in cases:
            with self.subTest(members):
                rule = refusing(lambda request, n=least: limit_of(request.body) < n, **members)
                report, _ = run(rule, "chat,token-limit,system,developer")
                self.assertEqual(codes(report), ["small_limit_rejected"])
                self.assertIn(f"at least {found} tokens", findings(report)[0].workaround)

    def test_a_minimum_below_any_applications_limit_is_no_finding(self):
        said = "max_tokens must be greater than 2"
        for message, status in ((said, 400), (said, 500), ("Bad request.", 400)):
            with self.subTest(message=message, status=status):
                rule = refusing(lambda request: limit_of(request.body) < 3, message, status)
                report, _ = run(rule, "app")
                self.assertEqual(codes(report), [])
                self.assertIn("fewer were refused", report.adaptations[0])


class ThinkingTest(unittest.TestCase):
    def test_a_budget_lets_it_answer_whether_thinking_is_shown_or_hidden(self):
        for server in ({"thinking": 400}, {"thinking": 3000}, {"thinking": 400, "faults": HIDDEN}):
            with self.subTest(server):
                report, _ = run(probes="chat,stream,tools,json", server=server)
                self.assertEqual(set(statuses(report).values()), {"pass"})
                self.assertIn("thinking counts against the limit", report.adaptations[0])
                self.assertEqual(report.settings.max_output_tokens, 128)

    def test_probes_that_need_no_answer_keep_their_limits(self):
        _, server = run(probes="chat,system,token-limit", server={"thinking": 400})
        self.assertEqual(sorted(map(limit_of, server.posted)), [1, 6, 128, 2048])

    def test_one_probe_that_runs_out_gets_more(self):
        def think_hard_about_schemas(request):
            if "response_format" in request.body:
                request.thinking = 2500

        report, server = run(think_hard_about_schemas, server={"thinking": 50})
        self.assertEqual((codes(report), max(map(limit_of, server.posted))), ([], 8192))

    def test_a_budget_above_the_servers_cap_is_lowered(self):
        rule = refusing(lambda request: limit_of(request.body) > 1000, param="max_tokens")
        for thinking in (400, 20):
            report, _ = run(rule, server={"thinking": thinking})
            self.assertEqual(codes(report), [], thinking)

    def test_a_limit_that_the_user_gave_is_never_raised(self):
        report, server = run(server={"thinking": 400}, max_output_tokens=100)
        self.assertEqual(list(map(limit_of, server.posted)), [100])
        self.assertEqual((codes(report), gate(report)), (["reasoning_budget"], 1))


class OffSwitchTest(unittest.TestCase):
    MEMBERS = (
        "reasoning_effort",
        "thinking",
        "enable_thinking",
        "chat_template_kwargs",
        "reasoning",
    )

    def only(self, member, message, refuses_others):
        def rule(request):
            others = [name for name in self.MEMBERS if name != member and name in request.body]
            if others and refuses_others:
                raise error("Unknown parameter.", 400, param=others[0])
            if member not in request.body and forces_a_tool(request):
                raise error(message, 400)

        return rule

    def test_each_switch_is_found_and_is_the_workaround(self):
        for member in self.MEMBERS:
            for message, refuses_others in (("Not while thinking.", True), ("No.", False)):
                with self.subTest(member, message=message):
                    rule = self.only(member, message, refuses_others)
                    report, server = run(rule, server={"thinking": 20})
                    self.assertEqual(codes(report), ["refused_while_thinking"] * 2)
                    self.assertIn(f'"{member}":', findings(report)[0].workaround)
                    self.assertEqual(capabilities(report)["tool-calls"].verdict, "limited")
                    switched = [body for body in server.answered if member in body]
                    self.assertEqual(len(switched), 2)

    def test_the_users_own_setting_is_never_switched(self):
        rule = self.only("thinking", "Not while thinking.", False)
        _, server = run(rule, server={"thinking": 20}, extra_body={"reasoning_effort": "low"})
        self.assertEqual({body["reasoning_effort"] for body in server.posted}, {"low"})
        self.assertFalse(any("thinking" in body for body in server.posted))


class ForcedChoiceTest(unittest.TestCase):
    def test_a_refused_forced_choice_costs_only_that_variant(self):
        router = "No endpoints found that support the provided 'tool_choice' value."
        for members in ({"param": "tool_choice"}, {}, {"message": router, "status": 404}):
            with self.subTest(members):
                report, _ = run(refusing(forces_a_tool, **members), "core,agent")
                self.assertEqual(codes(report), ["forced_choice_rejected"])
                self.assertIn("Leave tool_choice out", findings(report)[0].workaround)
                self.assertNotIn("skip", statuses(report).values())


class ExtraBodyTest(unittest.TestCase):
    def bodies(self, extra):
        config = Config(
            base_url="http://localhost/v1",
            model="m",
            probes="chat,responses-text",
            extra_body=extra,
        )
        return [json.loads(planned.request.body) for planned in build_plan(config).planned]

    def test_reasoning_effort_goes_in_each_apis_own_form(self):
        chat, responses = self.bodies({"reasoning_effort": "low", "seed": 1})
        self.assertEqual((chat["reasoning_effort"], chat["seed"]), ("low", 1))
        self.assertEqual(responses["reasoning"], {"effort": "low"})
        self.assertFalse(responses.keys() & {"reasoning_effort", "seed"})

    def test_a_route_has_members_of_its_own(self):
        chat, responses = self.bodies({"a": 1, "/responses": {"a": 2}, CHAT: {"temperature": 1}})
        self.assertEqual((chat["a"], chat["temperature"]), (1, 1))
        self.assertEqual((responses["a"], responses["temperature"]), (2, 0))
        self.assertNotIn("/responses", chat)

    def test_mistakes_are_named(self):
        self.assertRaisesRegex(InputError, "one of /chat", self.bodies, {"/respones": {}})
        self.assertRaisesRegex(InputError, "JSON object", self.bodies, {"/responses": 1})
        self.assertRaisesRegex(InputError, "cannot set model", self.bodies, {CHAT: {"model": "x"}})


class CeilingTest(unittest.TestCase):
    def erratic(self, seed):
        chance = random.Random(seed)
        errors = (
            lambda: error("Not while thinking.", 400),
            lambda: error("max_tokens must be at least 2000", 400, param="max_tokens"),
            lambda: error("No.", 400, param=chance.choice([None, "seed", "tool_choice"])),
            lambda: error("Slow down.", 429, {"retry-after": "0"}),
            lambda: error("Overloaded.", 529, {"retry-after": "0"}),
        )

        def rule(request):
            request.thinking = chance.choice([0, 200, 200, 2100])
            if chance.random() < 0.4:
                raise chance.choice(errors)()

        return rule

    def test_no_run_passes_the_ceiling_on_requests_or_tokens(self):
        caps = ({}, {"max_requests": 30}, {"prices": Prices(0, 1000), "max_cost": 6}, {"repeat": 2})
        for seed in range(8):
            settings = {"probes": "core,agent", **caps[seed % len(caps)]}
            with self.subTest(seed):
                _, server = run(self.erratic(seed), **settings)
                plan = build_plan(Config(base_url=server.base_url, model="mock-chat", **settings))
                tokens = sum(limit_of(body) * body.get("n", 1) for body in server.answered)
                self.assertLessEqual(len(server.requests), plan.request_ceiling)
                self.assertLessEqual(tokens, plan.output_token_ceiling)
                self.assertLessEqual(plan.request_ceiling, settings.get("max_requests", 1000))
                self.assertLessEqual(plan.cost_ceiling or 0, settings.get("max_cost", 0))

    def test_max_cost_caps_the_thinking_budget(self):
        report, server = run(server={"thinking": 400}, prices=Prices(0, 1000), max_cost=1)
        self.assertEqual((codes(report), len(server.posted)), (["reasoning_budget"], 1))

    def test_consent_states_the_ceiling(self):
        words = ("--base-url", "http://127.0.0.1:9/v1", "--model", "m", "--probes", "core")
        plan = cli("plan", *words, "--format", "json").json()
        ceiling = f"{plan['request_ceiling']} requests and {plan['output_token_ceiling']} output"
        self.assertIn(ceiling, cli("check", *words, "--no-auth").err)
        self.assertIn(ceiling, cli("plan", *words).out)
