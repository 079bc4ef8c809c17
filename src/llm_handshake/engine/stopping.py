"""When a finding stops the whole run, or the requests to one model."""

from __future__ import annotations

from typing import NamedTuple

from ..apis.models.api import MODELS
from ..findings.rule import Found
from ..probes.step import Step
from ..rules.errors.status import KEY_REJECTED
from .judge import Judged
from .plan import Planned

_NOT_IMPLEMENTED = 501


class Stop(NamedTuple):
    probe: str
    finding: Found

    @property
    def reason(self) -> str:
        return f"stopped after {self.finding.code} in {self.probe}"


class Stops:
    def __init__(self) -> None:
        self.of_run: Stop | None = None
        self.models_tried: set[str | None] = set()  # the kinds that have had their first reply
        self._of_models: dict[str | None, Stop] = {}  # by kind; the other models go on

    @property
    def first(self) -> Stop | None:
        """Why the pass is incomplete, if it is."""
        return self.of_run or next(iter(self._of_models.values()), None)

    def of_step(self, step: Step) -> Stop | None:
        if self.of_run or not step.inference:
            return self.of_run
        return self._of_models.get(step.model)

    def stop_run(self, stop: Stop) -> None:
        self.of_run = self.of_run or stop

    def consider(self, planned: Planned, judged: Judged) -> None:
        step = planned.step
        is_first = step.inference and step.model not in self.models_tried
        for finding in judged.findings:
            stop = Stop(planned.probe.name, finding)
            if _stops_run(step, finding):
                self.stop_run(stop)
            elif is_first and _stops_model(step, finding, judged.reply.status):
                self._of_models[step.model] = stop
                # With no model answering, the key or the URL is as likely the cause as the model.
                if not self.models_tried and finding.cause != "model":
                    self.stop_run(stop)
        if step.inference:
            self.models_tried.add(step.model)


def _stops_run(step: Step, finding: Found) -> bool:
    if finding.rule is KEY_REJECTED and step.api is MODELS:
        return True  # this request names no model, so the key itself is wrong
    return finding.rule.effect == "stops"


def _stops_model(step: Step, finding: Found, status: int | None) -> bool:
    """For the first reply of a model."""
    effect = finding.rule.effect
    if effect == "stops_if_first":
        return True
    if not step.plain:
        return False
    # Elsewhere a 501 refuses a feature. A plain request has none, so here it is a server error.
    return effect == "stops_if_plain" or (effect == "blocks" and status == _NOT_IMPLEMENTED)
