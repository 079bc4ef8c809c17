"""The shipped client measurements, how findings are looked up in them, and how an SDK's result is judged."""

import json
import sys
import unittest
from unittest import mock

from llm_handshake import Config, run_checks
from llm_handshake.http.exchange import Exchange
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import catalogue
from llm_handshake.report.model import CLIENTS, Finding
from llm_handshake.verdicts import clients
from llm_handshake.verdicts.clients.table import Place, Table
from llm_handshake.wire.reply import Reply
from tests import ROOT
from tests.support import api_named

with mock.patch.object(sys, "path", [str(ROOT / "scripts/measure_clients"), *sys.path]):
    import outcomes
    import page
    from outcomes import fingerprint
    from pins import SDKS

AGAIN = "run: python scripts/measure_clients --stale"


def findings_of(fault, *probes):
    with MockServer([fault]) as server:
        config = Config(
            base_url=server.base_url, model="mock-chat", probes=probes, allow_inference=True
        )
        return [finding for result in run_checks(config).results for finding in result.findings]


class ShippedTests(unittest.TestCase):
    def test_every_fault_has_a_current_row(self):
        rows, faults = clients.measurements().rows, catalogue()
        self.assertEqual(
            [name for name, fault in faults.items() if page.is_stale(fault, rows)], [], AGAIN
        )
        self.assertEqual(rows.keys() - faults.keys(), set(), AGAIN)

    def test_the_page_is_current(self):
        written = (ROOT / "docs/clients.md").read_text(encoding="utf-8")
        self.assertTrue(written == page.render(clients.measurements().rows), AGAIN)

    def test_the_versions_are_the_pinned_ones(self):
        self.assertEqual(clients.versions(), {client: SDKS[client][1] for client in CLIENTS})

    def test_a_finding_says_what_each_client_does(self):
        (finding,) = findings_of("role-never-sent", "stream")
        self.assertEqual(finding.clients["openai-node"], "raises")
        self.assertIn("missing role for choice 0", finding.client_errors["openai-node"])
        self.assertEqual(finding.clients["vercel-ai"], "ok")
        self.assertNotIn("vercel-ai", finding.client_errors)

    def test_setup_and_the_models_choices_name_no_client(self):
        for fault in ("key-rejected", "content-filtered"):
            self.assertEqual(
                [finding.clients for finding in findings_of(fault, "chat")], [{}], fault
            )

    def test_for_code(self):
        self.assertEqual(
            clients.for_code("done_repeated"), [("", dict.fromkeys(CLIENTS, ("ok", "")))]
        )
        self.assertEqual(clients.for_code("dns_failed"), [])


def sample(first, code="odd", api="chat", streamed=False, path="a", feature="", beside=()):
    """A row in which only the first client was measured."""
    return {
        "clients": [first, None, None, None, None],
        "findings": [[code, api, streamed, path, feature, beside]],
    }


def table(*rows):
    return Table({f"fault-{number}": row for number, row in enumerate(rows)})


def predicted(*rows, code="odd", path="a", feature=""):
    return table(*rows).predict(Place(code, "chat", False, path, feature)).get(CLIENTS[0])


class LookUpTests(unittest.TestCase):
    def test_variants_must_agree(self):
        self.assertEqual(
            predicted(sample("raises: A: b"), sample("raises: C"), sample(None)), ("raises", "A: b")
        )
        self.assertIsNone(predicted(sample("ok"), sample("wrong: lost")))
        self.assertEqual(
            predicted(sample("raises: A"), sample("wrong: lost")),
            ("wrong", "lost (some forms throw)"),
        )

    def test_nothing_carries_over_from_another_api_or_a_stream(self):
        self.assertIsNone(predicted(sample("ok", api="responses"), sample("ok", streamed=True)))

    def test_the_nearest_sample_decides(self):
        rows = sample("ok"), sample("raises: A", path="b"), sample("wrong: lost", feature="tools")
        self.assertEqual(predicted(*rows), ("ok", ""))
        self.assertEqual(predicted(*rows, path="b", feature="tools"), ("raises", "A"))
        self.assertEqual(predicted(*rows, feature="tools"), ("wrong", "lost"))
        self.assertIsNone(predicted(*rows, path="c"))
        self.assertEqual(predicted(sample("ok"), path="c"), ("ok", ""))

    def test_a_generic_code_needs_its_own_path(self):
        self.assertIsNone(
            predicted(sample("ok", code="field_missing"), code="field_missing", path="b")
        )

    def test_harm_is_not_blamed_on_a_bystander(self):
        together = sample("raises: A", beside=["other"])
        self.assertEqual(predicted(together), ("raises", "A"))
        self.assertEqual(predicted(together, sample("ok")), ("ok", ""))
        self.assertIsNone(predicted(together, sample("raises: A", code="other")))

    def test_variants_are_labelled_by_what_differs(self):
        rows = (
            sample("ok"),
            sample("ok", feature="tools"),
            sample("raises: A", streamed=True, feature="tools"),
        )
        by_request = table(*rows, sample(None, api="models")).variants("odd")
        self.assertEqual([label for label, _ in by_request], ["chat", "chat stream with tools"])
        by_path = table(sample("ok"), sample("raises: A", path="b")).variants("odd")
        self.assertEqual([label for label, _ in by_path], ["chat a", "chat b"])


