"""A turn's log probabilities.

An entry has a token, logprob, bytes and top_logprobs, as in OpenAI's APIs. All the entries of a
long answer would take a hundred times the memory of its text, so later ones are only summed up.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from ..report.model import Json
from .jsontext import as_objects, as_text

_MAX_ENTRIES = 1000  # that are kept whole


@dataclass
class Logprobs:
    first_entries: list[Json] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)  # of every entry
    most_alternatives: int = 0  # of any one entry
    all_alternatives_empty: bool = True  # every entry has [] as its top_logprobs

    def add(self, entries: list[Json]) -> None:
        for entry in entries:
            if len(self.first_entries) < _MAX_ENTRIES:
                self.first_entries.append(entry)
            self.tokens.append(as_text(entry.get("token")))
            alternatives = entry.get("top_logprobs")
            if alternatives != []:
                self.all_alternatives_empty = False
            if type(alternatives) is list and len(alternatives) > self.most_alternatives:
                self.most_alternatives = max(self.most_alternatives, len(as_objects(alternatives)))
