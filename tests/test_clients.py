"""The shipped client measurements, and what a finding claims from them."""

import sys
import unittest
from unittest import mock

from llm_handshake import Config, run_checks
from llm_handshake.formats.client_wording import client_lines
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import CHAT, RESPONSES, Fault, catalogue
from llm_handshake.mock.faults.members import put
from llm_handshake.mock.faults.responses.event_edits import has_type, renumber
from llm_handshake.report.model import CLIENTS, OPENAI_SDKS, Finding, Result
from llm_handshake.verdicts import clients
from llm_handshake.verdicts.clients.data import load
from llm_handshake.verdicts.clients.table import Effect
from llm_handshake.verdicts.folding import fold
from tests import ROOT

SCRIPTS = [str(ROOT / "scripts/measure_clients"), str(ROOT / "scripts")]
with mock.patch.object(sys, "path", [*SCRIPTS, *sys.path]):
    import page
    import rows
    import sightings
    from pins import SDKS

AGAIN = "run: python scripts/measure_clients --stale"
NOT_STREAM_HELPER = "not with the `.stream()` helper"


def findings_of(fault, *probes, beside=()):
    with MockServer([*beside, fault]) as server:
        config = Config(
            base_url=server.base_url, model="mock-chat", probes=probes, allow_inference=True
        )
        return [finding for result in run_checks(config).results for finding in result.findings]


def setting(path, value, events=slice(None, -1)):
    """A fault that is not in the catalogue: it sets a member of some chunks."""

    def edit(stream, request):
        for chunk in stream[events]:
            put(chunk, path, value)

    return Fault("new", "", "", "events", CHAT, frozenset(), (), edit)


def in_one_delta(stream, request):
    """Sends the whole text of a Responses stream in its first delta."""
    first, *rest = [event for event in stream if has_type(event, "output_text.delta")]
    for event in rest:
        first["delta"] += event["delta"]
        stream.remove(event)
    renumber(stream)


SHORT_STREAM = Fault("short", "", "", "events", RESPONSES, frozenset(), (), in_one_delta)


class ShippedTests(unittest.TestCase):
    def test_every_fault_has_a_current_row(self):
        measured, faults = rows.read_rows(), catalogue()
        lacking = [name for name, fault in faults.items() if rows.lacks_row(fault, measured)]
        self.assertEqual(lacking, [], AGAIN)
        self.assertEqual(measured.keys() - faults.keys(), set(), AGAIN)

    def test_every_form_is_in_a_current_row(self):
        known = {sample.form for sample in rows.samples_in(rows.read_rows())}
        # One fault of each code shows a reworded rule. Those of delivery take time.
        faults = {
            fault.codes: fault
            for fault in catalogue().values()
            if not sightings.is_about_delivery(fault)
        }
        forms = set()
        with sightings.watching():
            for codes, fault in faults.items():
                if codes.isdisjoint(sightings.WAITS):
                    places = rows.places_in(sightings.run_check(fault, fault.probes))
                    forms.update(form for form, _ in places)
        self.assertGreater(len(forms), 200)
        self.assertEqual(forms - known, set(), AGAIN)

    def test_the_table_is_built_from_the_rows(self):
        self.assertTrue(load("forms.json") == rows.table_of(rows.read_rows()), AGAIN)

    def test_the_page_is_current(self):
        written = (ROOT / "docs/clients.md").read_text(encoding="utf-8")
        self.assertTrue(written == page.render(rows.read_rows()), AGAIN)

    def test_the_versions_are_the_pinned_ones(self):
        self.assertEqual(clients.versions(), {client: SDKS[client][1] for client in CLIENTS})


