"""An agent's loop is played through with its own reader: on unseen faults, and weak models."""

import copy
import json
import random
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

from llm_handshake.agents.loop import profile_named
from llm_handshake.http.exchange import Exchange, Request
from llm_handshake.http.sse import fill_body
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults.members import put
from llm_handshake.mock.generation import tokenize
from llm_handshake.mock.messages import Request as MockRequest
from llm_handshake.mock.messages import refusal
from llm_handshake.report.model import AGENTS
from llm_handshake.rules.turn.agent_loop import SENTENCE
from llm_handshake.rules.turn.copying import damage_to
from llm_handshake.verdicts.capabilities import capabilities
from llm_handshake.wire.jsontext import every_object
from llm_handshake.wire.reply import Reply
from tests import ROOT
from tests.test_agents import checked, in_every_dialect, verdict

sys.path.append(str(ROOT / "scripts/measure_clients/agents"))

import agreement
from further_faults import fault_sets


def answering(text):
    """A model that writes this after the tool's result."""

    def edit(output, request):
        if output.task.messages_of("tool"):
            output.text = tokenize(text)
            output.tokens = len(output.reasoning) + len(output.text)

    return in_every_dialect("output", edit)


def calling(change, when_forced):
    def edit(output, request):
        if output.calls and (when_forced or not output.task.named_tool):
            change(output)

    return in_every_dialect("output", edit)


def rename(output):
    output.calls[0].name = f"run_{output.calls[0].name}"


def wrap(output):
    output.calls[0].arguments = ['{"arguments":', *output.calls[0].arguments, "}"]


def empty(output):
    output.calls[0].arguments = ["{}"]


def write_as_text(output):
    call = output.calls.pop()
    output.text = [f"{call.name}(", *call.arguments, ")"]
    output.finish = "stop"


def swallow(output):
    output.calls.clear()


def call_twice(output):
    again = copy.deepcopy(output.calls[0])
    again.id += "b"
    output.calls.append(again)
    output.tokens *= 2


class AgreementTests(unittest.TestCase):
    def test_each_verdict_on_the_further_sets_is_what_the_real_agent_did(self):
        cases = [
            (agent, fault, further.outcomes(agent)[fault.name])
            for further in fault_sets()
            for agent in AGENTS
            for fault in further.faults(agent)
        ]
        self.assertEqual(len(cases), 264)
        with ThreadPoolExecutor(3) as pool:
            comparisons = list(pool.map(lambda case: agreement.compare(*case), cases))
        self.assertEqual([one for one in comparisons if one.kind != "match"], [])


