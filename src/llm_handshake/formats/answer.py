"""The answer to "will my application work here?", which every format shows as one table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..common.words import listed
from ..report.model import Report
from ..verdicts.agents import PROTOCOL_ONLY, agent_results
from ..verdicts.capabilities import Capability, capabilities, not_offered
from ..verdicts.client_verdicts import client_verdicts
from ..verdicts.folding import Entry, fold
from ..verdicts.harm import worst_verdict

NOT_OFFERED = "not offered"
SO_FAR = "so far"  # takes the place of "works" in a run that did not finish
ORDER = ("works", SO_FAR, "limited", "breaks", "unknown", NOT_OFFERED)
_NOT_CHECKED = Capability("unknown", "nothing that this client uses was checked")


class Line(NamedTuple):
    """Capabilities that have the same verdict on the same condition."""

    verdict: str  # one of ORDER
    names: tuple[str, ...]
    condition: str = ""
    codes: tuple[str, ...] = ()  # of the findings that decided the verdict

    @property
    def text(self) -> str:
        return ": ".join(filter(None, (", ".join(self.names), self.condition)))

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """The most important sorts first: a harm before a doubt, and chat before another API."""
        in_another_api = all("." in name for name in self.names)
        return self.verdict == "unknown", in_another_api, self.verdict != "breaks"


class Table(NamedTuple):
    title: str
    lines: list[Line]

    def total(self, verdict: str) -> int:
        """How many capabilities have this verdict."""
        return sum(len(line.names) for line in self.lines if line.verdict == verdict)


def table_of(report: Report, most_absent: int | None = None) -> Table:
    """For the clients that --for named, or else for applications in general."""
    lines = _lines(report, report.for_clients)
    # A run that stopped before it learned anything has only its reason to show.
    if not report.complete and all(line.verdict == "unknown" for line in lines):
        return Table(_title(report), [])
    return Table(_title(report), lines + _absent(report, most_absent))


def agent_notes(report: Report) -> list[tuple[str, tuple[str, ...]]]:
    """For each agent that was checked: a sentence, and the lines that point it at the endpoint."""
    notes: list[tuple[str, tuple[str, ...]]] = []
    for result in agent_results(report):
        agent = result.agent
        is_shown = not report.for_clients or result.probe in report.for_clients
        if agent and is_shown and report.complete:
            sentence = f"Checked as {agent.title} {agent.version}. {PROTOCOL_ONLY}"
            if capabilities(report, result.probe)[result.probe].verdict == "breaks":
                notes.append((sentence, ()))
            else:
                notes.append((f"{sentence} To point it at this endpoint:", agent.configuration))
    return notes


def shown_verdict(verdict: str, complete: bool) -> str:
    """Nothing "works" in an incomplete run: the probes that did not run may have broken it."""
    if verdict == "works" and not complete:
        return SO_FAR
    return verdict


def tone(verdict: str) -> str:
    """The name of a verdict's colour."""
    return {SO_FAR: "unknown", NOT_OFFERED: "skip"}.get(verdict, verdict)


def _title(report: Report) -> str:
    title = "Capabilities"
    if report.for_clients:
        title += f" with {', '.join(report.for_clients)}"
    if not report.complete:
        return f"{title}, as far as the run got"
    if not report.for_clients:
        return title
    own = _capabilities(report, report.for_clients)
    return f"{title}: {worst_verdict(one.verdict for one in own.values())}"


def _capabilities(report: Report, clients: Sequence[str]) -> dict[str, Capability]:
    if not clients:
        return capabilities(report)
    by_name: dict[str, dict[str, Capability]] = {}
    for client in clients:
        own = capabilities(report, client) or {client: _NOT_CHECKED}
        for name, capability in own.items():
            by_name.setdefault(name, {})[client] = capability
    worst = {}
    for name, by_client in by_name.items():
        # A row that has a client's name is about that client alone.
        worst[name] = _worst(by_client, 1 if name in clients else len(clients))
    return worst


def _worst(by_client: dict[str, Capability], client_count: int) -> Capability:
    """A condition that holds for only some of the clients names them."""
    verdict = worst_verdict(one.verdict for one in by_client.values())
    clients: dict[str, list[str]] = {}  # by condition
    codes: list[str] = []
    for client, capability in by_client.items():
        if capability.verdict == verdict and capability.condition:
            clients.setdefault(capability.condition, []).append(client)
            codes += capability.codes
    conditions = []
    for condition, affected in clients.items():
        if len(affected) < client_count:
            condition += f" ({', '.join(affected)})"
        conditions.append(condition)
    return Capability(verdict, "; ".join(conditions), tuple(codes))


def _lines(report: Report, clients: Sequence[str]) -> list[Line]:
    lines: dict[tuple[str, str], Line] = {}
    for name, capability in _capabilities(report, clients).items():
        verdict = shown_verdict(capability.verdict, report.complete)
        condition = capability.condition
        if verdict == SO_FAR:
            condition = "no fault was found before the run stopped"
        line = lines.get((verdict, condition), Line(verdict, (), condition))
        deciding = capability.codes if verdict == "limited" else capability.codes[:1]
        codes = tuple(dict.fromkeys((*line.codes, *deciding)))
        lines[verdict, condition] = line._replace(names=(*line.names, name), codes=codes)
    return sorted(lines.values(), key=lambda line: ORDER.index(line.verdict))


def _absent(report: Report, most: int | None) -> list[Line]:
    names = not_offered(report)
    return [Line(NOT_OFFERED, (listed(names, most),))] if names else []


def client_rows(report: Report) -> list[tuple[str, str, str]]:
    """Each client, its verdict, and its exceptions. Empty with --for: the table then has them."""
    if report.for_clients:
        return []
    return [
        (name, shown_verdict(client.verdict, report.complete), _exceptions(report, name))
        for name, client in client_verdicts(report).items()
    ]


def _exceptions(report: Report, client: str) -> str:
    names: dict[str, list[str]] = {}
    for line in _lines(report, [client]):
        if line.verdict not in ("works", SO_FAR):
            names.setdefault(line.verdict, []).extend(line.names)
    return "; ".join(f"{verdict}: {', '.join(own)}" for verdict, own in names.items())


def problems(report: Report, table: Table | None = None) -> list[Entry]:
    """The findings: what stopped the run, what breaks or limits a capability, and the rest."""
    lines = table.lines if table else []
    harmed = [line for line in lines if line.verdict in ("breaks", "limited")]
    harmed.sort(key=lambda line: line.rank)
    deciding = [code for line in harmed for code in line.codes]

    def rank(entry: Entry) -> tuple[int, int]:
        if entry.label == "setup":
            return 0, 0
        is_blamed = entry.label != "inconclusive" and not entry.finding.ignored
        if is_blamed and entry.finding.code in deciding:
            return 1, deciding.index(entry.finding.code)
        return 2, entry.is_harmless_note

    entries = [entry for entry in fold(report.results) if not entry.is_absence]
    return sorted(entries, key=rank)  # stable, so the worse severity stays ahead
