"""Whether log probabilities come when they are asked for, and belong to the answer."""

from __future__ import annotations

import math
import re
from itertools import pairwise

from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...wire.jsontext import as_objects, as_text
from ...wire.reply import Reply
from ...wire.text import count_words
from ...wire.turn import Turn
from ..shapes import Limited, need

TOPIC = Topic("Log probabilities", needs_content=True)

_REQUEST = "CreateChatCompletionRequest"

LOGPROBS_IGNORED = TOPIC.rule(
    "logprobs_ignored",
    "fail",
    "server",
    "Log probabilities are requested and not returned.",
    why="Classifiers and evaluations that read them crash, or give random scores.",
    fix="Return them for every token, with the alternatives asked for, or refuse with a 400.",
    bad='"logprobs": null',
    good='"logprobs": {"content": [{"token": "Hi", "logprob": -0.1, ...}]}',
    source=openapi(f"{_REQUEST}.logprobs"),
    any_client=True,
)
LOGPROBS_MISMATCH = TOPIC.rule(
    "logprobs_mismatch",
    "fail",
    "server",
    "The log probabilities do not match the answer or the request.",
    why="Scores that are summed or compared by position come out wrong.",
    fix="Send one entry for each token of the answer, with at most top_logprobs alternatives.",
    bad="one entry for a sentence",
    good="an entry for each token",
    source=openapi("ChatCompletionTokenLogprob"),
    any_client=True,
)
TOP_UNSORTED = TOPIC.rule(
    "top_logprobs_unsorted",
    "warn",
    "server",
    "A token's alternatives are not in order of likelihood.",
    why="No order is promised, but OpenAI puts the likeliest first and some code relies on it.",
    fix="Sort top_logprobs by descending logprob.",
    workaround="Sort top_logprobs yourself.",
    bad="-2.3, then -0.1",
    good="-0.1, then -2.3",
    source=openapi("ChatCompletionTokenLogprob.top_logprobs"),
    any_client=True,
)
LOGPROB_POSITIVE = TOPIC.rule(
    "logprob_positive",
    "fail",
    "server",
    "A log probability is above zero.",
    why="It is a probability or a raw logit, so every calculation made from it is wrong.",
    fix="Send the natural logarithm of the probability.",
    bad='"logprob": 0.93',
    good='"logprob": -0.07',
    source=openapi("ChatCompletionTokenLogprob"),
    any_client=True,
)

NOT_POSITIVE = Limited((int, float), "a number, 0 or less", lambda value: value <= 1e-3)
LOGPROB = need(NOT_POSITIVE, invalid=LOGPROB_POSITIVE)

_ROUNDING = 1e-4  # of a log probability
_EACH_TOKEN = "an entry for each token"


def check(reply: Reply) -> Findings:
    if not reply.ask.logprobs:
        return
    for turn in reply.turns:
        if turn.text:
            miscounted = list(_check_counts(turn, reply.ask.top_logprobs))
            yield from miscounted
            if not miscounted:
                yield from _check_entries(turn)


def _check_counts(turn: Turn, wanted: int) -> Findings:
    """`wanted` is the number of alternatives for each token."""
    path = turn.paths.logprobs
    entries = len(turn.logprobs.tokens)
    words = count_words(turn.text)
    most = turn.logprobs.most_alternatives
    expected = f"up to {wanted} alternatives"
    if not entries:
        yield LOGPROBS_IGNORED.at(path, _EACH_TOKEN, "none")
    elif wanted and turn.logprobs.all_alternatives_empty:
        yield LOGPROBS_IGNORED.at(f"{path}[0].top_logprobs", expected, "none")
    elif entries < words / 2:
        yield LOGPROBS_MISMATCH.at(path, _EACH_TOKEN, f"{entries} for {words} words")
    elif wanted and most > wanted + 1:  # the sampled token may be one more
        yield LOGPROBS_MISMATCH.at(f"{path}[].top_logprobs", expected, str(most))


def _check_entries(turn: Turn) -> Findings:
    """Only plain words are compared: servers spell spaces and partial characters differently."""
    path = turn.paths.logprobs
    spelled = "".join(turn.logprobs.tokens)
    words = re.findall("[A-Za-z]{3,}", turn.text[:1000])
    matching = sum(word in spelled for word in words)
    if len(words) >= 3 and matching < len(words) / 2:
        yield LOGPROBS_MISMATCH.at(f"{path}[].token", "the answer's own tokens", "other text")
    for position, entry in enumerate(turn.logprobs.first_entries):
        yield from _check_bytes(entry, f"{path}[{position}].bytes")
        yield from _check_sum(entry, f"{path}[{position}].top_logprobs")
        yield from _check_order(entry, f"{path}[{position}].top_logprobs")


def _alternatives(entry: Json) -> list[Json]:
    return as_objects(entry.get("top_logprobs"))


def _check_bytes(entry: Json, path: str) -> Findings:
    word = as_text(entry.get("token")).strip()
    given = entry.get("bytes")
    is_plain = word.isascii() and word.isalpha()
    if is_plain and isinstance(given, list) and given and ord(word[0]) not in given:
        yield LOGPROBS_MISMATCH.at(path, "the token's UTF-8 bytes", "other numbers")


def _check_sum(entry: Json, path: str) -> Findings:
    by_token = {as_text(other.get("token")): other.get("logprob") for other in _alternatives(entry)}
    scores = [score for score in by_token.values() if isinstance(score, (int, float))]
    total = sum(math.exp(score) for score in scores if -99 < score <= 0)
    if total > 1.1:
        expected = "probabilities that sum to 1 at most"
        yield LOGPROBS_MISMATCH.at(path, expected, f"a sum of {total:.2f}")


def _check_order(entry: Json, path: str) -> Findings:
    alternatives = _alternatives(entry)
    given = [other.get("logprob") for other in alternatives]
    # JSON can hold an integer that is too large to subtract from a float.
    scores = [score for score in given if isinstance(score, (int, float)) and abs(score) < 1e300]
    if any(later - earlier > _ROUNDING for earlier, later in pairwise(scores)):
        sampled_first = alternatives[0].get("token") == entry.get("token")
        seen = "another order"
        if sampled_first and scores[0] < max(scores):
            seen = "the sampled token first"
        yield TOP_UNSORTED.at(path, "the likeliest first", seen)