def reply(body, status=200):
    return Reply(Exchange(None, status, {}, json.dumps(body).encode()), api_named("chat"))


TURN = {"role": "assistant", "text": "Hi", "calls": [], "finish": "stop", "usage": [5, 1, 6]}
SAID = {"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}]}
FOUND = [Finding("odd", "fail", "server", "")]


class OutcomeTests(unittest.TestCase):
    def judged(self, findings=FOUND, body=SAID, healthy=TURN, **changes):
        return outcomes.outcome(
            {"turns": [{**healthy, **changes}]}, {"turns": [healthy]}, [reply(body)], findings
        )

    def test_the_whole_message_is_compared(self):
        self.assertEqual(self.judged(), ("ok", ""))
        self.assertEqual(
            self.judged(role="assistant" * 3), ("wrong", 'the role is "assistantassistant..."')
        )
        self.assertEqual(
            self.judged(finish=None), ("wrong", 'the finish reason is null, not "stop"')
        )

    def test_another_answer_is_right_only_if_the_server_may_give_it(self):
        self.assertEqual(self.judged(text="Hello")[0], "wrong")
        self.assertEqual(self.judged([], text="Hello")[0], "ok")
        self.assertEqual(self.judged([], text=None), ("wrong", "the text is lost"))

    def test_token_counts_matter_where_the_server_sent_them(self):
        self.assertEqual(self.judged(usage=None)[0], "ok")
        counted = {**SAID, "usage": {"prompt_tokens": 5, "completion_tokens": 1}}
        self.assertEqual(
            self.judged(body=counted, usage=None), ("wrong", "the token counts are lost")
        )
        self.assertEqual(self.judged(body=counted, usage=[5, 1, None])[0], "ok")

    def test_a_made_up_call_id_will_do_and_a_doubled_one_will_not(self):
        call = {"id": "c1", "name": "f", "arguments": {}}
        body = {"choices": [{"message": {"tool_calls": [{"id": "c1"}]}}]}
        for identity, expected in (("own", "ok"), ("c1", "ok"), ("c1c1", "wrong"), (None, "wrong")):
            cell = self.judged(
                body=body, healthy={**TURN, "calls": [call]}, calls=[{**call, "id": identity}]
            )
            self.assertEqual(cell[0], expected, identity)

    def test_an_error_must_be_of_the_right_kind_and_give_the_reason(self):
        error = {"type": "NotFoundError", "message": "404 No such model.", "status": 404}
        replies = [reply({"detail": "No such model."}, 404)]
        for changes, expected in (
            ({}, "ok"),
            ({"message": "404"}, "wrong"),
            ({"status": 500}, "wrong"),
            ({"status": None}, "raises"),
        ):
            answer = {"turns": [], "error": {**error, **changes}}
            self.assertEqual(
                outcomes.outcome(answer, {"error": error}, replies, FOUND)[0], expected, changes
            )

    def test_messages_are_the_same_on_every_run(self):
        message = f"Down for now.\n at 127.0.0.1:40123 for call_{'a1' * 12} (char 311)"
        answer = {"turns": [], "error": {"type": "APIError", "message": message}}
        cell = outcomes.outcome(
            answer, {"turns": [TURN]}, [reply({"error": "Down for now."}, 503)], FOUND
        )
        self.assertEqual(
            cell, ("raises", "APIError: <the server's message> at <host> for call_<id> (char N)")
        )

    def test_fresh_ids_are_no_change_and_an_id_that_changes_is(self):
        a, b, c = (letter * 24 for letter in (b"a", b"b", b"c"))
        self.assertEqual(
            fingerprint([a + b" 1700000000 " + a]), fingerprint([b + b" 1700000001 " + b])
        )
        self.assertNotEqual(fingerprint([a + b" " + a]), fingerprint([b + b" " + c]))