class ClaimTests(unittest.TestCase):
    def test_a_finding_says_what_each_client_does(self):
        (finding,) = findings_of("role-never-sent", "stream")
        self.assertEqual(finding.clients["openai-node"], "raises")
        self.assertIn("missing role for choice 0", finding.client_errors["openai-node"])
        self.assertEqual(finding.clients["vercel-ai"], "ok")
        self.assertNotIn("vercel-ai", finding.client_errors)

    def test_harm_in_a_helper_alone_is_a_limit(self):
        (finding,) = findings_of("role-never-sent", "stream")
        limited = dict.fromkeys(("openai-python", "openai-node"), NOT_STREAM_HELPER)
        self.assertEqual(finding.client_limits, limited)
        (finding,) = findings_of("streamed-text-lost", "stream")
        self.assertEqual(finding.client_limits, {})

    def test_the_events_that_have_the_fault_matter(self):
        for fault, outcome in (
            ("stream-object-wrong", "raises"),
            ("usage-chunk-object-wrong", "wrong"),  # the helper only loses the token counts
        ):
            finding = findings_of(fault, "stream-usage")[0]
            self.assertEqual(finding.clients["openai-python"], outcome, fault)

    def test_the_length_of_a_responses_stream_does_not_matter(self):
        for fault in (
            "stream-content-index-missing",
            "stream-response-model-missing",
            "response-indexes-missing",
            "item-id-changes",
            "response-id-changes",
        ):
            (long,) = findings_of(fault, "responses-stream")
            (short,) = findings_of(fault, "responses-stream", beside=[SHORT_STREAM])
            self.assertIn("openai-python", long.clients, fault)
            self.assertEqual(short.clients, long.clients, fault)

    def test_what_is_left_of_the_arguments_matters(self):
        for fault, outcome in (
            ("arguments-incomplete-json", "ok"),
            ("arguments-cut-in-a-name", "wrong"),
        ):
            finding = findings_of(fault, "tool-stream")[-1]
            self.assertEqual(finding.clients["langchain"], outcome, fault)

    def test_a_stray_line_harms_only_if_it_held_a_chunk(self):
        for fault, outcome in (("stream-stray-line", "ok"), ("chunk-without-data-prefix", "wrong")):
            (finding,) = findings_of(fault, "stream")
            self.assertEqual(finding.clients["openai-python"], outcome, fault)

    def test_another_word_is_the_same_form(self):
        (finding,) = findings_of(setting("service_tier", "provisioned"), "stream")
        self.assertEqual(list(finding.clients), list(OPENAI_SDKS))

    def test_a_form_that_was_not_measured_is_unknown(self):
        for fault in (setting("created", [1]), setting("created", "1", slice(2, 4))):
            (finding,) = findings_of(fault, "stream")
            self.assertEqual((finding.code, finding.clients), ("field_type", {}))

    def test_no_sdk_meets_the_reply_to_malformed_json(self):
        findings = findings_of("error-type-missing", "malformed-json", "unknown-model")
        self.assertEqual(
            sorted((finding.beyond_sdks, bool(finding.clients)) for finding in findings),
            [(False, True), (True, False)],
        )

    def test_setup_and_the_models_choices_name_no_client(self):
        for fault in ("key-rejected", "content-filtered"):
            self.assertEqual(
                [finding.clients for finding in findings_of(fault, "chat")], [{}], fault
            )

    def test_for_code(self):
        unharmed = dict.fromkeys(OPENAI_SDKS, Effect("ok"))
        ((label, effects),) = clients.for_code("done_repeated")
        self.assertEqual(effects, unharmed)
        self.assertRegex(label, r"^chat stream, data: .*; and \d+ similar forms$")
        self.assertEqual(clients.for_code("dns_failed"), [])
        labels = [label for label, _ in clients.for_code("stream_stray_line")]
        self.assertTrue(any("JSON without data:" in label for label in labels), labels)


def lines_for(*members):
    findings = tuple(Finding("odd", "warn", "server", "", **own) for own in members)
    (entry,) = fold((Result("stream", "warn", findings=findings),))
    return client_lines(entry)


class WordingTests(unittest.TestCase):
    HARMED = {"clients": {"openai-node": "raises"}, "client_errors": {"openai-node": "E: x"}}
    LIMITED = {**HARMED, "client_limits": {"openai-node": NOT_STREAM_HELPER}}

    def test_a_limit_is_shown(self):
        self.assertEqual(
            lines_for(self.LIMITED)[0],
            "openai-node throws `E: x` (works, but not with the `.stream()` helper)",
        )

    def test_a_limit_is_not_shown_if_plain_calls_may_break_elsewhere(self):
        for other in (self.HARMED, {}):
            self.assertEqual(lines_for(self.LIMITED, other)[0], "openai-node throws `E: x`")

    def test_a_request_that_no_sdk_sends(self):
        self.assertEqual(lines_for({"beyond_sdks": True}), ["no SDK sends this request"])
