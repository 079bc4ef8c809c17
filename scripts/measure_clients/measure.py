"""One row of the table: a fault, against every SDK, in the scenarios that should provoke it."""

from __future__ import annotations

from collections.abc import Iterable

from outcomes import OK, outcome
from real_servers.install import Failure, say
from scenarios import Scenario, by_step
from sdks import Driver
from trials import Trial, run_check, run_scenario

from llm_handshake.mock.faults import Fault
from llm_handshake.report.model import Finding, Json
from llm_handshake.verdicts.clients.table import Cell, Place

Found = dict[str, dict[Place, Finding]]  # by step
_WORST_FIRST = ("raises", "wrong", "ok")
_BASIC_ROUTES = ("/chat/completions", "/models")
# The SDKs take other paths through their code for several calls, for a streamed schema and for errors.
_BASIC_PROBES = (
    "core",
    "tool-parallel-stream",
    "unicode-stream",
    "invalid-request",
    "unknown-model",
)


def findings_of(fault: Fault) -> Found:
    """The steps worth trying: the fault's own, and the basic ones in which it shows too."""
    found = run_check(fault, fault.probes or ("core",))
    if (codes := {place.code for places in found.values() for place in places}) != fault.codes:
        say(f"warning: {fault.name} raised {sorted(codes)}, not {sorted(fault.codes)}")
    if any(map(fault.covers, _BASIC_ROUTES)):
        basic = run_check(fault, _BASIC_PROBES)
        found = {
            **{step: places for step, places in basic.items() if places or not fault.codes},
            **found,
        }
    return found


class Measurer:
    """Measures one SDK."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self._healthy: dict[Scenario, Trial] = {}

    def healthy(self, scenario: Scenario) -> Trial:
        if scenario not in self._healthy:
            self._healthy[scenario] = trial = run_scenario(self.driver, scenario, ())
            if problem := _problem(scenario, trial):
                raise Failure(
                    f"{self.driver.client} fails on the healthy mock: {problem}\n{scenario}"
                )
        return self._healthy[scenario]

    def complete_all(self) -> int:
        """Runs every scenario against the healthy mock, and counts those that this SDK can make."""
        scenarios = dict.fromkeys(scenario for group in by_step().values() for scenario in group)
        return sum(not self.healthy(scenario).answer.get("unsupported") for scenario in scenarios)

    def cells(self, fault: Fault, found: Found) -> dict[str, Cell | None]:
        """The outcome at each step; None where the fault changed nothing that the SDK sent or received."""
        trials: dict[Scenario, Trial] = {}
        cells = {}
        for step, places in found.items():
            against = [
                finding
                for finding in places.values()
                if finding.cause != "model" and finding.severity != "note"
            ]
            outcomes = []
            for scenario in by_step().get(
                step, ()
            ):  # a full plan leaves out the knocks of the route map
                healthy = self.healthy(scenario)
                if healthy.answer.get("unsupported"):
                    continue
                if scenario not in trials:
                    trials[scenario] = run_scenario(self.driver, scenario, (fault,))
                trial = trials[scenario]
                if trial.fingerprint != healthy.fingerprint:
                    replies = [traffic.reply(scenario.api) for traffic in trial.traffic]
                    outcomes.append(outcome(trial.answer, healthy.answer, replies, against))
            cell = worst(outcomes)
            # Harm counts wherever it shows; being unharmed counts only where the fault does.
            cells[step] = None if cell == OK and fault.codes and not places else cell
        return cells


def _problem(scenario: Scenario, trial: Trial) -> str:
    """Why a healthy run cannot be the yardstick: the SDK raised, or did not hand over what the mock sent."""
    if trial.answer.get("unsupported"):
        return ""
    replies = [traffic.reply(scenario.api) for traffic in trial.traffic]
    error = trial.answer.get("error")
    if error and not (
        len(replies) == 1 and replies[0].refused and error["status"] == replies[0].status
    ):
        return str(error)
    for turn, reply in zip(trial.answer["turns"], replies, strict=False):
        for choice in reply.choices[:1]:
            names = [call["name"] for call in turn.get("calls", ())]
            if (
                (turn["text"] or "") != choice.text
                or choice.finish != "length"
                and len(names) != len(choice.calls)
            ):
                return f"it got {turn}"
    return outcome(trial.answer, trial.answer, replies, ())[1]


def worst(cells: Iterable[Cell | None]) -> Cell | None:
    return min(filter(None, cells), key=lambda cell: _WORST_FIRST.index(cell[0]), default=None)


def row_of(fault: Fault, found: Found, by_client: list[dict[str, Cell | None]]) -> Json:
    """In the form that llm_handshake.clients.table reads."""

    def written(steps: Iterable[str]) -> list[str | None]:
        worsts = (worst(cells[step] for step in steps) for cells in by_client)
        return [cell and ": ".join(filter(None, cell)) for cell in worsts]

    steps_at: dict[tuple[Place, tuple[str, ...]], list[str]] = {}
    for step, places in found.items():
        counted = {place.code for place, finding in places.items() if finding.cause != "model"}
        for place in places:
            steps_at.setdefault((place, tuple(sorted(counted - {place.code}))), []).append(step)
    whole = written(found)
    entries = [[*place, beside, written(steps)] for (place, beside), steps in steps_at.items()]
    findings = [entry[:-1] if entry[-1] == whole else entry for entry in entries]
    return {"codes": sorted(fault.codes), "clients": whole, "findings": findings}
