import json
import unittest

from llm_handshake import Config, InputError, build_plan
from llm_handshake.catalogue.registry import all_probes
from llm_handshake.catalogue.selection import groups
from llm_handshake.config import Prices
from llm_handshake.engine.cost import cost_of
from llm_handshake.mock import MockServer
from llm_handshake.report.model import Usage
from tests.support import cli

URL = "http://127.0.0.1:9/v1"
ALL_MODELS = {
    "model": "mock-chat",
    "embedding_model": "mock-embedding",
    "rerank_model": "mock-rerank",
}
CHAT_GROUPS = "core,conversation,parameters,agent,text,errors,delivery,lost-input"


def plan(probes, **settings):
    return build_plan(
        Config(base_url=URL, probes=probes, **{"model": "m", "api_key": "k", **settings})
    )


def bodies(made):
    return {
        p.step.name: json.loads(p.request.body)
        for p in made.planned
        if (p.request.body or b"").endswith(b"}")
    }


class PlanTest(unittest.TestCase):
    def test_core_is_seven_plain_requests(self):
        made = plan("core")
        self.assertEqual(
            (made.requests, made.inference_requests, made.max_output_tokens), (7, 6, 768)
        )
        for body in bodies(made).values():
            self.assertFalse(body.keys() & {"top_p", "n", "stop"})
            self.assertEqual((body["temperature"], body["seed"]), (0, 7))
        self.assertNotIn("tally", json.dumps(bodies(made)["json"]["messages"]))

    def test_budgets(self):
        chat, everything = plan(CHAT_GROUPS), plan("all", **ALL_MODELS)
        self.assertLessEqual(chat.inference_requests, 48)
        self.assertTrue(all(p.output_tokens for p in chat.planned if p.step.inference))
        # tests/test_messages.py and tests/test_rich_probes.py have the budgets of these.
        others = plan("messages,rich,responses-agent-items,responses-tool-kinds").requests
        others += 4  # the two requests of `effort`, in chat and in Responses
        self.assertLessEqual(everything.requests - others, 90)
        self.assertLessEqual(everything.inference_requests - others, 68)

    def test_an_explicit_limit_applies_except_where_the_limit_is_the_test(self):
        made = plan(CHAT_GROUPS, max_output_tokens=1000, token_limit_field="max_completion_tokens")
        others = {
            name for name, body in bodies(made).items() if body.get("max_completion_tokens") != 1000
        }
        self.assertEqual(others, {"token-limit", "token-limit-other", "tool-truncated"})
        self.assertIn("max_tokens", bodies(made)["token-limit-other"])

    def test_extra_body_is_merged_under_the_probes_own_members(self):
        extra = {
            "think": False,
            "tool_choice": "none",
            "stream_options": {"include_usage": False, "x": 1},
        }
        sent = bodies(plan("stream-usage,tools", extra_body=extra))
        self.assertIs(sent["tools"]["think"], False)
        self.assertEqual(sent["tools"]["tool_choice"]["type"], "function")
        self.assertEqual(sent["stream-usage"]["stream_options"], {"include_usage": True, "x": 1})

    def test_a_larger_plan_is_refused_and_not_trimmed(self):
        self.assertEqual(plan("core", max_requests=7).requests, 7)
        self.assertRaisesRegex(InputError, "7 requests", plan, "core", max_requests=6)
        self.assertRaisesRegex(
            InputError, "28 requests", plan, "core", max_requests=27, repeat=2, upstream_url=URL
        )
        self.assertRaisesRegex(
            InputError, "--max-cost", plan, "core", prices=Prices(0, 1000), max_cost=0.767
        )
        capped = plan("core", prices=Prices(0, 1000), max_cost=0.7705)
        self.assertAlmostEqual(capped.usual_cost, 0.768)
        self.assertAlmostEqual(capped.cost_ceiling, 0.77)

    def test_each_token_is_priced_once(self):
        usage = Usage(input_tokens=1000, output_tokens=100, cached_tokens=400, reasoning_tokens=60)
        self.assertAlmostEqual(
            cost_of(usage, Prices(2, 10, 0.5)), (600 * 2 + 400 * 0.5 + 100 * 10) / 1e6
        )
        self.assertAlmostEqual(cost_of(usage, Prices(2, 10)), 3000 / 1e6)
        self.assertIsNone(cost_of(None, Prices(2, 10)))

    def test_all_leaves_out_what_has_no_model_and_says_which_flag(self):
        made = plan("all", api_key=None)
        self.assertIn("embeddings", " ".join(made.left_out["--embedding-model"]))
        self.assertFalse({"wrong-key", "long-prompt"} & {probe.name for probe in made.probes})
        self.assertRaisesRegex(InputError, "--embedding-model", plan, "embeddings")
        self.assertRaisesRegex(InputError, "key", plan, "wrong-key", api_key=None)
        self.assertRaisesRegex(InputError, "needs a model", plan, "media")

    def test_the_catalogue_is_consistent(self):
        probes = all_probes()
        order = [probe.name for probe in probes]
        self.assertEqual(len(order), len(set(order)))
        steps = {step.name: step for probe in probes for step in probe.all_steps}
        for probe in probes:
            with self.subTest(probe.name):
                self.assertTrue(all(steps[step.name] is step for step in probe.all_steps))
                self.assertTrue(
                    all(order.index(need) < order.index(probe.name) for need in probe.needs)
                )
                self.assertLessEqual(
                    {n for s in probe.steps for n in s.completed_from},
                    {s.name for s in probe.all_steps},
                )
                self.assertEqual(groups(probes).get(probe.name, [probe]), [probe])


