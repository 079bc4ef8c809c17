"""From an SDK's exception or a server's message to the rules that can be behind it.

Four things know such texts: the rules that read a server's errors, the table of what each SDK
raised for each fault, the messages of the mock's faults, and wordings.py. Each `_by_` function
below looks in one of them, and scores its matches. `matches` keeps those that are near the best.

The text is only searched. A result repeats only words that we know, so it cannot show a secret.
"""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple, Protocol

from ..findings.rule import Rule
from ..http.exchange import Exchange
from ..rules.errors import status
from ..rules.errors.causes import PART_REJECTED
from ..rules.errors.refusal_rules import FEATURE_REJECTED, REQUEST_REJECTED
from ..verdicts import clients
from ..wire.api import STATUS_ONLY
from ..wire.expectation import Feature
from ..wire.reply import Reply
from . import wordings
from .named_forms import CLEAR_FORMS
from .registry import all_apis, all_probes, all_rules
from .statuses import status_in

CHECK = "llm-handshake check --base-url URL --model MODEL"
CHECK_REQUEST = "llm-handshake check --base-url URL --request FILE --allow-inference"

_MAX_CHARACTERS = 2000  # from each end of the text
_LEAST_SHARE = 0.6  # of a known text's words, by weight
_LEAST_SCORE = 0.45  # of a match by likeness
_NEAR_THE_BEST = 0.75  # a match is kept if it has this share of the best score
_COVERAGE_POWER = 0.4  # how much it counts that a known text covers more of the line
_VAGUE_FACTOR = 0.9  # so that a rule which names a cause wins a tie
_MOST_PROBES = 4
# What a match is worth, where 1 is a known text, word for word.
_NAMED_FORM = 0.95  # it says more than the feature that it is a form of
_NAMED_CAUSE = 0.9
_NAMED_MEMBER = 0.6
_ANY_MEMBER = 0.55
_STATUS_ALONE = 0.4
_VAGUE = (REQUEST_REJECTED, FEATURE_REJECTED, status.SERVER_ERROR)  # they name no cause
_COMMON_WORDS = frozenset("a an the is are be to of in for this with or at n error".split())
_REFUSES = re.compile(
    r"not\b|n't|unsupported|unknown|unrecognized|invalid|must|only|require|has to"
)
# Keywords of JSON Schema that are no everyday words. A text that must "match a pattern" is
# one that the server has checked against its own schema.
_SCHEMA_KEYWORD = re.compile(
    r"\$(?:ref|defs|schema)\b|\b(?:(?:any|one|all)Of|(?:additional|pattern)Properties"
    r"|(?:min|max)(?:Length|Items)|exclusiveM(?:in|ax)imum|(?:unique|prefix)Items|multipleOf"
    r"|propertyNames|pattern)\b",
    re.IGNORECASE,
)
_OWN_PATTERN = re.compile(r"match\w*\W+(\w+ ){0,2}pattern|pattern.mismatch", re.IGNORECASE)
# These rules have a loose wording, which counts only beside the request. Without it, "store" or
# "role" is far more likely to be about a chat request.
_NEED_THE_REQUEST = (
    "completions_usage_rejected",
    "messages_system_turn_rejected",
    "responses_store_rejected",
)
# What the table of SDKs adds to an exception: <placeholders>, and the place where it was raised.
_TABLE_NOTES = re.compile(r"<[^>]*>| \((in|on) the [^)]*\)?\S*( helper\))?$")
_MOCKS_OWN_MESSAGE = "Out of memory."  # an SDK that repeats it would repeat any other


class Fault(Protocol):
    """What is needed of the mock's faults. They are passed in, as no rule may import the mock."""

    @property
    def summary(self) -> str: ...
    @property
    def codes(self) -> frozenset[str]: ...
    @property
    def probes(self) -> tuple[str, ...]: ...


class Match(NamedTuple):
    rule: Rule
    score: float
    basis: str  # why it matches, as a sentence
    probes: tuple[str, ...] = ()  # that test just this, if the match shows which
    advice: str = ""  # for when the rule's own words are too general


class _Known(NamedTuple):
    code: str
    words: frozenset[str]
    basis: str
    probes: tuple[str, ...] = ()