class BlameTests(unittest.TestCase):
    def test_a_wrong_call_is_the_servers_only_if_a_forced_one_is_wrong_too(self):
        for change in (rename, wrap, empty, write_as_text, swallow, call_twice):
            for agent in AGENTS:
                with self.subTest(change=change.__name__, agent=agent):
                    self.assertEqual(verdict(agent, calling(change, False)).verdict, "unknown")
                    self.assertEqual(verdict(agent, calling(change, True)).verdict, "breaks")

    def test_an_answer_in_the_models_own_words_is_not_the_servers_fault(self):
        cases = (
            (f'Sure: "{SENTENCE}."', "works"),
            ("The notes are about a village with a bakery.", "works"),
            (f"{SENTENCE}. {SENTENCE}.", "works"),
            ("Seven boats in the harbour at dawn.", "unknown"),
            ("Done.", "unknown"),
            ("", "unknown"),
        )
        for text, expected in cases:
            for agent in AGENTS:
                with self.subTest(text=text, agent=agent):
                    self.assertEqual(verdict(agent, answering(text)).verdict, expected)

    def test_a_harmless_fault_does_not_hide_that_the_model_made_no_call(self):
        decline = in_every_dialect("task", lambda task, request: task.choose_tool("none"))
        self.assertEqual(verdict("opencode", "role-never-sent", decline).codes, ("no_tool_call",))

    def test_a_web_page_at_a_wrong_url_is_not_the_servers_fault(self):
        for agent in AGENTS:
            found = verdict(agent, "web-page-for-every-path")
            self.assertEqual((found.verdict, found.codes), ("unknown", ("web_page",)), agent)

    def test_counts_that_cannot_be_true_prove_no_loss(self):
        changes = (lambda count: 100, lambda count: count // 2, lambda count: 300_000)
        for number, change in enumerate(changes):

            def edit(usage, request, change=change):
                usage.input = change(usage.input)

            for agent in AGENTS:
                with self.subTest(number, agent=agent):
                    found = verdict(agent, in_every_dialect("usage", edit))
                    self.assertEqual(found.verdict, "works")

    def test_a_gateway_error_counts_only_if_it_comes_again_and_the_server_is_up(self):
        def once(task, request):
            if not request.state.get("has_failed"):
                request.state["has_failed"] = True
                raise refusal("No upstream", 503)

        def for_a_result(task, request):
            if task.messages_of("tool"):
                raise refusal("No upstream", 503)

        def always(task, request):
            raise refusal("No upstream", 503)

        for edit, expected in ((once, "works"), (for_a_result, "breaks"), (always, "unknown")):
            for agent in AGENTS:
                with self.subTest(edit.__name__, agent=agent):
                    found = verdict(agent, in_every_dialect("task", edit))
                    self.assertEqual(found.verdict, expected)

    def test_a_request_that_may_have_run_is_not_sent_again(self):
        def for_a_result(task, request):
            if task.messages_of("tool"):
                raise refusal("Gateway timeout", 504)

        for agent in AGENTS:
            with self.subTest(agent):
                report, requests = checked(agent, in_every_dialect("task", for_a_result))
                self.assertEqual(len({request.raw for request in requests}), len(requests))
                self.assertEqual(capabilities(report, agent)[agent].verdict, "unknown")


class CauseTests(unittest.TestCase):
    def test_dropped_instructions_are_not_taken_for_a_small_context(self):
        def drop_instructions(task, request):
            task.messages = [
                one for one in task.messages if one.role not in ("system", "developer")
            ]
            task.instructions = ""

        for agent in AGENTS:
            with self.subTest(agent):
                found = verdict(agent, in_every_dialect("task", drop_instructions))
                self.assertEqual(found.codes, ("system_message_dropped",))

    def test_a_stream_that_we_leave_is_not_held_against_the_server(self):
        def run_on(output, request):
            output.calls, output.text = [], [f" word{number}" for number in range(5000)]
            output.tokens = len(output.reasoning) + len(output.text)

        for agent in AGENTS:
            with self.subTest(agent):
                report, _ = checked(agent, in_every_dialect("output", run_on))
                warnings = [one for one in report.results[0].findings if one.severity != "note"]
                self.assertEqual({one.cause for one in warnings}, {"model"})

    def test_the_rule_that_explains_it_is_named_and_the_others_are_notes(self):
        report, _ = checked("codex", "stream-item-role-missing", "sequence-number-missing")
        severities = {one.code: one.severity for one in report.results[0].findings}
        self.assertEqual(severities, {"field_missing": "fail", "response_sequence_missing": "note"})

    def test_without_such_a_rule_the_verdict_says_where_and_what_the_agent_does(self):
        found = verdict("codex", "response-never-ends-turn")
        self.assertEqual(found.codes, ("agent_loop_broken",))
        self.assertIn("(response.end_turn: false), so codex asks again", found.condition)

    def test_claude_codes_fallback_is_sent_and_must_work_too(self):
        _, requests = checked("claude-code", "messages-event-lines-missing")
        streams = [bool(request.sent.get("stream")) for request in requests[:4]]
        self.assertEqual(streams, [True, False, True, False])
        self.assertLessEqual(requests[1].sent["max_tokens"], 2048)
        no_content = in_every_dialect("body", lambda body, request: put(body, "content", None))
        found = verdict("claude-code", "messages-event-lines-missing", no_content)
        self.assertEqual(found.verdict, "breaks")

    def test_a_cap_on_requests_never_turns_limited_into_breaks(self):
        cases = (("codex", "web-search-tool-rejected"), ("opencode", "large-token-limit-rejected"))
        for agent, fault in cases:
            verdicts = set()
            for most in range(4, 25, 2):
                report, _ = checked(agent, fault, max_requests=most)
                verdicts.add(agreement.capabilities(report, agent)[agent].verdict)
            self.assertEqual(verdicts, {"unknown", "limited"}, agent)
        report, _ = checked("claude-code", "messages-event-lines-missing", max_requests=4)
        found = agreement.capabilities(report, "claude-code")["claude-code"]
        self.assertIn("which was not checked", found.condition)


class CopyTests(unittest.TestCase):
    def test_what_only_a_server_does_to_a_sentence_is_damage(self):
        pieces = tokenize(SENTENCE)
        damaged = (
            [piece.strip() for piece in pieces],
            pieces[1:],
            [SENTENCE[:-2]],
            [piece * 2 for piece in pieces],
            ["".join(pieces[: end + 1]) for end in range(len(pieces))],
            pieces * 2,
            [*pieces[:2], pieces[3], pieces[2], *pieces[4:]],
            ["null", *pieces],
        )
        for text in map("".join, damaged):
            self.assertTrue(damage_to(SENTENCE, text), text)

    def test_what_a_model_may_write_is_not(self):
        texts = (
            f"\n{SENTENCE}.\n",
            f"**{SENTENCE}**",
            f"{SENTENCE} {SENTENCE}",
            SENTENCE.lower(),
            "Seven boats lay in the harbour.",
            "Seven boats lay in the harbour",
            f"<answer>{SENTENCE}</answer>",
            f"...{SENTENCE}[1]",
            SENTENCE.replace(" at", "\nat"),
            "Seven boats lay in the harbor at dawn",
        )
        for text in texts:
            self.assertEqual(damage_to(SENTENCE, text), "", text)


class AnyReplyTests(unittest.TestCase):
    VALUES = (None, "", "x", 0, -1, 1.5, True, [], [None], {}, {"type": []})

    def streams(self, agent):
        """The events of both turns of a healthy loop, with the request of each."""
        _, requests = checked(agent)
        for request in requests[:2]:
            fresh = MockRequest("POST", request.path, request.headers, request.raw)
            events = MockServer().respond(fresh).events
            yield request.raw, [event for event in events if isinstance(event, dict)]

    def test_no_reader_fails_on_a_damaged_stream(self):
        chance = random.Random(17)
        for profile in map(profile_named, AGENTS):
            readable = 0
            for body, healthy in self.streams(profile.name):
                for _ in range(250):
                    events = copy.deepcopy(healthy)
                    names = [event.get("type", "") for event in events]
                    holder = chance.choice([one for one in every_object(events) if one])
                    holder[chance.choice(sorted(holder))] = chance.choice(self.VALUES)
                    blocks = [
                        f"event: {name}\ndata: {json.dumps(event)}\n\n"
                        for name, event in zip(names, events, strict=True)
                    ]
                    blocks.insert(chance.randrange(len(blocks)), chance.choice(["", *blocks]))
                    exchange = Exchange(Request("POST", "", body), 200, {})
                    fill_body(exchange, "".join(blocks).encode())
                    reading = profile.read(Reply(exchange, profile.dialect))
                    json.dumps(reading.sent_back)
                    readable += reading.failure is None
            self.assertTrue(0 < readable < 500, profile.name)
