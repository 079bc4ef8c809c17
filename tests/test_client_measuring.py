"""How scripts/measure_clients judges an SDK's result, and builds the shipped table. No SDK runs."""

import json
import sys
import tempfile
import unittest
import urllib.request
from pathlib import Path
from unittest import mock

from llm_handshake.http.exchange import Exchange
from llm_handshake.mock.faults import lookup
from llm_handshake.report.model import CLIENTS, Finding
from llm_handshake.verdicts.clients.forms import Form
from llm_handshake.verdicts.clients.table import Effect, measured_forms
from llm_handshake.wire.reply import Reply
from tests import ROOT
from tests.support import api_named

SCRIPTS = [str(ROOT / "scripts/measure_clients"), str(ROOT / "scripts")]
with mock.patch.object(sys, "path", [*SCRIPTS, *sys.path]):
    import outcomes
    import rows
    import trials
    from measure import summarise
    from scenarios import Scenario
    from sightings import Sighting
    from witness import fingerprint

OK, RAISES, WRONG = Effect("ok"), Effect("raises", "A"), Effect("wrong", "lost")
FORM = Form("odd", "chat")


class HelperTests(unittest.TestCase):
    def test_harm_in_helpers_alone_is_a_limit(self):
        self.assertEqual(
            summarise([{"": OK, ".stream()": WRONG}, {"": OK, "runTools()": RAISES}]),
            Effect("raises", "A", "not with the `.stream()` or `runTools()` helper"),
        )

    def test_there_is_no_limit_unless_every_plain_call_worked(self):
        self.assertEqual(summarise([{"": OK, ".stream()": WRONG}, {"": WRONG}]), WRONG)
        self.assertEqual(summarise([{".stream()": RAISES}]), RAISES)

    def test_an_exception_that_only_a_helper_raises_names_it(self):
        effect = summarise([{"": WRONG, ".parse()": RAISES}])
        self.assertEqual(effect, Effect("raises", "A (in the .parse() helper)"))

    def test_an_unharmed_helper_says_nothing_of_plain_calls(self):
        self.assertIsNone(summarise([{".stream()": OK}]))


def row(effect, form=FORM, beside=()):
    """A row in which only the first client was measured."""
    return {"codes": [], "clients": [effect, *[None] * 5], "samples": [[form, beside]]}


def claimed(*measured):
    table = rows.table_of({f"fault-{number}": one for number, one in enumerate(measured)})
    return measured_forms(table, FORM.code).get(FORM, {}).get(CLIENTS[0])


class TableTests(unittest.TestCase):
    def test_faults_with_one_form_must_agree(self):
        self.assertEqual(claimed(row(RAISES), row(Effect("raises", "B")), row(None)), RAISES)
        self.assertIsNone(claimed(row(OK), row(WRONG)))
        self.assertEqual(
            claimed(row(RAISES), row(WRONG)), Effect("wrong", "lost, or the call throws")
        )

    def test_a_limit_must_hold_for_every_fault(self):
        limited = RAISES._replace(limit="not so")
        self.assertEqual(claimed(row(limited), row(limited)), limited)
        self.assertEqual(claimed(row(limited), row(RAISES)), RAISES)

    def test_nothing_carries_over_from_another_form(self):
        for part in Form._fields:
            self.assertIsNone(claimed(row(OK, FORM._replace(**{part: "other"}))), part)

    def test_harm_is_not_blamed_on_a_bystander(self):
        together = row(RAISES, beside=["other"])
        self.assertEqual(claimed(together), RAISES)
        self.assertEqual(claimed(together, row(OK)), OK)
        self.assertIsNone(claimed(together, row(RAISES, FORM._replace(code="other"))))

    def test_a_row_is_stale_when_its_forms_change(self):
        fault = lookup("done-missing")
        known = {fault.name: {**row(OK), "codes": ["done_missing"]}}
        for form, stale in ((FORM, False), (FORM._replace(value="reworded"), True)):
            sightings = [Sighting((form,), (), (Scenario("chat", "", "{}"),))]
            self.assertEqual(rows.is_stale(fault, sightings, known), stale)


class SmallSdk:
    """Stands in for a driver. It answers with the id of the completion."""

    client = CLIENTS[0]

    def send(self, job):
        request = urllib.request.Request(
            job["url"] + job["route"], json.dumps(job["body"]).encode()
        )
        request.add_header("Content-Type", "application/json")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            self.answer = {"turns": [json.load(reply)["id"]]}

    def receive(self, seconds):
        return self.answer


class TrialTests(unittest.TestCase):
    def test_an_sdk_runs_again_only_when_the_bytes_differ(self):
        body = {"model": "mock-chat", "messages": [{"role": "user", "content": "Hi"}]}
        scenario = Scenario("chat", "/chat/completions", json.dumps(body))
        with (
            tempfile.TemporaryDirectory() as folder,
            mock.patch.object(trials, "CACHE", Path(folder)),
        ):
            trials.Trials(SmallSdk()).run(scenario)
            later = trials.Trials(SmallSdk())
            replayed = later.run(scenario, lookup("done-missing"))  # it changes only streams
            self.assertEqual(later.sdk_runs, 0)
            self.assertIn(replayed.answer["turns"][0].encode(), replayed.traffic[0].wire.data)
            for _ in range(2):
                later.run(scenario, lookup("usage-absent"))
            self.assertEqual(later.sdk_runs, 1)


def reply(body, status=200):
    return Reply(Exchange(None, status, {}, json.dumps(body).encode()), api_named("chat"))


TURN = {"role": "assistant", "text": "Hi", "calls": [], "finish": "stop", "usage": [5, 1, 6]}
SAID = {"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}]}
FOUND = [Finding("odd", "fail", "server", "")]


class OutcomeTests(unittest.TestCase):
    def judged(self, findings=FOUND, body=SAID, healthy=TURN, **changes):
        answer = {"turns": [{**healthy, **changes}]}
        return outcomes.outcome(answer, {"turns": [healthy]}, [reply(body)], findings)[:2]

    def test_the_whole_message_is_compared(self):
        self.assertEqual(self.judged(), ("ok", ""))
        self.assertEqual(
            self.judged(role="assistant" * 3),
            ("wrong", 'the message\'s role is "assistantassistant..."'),
        )
        self.assertEqual(self.judged(finish=None), ("wrong", "the finish reason is missing"))

    def test_another_answer_is_right_only_if_the_server_may_give_it(self):
        self.assertEqual(self.judged(text="Hello")[0], "wrong")
        self.assertEqual(self.judged([], text="Hello")[0], "ok")
        self.assertEqual(self.judged([], text=None), ("wrong", "the answer is empty"))

    def test_token_counts_matter_where_the_server_sent_them(self):
        self.assertEqual(self.judged(usage=None)[0], "ok")
        counted = {**SAID, "usage": {"prompt_tokens": 5, "completion_tokens": 1}}
        self.assertEqual(self.judged(body=counted, usage=None), ("wrong", "no token counts arrive"))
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
            cell[:2],
            ("raises", "APIError: <the server's message> at <host> for call_<id> (char N)"),
        )

    def test_fresh_ids_are_no_change_and_an_id_that_changes_is(self):
        a, b, c = (letter * 24 for letter in (b"a", b"b", b"c"))
        self.assertEqual(
            fingerprint([a + b" 1700000000 " + a]), fingerprint([b + b" 1700000001 " + b])
        )
        self.assertNotEqual(fingerprint([a + b" " + a]), fingerprint([b + b" " + c]))
