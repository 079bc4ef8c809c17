"""Several reports side by side: probes by endpoint."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from ..common.words import counted, listed
from ..report.codec import encode
from ..report.jsonfile import dumps
from ..report.model import Report, Result, Status, Target
from ..verdicts.client_verdicts import client_verdicts
from ..verdicts.harm import VERDICTS, Verdict
from ..verdicts.pairing import by_probe
from ..verdicts.scoring import Score, score, standing
from . import markup, wording
from .page import Child, grid, page, pill, section, tag
from .terminal import PLAIN, Style, paragraphs

FORMAT = "llm-handshake-matrix/1"
FORMATS = ("text", "json", "markdown", "html")
_ABSENT = "-"


class Column(NamedTuple):
    label: str
    target: Target
    created: str
    score: Score
    clients: dict[str, Verdict]


class Cell(NamedTuple):
    status: Status
    standing: str  # the status, or for a warning "refused" or "inconclusive"
    codes: tuple[str, ...]


class Row(NamedTuple):
    probe: str
    feature: str  # the area; the name is that of the JSON member
    cells: tuple[Cell | None, ...]  # None where a report lacks the probe


class Matrix(NamedTuple):
    columns: tuple[Column, ...]
    rows: tuple[Row, ...]
    notes: tuple[str, ...]


def build_matrix(named: Sequence[tuple[str, Report]], differences_only: bool = False) -> Matrix:
    """Each report comes with its file's name, the label for a column that has no unique one."""
    reports = [report for _, report in named]
    rows = _rows(reports)
    notes = _caveats(reports, rows)
    if differences_only:
        differing = [row for row in rows if len(set(row.cells)) > 1]
        hidden = counted(len(rows) - len(differing), "probe")
        notes.append(f"Not shown: {hidden} with the same result everywhere.")
        rows = differing
    columns = map(_column, _labels(named), reports)
    return Matrix(tuple(columns), tuple(rows), tuple(notes))


def _rows(reports: Sequence[Report]) -> list[Row]:
    """A row for each probe of any report, grouped by area."""
    tables = [by_probe(report) for report in reports]
    area_of = {probe: result.area for table in tables for probe, result in table.items()}
    rows_by_area: dict[str, list[Row]] = {}
    for probe, area in area_of.items():
        cells = tuple(_cell(table.get(probe)) for table in tables)
        rows_by_area.setdefault(area, []).append(Row(probe, area, cells))
    return [row for rows in rows_by_area.values() for row in rows]


def _cell(result: Result | None) -> Cell | None:
    if result is None:
        return None
    return Cell(result.status, standing(result), tuple(sorted(wording.codes(result))))


def _column(label: str, report: Report) -> Column:
    clients = {name: client.verdict for name, client in client_verdicts(report).items()}
    return Column(label, report.target, report.created, score(report), clients)


def _labels(named: Sequence[tuple[str, Report]]) -> list[str]:
    own = [
        f"{report.target.name or report.target.model} {report.target.server_version}".strip()
        for _, report in named
    ]
    paths = [path for path, _ in named]
    return _unless_shared(own, _unless_shared([os.path.basename(path) for path in paths], paths))


def _unless_shared(labels: list[str], others: list[str]) -> list[str]:
    return [
        one if one and labels.count(one) == 1 else other
        for one, other in zip(labels, others, strict=True)
    ]


def _caveats(reports: Sequence[Report], rows: Sequence[Row]) -> list[str]:
    caveats = []
    if any(report.target.name or report.target.server_version for report in reports):
        caveats.append("Names and server versions were supplied by the user.")
    if any(None in row.cells for row in rows):
        caveats.append(
            f"A probe marked {_ABSENT} was not selected, so the scores cover different probes."
        )
    settings = {
        (report.suite_version, report.settings.max_output_tokens, report.settings.token_limit_field)
        for report in reports
    }
    if len(settings) > 1:
        caveats.append("The runs differ in token settings or suite version.")
    if not all(report.complete for report in reports):
        caveats.append("A run that stopped early or was interrupted has no score.")
    return caveats


def render_matrix(matrix: Matrix, format: str, verbose: bool = False, style: Style = PLAIN) -> str:
    if format == "json":
        return dumps({"format": FORMAT, **encode(matrix)})
    if format == "html":
        return _html(matrix)
    labels = [column.label for column in matrix.columns]
    with_codes = verbose or format == "markdown"
    probes = [
        [row.probe, *(_words(cell, with_codes, verbose) for cell in row.cells)]
        for row in matrix.rows
    ]
    if format == "markdown":
        tables = [
            [["Endpoint", *labels], *_about(matrix), *_standings(matrix)],
            [["Probe", *labels], *probes],
        ]
        return paragraphs(
            [*(markup.table(rows) for rows in tables if len(rows) > 1), list(matrix.notes)]
        )
    legend = [f"{column.label}: {wording.address(column.target)}" for column in matrix.columns]
    gap = [""] * (len(labels) + 1)
    table = style.table([["", *labels], *probes, gap, *_standings(matrix)])
    return paragraphs([[style.paint(line, "dim") for line in legend], table, list(matrix.notes)])


def _words(cell: Cell | None, with_codes: bool, verbose: bool) -> str:
    if cell is None:
        return _ABSENT
    if not (with_codes and cell.codes):
        return cell.standing
    most = None if verbose else 2
    return f"{cell.standing} ({listed(cell.codes, most)})"


def _about(matrix: Matrix) -> list[list[str]]:
    rows = [
        ["model", *(column.target.model for column in matrix.columns)],
        ["origin", *(column.target.origin for column in matrix.columns)],
        ["Server header", *(column.target.server_header for column in matrix.columns)],
        ["made", *(column.created for column in matrix.columns)],
    ]
    return [row for row in rows if any(row[1:])]


def _standings(matrix: Matrix) -> list[list[str]]:
    scores = [column.score for column in matrix.columns]
    clients = dict.fromkeys(name for column in matrix.columns for name in column.clients)
    return [
        ["score", *(f"{own.value} ({own.grade})" if own.grade else "incomplete" for own in scores)],
        ["skipped, inconclusive", *(f"{own.skipped}, {own.inconclusive}" for own in scores)],
        *(
            [name, *(column.clients.get(name, _ABSENT) for column in matrix.columns)]
            for name in clients
        ),
    ]


def _html_cell(cell: Cell | None) -> Child:
    if cell is None:
        return _ABSENT
    return pill(cell.standing), [tag("small", code) for code in cell.codes]


def _html(matrix: Matrix) -> str:
    labels = [column.label for column in matrix.columns]
    standings = [
        [name, *(pill(word) if word in VERDICTS else word for word in words)]
        for name, *words in _standings(matrix)
    ]
    probes = (
        ((row.probe, tag("small", row.feature)), *map(_html_cell, row.cells)) for row in matrix.rows
    )
    notes = (tag("p.quiet", note) for note in matrix.notes)
    return page(
        " vs ".join(labels),
        tag(
            "header.card",
            tag("div", tag("p.brand", "llm-handshake"), tag("h1", " vs ".join(labels)), notes),
        ),
        section("Endpoints", grid(["", *labels], _about(matrix) + standings)),
        section("Probes", grid(["", *labels], probes)),
    )
