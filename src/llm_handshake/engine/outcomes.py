"""What a pass has obtained so far: by request, and taken together for each probe."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..findings.rule import Found
from ..findings.settling import blocked, settle
from ..probes.probe import Probe
from ..probes.step import Step
from ..rules.errors.complaints import demands_stream
from ..rules.http.framing import UNASKED_STREAM
from ..wire.jsontext import as_object, loads_or_none
from ..wire.reply import Reply
from .judge import Judged, not_sent
from .plan import Plan, Planned
from .scripts import Scripts
from .stopping import Stops


class Skip(NamedTuple):
    """Why a request was not sent, or why a probe counts as not run."""

    reason: str
    cause: Found | None = None


# For a template that its script had nothing to complete with. Its probe is still judged.
_NOT_NEEDED = Skip("")


class Outcomes:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.probes = {probe.name: probe for probe in plan.probes}
        self.judged: dict[str, Judged] = {}  # by step
        self.stops = Stops(plan)
        self.scripts = Scripts(plan.probes)
        self._dropped: dict[str, Skip] = {}  # by step
        # Those that must go alone stay last.
        self.in_order = sorted((*plan.planned, *plan.on_condition), key=lambda one: one.step.alone)
        self._planned = {planned.step.name: planned for planned in self.in_order}
        self._findings: dict[str, list[Found]] = {}  # of finished probes

    def record(self, planned: Planned, judged: Judged) -> None:
        self.judged[planned.step.name] = judged
        self.stops.consider(planned, judged)
        self.scripts.resume(self._settled_reply)

    def drop(self, step: str, skip: Skip) -> None:
        self._dropped[step] = skip
        self.scripts.resume(self._settled_reply)

    def of(self, step: Step) -> Judged:
        return self.judged.get(step.name) or not_sent(step.api)

    def finished(self, probe: Probe) -> bool:
        return all(self._is_settled(step.name) for step in probe.all_steps)

    def is_unneeded(self, probe: Probe) -> bool:
        """Whether it has a condition, and its script has asked for none of its requests."""
        is_asked_for = any(step.name in self.scripts.completed for step in probe.steps)
        return bool(probe.only_if) and not is_asked_for

    def _is_settled(self, step: str) -> bool:
        return step in self.judged or step in self._dropped

    def _settled_reply(self, step: str) -> Reply | None:
        if not self._is_settled(step):
            return None
        return self.of(self._planned[step].step).reply

    def needed_by(self, probe: Probe) -> list[Probe]:
        """The selected probes that it waits for."""
        return [self.probes[name] for name in (*probe.needs, *probe.unless) if name in self.probes]

    def reason_to_drop(self, planned: Planned) -> Skip | None:
        stop = self.stops.of_step(planned.step)
        if stop:
            return Skip(stop.reason, stop.finding)
        for needed in self.needed_by(planned.probe):
            skip = self._failure_of(needed, planned.probe)
            if skip and not self._is_spared(planned, needed):
                return skip
        if planned.step.completed_from and not self.scripts.is_running(planned.probe):
            return _NOT_NEEDED
        return None

    def _is_spared(self, planned: Planned, failed: Probe) -> bool:
        """A server that only streams fails a plain request, and may still serve a streamed one."""
        if not any(_wants_a_stream(self.of(step)) for step in failed.steps):
            return False
        body = as_object(loads_or_none(planned.request.body or b""))
        return planned.step.api.read_ask(body).stream

    def _failure_of(self, needed: Probe, probe: Probe) -> Skip | None:
        """Why `probe` cannot run after what happened to `needed`."""
        if not self.finished(needed):
            return None
        skip = self.skip_of(needed)
        if skip and needed.name in probe.needs:
            return skip
        finding = blocked(self.findings(needed))
        if finding is None or finding.rule.effect == "transient":
            return None
        if finding.rule.effect == "absent":
            return Skip(finding.message, finding)
        return Skip(f"needs {needed.name}, which had {finding.code}", finding)

    def skip_of(self, probe: Probe) -> Skip | None:
        """Why one of its requests was not sent. Borrowed ones count only if it has none itself."""
        for step in probe.steps or probe.borrowed:
            skip = self._dropped.get(step.name, _NOT_NEEDED)
            if skip is not _NOT_NEEDED:
                return skip
        return None

    def findings(self, probe: Probe) -> list[Found]:
        """Those of its own replies, and then those of its script."""
        if probe.name in self._findings:
            return self._findings[probe.name]
        found = self._findings_of_replies(probe)
        if not self.finished(probe):
            return settle(found)
        if not self.skip_of(probe):
            # A script may repeat what one of the replies showed alone.
            # Its finding is the one to keep, as it knows the request that was compared.
            scripted = self._findings_of_script(probe)
            found = [one for one in found if one not in scripted] + scripted
        self._findings[probe.name] = settle(found)
        return self._findings[probe.name]

    def _findings_of_replies(self, probe: Probe) -> list[Found]:
        found: list[Found] = []
        for step in probe.steps:
            if self._owner(step) == probe.name:
                found += self.of(step).findings
        for step in probe.borrowed:
            # Its own probe is not selected. Report only what kept it from serving this one.
            obstacle = blocked(self.of(step).findings)
            if obstacle and self._owner(step) == probe.name:
                found.append(obstacle)
        return found

    def _findings_of_script(self, probe: Probe) -> list[Found]:
        return [_with_steps(found, probe) for found in self.scripts.findings.get(probe.name, [])]

    def _owner(self, step: Step) -> str:
        return self._planned[step.name].probe.name

    def earlier_findings(self, probe: Probe) -> list[Found]:
        """Those of the replies that it borrows, and of the probes that it needs."""
        found = [finding for step in probe.borrowed for finding in self.of(step).findings]
        for name in probe.needs:
            if name in self.probes:
                needed = self.probes[name]
                found += self.findings(needed) + self.earlier_findings(needed)
        return found

    def lost_to(self, probe: Probe) -> Found | None:
        """For a probe whose first reply is borrowed and unusable: its owner's worst finding."""
        step = probe.all_steps[0]
        owner = self._owner(step)
        if owner == probe.name or not blocked(self.of(step).findings):
            return None
        reported = self.findings(self.probes[owner])
        return min(reported, key=lambda finding: finding.severity != "fail", default=None)


def _wants_a_stream(judged: Judged) -> bool:
    if any(finding.rule is UNASKED_STREAM for finding in judged.findings):
        return True
    return demands_stream(judged.reply)


def _with_steps(finding: Found, probe: Probe) -> Found:
    """A script's finding, with the request that shows it and the one that it was compared with."""
    step = finding.step or probe.all_steps[0].name
    read = probe.script.steps.values() if probe.script else ()
    other = next((one.name for one in (*read, *probe.steps) if one.name != step), "")
    return replace(finding, step=step, against=finding.against or other)
