"""Runs the probes' scripts during a pass. Each is resumed when the reply that it awaits is in."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ..findings.rule import Found
from ..probes.probe import Probe, Run
from ..probes.step import Step
from ..wire.reply import Reply


class Scripts:
    def __init__(self, probes: Iterable[Probe]) -> None:
        self.findings: dict[str, list[Found]] = {}  # of the scripts that have ended, by probe
        self.completed: dict[str, Step] = {}  # the steps that scripts have yielded, by name
        self._waiting: dict[str, tuple[Run, Step]] = {}  # by probe
        for probe in probes:
            if probe.script:
                run = probe.script.start()
                self._wait(probe.name, run, next(run))

    def is_running(self, probe: Probe) -> bool:
        return probe.name in self._waiting

    def resume(self, reply_to: Callable[[str], Reply | None]) -> None:
        """`reply_to` gives the reply to the step of a name, or None while it may still come."""
        for name in list(self._waiting):
            self._resume_one(name, reply_to)

    def _resume_one(self, probe: str, reply_to: Callable[[str], Reply | None]) -> None:
        while probe in self._waiting:
            run, awaited = self._waiting[probe]
            reply = reply_to(awaited.name)
            if reply is None:
                return
            try:
                self._wait(probe, run, run.send(reply))
            except StopIteration as end:
                del self._waiting[probe]
                self.findings[probe] = list(end.value)

    def _wait(self, probe: str, run: Run, step: Step) -> None:
        self._waiting[probe] = run, step
        self.completed.setdefault(step.name, step)
