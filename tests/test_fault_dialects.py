"""A fault about meaning is written once, and raises the same codes in every dialect."""

import pkgutil
import unittest
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module

from llm_handshake.catalogue.registry import all_probes
from llm_handshake.dialects.messages.suite import SUITE as MESSAGES_SUITE
from llm_handshake.dialects.responses.probes import SUITE
from llm_handshake.findings.rule import Rule
from llm_handshake.mock import MockServer, faults
from llm_handshake.rules import turn
from tests.test_fault_matrix import found_in

# Where the Responses probe of the same name does not send the same kind of request.
COUNTERPARTS = {
    "token-limit": ("responses-limit", "responses-limit-plain"),
    "token-limit-other": ("responses-limit", "responses-limit-plain"),
    "tool-stream": ("responses-tool-stream", "responses-tool-typed"),  # the second names a function
    "tool-result": ("responses-tool-result", "responses-tool-ids"),
}

NO_STOP = "Responses has no stop sequences"
NO_CALL_ENDING = "a response ends as completed, with calls or without"
NO_LOGPROBS = "Responses gives log probabilities only with `include`, in another layout"
NO_SMALL_LIMIT = "Responses refuses a limit below 16"
OWN_EFFORT_MEMBER = "it reads reasoning_effort, which only chat has"
TWO_NAMES = "only chat has two names for reasoning"
DELTAS_ONLY = "a Responses stream repeats everything in its last event, and clients keep that"

# Common faults for which Responses raises other codes: those codes, and why.
OTHER_CODES = {
    "stop-ignored": ("", NO_STOP),
    "stream-stop-ignored": ("", NO_STOP),
    "stop-sequence-deleted": ("", NO_STOP),
    "stop-sequence-included": ("", NO_STOP),
    "stop-prefix-streamed": ("", NO_STOP),
    "model-avoids-stop-sequence": ("", NO_STOP),
    "tool-finish-reason-stop": ("", NO_CALL_ENDING),
    "stream-tool-finish-reason-stop": ("", NO_CALL_ENDING),
    "small-limit-raised": ("", NO_SMALL_LIMIT),
    "image-parts-silently-dropped": ("", "the only probe with an image is chat's"),
    "spent-budget-as-error": ("input_unproven", "reasoning_budget comes from the probe of n"),
    "stream-tool-name-prefixed": (
        "tool_name_altered tool_unknown",
        "responses-tool-stream names no function, so there the model may have written the prefix",
    ),
}

# The same two tables, for Messages.
MESSAGES_COUNTERPARTS = {
    "token-limit": ("messages-limit", "messages-limit-plain"),
    "token-limit-other": ("messages-limit", "messages-limit-plain"),
    "tool-result": ("messages-tool-result", "messages-tool-ids"),
    "tool-stream": ("messages-tool-stream", "messages-tool-typed"),
}
NO_TOTAL = "Messages has no total, and no details that clients need"
ONLY_OBJECTS = "a plain reply holds the input as an object, so anything else is the server's doing"
NO_SUCH_FEATURE = "Messages does not have this feature"
_OF_TOTALS = (
    *("usage-total-missing", "usage-total-as-string", "total-not-sum"),
    *("usage-detail-null", "reasoning-exceeds-completion"),
)
MESSAGES_CODES = {
    "overflow-in-own-words": ("messages_overflow_wording", "its clients know only one wording"),
    **{prefix + name: ("", NO_TOTAL) for name in _OF_TOTALS for prefix in ("", "stream-")},
    "no-arg-arguments-empty": ("tool_arguments", ONLY_OBJECTS),
    "small-context": ("prompt_too_long messages_overflow_wording", "it has OpenAI's words"),
    "json-object-ignored": ("", NO_SUCH_FEATURE),
    "json-object-rejected": ("", NO_SUCH_FEATURE),
    "developer-message-dropped": ("", NO_SUCH_FEATURE),
    "developer-role-rejected": ("", NO_SUCH_FEATURE),
    "empty-assistant-message-rejected": ("", NO_SUCH_FEATURE),
    "small-limit-raised": ("", "no probe of Messages has a limit below 16"),
    **{
        name: OTHER_CODES[name]
        for name in (
            "image-parts-silently-dropped",
            "spent-budget-as-error",
            "stream-tool-name-prefixed",
        )
    },
}