class PlanCommandTest(unittest.TestCase):
    def test_check_sends_what_plan_shows_and_nothing_else(self):
        with MockServer() as mock:
            options = [
                *f"--base-url {mock.base_url} --probes all --query v=1".split(),
                "--extra-body",
                '{"x": 1}',
            ]
            options += [
                word
                for name, model in ALL_MODELS.items()
                for word in ("--" + name.replace("_", "-"), model)
            ]
            shown = cli("plan", *options, "--format", "json").json()
            self.assertEqual(len(mock.requests), 0)
            ran = cli("check", *options, "--allow-inference", env={"OPENAI_API_KEY": "sk-any"})
        self.assertEqual(ran.code, 0)
        self.assertEqual(len(mock.requests), shown["request_count"])
        sent = [(request.method, request.raw) for request in mock.requests]
        for entry in shown["requests"]:
            if "template_after" not in entry and "body" in entry:
                self.assertIn(
                    (entry["method"], json.dumps(entry["body"], ensure_ascii=False).encode()), sent
                )

    def test_text_has_the_totals_templates_and_no_key(self):
        ran = cli(
            *"plan --probes tool-result,malformed-json,long-prompt".split(),
            *"--repeat 2 --input-price 1 --output-price 2 --proxy http://127.0.0.1:3128".split(),
            *f"--upstream-url {URL}".split(),
            env={"OPENAI_BASE_URL": URL, "OPENAI_MODEL": "m", "OPENAI_API_KEY": "sk-canary"},
        )
        for part in (
            "Bearer $OPENAI_API_KEY",
            "a template",
            "(upstream; inference)",
            "about 9000 input tokens",
            "in 2 passes",
            "not a bill",
            "proxy http://127.0.0.1:3128",
        ):
            self.assertIn(part, ran.out)
        self.assertNotIn("canary", ran.out)

    def test_inference_needs_consent_before_any_traffic(self):
        with MockServer() as mock:
            line = f"check --base-url {mock.base_url} --no-auth --model mock-chat --probes core"
            ran = cli(*line.split())
        self.assertEqual((ran.code, len(mock.requests)), (2, 0))
        self.assertIn("--allow-inference", ran.err)