def matches(text: str, faults: Sequence[Fault], with_sdks: bool = True) -> list[Match]:
    """The likely rules, the best first."""
    if len(text) > 2 * _MAX_CHARACTERS:
        text = f"{text[:_MAX_CHARACTERS]}\n{text[-_MAX_CHARACTERS:]}"
    known = list(_fault_messages(faults))
    if with_sdks:
        known += _sdk_exceptions()
    found = [
        *_by_error_rules(text),
        *_by_members(text),
        *_by_features(text),
        *_by_forms(text),
        *_by_schema_keyword(text),
        *_by_wordings(text),
        *_by_likeness(text, known),
    ]
    best: dict[str, Match] = {}
    for match in sorted(found, key=lambda match: -match.score):
        best.setdefault(match.rule.code, match)
    top = max((match.score for match in found), default=0)
    return [match for match in best.values() if match.score >= top * _NEAR_THE_BEST]


def names_a_cause(match: Match) -> bool:
    return match.rule not in _VAGUE or bool(match.advice)


def settling_command(found: Iterable[Match], faults: Sequence[Fault]) -> str:
    """The command that shows whether an endpoint has these faults."""
    probes = [_probes_for(match, faults) for match in found]
    names = list(dict.fromkeys(name for group in probes for name in group))
    if not names:
        return CHECK_REQUEST
    return f"{CHECK} --probes {','.join(names[:_MOST_PROBES])} --allow-inference"


def _probes_for(match: Match, faults: Sequence[Fault]) -> Sequence[str]:
    rule = match.rule
    if match.probes or match.advice or rule in _VAGUE:
        return match.probes  # with none, only the user's own request can show it
    for fault in sorted(faults, key=lambda fault: len(fault.codes)):
        if rule.code in fault.codes:
            return fault.probes
    for probe in all_probes():
        if any(step.expect.tests and step.expect.tests.rule is rule for step in probe.steps):
            return [probe.name]
    return ["chat"] if rule.cause == "setup" else []


def _by_error_rules(text: str) -> Iterator[Match]:
    """Judges the text as if it were the message of an error reply."""
    body = json.dumps({"error": {"message": text[-_MAX_CHARACTERS:]}}).encode()
    reply = Reply(Exchange(None, body=body), STATUS_ONLY)
    as_bad_request = Reply(Exchange(None, 400, body=body), STATUS_ONLY)
    by_wording = [status.check_without_status(reply)]
    by_wording += islice(status.check(as_bad_request), 1)
    by_wording += filter(None, (api.explain_refusal(reply) for api in all_apis()))
    for finding in by_wording:
        if finding.rule not in _VAGUE:
            yield Match(finding.rule, _NAMED_CAUSE, "Servers use such words for it.")
    number = status_in(text)
    if number:
        finding = next(status.check(Reply(Exchange(None, number, body=body), STATUS_ONLY)))
        score = _STATUS_ALONE if finding.rule in _VAGUE else _NAMED_CAUSE
        yield Match(finding.rule, score, f"The text has the status {number}.")


def _by_features(text: str) -> Iterator[Match]:
    lower = text.lower()
    seen = set()
    for api in all_apis():
        for feature in api.features:
            # Of the APIs that share a wording, the first is the most used.
            if feature.wording and feature.wording not in seen:
                seen.add(feature.wording)
                score = _feature_score(feature, lower)
                if score:
                    yield Match(feature.rule, score, f"The text names {feature.label}.")


def _feature_score(feature: Feature, text: str) -> float:
    if feature.rule.code in _NEED_THE_REQUEST or not re.search(feature.wording, text):
        return 0
    own = [member for member in feature.members if re.search(feature.wording, member)]
    if not own:
        return _NAMED_CAUSE
    # The wording is only a member's name. A short one, such as "stop", is also an everyday word.
    is_quoted = re.search(rf"['\"`]{own[0]}['\"`]", text)
    is_long_word = len(own[0]) > len("stream") and re.search(rf"\b{own[0]}\b", text)
    is_named = is_quoted or is_long_word
    return _NAMED_MEMBER if is_named and _REFUSES.search(text) else 0


def _by_members(text: str) -> Iterator[Match]:
    """A request member that the text refuses, with the first probe that tests it."""
    lower = text.lower()
    if not _REFUSES.search(lower):
        return
    names = set(re.findall(r"[a-z]+_[a-z_]+", lower))  # other members are everyday words
    limits = names & {member for api in all_apis() for member in api.limit_members}
    if limits:
        yield Match(status.TOKEN_FIELD_REJECTED, _NAMED_MEMBER, "The text names a token limit.")
    names -= limits
    for probe in all_probes():
        for feature in filter(None, (step.expect.tests for step in probe.steps)):
            if len(feature.members) == 1 and feature.members[0] in names:
                names.remove(feature.members[0])
                basis = f"The text names {feature.members[0]}."
                yield Match(feature.rule, _NAMED_MEMBER, basis, (probe.name,))


