"""The gate, the score and the verdict for each client."""

import unittest

from llm_handshake.common.errors import InputError
from llm_handshake.reporting import gate, score
from llm_handshake.verdicts.client_verdicts import client_verdicts
from tests.samples import UNHARMED, finding, report, result, skipped

WARNING = finding("odd", "warn")
INCONCLUSIVE = finding("truncated", "warn", "model")


class Gate(unittest.TestCase):
    def test_only_a_failure_gates_by_default(self):
        self.assertEqual(gate(report(result("a", WARNING), skipped("b"))), 0)
        self.assertEqual(gate(report(result("a"), result("b", finding()))), 1)

    def test_required_probes_must_pass(self):
        run = report(result("a", finding(severity="note")), result("b", WARNING), skipped("c"))
        self.assertEqual([gate(run, [probe]) for probe in "abc"], [0, 1, 1])
        self.assertEqual(gate(run, "a, b"), 1)
        self.assertEqual(gate(run, strict=True), 1)
        self.assertEqual(gate(report(result("a")), strict=True), 0)

    def test_bad_demands_are_refused(self):
        for demand, message in (
            ({"required": ["b"]}, "'b' is not among"),
            ({"for_clients": ["openai-nod"]}, "did you mean 'openai-node'"),
            ({"min_score": 101}, "0 to 100"),
            ({"min_score": float("nan")}, "0 to 100"),
        ):
            with self.subTest(demand), self.assertRaisesRegex(InputError, message):
                gate(report(result("a")), **demand)

    def test_ignored_findings_count_nowhere(self):
        run = report(result("a", finding(ignored=True, any_client=True)))
        self.assertEqual(gate(run), 0)
        self.assertEqual(gate(run, ["a"], strict=True, for_clients=["litellm"], min_score=100), 0)
        self.assertEqual(gate(report(result("a", finding(ignored=True), finding("other")))), 1)

    def test_named_clients_decide(self):
        for found, code in (
            (finding(clients=UNHARMED), 0),
            (finding(clients={**UNHARMED, "langchain": "raises"}), 0),
            (finding(clients={"litellm": "ok"}), 1),
            (finding(clients=UNHARMED, any_client=True), 1),
            (finding(cause="setup"), 1),
            (finding(severity="note", clients={"litellm": "wrong"}), 1),
            (finding(severity="warn", clients={"vercel-ai": "raises"}), 1),
            (WARNING, 0),
        ):
            with self.subTest(found):
                self.assertEqual(
                    gate(report(result("a", found)), for_clients=["litellm", "vercel-ai"]), code
                )

    def test_threshold(self):
        run = report(result("a", WARNING))
        self.assertEqual([gate(run, min_score=75), gate(run, min_score=75.5)], [0, 1])

    def test_an_interrupted_run_never_passes(self):
        self.assertEqual(gate(report(result("a"), interrupted=True)), 1)


class Score(unittest.TestCase):
    def test_formula(self):
        scored = score(
            report(
                result("a"),
                result("b", WARNING),
                result("c", finding("refused", "warn", "rejected"), feature="tools"),
                result("d", finding(), feature="tools"),
                result("e", INCONCLUSIVE, feature="json"),
                skipped("f", feature=""),
            )
        )
        self.assertEqual(scored[:4], (50, "F", 1, 1))
        self.assertEqual(
            scored.features,
            {
                "chat": ("warn", 87, 2),
                "tools": ("fail", 12, 2),
                "json": ("warn", 0, 1),
                "other": ("skip", 0, 1),
            },
        )

    def test_a_failure_never_gets_the_top_grade(self):
        passes = [result(str(number)) for number in range(199)]
        self.assertEqual(score(report(*passes))[:2], (100, "A"))
        self.assertEqual(score(report(*passes, result("x", WARNING)))[:2], (99, "A"))
        self.assertEqual(score(report(*passes, result("x", finding())))[:2], (99, "B"))
        self.assertEqual(score(report(*passes, result("x", finding(ignored=True))))[:2], (100, "B"))

    def test_a_cause_counts_once(self):
        once = [result("a"), result("b", finding())]
        again = [result("c", finding()), result("d", finding(), WARNING)]
        self.assertEqual(score(report(*once)).value, 50)
        self.assertEqual(score(report(*once, *again)).value, (100 + 0 + 75) // 3)

    def test_nothing_earns_nothing(self):
        self.assertEqual(score(report())[:2], (0, "F"))


class ClientVerdicts(unittest.TestCase):
    def test_one_feature(self):
        breaking = finding(severity="warn", clients={"litellm": "raises"}, ignored=True)
        for results, verdict in (
            ([result("a")], "works"),
            ([result("a", finding(severity="note"))], "works"),
            ([result("a", finding(clients=UNHARMED))], "works"),
            ([result("a", WARNING)], "unknown"),
            ([result("a"), skipped("b")], "works"),
            ([result("a"), result("b", INCONCLUSIVE)], "works"),
            ([result("a", finding(any_client=True))], "breaks"),
            ([result("a", breaking, INCONCLUSIVE)], "breaks"),
        ):
            with self.subTest(results):
                self.assertEqual(
                    client_verdicts(report(*results))["litellm"][:2], (verdict, {"chat": verdict})
                )

    def test_nothing_is_claimed_without_an_answer(self):
        for silent in (
            skipped("a"),
            result("a", INCONCLUSIVE),
            result("a", finding(cause="setup", any_client=True)),
        ):
            self.assertEqual(client_verdicts(report(silent)), {})
            with_models = report(result("models", feature="models"), silent)
            self.assertEqual(client_verdicts(with_models)["litellm"].features, {"models": "works"})
