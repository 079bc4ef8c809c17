"""Writes docs/clients.md from the shipped data. It needs no SDK."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from string import Template

from pins import ANTHROPIC_PYPI, NPM, PYPI, RUNTIMES
from rows import read_cells, table_of

from llm_handshake.formats.markup import code, escape, table
from llm_handshake.mock.faults import Fault, catalogue
from llm_handshake.report.model import CLIENTS, OPENAI_SDKS, Json
from llm_handshake.verdicts.clients.table import Effect, Effects


def render(rows: Json) -> str:
    faults = catalogue()
    measured = {faults[name]: read_cells(rows[name]["clients"]) for name in rows if name in faults}
    broken = [effects for effects in measured.values() if _harmed(effects)]
    topics: dict[str, list[str]] = {}
    for fault, effects in measured.items():
        topics.setdefault(fault.topic, []).append(_row(fault, effects))
    template = Template(Path(__file__).with_name("page.md").read_text(encoding="utf-8"))
    return template.substitute(
        faults=len(measured),
        forms=f"{sum(map(len, table_of(rows)['forms'].values())):,}",
        broken=len(broken),
        some=sum(len(_harmed(effects)) < len(effects) for effects in broken),
        totals=_totals(list(measured.values())),
        runtimes=_pins(RUNTIMES),
        pypi=_pins(PYPI | ANTHROPIC_PYPI),
        npm=_pins(NPM),
        sections="\n\n".join(_section(topic, lines) for topic, lines in topics.items()),
    )


def _pins(versions: dict[str, str]) -> str:
    return ", ".join(f"`{name}` {version}" for name, version in versions.items())


def _harmed(effects: Effects) -> list[str]:
    return [client for client, effect in effects.items() if effect.outcome != "ok"]


def _totals(measured: list[Effects]) -> str:
    kinds = ("raises", "wrong", "only in a helper", "ok", "not measured")
    lines = [["Client", *kinds]]
    for client in CLIENTS:
        counts = Counter(_kind(effects.get(client)) for effects in measured)
        lines.append([client, *(str(counts[kind]) for kind in kinds)])
    return "\n".join(table(lines))


def _kind(effect: Effect | None) -> str:
    if effect is None:
        return "not measured"
    return "only in a helper" if effect.limit else effect.outcome


def _section(topic: str, lines: list[str]) -> str:
    title = topic.replace("_", " ").replace(".", ": ").capitalize()
    head = [f"### {title}", "", "| Fault | Findings | Clients |", "| --- | --- | --- |"]
    return "\n".join(head + lines)


def _row(fault: Fault, effects: Effects) -> str:
    codes = ", ".join(map(code, sorted(fault.codes))) or "allowed"
    return f"| `{fault.name}`: {escape(fault.summary)} | {codes} | {_clients(effects)} |"


def _clients(effects: Effects) -> str:
    alike: dict[Effect, list[str]] = {}
    for client, effect in effects.items():
        alike.setdefault(effect, []).append(client)
    lines = []
    for effect in sorted(alike, key=lambda effect: effect.outcome == "ok"):
        clients = alike[effect]
        who = ", ".join(clients).replace(", ".join(OPENAI_SDKS), "all five")
        lines.append(f"{who}: {_describe(effect)}")
    return "<br>".join(lines) or "not measured"


def _describe(effect: Effect) -> str:
    if effect.outcome == "ok":
        return "ok"
    if effect.outcome == "wrong":
        text = f"**wrong**, {escape(effect.text)}"
    elif effect.text[0].islower():  # a description, not an exception
        text = f"**raises** {escape(effect.text)}"
    else:
        # A pipe ends a cell even inside a code span.
        text = "**raises** " + code(effect.text).replace("|", "\\|")
    return f"{text} (works, but {effect.limit})" if effect.limit else text
