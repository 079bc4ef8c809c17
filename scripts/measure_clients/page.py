"""Writes docs/clients.md from the shipped data. It needs no SDK."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from string import Template

from pins import NPM, PYPI, RUNTIMES

from llm_handshake.formats.markup import code, escape, table
from llm_handshake.mock.faults import Fault, catalogue
from llm_handshake.report.model import CLIENTS, Json
from llm_handshake.verdicts.clients.table import Cell, Cells, read_cells


def render(rows: Json) -> str:
    faults = catalogue()
    measured = {name: read_cells(row["clients"]) for name, row in rows.items() if name in faults}
    broken = [cells for cells in measured.values() if _harmed(cells)]
    topics = dict.fromkeys(faults[name].topic for name in measured)
    sections = (
        _section(
            topic,
            {
                faults[name]: cells
                for name, cells in measured.items()
                if faults[name].topic == topic
            },
        )
        for topic in topics
    )
    return Template(Path(__file__).with_name("page.md").read_text(encoding="utf-8")).substitute(
        faults=len(measured),
        broken=len(broken),
        some=sum(len(_harmed(cells)) < len(cells) for cells in broken),
        totals=_totals(list(measured.values())),
        runtimes=_pins(RUNTIMES),
        pypi=_pins(PYPI),
        npm=_pins(NPM),
        sections="\n\n".join(sections),
    )


def _pins(versions: dict[str, str]) -> str:
    return ", ".join(f"`{name}` {version}" for name, version in versions.items())


def _harmed(cells: Cells) -> list[str]:
    return [client for client, (outcome, _) in cells.items() if outcome != "ok"]


def _totals(measured: list[Cells]) -> str:
    kinds = ("raises", "wrong", "ok", "not measured")
    counts = {
        client: Counter(cells.get(client, kinds[-1:])[0] for cells in measured)
        for client in CLIENTS
    }
    rows = [[client, *(str(counts[client][kind]) for kind in kinds)] for client in CLIENTS]
    return "\n".join(table([["Client", *kinds], *rows]))


def _section(topic: str, measured: dict[Fault, Cells]) -> str:
    rows = [
        [
            f"`{fault.name}`: {escape(fault.summary)}",
            ", ".join(map(code, sorted(fault.codes))) or "allowed",
            _effects(cells),
        ]
        for fault, cells in measured.items()
    ]
    lines = (
        "| " + " | ".join(row) + " |"
        for row in [["Fault", "Findings", "Clients"], ["---"] * 3, *rows]
    )
    return f"### {topic.replace('_', ' ').capitalize()}\n\n" + "\n".join(lines)


def _effects(cells: Cells) -> str:
    alike: dict[Cell, list[str]] = {}
    for client, cell in cells.items():
        alike.setdefault(cell, []).append(client)
    lines = []
    for (outcome, detail), clients in sorted(alike.items(), key=lambda item: item[0][0] == "ok"):
        message = code(detail).replace("|", "\\|")  # a pipe ends a cell even inside a code span
        said = {
            "raises": f"**raises** {message}",
            "wrong": f"**wrong**, {escape(detail)}",
            "ok": "ok",
        }[outcome]
        lines.append(
            f"{'all five' if len(clients) == len(CLIENTS) else ', '.join(clients)}: {said}"
        )
    return "<br>".join(lines) or "not measured"


def is_stale(fault: Fault, rows: Json) -> bool:
    """Whether the fault has no row, or one from before it raised its present codes."""
    return fault.name not in rows or fault.codes != set(rows[fault.name]["codes"])
