"""Whether a stop sequence ends the answer, and is left out of it."""

from __future__ import annotations

from itertools import islice, pairwise

from ...findings.rule import Findings, Topic, openapi
from ...wire.reply import Reply
from ...wire.turn import Ending, Turn

TOPIC = Topic("Stop sequences", needs_content=True, order=4)

STOP_IGNORED = TOPIC.rule(
    "stop_ignored",
    "fail",
    "server",
    "A stop sequence is accepted and ignored.",
    why="Agents that rely on it get text past the point where the model should have stopped.",
    fix="End generation at the first stop sequence, also when it spans tokens.",
    workaround="Cut the text at the stop sequence yourself.",
    bad='"stop": ["fox"] gives "the fox jumps"',
    good='"the "',
    source=openapi("StopConfiguration"),
    any_client=True,
)
STOP_LEAKED = TOPIC.rule(
    "stop_leaked",
    "fail",
    "server",
    "The answer includes the stop sequence, or its beginning.",
    why="The returned text must not contain it; callers parse or display the stray marker.",
    fix="Hold text back while it could be the start of a stop sequence.",
    workaround="Remove the stop sequence, or its beginning, from the end of the answer.",
    bad='"stop": ["fox jumps"] gives "the fox"',
    good='"the "',
    source=openapi("StopConfiguration"),
    any_client=True,
)
STOP_DELETED = TOPIC.rule(
    "stop_deleted",
    "fail",
    "server",
    "The stop sequence is deleted from the answer, and generation goes on.",
    why="Callers get text past the point where the model should have stopped, with words missing.",
    fix="End generation at the first stop sequence. Removing it from the text is not enough.",
    workaround="Leave stop out, and cut the text yourself.",
    bad='"stop": ["fox"] gives "the  jumps"',
    good='"the "',
    source=openapi("StopConfiguration"),
    any_client=True,
)
STOP_UNPROVEN = TOPIC.rule(
    "stop_unproven",
    "warn",
    "model",
    "The model's answer never reached the stop sequence.",
    why="It did not repeat the sentence it was given, or wrote the sequence in its reasoning.",
    fix="Run the probe again, with thinking off if the model has it.",
    bad="an answer about something else",
    good="the sentence up to the stop sequence",
    source=openapi("StopConfiguration"),
)

_LONGEST_STOP = 64  # characters of a stop sequence that are compared
_CONTEXT = 5  # characters before the sequence that must match the prompt too
_AN_END = "an end at the stop sequence"
_NO_SEQUENCE = "text without the stop sequence"


def check(reply: Reply) -> Findings:
    ask = reply.ask
    if ask.may_echo or not ask.stops:
        return
    prompt = ask.prompt_text
    for turn in reply.turns:
        for stop in ask.stops:
            yield from _check_sequence(turn, stop, prompt)


def check_stop_reached(reply: Reply) -> Findings:
    """The probe asks for a sentence with the stop sequence in it. It must end just before that."""
    turn = reply.turn
    ask = reply.ask
    if turn is None:
        return
    last_words = tuple(_word_before(stop, ask.prompt_text) for stop in ask.stops)
    if turn.ending is not Ending.FINISHED or not turn.text.rstrip().endswith(last_words):
        expected = "text that ends where the sequence begins"
        yield STOP_UNPROVEN.at(turn.paths.text, expected, "other text")


def _word_before(stop: str, prompt: str) -> str:
    before, _, _ = prompt.partition(stop)
    return before.split()[-1]


def _check_sequence(turn: Turn, stop: str, prompt: str) -> Findings:
    path = turn.paths.text
    text = turn.text.rstrip()
    _, found, after = turn.text.partition(stop)
    if found and after.strip():
        yield STOP_IGNORED.at(path, _AN_END, "the sequence, and more text")
    elif found:
        yield STOP_LEAKED.at(path, _NO_SEQUENCE, "text that ends with it")
    elif turn.ending is Ending.FINISHED and _ends_inside(text, stop, prompt):
        yield STOP_LEAKED.at(path, _NO_SEQUENCE, "text that ends with part of it")
    elif _has_hole(text, stop, prompt):
        yield STOP_DELETED.at(path, _AN_END, "the text on both sides of the sequence")


def _has_hole(text: str, stop: str, prompt: str) -> bool:
    """Whether the answer repeats the prompt with exactly the stop sequence taken out.

    A model can skip words too, but it does not keep the spaces on both sides of them.
    """
    for before, after in islice(pairwise(prompt.split(stop)), 20):
        around_hole = before[-6:] + after[:4]
        keeps_spaces = before.endswith(" ") and after.startswith(" ")
        between_words = before[-6:].strip() and after[:4].strip()
        if keeps_spaces and between_words and around_hole in text and around_hole not in prompt:
            return True
    return False


def _ends_inside(text: str, stop: str, prompt: str) -> bool:
    """Whether a repetition of the prompt breaks off partway through the stop sequence."""
    for size in range(2, min(len(stop), _LONGEST_STOP)):
        if not text.endswith(stop[:size]):
            continue
        before = text[:-size]
        if len(before) > _CONTEXT and before[-_CONTEXT:] + stop in prompt:
            return True
    return False
