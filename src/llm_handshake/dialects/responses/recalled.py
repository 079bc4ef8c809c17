"""What the server recalls of a stored turn. These probes are in the group limits.

Each stores a turn, refers to it, and deletes it. The same conversation is also sent in full, and
the two prompts must have about as many tokens.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...findings.rule import Findings, Topic, openapi
from ...probes.probe import Probe, Run, Stage, script
from ...probes.prompts import FILLER, GREETING, STORY
from ...probes.rich.building import words
from ...probes.rich.limits import in_group
from ...probes.step import Step
from ...probes.suite import Suite
from ...rules.errors.refusal_rules import several
from ...rules.turn.lost_input import PART_DROPPED, PREVIOUS_IGNORED, UNPROVEN
from ...wire.ask import Ask, Message, user
from ...wire.expectation import Feature
from ...wire.jsontext import as_objects, as_text
from ...wire.reply import Reply
from ...wire.text import count_words
from . import features
from .stored import delete, delete_step

TOPIC = Topic("Responses: recalled turns", order=6)

INSTRUCTIONS_KEPT = TOPIC.rule(
    "previous_instructions_kept",
    "warn",
    "server",
    "The instructions of a stored response are carried over to the next one.",
    why="An application that changes its instructions gets the old and the new ones together, "
    "and pays for both.",
    fix="Store a response's input and output, and not its instructions.",
    workaround=PREVIOUS_IGNORED.workaround,
    bad="330 input tokens with previous_response_id, and 130 for the same conversation in full",
    good="130 for both",
    source=openapi("CreateResponse.instructions"),
    any_client=True,
)

_ANSWER_TOKENS = 48
_FEWEST_WORDS = 16  # the loss of a shorter answer is like a difference between templates
_OLD_INSTRUCTION_WORDS = 200  # far more than reasoning, which a server may rightly recall
_PROMPT = user(f"{FILLER} {STORY}")
_STORED = Ask(_PROMPT, members={"store": True, "instructions": words(_OLD_INSTRUCTION_WORDS)})
_NEW_INSTRUCTIONS = {"instructions": "Be brief."}


class _Way(NamedTuple):
    """A way to refer to a stored turn."""

    name: str
    summary: str
    capability: str
    feature: Feature
    ask: Callable[[str, list[str]], Ask]  # from the ids of the response and of its items


def _by_response_id(response_id: str, item_ids: list[str]) -> Ask:
    return Ask(user(GREETING), members={"previous_response_id": response_id, **_NEW_INSTRUCTIONS})


def _by_item_ids(response_id: str, item_ids: list[str]) -> Ask:
    references = tuple({"type": "item_reference", "id": item_id} for item_id in item_ids)
    return _conversation(Message("assistant", None, verbatim=references))


def _conversation(answer: Message) -> Ask:
    return Ask((*_PROMPT, answer, *user(GREETING)), members=_NEW_INSTRUCTIONS)


_WAYS = (
    _Way(
        "stored-answer",
        "previous_response_id brings back the answer, and not the instructions",
        "stored-turns",
        features.PREVIOUS,
        _by_response_id,
    ),
    _Way(
        "item-reference",
        "an item_reference brings back a stored answer",
        "item-references",
        several("an `item_reference`", "input"),
        _by_item_ids,
    ),
)


def _referring(suite: Suite, way: _Way, response_id: str, item_ids: list[str]) -> Step:
    return suite.counted_step(way.name, way.ask(response_id, item_ids), tests=way.feature)


def _in_full(suite: Suite, way: _Way, answer: str) -> Step:
    return suite.counted_step(f"{way.name}-in-full", _conversation(Message("assistant", answer)))


def _probe(suite: Suite, way: _Way) -> Probe:
    store = suite.counted_step(
        f"{way.name}-store", _STORED, _ANSWER_TOKENS, tests=features.STORE, tests_limit=True
    )
    referring = _referring(suite, way, "<response id>", ["<item id>"])
    templates = [
        step._replace(completed_from=(store.name,))
        for step in (referring, _in_full(suite, way, "<answer>"))
    ]
    deletion = delete_step(f"{referring.name}-delete", after=store)
    probe = Probe(
        referring.name,
        "responses",
        way.summary,
        (store, *templates, deletion),
        script=script(partial(_store_and_refer, suite, way, deletion), store=store),
        needs=suite.names("chat"),
        unless=suite.names("previous"),
        stage=Stage.LATE,
        exercises=(way.capability,),
    )
    return in_group(probe)


def _store_and_refer(suite: Suite, way: _Way, deletion: Step, store: Step) -> Run:
    stored = yield store
    if not (stored.answered and stored.id):
        return []
    found = yield from _refer(suite, way, stored, stored.id)
    yield from delete(deletion, stored.id)
    return found


def _refer(suite: Suite, way: _Way, stored: Reply, response_id: str) -> Run:
    answer = "".join(turn.text for turn in stored.turns)
    item_ids = [as_text(item.get("id")) for item in as_objects(stored.body.get("output"))]
    if count_words(answer) < _FEWEST_WORDS or not (item_ids and all(item_ids)):
        return [UNPROVEN.at("output", "an answer of some length, with ids", "none to refer to")]
    referring = yield _referring(suite, way, response_id, item_ids)
    if not referring.answered:
        return []
    in_full = yield _in_full(suite, way, answer)
    return _check(way, referring, in_full, count_words(answer))


def _check(way: _Way, referring: Reply, in_full: Reply, answer_words: int) -> Findings:
    if not (in_full.answered and referring.usage and in_full.usage):
        yield UNPROVEN.at("usage", "token counts", "none")
        return
    missing = in_full.usage.input_tokens - referring.usage.input_tokens
    seen = f"{referring.usage.input_tokens} with {way.feature.label}"
    if -missing >= _OLD_INSTRUCTION_WORDS - _ANSWER_TOKENS:
        rule = INSTRUCTIONS_KEPT
    elif way.feature is features.PREVIOUS and missing >= count_words(_PROMPT[0].text):
        rule = PREVIOUS_IGNORED
    elif missing >= answer_words:
        rule = PART_DROPPED
        seen += "; the missing tokens are those of the stored answer"
    else:
        return
    path = referring.usage_names.input_path
    expected = f"about {in_full.usage.input_tokens}, as for the same conversation in full"
    finding = rule.at(path, expected, seen, step=referring.step, against=in_full.step)
    yield replace(finding, workaround=PREVIOUS_IGNORED.workaround)


def probes(suite: Suite) -> list[Probe]:
    return [_probe(suite, way) for way in _WAYS]