# Faults about meaning that the other dialect cannot express, and why.
ONE_DIALECT = {
    "namespaced-tools-dropped": "only Responses has namespaces",
    "call-namespace-dropped": "only Responses has namespaces",
    "finished-item-arguments-as-object": "only Responses sends a call again when it is finished",
    "deltas-trimmed-after-tool-result": "it edits the pieces of chat's stream",
    "large-request-rate-limited-once": "only Codex gives up at this 429",
    "response-never-ends-turn": "only Responses has end_turn",
    "model-calls-again": "each agent's probe is in one dialect",
    "model-runs-on": "each agent's probe is in one dialect",
    "effort-not-offered": OWN_EFFORT_MEMBER,
    "effort-rejected": OWN_EFFORT_MEMBER,
    "effort-with-tools-rejected": OWN_EFFORT_MEMBER,
    "effort-none-ignored": OWN_EFFORT_MEMBER,
    "effort-none-rejected": OWN_EFFORT_MEMBER,
    "replayed-reasoning-under-one-name": TWO_NAMES,
    "reasoning-replay-required": TWO_NAMES,
    "n-ignored": "Responses has no n",
    "logprobs-ignored": NO_LOGPROBS,
    "top-logprobs-ignored": NO_LOGPROBS,
    "logprobs-are-probabilities": NO_LOGPROBS,
    "logprobs-first-token-only": NO_LOGPROBS,
    "logprobs-of-other-tokens": NO_LOGPROBS,
    "logprobs-bytes-wrong": NO_LOGPROBS,
    "top-logprobs-placeholders": NO_LOGPROBS,
    "top-logprobs-too-many": NO_LOGPROBS,
    "top-logprobs-unsorted": NO_LOGPROBS,
    "max-completion-tokens-ignored": "Responses has only one member for the limit",
    "small-limit-rejected": NO_SMALL_LIMIT,
    "include-usage-ignored": "a Responses stream always has usage, so there is no option",
    "tool-calls-lost": NO_CALL_ENDING,
    "unparsed-call-discarded": NO_CALL_ENDING,
    "tool-finish-reason-legacy": NO_CALL_ENDING,
    "single-chunk-call-ends-with-stop": NO_CALL_ENDING,
    "streamed-text-lost": DELTAS_ONLY,
    "gateway-drops-tool-deltas": DELTAS_ONLY,
    "tool-id-arrives-late": DELTAS_ONLY,
    "response-call-ids-repeated": "chat has no last event that repeats the calls",
    "previous-response-id-ignored": "chat stores no conversation",
    "responses-instructions-dropped": "chat has no instructions apart from its messages",
    "messages-call-ends-as-end-turn": "in chat, a forced call may end so",
    "messages-stream-call-ends-as-end-turn": "in chat, a forced call may end so",
    "messages-input-as-string": "only Messages has a call's input as an object",
    "messages-tool-use-duplicated": "it copies blocks, which only Messages has",
    "messages-tool-input-lost": "it removes a block's events, which only Messages has",
    "messages-parallel-calls-merged": "it edits a block's events, which only Messages has",
}

# Faults of one dialect's wire form, each with a fault that shows the same in the other.
TWINS = {
    "replayed-reasoning-dropped": "responses-replayed-reasoning-dropped",
    "text-lost": "response-text-lost",
    "arguments-as-object": "response-arguments-as-object",
    "completion-id-constant": "response-id-reused",
    "response-refusal": "content-filtered",
    "responses-usage-missing": "usage-absent",
    "response-stream-truncation-completed": "stream-truncation-reported-as-stop",
    "responses-total-wrong": "total-not-sum",
    "responses-tool-choice-ignored": "tool-choice-not-enforced",
    "gateway-cuts-characters": "stream-replacement-char-from-token-split",
    "gateway-unescapes-twice": "text-unescaped-twice",
    "gateway-corrupts-arguments": "arguments-incomplete-json",
}


