"""What a pass has obtained so far: by request, and taken together for each probe."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..http.exchange import Exchange
from ..probes.probe import Probe
from ..report.model import Finding
from ..rules import blocked, settle
from ..wire.reply import Reply
from .plan import Plan


class Judged(NamedTuple):
    reply: Reply
    findings: list[Finding]
    company: int = 0  # our other requests in flight when it started


class Stop(NamedTuple):
    probe: str
    finding: Finding

    @property
    def reason(self) -> str:
        return f"stopped after {self.finding.code} in {self.probe}"


_UNSENT = Judged(Reply(Exchange(None), ""), [])


class Outcomes:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.probes = {probe.name: probe for probe in plan.probes}
        self.judged: dict[str, Judged] = {}  # by step
        self.dropped: dict[
            str, str
        ] = {}  # steps that are not sent, and why; no reason if a template had no input
        self.stop: Stop | None = None
        self.stopped_models: dict[str | None, Stop] = {}  # by kind; the other models go on
        self._owners = {planned.step.name: planned.probe.name for planned in plan.planned}
        self._findings: dict[str, list[Finding]] = {}  # of finished probes

    @property
    def stop_reason(self) -> str:
        """Why the pass stopped, for every model or for one. Empty when it did not."""
        stop = self.stop or next(iter(self.stopped_models.values()), None)
        return stop.reason if stop else ""

    def of(self, step: str) -> Judged:
        """A step that was not sent has an empty reply."""
        return self.judged.get(step, _UNSENT)

    def replies(self, probe: Probe) -> list[Reply]:
        return [self.of(step.name).reply for step in probe.all_steps]

    def finished(self, probe: Probe) -> bool:
        return all(self.settled(step.name) for step in probe.all_steps)

    def settled(self, step: str) -> bool:
        return step in self.judged or step in self.dropped

    def findings(self, probe: Probe) -> list[Finding]:
        """Those of its own replies, and then those of the replies taken together."""
        if probe.name in self._findings:
            return self._findings[probe.name]
        found = []
        names = [step.name for step in probe.all_steps]
        for position, name in enumerate(names):
            if self._owners[name] == probe.name and name not in names[:position]:
                own = self.of(name).findings
                # Of a borrowed step, only what kept it from serving this probe.
                kept = own if position < len(probe.steps) else filter(None, [blocked(own)])
                found += [replace(finding, request=position) for finding in kept]
        if not self.finished(probe):
            return settle(found)
        if probe.compare and not self.skip_reason(probe):
            # A rule over several replies may repeat what one of them showed alone.
            found += [
                finding for finding in probe.compare(*self.replies(probe)) if finding not in found
            ]
        return self._findings.setdefault(probe.name, settle(found))

    def earlier_findings(self, probe: Probe) -> list[Finding]:
        """Those of the replies that it borrows, and of the probes that it rests on."""
        found = [finding for step in probe.borrows for finding in self.of(step.name).findings]
        for needed in filter(None, map(self.probes.get, probe.needs)):
            found += self.findings(needed) + self.earlier_findings(needed)
        return found

    def lost_to(self, probe: Probe) -> Finding | None:
        """What another probe reported of the reply that this one rests on, if it left nothing to judge."""
        step = probe.all_steps[0].name
        owner = self._owners[step]
        if owner == probe.name or not blocked(self.of(step).findings):
            return None
        return min(
            self.findings(self.probes[owner]),
            key=lambda found: found.severity != "fail",
            default=None,
        )

    def skip_reason(self, probe: Probe) -> str:
        """Why one of the probe's own requests was not sent; a probe with none of its own goes by those it borrows."""
        return next(
            filter(None, (self.dropped.get(step.name) for step in probe.steps or probe.borrows)), ""
        )
