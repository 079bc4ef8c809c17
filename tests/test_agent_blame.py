"""What a weak model or our own limit does to an agent's loop is not the server's fault."""

import copy
import random
import unittest

from llm_handshake.mock.generation import tokenize
from llm_handshake.report.model import AGENTS
from llm_handshake.rules.turn.agent_loop import SENTENCE
from llm_handshake.verdicts.capabilities import capabilities
from llm_handshake.wire.jsontext import every_object
from tests.test_agent_readers import answering, calling
from tests.test_agents import checked, in_every_dialect, verdict

KEEP_ALIVE = in_every_dialect("events", lambda events, request: events.insert(1, "keep-alive"))


def writing(text):
    """A model that writes this in the place of a call, on a server that cannot force one."""

    def change(output):
        output.calls, output.text, output.finish = [], tokenize(text), "stop"
        output.tokens = len(output.reasoning) + len(output.text) + 1  # the last ends the turn

    return calling(change, when_forced=True)


class WeakModelTests(unittest.TestCase):
    def assert_verdicts(self, expected, *faults):
        found = {agent: verdict(agent, *faults).verdict for agent in AGENTS}
        self.assertEqual(found, dict.fromkeys(AGENTS, expected))

    def test_a_forced_call_that_our_limit_cuts_off_is_no_evidence(self):
        def only_think(output):
            output.calls, output.reasoning, output.finish = [], [" hmm"] * 20, "stop"
            if output.task.named_tool:
                output.reasoning, output.finish = [" hmm"] * output.task.lowest_limit, "length"
            output.tokens = len(output.reasoning)

        def no_reasoning_count(usage, request):
            usage.reasoning = 0

        uncounted = in_every_dialect("usage", no_reasoning_count)
        self.assert_verdicts("unknown", calling(only_think, when_forced=True), uncounted)

    def test_prose_about_the_command_is_no_call(self):
        self.assert_verdicts("unknown", writing("Run this command: cat notes.txt, in cmd or bash."))

    def test_a_call_in_any_markup_is_still_found(self):
        for markup in ('{"NAME": "VALUE"}', "<parameter=NAME>VALUE", "call NAME='VALUE'"):
            text = markup.replace("VALUE", "cat notes.txt")
            with self.subTest(markup):
                both = text.replace("NAME", "cmd") + text.replace("NAME", "command")
                self.assert_verdicts("breaks", writing(both))

    def test_two_different_commands_are_not_copies(self):
        def add_another(output):
            other = copy.deepcopy(output.calls[0])
            other.id += "b"
            other.arguments = [piece.replace("cat", "wc") for piece in other.arguments]
            output.calls.append(other)
            output.tokens *= 2

        self.assert_verdicts("unknown", calling(add_another, when_forced=True))

    def test_an_event_that_codex_skips_does_not_explain_a_silent_model(self):
        self.assertEqual(verdict("codex", KEEP_ALIVE).verdict, "works")
        for silent in (writing(""), answering("")):
            self.assertEqual(verdict("codex", KEEP_ALIVE, silent).verdict, "unknown")

    def test_emphasis_around_the_sentence_is_no_damage(self):
        for text in (f"_{SENTENCE}_", f"__{SENTENCE}.__"):
            self.assert_verdicts("works", answering(text))

    def test_a_lost_last_word_is_the_servers_only_if_a_second_sentence_loses_it_too(self):
        def lose_last_word(output, request):
            output.text = tokenize("".join(output.text).rpartition(" ")[0])

        self.assert_verdicts("unknown", answering(SENTENCE.rpartition(" ")[0]))
        self.assert_verdicts("breaks", in_every_dialect("output", lose_last_word))


class ExtraBodyTests(unittest.TestCase):
    def test_every_request_of_a_loop_has_it(self):
        for agent in AGENTS:
            with self.subTest(agent):
                _, requests = checked(agent, writing("No."), extra_body={"top_p": 0.5})
                self.assertEqual([request.sent.get("top_p") for request in requests], [0.5] * 5)


class AnyReplyTests(unittest.TestCase):
    WORDS = "Zq9 Server's Words"
    VALUES = (None, "", 0, -1, 1.5, 10**400, True, [], {}, WORDS, [WORDS], {WORDS: 1})

    def damaging(self, seed):
        """Gives a few members a wrong value, wherever a stream has them."""

        def edit(events, request):
            chance = random.Random(seed)
            holders = list(every_object(list(events)))
            every_name = sorted({name for holder in holders for name in holder})
            names = chance.sample(every_name, chance.randint(1, 3))
            value = chance.choice(self.VALUES)
            for holder in holders:
                for name in holder.keys() & names:
                    holder[name] = copy.deepcopy(value)

        return in_every_dialect("events", edit)

    def test_a_damaged_loop_gets_a_verdict_that_quotes_nothing(self):
        for agent in AGENTS:
            verdicts = set()
            for seed in range(15):
                with self.subTest(agent=agent, seed=seed):
                    report, _ = checked(agent, self.damaging(seed))
                    self.assertNotIn("Zq9", repr([one.findings for one in report.results]))
                    verdicts.add(capabilities(report, agent)[agent].verdict)
            self.assertLessEqual({"works", "breaks"}, verdicts, agent)
