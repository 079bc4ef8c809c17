"""Which part of a rich request never reached the model.

Each part is padded with its own number of one-token words. The request goes with the padding and
without it, and the two token counts must differ by all of those words.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from ...findings.rule import Findings, Rule
from ...wire.reply import Reply
from .lost_input import PART_DROPPED, UNPROVEN


class Place(NamedTuple):
    what: str  # such as "a system message in mid-conversation"
    workaround: str
    lost_with: tuple[Rule, ...] = ()  # the wider losses that take this place with them


class Part(NamedTuple):
    place: Place
    label: str  # what stays when the padding is taken out
    padding: str

    @property
    def text(self) -> str:
        return self.label + self.padding

    @property
    def tokens(self) -> int:
        return len(self.padding.split())


def check_parts(parts: Sequence[Part], padded: Reply, short: Reply) -> Findings:
    if not (padded.answered and short.answered):
        return
    if not (padded.usage and short.usage):
        yield UNPROVEN.at("usage", "token counts", "none")
        return
    expected = sum(part.tokens for part in parts)
    added = padded.usage.input_tokens - short.usage.input_tokens
    if added >= expected:
        return
    path = padded.usage_names.input_path
    lost = _parts_of_size(parts, expected - added)
    if not lost:
        yield UNPROVEN.at(path, f"{expected} more tokens", f"{added} more")
        return
    places = [part.place for part in lost]
    seen = f"{added} more; the missing tokens are those of "
    seen += " and of ".join(place.what for place in places)
    finding = PART_DROPPED.at(path, f"{expected} more tokens", seen, against=short.step)
    advice = dict.fromkeys(place.workaround for place in places)
    wider = [rule for rule in places[0].lost_with if all(rule in one.lost_with for one in places)]
    yield replace(finding, workaround=" ".join(advice), same_as=tuple(wider))


def _parts_of_size(parts: Sequence[Part], tokens: int) -> tuple[Part, ...]:
    """The fewest parts whose padding has exactly that many tokens, or none.

    It is never all of them. Only a part that did arrive shows that the counts follow the prompt.
    """
    for count in range(1, len(parts)):
        for some in combinations(parts, count):
            if sum(part.tokens for part in some) == tokens:
                return some
    return ()
