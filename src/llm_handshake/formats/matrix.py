"""Several reports side by side: capabilities and probes by endpoint."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from ..common.words import counted, listed
from ..report.codec import encode
from ..report.jsonfile import dumps
from ..report.model import Report, Result, Status, Target
from ..verdicts.capabilities import Capability, absent_apis, capabilities, not_offered
from ..verdicts.client_verdicts import client_verdicts
from ..verdicts.harm import Verdict
from ..verdicts.pairing import by_probe
from ..verdicts.scoring import Score, score, standing
from . import answer, markup, wording
from .page import Child, grid, page, pill, prose, section, tag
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
    capabilities: dict[str, Capability]
    not_offered: tuple[str, ...]
    complete: bool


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
    capabilities: tuple[str, ...]  # the names of those to show


def build_matrix(named: Sequence[tuple[str, Report]], differences_only: bool = False) -> Matrix:
    """`named` has each report with the path of its file."""
    reports = [report for _, report in named]
    rows = _rows(reports)
    notes = _caveats(reports, rows)
    columns = tuple(map(_column, _labels(named), reports))
    names = _capability_names(columns, [api for one in reports for api in absent_apis(one)])
    if differences_only:
        names = [name for name in names if len({_verdict(one, name) for one in columns}) > 1]
        differing = [row for row in rows if len(set(row.cells)) > 1]
        hidden = counted(len(rows) - len(differing), "probe")
        notes.append(f"Not shown: {hidden}, and any capability, with the same result everywhere.")
        rows = differing
    return Matrix(columns, tuple(rows), tuple(notes), tuple(names))


def _capability_names(columns: Sequence[Column], absent: list[str]) -> list[str]:
    """The report with the most capabilities gives the order. An absent API gets a row too."""
    fullest_first = sorted(columns, key=lambda column: -len(column.capabilities))
    names = [name for column in fullest_first for name in column.capabilities]
    apis = {name.partition(".")[0] for name in names}
    return list(dict.fromkeys(names + [api for api in absent if api not in apis]))


def _verdict(column: Column, name: str) -> str:
    if name in column.capabilities:
        return answer.shown_verdict(column.capabilities[name].verdict, column.complete)
    api, _, _ = name.partition(".")
    return answer.NOT_OFFERED if api in column.not_offered else _ABSENT


def _condition(column: Column, name: str) -> str:
    return column.capabilities[name].condition if name in column.capabilities else ""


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
    return Column(
        label,
        report.target,
        report.created,
        score(report),
        clients,
        capabilities(report),
        tuple(not_offered(report)),
        report.complete,
    )


def _labels(named: Sequence[tuple[str, Report]]) -> list[str]:
    """For each column, the first that is unique: its endpoint's name, its file's name, its path."""
    paths = [path for path, _ in named]
    file_names = [os.path.basename(path) for path in paths]
    targets = [report.target for _, report in named]
    names = [f"{one.name or one.model} {one.server_version}".strip() for one in targets]
    labels = []
    for name, file_name, path in zip(names, file_names, paths, strict=True):
        if name and names.count(name) == 1:
            labels.append(name)
        elif file_name and file_names.count(file_name) == 1:
            labels.append(file_name)
        else:
            labels.append(path)
    return labels


def _caveats(reports: Sequence[Report], rows: Sequence[Row]) -> list[str]:
    caveats = []
    if any(report.target.name or report.target.server_version for report in reports):
        caveats.append("Names and server versions were supplied by the user.")
    if any(None in row.cells for row in rows):
        caveats.append(
            f"What is marked {_ABSENT} was not selected, so the scores cover different probes."
        )
    settings = {
        (report.suite_version, report.settings.max_output_tokens, report.settings.token_limit_field)
        for report in reports
    }
    if len(settings) > 1:
        caveats.append("The runs differ in token settings or suite version.")
    if not all(report.complete for report in reports):
        caveats.append("A run that stopped early or was interrupted has no verdict and no score.")
    return caveats


def render_matrix(matrix: Matrix, format: str, verbose: bool = False, style: Style = PLAIN) -> str:
    if format == "json":
        return dumps({"format": FORMAT, **encode(matrix)})
    if format == "html":
        return _html(matrix)
    if format == "markdown":
        return _markdown(matrix, verbose)
    return _text(matrix, verbose, style)


def _text(matrix: Matrix, verbose: bool, style: Style) -> str:
    labels = [column.label for column in matrix.columns]
    legend = [f"{column.label}: {wording.address(column.target)}" for column in matrix.columns]
    gap = [""] * (len(labels) + 1)
    rows = [
        ["Capability", *labels],
        *_capability_rows(matrix),
        gap,
        ["Probe", *labels],
        *_probe_rows(matrix, with_codes=verbose, verbose=verbose),
        gap,
        *_client_rows(matrix),
        *_score_rows(matrix),
    ]
    blocks = [[style.paint(line, "dim") for line in legend], style.table(rows)]
    if verbose:
        for column in matrix.columns:
            conditions = _conditions(column, matrix)
            lines = [line for text in conditions for line in style.hang("  ", 2, text, "  ")]
            blocks.append([style.paint(column.label, "bold"), *lines] if lines else [])
    return paragraphs([*blocks, list(matrix.notes)])


def _markdown(matrix: Matrix, verbose: bool) -> str:
    labels = [column.label for column in matrix.columns]

    def table(heading: str, rows: list[list[str]]) -> list[str]:
        return markup.table([[heading, *labels], *rows]) if rows else []

    blocks = [table("Capability", _capability_rows(matrix))]
    for column in matrix.columns:
        lines = [f"- {markup.prose(text)}" for text in _conditions(column, matrix)]
        if lines:
            blocks += [[f"### {markup.escape(column.label)}"], lines]
    blocks += [
        ["### Endpoints and probes"],
        table("Endpoint", _about(matrix) + _client_rows(matrix) + _score_rows(matrix)),
        table("Probe", _probe_rows(matrix, with_codes=True, verbose=verbose)),
    ]
    return paragraphs([*blocks, list(matrix.notes)])


def _capability_rows(matrix: Matrix) -> list[list[str]]:
    return [
        [name, *(_verdict(column, name) for column in matrix.columns)]
        for name in matrix.capabilities
    ]


def _conditions(column: Column, matrix: Matrix) -> list[str]:
    """What limits or breaks the capabilities of one endpoint, each condition once."""
    names: dict[tuple[str, str], list[str]] = {}
    for name in matrix.capabilities:
        verdict = _verdict(column, name)
        if verdict in ("limited", "breaks"):
            names.setdefault((verdict, _condition(column, name)), []).append(name)
    return [f"{', '.join(own)} ({verdict}): {text}" for (verdict, text), own in names.items()]


def _probe_rows(matrix: Matrix, with_codes: bool, verbose: bool) -> list[list[str]]:
    return [
        [row.probe, *(_words(cell, with_codes, verbose) for cell in row.cells)]
        for row in matrix.rows
    ]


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


def _client_rows(matrix: Matrix) -> list[list[str]]:
    def verdict(column: Column, client: str) -> str:
        return answer.shown_verdict(column.clients.get(client, _ABSENT), column.complete)

    clients = dict.fromkeys(name for column in matrix.columns for name in column.clients)
    return [[name, *(verdict(column, name) for column in matrix.columns)] for name in clients]


def _score_rows(matrix: Matrix) -> list[list[str]]:
    scores = [column.score for column in matrix.columns]
    return [
        ["score", *map(_score_text, scores)],
        ["skipped, inconclusive", *(f"{own.skipped}, {own.inconclusive}" for own in scores)],
    ]


def _score_text(score: Score) -> str:
    if not score.grade:
        return "incomplete"
    return f"{score.value} ({score.grade})"


def _html_cell(cell: Cell | None) -> Child:
    if cell is None:
        return _ABSENT
    return pill(cell.standing), [tag("small", code) for code in cell.codes]


def _html_verdict(verdict: str, condition: str = "") -> Child:
    if verdict == _ABSENT:
        return verdict
    parts = [pill(verdict, answer.tone(verdict))]
    if condition:
        parts.append(tag("small", prose(condition)))
    return parts


def _html_capability_row(matrix: Matrix, name: str) -> list[Child]:
    cells = [_html_verdict(_verdict(one, name), _condition(one, name)) for one in matrix.columns]
    return [name, *cells]


def _html_probe_row(row: Row) -> list[Child]:
    name = (row.probe, tag("small", row.feature))
    return [name, *map(_html_cell, row.cells)]


def _html(matrix: Matrix) -> str:
    labels = [column.label for column in matrix.columns]
    title = " vs ".join(labels)
    heading = ["", *labels]
    verdicts = [_html_capability_row(matrix, name) for name in matrix.capabilities]
    clients = [[name, *map(_html_verdict, words)] for name, *words in _client_rows(matrix)]
    notes = [tag("p.quiet", note) for note in matrix.notes]
    return page(
        title,
        tag("header.card", tag("p.brand", "llm-handshake"), tag("h1", title), notes),
        section("Capabilities", tag("div.matrix", grid(heading, verdicts))),
        section("Endpoints", grid(heading, [*_about(matrix), *clients, *_score_rows(matrix)])),
        section("Probes", grid(heading, map(_html_probe_row, matrix.rows))),
    )
