"""The table of capabilities for a terminal, made to fit a number of lines."""

from __future__ import annotations

from .answer import NOT_OFFERED, ORDER, Line, Table, tone
from .terminal import Style


def table_lines(table: Table, style: Style, room: int | None) -> list[str]:
    """Every capability is named. If there is too little room, the last lose their conditions."""
    conditional = [line for line in table.lines if line.condition]
    conditional.sort(key=lambda line: line.rank)
    lines = _written(table.lines, style)
    kept = len(conditional)
    while room is not None and len(lines) > room and kept > 0:
        kept -= 1
        lines = _written(_merged(table.lines, conditional[kept:]), style)
    return [style.paint(table.title, "bold"), *lines]


def _merged(lines: list[Line], shortened: list[Line]) -> list[Line]:
    """With one line for each verdict in the place of the shortened lines."""
    merged = [line for line in lines if line not in shortened]
    for verdict in ORDER:
        alike = [line for line in shortened if line.verdict == verdict]
        names = tuple(name for line in alike for name in line.names)
        if len(alike) > 1:
            merged.append(Line(verdict, names, "see --verbose"))
        else:
            merged += alike
    return sorted(merged, key=lambda line: ORDER.index(line.verdict))


def _written(lines: list[Line], style: Style) -> list[str]:
    has_absent = any(line.verdict == NOT_OFFERED for line in lines)
    width = len(NOT_OFFERED if has_absent else "limited")
    written = []
    for line in lines:
        verdict = style.paint(line.verdict, tone(line.verdict))
        lead = f"  {verdict}{' ' * (width - len(line.verdict))}  "
        written += style.hang(lead, width + 4, line.text, "  ")
    return written
