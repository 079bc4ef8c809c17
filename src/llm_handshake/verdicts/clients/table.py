"""From measured faults to what a finding means for each client.

A row of the data is a mock fault:

    {"codes": [...], "clients": CELLS, "findings": [[*Place, other codes in the same reply, CELLS], ...]}

CELLS has an entry for each of `model.CLIENTS`: null (not measured), "ok", "raises: TEXT" or "wrong: TEXT". The row's
cells are the worst over all its scenarios. A finding's are the worst over the requests that showed it, and are left
out when they are the same as the row's.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

from ...report.model import CLIENTS, GENERIC_CODES, Finding, Json, Outcome, identity
from ...wire.jsontext import as_count, as_object
from ...wire.reply import Reply

Cell = tuple[Outcome, str]
Cells = dict[str, Cell]


class Place(NamedTuple):
    code: str
    api: str
    streamed: bool
    path: str
    feature: str  # of the request: an SDK may pass on in plain text what it throws on with tools or a schema


class Sample(NamedTuple):
    """What the clients did with the replies in which one fault showed at one place."""

    fault: str
    place: Place
    beside: Sequence[str]  # other codes in those replies
    cells: Cells


def place_of(finding: Finding, reply: Reply) -> Place:
    code, path = identity(finding)
    return Place(code, reply.api.name, reply.streamed, path, _feature(reply.asked))


def _feature(asked: Json) -> str:
    if asked.get("tools"):
        return "tools"
    wanted = asked.get("response_format") or as_object(asked.get("text")).get("format")
    if as_object(wanted).get("type") == "json_schema":
        return "a schema"
    return "several choices" if (as_count(asked.get("n")) or 1) > 1 else ""


def read_cells(entries: Sequence[str | None]) -> Cells:
    parts = {
        client: entry.partition(": ")
        for client, entry in zip(CLIENTS, entries, strict=True)
        if entry
    }
    return {client: (cast(Outcome, outcome), text) for client, (outcome, _, text) in parts.items()}


class Table:
    def __init__(self, rows: Json) -> None:
        self.rows = rows

    def apis(self, client: str) -> list[str]:
        """The APIs in which the client was measured. A request made only for its status belongs to none."""
        codes = {code for row in self.rows.values() for code in row["codes"]}
        measured = {
            sample.place.api
            for code in codes
            for sample in self.samples(code)
            if client in sample.cells
        }
        return sorted(measured - {"status"})

    def samples(self, code: str) -> list[Sample]:
        return [
            Sample(
                fault,
                Place(*entry[:5]),
                entry[5],
                read_cells(entry[6] if entry[6:] else row["clients"]),
            )
            for fault, row in self.rows.items()
            for entry in row["findings"]
            if entry[0] == code
        ]

    def predict(self, place: Place) -> Cells:
        """What the nearest samples agree on. Nothing carries over between APIs, or to and from streams."""
        samples = [sample for sample in self.samples(place.code) if sample.place[:3] == place[:3]]
        same_path = [sample for sample in samples if sample.place.path == place.path]
        samples = same_path if same_path or place.code in GENERIC_CODES else samples
        samples = [sample for sample in samples if sample.place.feature == place.feature] or samples
        agreed = {client: _agreed(self.evidence(samples, client)) for client in CLIENTS}
        return {client: cell for client, cell in agreed.items() if cell}

    def evidence(self, samples: Sequence[Sample], client: str) -> list[Cell]:
        """The client's cells, without harm that may be due to another finding in the same reply."""
        measured = [sample for sample in samples if client in sample.cells]
        alone = [sample for sample in measured if not sample.beside]
        return [
            sample.cells[client]
            for sample in alone or measured
            if not self._explained(sample, client)
        ]

    def _explained(self, sample: Sample, client: str) -> bool:
        others = (other for code in sample.beside for other in self.samples(code))
        alone = (
            other for other in others if not other.beside and other.place[1:3] == sample.place[1:3]
        )
        return _harms(sample, client) and any(_harms(other, client) for other in alone)

    def variants(self, code: str) -> list[tuple[str, Cells]]:
        """Places where the clients behave alike share an entry."""
        groups: dict[tuple[tuple[str, Cell], ...], list[Place]] = {}
        places = dict.fromkeys(sample.place for sample in self.samples(code))
        for place in places:
            if cells := self.predict(place):
                groups.setdefault(tuple(cells.items()), []).append(place)
        if len(groups) == 1 and code not in GENERIC_CODES:
            return [("", dict(cells)) for cells in groups]
        with_path = code in GENERIC_CODES or len(
            {place._replace(path="") for place in places}
        ) < len(places)
        return [(_labels(group, with_path), dict(cells)) for cells, group in groups.items()]


def _harms(sample: Sample, client: str) -> bool:
    return client in sample.cells and sample.cells[client][0] != "ok"


def _agreed(cells: Sequence[Cell]) -> Cell | None:
    outcomes = {outcome for outcome, _ in cells}
    if outcomes == {"raises", "wrong"}:  # broken either way, which must not pass for unknown
        return "wrong", next(
            text for outcome, text in cells if outcome == "wrong"
        ) + " (some forms throw)"
    return cells[0] if len(outcomes) == 1 else None


def _labels(places: Sequence[Place], with_path: bool) -> str:
    """A feature is named only where it makes a difference."""
    distinct = (
        place for place in places if not place.feature or place._replace(feature="") not in places
    )
    return ", ".join(dict.fromkeys(_label(place, with_path) for place in distinct))


def _label(place: Place, with_path: bool) -> str:
    words = (
        place.api,
        place.streamed and "stream",
        with_path and place.path,
        place.feature and f"with {place.feature}",
    )
    return " ".join(word for word in words if isinstance(word, str) and word)