def common_faults():
    return [fault for fault in faults.catalogue().values() if fault.route == faults.EVERY_DIALECT]


def codes_about_meaning():
    """The codes of the rules that judge a turn, whatever its dialect."""
    codes = set()
    for found in pkgutil.iter_modules(turn.__path__):
        members = vars(import_module(f"{turn.__name__}.{found.name}")).values()
        codes.update(member.code for member in members if isinstance(member, Rule))
    return codes


def probes_in(suite, counterparts, fault):
    known = {probe.name for probe in all_probes()}
    names = [suite.name("chat")]  # so that a fault with no probe here is still run
    for probe in fault.probes:
        names += counterparts.get(probe, [suite.name(probe)])
    return [name for name in names if name in known]


def run_in(suite, counterparts, fault):
    """The codes that were raised, and the routes that were asked."""
    with MockServer([fault]) as mock:
        codes = {
            finding.code for _, finding in found_in(mock, probes_in(suite, counterparts, fault))
        }
    return codes, {request.route for request in mock.requests}


class DialectMatrixTests(unittest.TestCase):
    """tests/test_fault_matrix.py runs the same faults with their own probes, which are chat's."""

    def test_each_common_fault_raises_the_same_codes_in_responses(self):
        self.assert_same_codes(SUITE, COUNTERPARTS, OTHER_CODES)

    def test_each_common_fault_raises_the_same_codes_in_messages(self):
        self.assert_same_codes(MESSAGES_SUITE, MESSAGES_COUNTERPARTS, MESSAGES_CODES)

    def assert_same_codes(self, suite, counterparts, other_codes):
        listed = common_faults()
        with ThreadPoolExecutor(3) as pool:
            runs = list(pool.map(partial(run_in, suite, counterparts), listed))
        for fault, (codes, routes) in zip(listed, runs, strict=True):
            with self.subTest(fault.name):
                expected = fault.codes
                if fault.name in other_codes:
                    expected = other_codes[fault.name][0].split()
                self.assertEqual(sorted(codes), sorted(expected))
                self.assertEqual(routes, {suite.dialect.route})

    def test_a_common_fault_edits_only_a_neutral_form_and_lists_only_chat_probes(self):
        for fault in common_faults():
            with self.subTest(fault.name):
                self.assertIn(fault.stage, ("task", "output", "usage"))
                self.assertFalse([name for name in fault.probes if name.startswith("responses")])

    def test_each_exception_is_needed(self):
        codes = {fault.name: fault.codes for fault in common_faults()}
        for name, (other_codes, _) in (*OTHER_CODES.items(), *MESSAGES_CODES.items()):
            self.assertNotEqual(codes[name], set(other_codes.split()), name)


class CoverageTests(unittest.TestCase):
    def test_no_fault_about_meaning_is_left_in_one_dialect_without_a_reason(self):
        meaning = codes_about_meaning()
        common_edits = {fault.edit for fault in common_faults()}
        # A fault may also apply a common fault's edit to one dialect.
        left = {
            fault.name
            for fault in faults.catalogue().values()
            if fault.route in faults.DIALECTS
            and fault.codes & meaning
            and fault.edit not in common_edits
        }
        twins = {*TWINS, *TWINS.values()} - {fault.name for fault in common_faults()}
        self.assertEqual(left, twins | set(ONE_DIALECT))

    def test_twins_cover_chat_and_responses_with_the_same_codes(self):
        meaning = codes_about_meaning()
        for names in TWINS.items():
            with self.subTest(names):
                first, second = map(faults.lookup, names)
                self.assertEqual(first.codes & meaning, second.codes & meaning)
                for route in (faults.CHAT, faults.RESPONSES):
                    self.assertTrue(first.covers(route) or second.covers(route))
