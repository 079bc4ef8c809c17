"""The measurements, a row for each fault, and the shipped table that is built from them.

    {"codes": [...], "clients": CELLS, "samples": [[form, other codes in the reply, CELLS], ...]}

CELLS has an entry for each of `model.CLIENTS`: an Effect, or null where nothing was measured. A
row's cells are the worst over all its samples. A sample's are left out when they are the row's.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from measure import ByCall, summarise
from sightings import Sighting

from llm_handshake.mock.faults import Fault
from llm_handshake.report.model import CLIENTS, Json
from llm_handshake.verdicts.clients.forms import SDK_APIS, Form
from llm_handshake.verdicts.clients.table import Effect, Effects

ROWS = Path(__file__).with_name("rows.json")
Place = tuple[Form, tuple[str, ...]]  # a form, and the other codes in its reply


class Sample(NamedTuple):
    """What the clients did with the replies in which one fault took one form."""

    fault: str
    form: Form
    beside: tuple[str, ...]
    effects: Effects

    def harms(self, client: str) -> bool:
        return client in self.effects and self.effects[client].outcome != "ok"


def read_rows() -> Json:
    return json.loads(ROWS.read_text())


def one_per_line(members: Json) -> str:
    """Compact JSON whose changes are easy to review."""
    lines = (json.dumps({name: members[name]}, separators=(",", ":"))[1:-1] for name in members)
    return "{\n" + ",\n".join(lines) + "\n}"


def places_in(sightings: Sequence[Sighting]) -> dict[Place, list[int]]:
    """For each place that an SDK can be brought to, the positions of its sightings."""
    places: dict[Place, list[int]] = {}
    for position, sighting in enumerate(sightings):
        codes = {form.code for form in sighting.forms}
        for form in sighting.forms if sighting.scenarios else ():
            places.setdefault((form, tuple(sorted(codes - {form.code}))), []).append(position)
    return places


def row_of(fault: Fault, sightings: Sequence[Sighting], by_client: list[list[ByCall]]) -> Json:
    """`by_client` has, for each client, its effects in each sighting."""

    def cells(positions: Sequence[int]) -> list[list[str] | None]:
        effects = [summarise(own[position] for position in positions) for own in by_client]
        return [effect and list(filter(None, effect)) for effect in effects]

    whole = cells(range(len(sightings)))
    samples = []
    for (form, beside), positions in places_in(sightings).items():
        sample = [list(form), list(beside)]
        own = cells(positions)
        samples.append(sample if own == whole else [*sample, own])
    return {"codes": sorted(fault.codes), "clients": whole, "samples": samples}


def lacks_row(fault: Fault, rows: Json) -> bool:
    """Whether the fault has no row, or one from before it raised its present codes."""
    return fault.name not in rows or fault.codes != set(rows[fault.name]["codes"])


def is_stale(fault: Fault, sightings: Sequence[Sighting], rows: Json) -> bool:
    """Whether it lacks a row, or its findings now take other forms."""
    if lacks_row(fault, rows):
        return True
    samples = samples_in({fault.name: rows[fault.name]})
    return {(sample.form, sample.beside) for sample in samples} != places_in(sightings).keys()


def read_cells(cells: Sequence[list[str] | None]) -> Effects:
    return {client: Effect(*cell) for client, cell in zip(CLIENTS, cells, strict=True) if cell}


def samples_in(rows: Json) -> list[Sample]:
    return [
        Sample(fault, Form(*form), tuple(beside), read_cells(own[0] if own else row["clients"]))
        for fault, row in rows.items()
        for form, beside, *own in row["samples"]
    ]


def evidence_by_form(rows: Json) -> dict[Form, dict[str, list[Sample]]]:
    """For each form and client, the samples that say what this form does to it."""
    samples = samples_in(rows)
    harmful_alone = {
        (sample.form.code, sample.form.api, sample.form.streamed, client)
        for sample in samples
        for client in CLIENTS
        if sample.harms(client) and not sample.beside
    }

    def explained(sample: Sample, client: str) -> bool:
        """Whether the harm may come from another finding in the same reply."""
        others = {(code, sample.form.api, sample.form.streamed, client) for code in sample.beside}
        return sample.harms(client) and not others.isdisjoint(harmful_alone)

    by_form: dict[Form, list[Sample]] = {}
    for sample in samples:
        by_form.setdefault(sample.form, []).append(sample)
    evidence: dict[Form, dict[str, list[Sample]]] = {form: {} for form in by_form}
    for form, own in by_form.items():
        for client in CLIENTS:
            measured = [sample for sample in own if client in sample.effects]
            best = [sample for sample in measured if not sample.beside] or measured
            evidence[form][client] = [sample for sample in best if not explained(sample, client)]
    return evidence


def agreed(effects: Sequence[Effect]) -> Effect | None:
    """None if some faults with this form harm the client and others do not."""
    outcomes = {effect.outcome for effect in effects}
    if not effects or ("ok" in outcomes and len(outcomes) > 1):
        return None
    first = effects[0]
    if len(outcomes) > 1:  # broken either way, which must not pass for unknown
        wrong = next(effect for effect in effects if effect.outcome == "wrong")
        first = wrong._replace(text=f"{wrong.text}, or the call throws")
    # A limit says that everything else works, so it must hold for every fault.
    limits = {effect.limit for effect in effects}
    return first._replace(limit=first.limit if len(limits) == 1 else "")


def table_of(rows: Json) -> Json:
    """As `verdicts.clients.table` reads it."""
    numbers: dict[Effect, int] = {}
    forms: dict[str, list[list[object]]] = {}
    for form, by_client in sorted(evidence_by_form(rows).items()):
        effects = [
            agreed([sample.effects[client] for sample in by_client[client]]) for client in CLIENTS
        ]
        if any(effects):
            cells = [effect and numbers.setdefault(effect, len(numbers)) for effect in effects]
            forms.setdefault(form.code, []).append([*form[1:], cells])
    return {"effects": [list(filter(None, effect)) for effect in numbers], "forms": forms}


def measured_apis(samples: Iterable[Sample], client: str) -> list[str]:
    apis = {sample.form.api for sample in samples if client in sample.effects}
    return sorted(apis.intersection(SDK_APIS))
