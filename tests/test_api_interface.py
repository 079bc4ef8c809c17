"""Shared code asks each API for what differs, and blames a feature only beside a control."""

import unittest

from llm_handshake.catalogue.registry import all_rules
from llm_handshake.engine.judge import judge_exchange
from llm_handshake.findings.settling import explains_later, settle
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import Fault
from llm_handshake.mock.messages import refusal
from llm_handshake.rules.shapes import need
from llm_handshake.wire.api import Api
from tests.support import check, codes, findings, reply


def run(probes, refuses, route="/chat/completions", message="Bad request"):
    def edit(body, request):
        if refuses(body):
            raise refusal(message, 400)

    with MockServer([Fault("vague", "", "", "request", route, frozenset(), (), edit)]) as mock:
        return check(mock.base_url, probes)


class ControlTests(unittest.TestCase):
    def test_a_server_that_refuses_everything_does_not_refuse_stop(self):
        (finding,) = findings(run("stop", lambda body: True))
        self.assertEqual((finding.code, finding.path), ("request_rejected", "status"))
        self.assertIn("unknown", finding.seen)
        self.assertIn("--probes chat,stop", finding.hint)

    def test_an_accepted_request_without_it_shows_the_cause_and_is_in_the_rerun(self):
        report = run("chat,stop", lambda body: "stop" in body)
        self.assertEqual(codes(report), ["stop_rejected"])
        self.assertIn("--probes chat,stop", report.results[-1].rerun)

    def test_an_error_that_names_the_feature_needs_no_control(self):
        report = run("stop", lambda body: True, message="'stop' is not supported")
        self.assertEqual(codes(report), ["stop_rejected"])

    def test_a_request_to_another_api_is_no_control(self):
        report = run("chat,responses-json", lambda body: True, "/responses")
        self.assertEqual(codes(report), ["request_rejected"])


class DialectTests(unittest.TestCase):
    def test_a_common_feature_has_the_dialects_path(self):
        for probe, text, expected in (
            ("responses-developer", "developer", ("developer_role_rejected", "input")),
            ("responses-json-object", "json_object", ("json_object_rejected", "text")),
        ):
            with self.subTest(probe):
                report = run(f"responses-text,{probe}", lambda b, t=text: t in str(b), "/responses")
                self.assertEqual([(f.code, f.path) for f in findings(report)], [expected])

    def test_an_api_supplies_the_shape_of_its_errors(self):
        class Other(Api):
            error_shape = need({"type": need({"error"})})

        for body, expected in (({"type": "error"}, []), ({"error": {}}, ["field_missing"])):
            found = judge_exchange(reply(body, status=400).exchange, Other()).findings
            self.assertEqual([f.code for f in found], ["request_rejected", *expected])


class SettlingTests(unittest.TestCase):
    def kept(self, *names):
        return [finding.code for finding in settle(all_rules()[name].at() for name in names)]

    def test_a_stream_that_lost_events_is_judged_only_for_what_is_there(self):
        kept = self.kept("events_joined", "usage_missing", "json_invalid", "chunk_id_changes")
        self.assertEqual(kept, ["events_joined", "chunk_id_changes"])

    def test_only_a_failure_of_content_or_a_refusal_excuses_the_model(self):
        for cause in ("tool_choice_ignored", "tools_rejected", "server_error"):
            self.assertEqual(self.kept(cause, "no_tool_call"), [cause])
        for cause in ("json_content_type", "created_missing"):
            self.assertEqual(self.kept(cause, "no_tool_call"), [cause, "no_tool_call"])

    def test_an_earlier_probe_excuses_the_model_only_within_its_topic(self):
        rules = all_rules()
        self.assertTrue(explains_later(rules["tool_choice_ignored"], rules["no_tool_call"]))
        self.assertFalse(explains_later(rules["tool_id_missing"], rules["no_tool_call"]))