def _by_forms(text: str) -> Iterator[Match]:
    for form in CLEAR_FORMS:
        if re.search(form.wording, text.lower()):
            yield Match(form.rule, _NAMED_FORM, f"The text names {form.label}.")


def _by_schema_keyword(text: str) -> Iterator[Match]:
    keyword = _SCHEMA_KEYWORD.search(_OWN_PATTERN.sub("", text))
    if keyword:
        basis = "The text names a keyword of JSON Schema."
        advice = f"Change `{keyword[0]}` or leave it out, in the schema of each tool and answer."
        yield Match(PART_REJECTED, _NAMED_MEMBER, basis, ("tool-schemas",), advice)


def _by_wordings(text: str) -> Iterator[Match]:
    for table, score, speaker in (
        ((wordings.NO_CONNECTION,), 1, "Clients"),
        (wordings.OF_CLIENTS, _NAMED_CAUSE, "Clients"),
        (wordings.OF_SERVERS, _NAMED_FORM, "Servers"),
        ((wordings.UNKNOWN_MEMBER,), _ANY_MEMBER, "Servers"),
    ):
        basis = f"{speaker} use such words for it."
        for code, pattern, advice, probes in table:
            if re.search(pattern, text, re.IGNORECASE):
                yield Match(all_rules()[code], score, basis, probes, advice)


def _fault_messages(faults: Sequence[Fault]) -> Iterator[_Known]:
    """A message that several APIs give, such as "Not found", stands for the first of them."""
    seen = set()
    for fault in faults:
        message = re.fullmatch(r'Answers \d+, "(.*)"\.', fault.summary)
        if message and message[1] not in seen:
            seen.add(message[1])
            basis = f'A server can say "{message[1]}".'
            # A bare "Bad request" says nothing of the probe that happened to get it.
            probes = fault.probes if len(message[1].split()) > 2 else ()
            for code in sorted(fault.codes):
                yield _Known(code, _words(message[1]), basis, probes)


def _sdk_exceptions() -> Iterator[_Known]:
    for code in all_rules():
        for client, exception in clients.exceptions_for(code):
            if _MOCKS_OWN_MESSAGE in exception:
                continue
            message = _TABLE_NOTES.sub("", exception)
            basis = f"Measured: {client} raises {exception}"
            yield _Known(code, _words(message), basis)
            # People often leave the class out.
            yield _Known(code, _words(message.partition(": ")[2]), basis)


def _words(text: str) -> frozenset[str]:
    """The words, and each pair of neighbours, so that their order counts."""
    words = [
        word for word in re.findall(r"[a-z][a-z_]*", text.lower()) if word not in _COMMON_WORDS
    ]
    return frozenset([*words, *map(" ".join, pairwise(words))])


def _by_likeness(text: str, known: list[_Known]) -> Iterator[Match]:
    scores = _likeness_scores(text, {one.words for one in known if len(one.words) > 1})
    for one in known:
        score = scores.get(one.words, 0)
        if score < _LEAST_SCORE:
            continue
        rule = all_rules()[one.code]
        if rule in _VAGUE:
            score *= _VAGUE_FACTOR
        yield Match(rule, score, one.basis, one.probes)


def _likeness_scores(text: str, known_texts: set[frozenset[str]]) -> dict[frozenset[str], float]:
    """A known text matches a line that has most of its words. Rare words count for more."""
    counts = Counter(word for words in known_texts for word in words)
    total = len(known_texts)

    def weight(words: frozenset[str]) -> float:
        # A word that is in no known text weighs as little as one that is in all of them.
        return sum(math.log(1 + total / (counts[word] or total)) for word in words)

    lines = {_words(line) for line in text.splitlines()}
    scores = {}
    for words in known_texts:
        line = max(lines, key=lambda line: len(line & words), default=frozenset())
        shared = weight(line & words)
        share = shared / weight(words)
        members = {word for word in words if "_" in word and " " not in word}
        is_about_another = bool(members) and members.isdisjoint(line)
        if share >= _LEAST_SHARE and not is_about_another:
            # Of two texts that are both in the line, the one that explains more of it wins.
            scores[words] = share * (shared / weight(line)) ** _COVERAGE_POWER
    return scores
