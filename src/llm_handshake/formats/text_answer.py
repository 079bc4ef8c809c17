"""The table of capabilities for a terminal, made to fit a number of lines."""

from __future__ import annotations

from .answer import ORDER, Line, tone
from .terminal import Style

_WIDTH = len("limited")  # of the column of verdicts. "not offered" runs over.


def table_lines(lines: list[Line], style: Style, room: int | None) -> list[str]:
    """Every capability is named. With too little room, the least important lose the condition."""
    written = _written(lines, style)
    if room is None:
        return written
    conditional = sorted((line for line in lines if line.condition), key=lambda line: line.rank)
    kept = len(conditional)  # the first round keeps every condition, and only shortens the names
    while len(written) > room and kept >= 0:
        shorter = _merged(lines, conditional[kept:])
        written = _written([line._replace(names=_by_api(line.names)) for line in shorter], style)
        kept -= 1
    return written


def _by_api(names: tuple[str, ...]) -> tuple[str, ...]:
    """With each prefix once, as in `responses.{chat, usage}`."""
    groups: dict[str, list[str]] = {}
    for name in names:
        api, _, own = name.rpartition(".")
        groups.setdefault(api, []).append(own)
    shorter = groups.pop("", [])
    for api, own_names in groups.items():
        if len(own_names) == 1:
            shorter.append(f"{api}.{own_names[0]}")
        else:
            shorter.append(f"{api}.{{{', '.join(own_names)}}}")
    return tuple(shorter)


def _merged(lines: list[Line], shortened: list[Line]) -> list[Line]:
    """With one line for each verdict in the place of the shortened lines."""
    merged = [line for line in lines if line not in shortened]
    for verdict in ORDER:
        alike = [line for line in shortened if line.verdict == verdict]
        names = tuple(name for line in alike for name in line.names)
        if len(alike) > 1:
            merged.append(Line(verdict, names, "--verbose says why"))
        else:
            merged += alike
    return sorted(merged, key=lambda line: ORDER.index(line.verdict))


def _written(lines: list[Line], style: Style) -> list[str]:
    written = []
    for line in lines:
        width = max(len(line.verdict), _WIDTH)
        verdict = style.paint(line.verdict, tone(line.verdict))
        lead = f"  {verdict}{' ' * (width - len(line.verdict))}  "
        written += style.hang(lead, width + 4, line.text, "  ")
    return written
