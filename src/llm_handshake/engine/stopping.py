"""When a finding stops the whole run, or the requests to one model.

A 404 for the first chat request usually means a wrong base URL. But some servers have only another
API, such as Messages. If the plan has such an API, the stop is "in doubt", and other requests wait
for that API's first reply. If it is not found either, the run stops. If it is there, only the
missing API's requests are skipped.
"""

from __future__ import annotations

from typing import NamedTuple

from ..findings.rule import Found
from ..findings.settling import blocked
from ..probes.step import Step
from ..rules.errors.status import KEY_REJECTED, NOT_THERE, ROUTE_NOT_FOUND
from ..wire.api import Api
from .judge import Judged, is_lost
from .lapses import Lapses
from .plan import Plan, Planned

_NOT_IMPLEMENTED = 501
_MOST_LAPSES = 3  # in a row


class Stop(NamedTuple):
    probe: str
    finding: Found

    @property
    def reason(self) -> str:
        return f"stopped after {self.finding.code} in {self.probe}"


class Stops:
    def __init__(self, plan: Plan) -> None:
        self.of_run: Stop | None = None
        self.lapses = Lapses()
        self.models_tried: set[str | None] = set()  # the kinds that have had their first reply
        self._plan = plan
        self._of_models: dict[str | None, Stop] = {}  # by kind; the other models go on
        self._in_doubt: Stop | None = None
        self.of_absent_api: Stop | None = None  # the stop that was in doubt, if the URL is right
        self._absent_api: Api | None = None
        self._has_status = False  # something has answered in HTTP

    @property
    def first(self) -> Stop | None:
        """Why the pass is incomplete, if it is."""
        return self.of_run or next(iter(self._of_models.values()), None)

    def of_step(self, step: Step) -> Stop | None:
        if self.of_run or not step.inference:
            return self.of_run
        if step.api is self._absent_api and self.of_absent_api:
            return self.of_absent_api
        return self._of_models.get(step.model)

    def holds_back(self, step: Step) -> bool:
        return self._in_doubt is not None and not step.api.may_be_alone

    def stop_run(self, stop: Stop) -> None:
        self.of_run = self.of_run or stop

    def observe(self, planned: Planned, judged: Judged, started: float) -> None:
        """For each reply, even if its request will be sent again."""
        self._has_status |= judged.reply.status is not None
        self.lapses.observe(planned, judged, started)
        if len(self.lapses.in_a_row) >= _MOST_LAPSES:
            first = self.lapses.in_a_row[0]
            finding = self.lapses.explain(first.finding, run_stopped=True) or first.finding
            self.stop_run(Stop(first.planned.probe.name, finding))

    def consider(self, planned: Planned, judged: Judged) -> None:
        """For the reply that counts for a step."""
        step = planned.step
        is_first = step.inference and step.model not in self.models_tried
        if step.api.may_be_alone:
            self._settle_doubt(judged)
        elif is_first and step.model == "chat" and self._raises_doubt(planned, judged):
            return
        for finding in judged.findings:
            stop = Stop(planned.probe.name, finding)
            if self._stops_run(planned, finding):
                self.stop_run(stop)
            elif is_first and _stops_model(step, finding, judged.reply.status):
                self._of_models[step.model] = stop
                # With no model answering, the key or the URL is as likely the cause as the model.
                if not self.models_tried and finding.cause != "model":
                    self.stop_run(stop)
        if step.inference and not is_lost(judged):
            self.models_tried.add(step.model)

    def _raises_doubt(self, planned: Planned, judged: Judged) -> bool:
        """Whether this route is not found, and the plan has another that may be there alone."""
        finding = blocked(judged.findings)
        if finding is None or finding.rule is not ROUTE_NOT_FOUND or self._absent_api:
            return False
        if not any(one.step.plain and one.step.api.may_be_alone for one in self._plan.planned):
            return False
        self._in_doubt = Stop(planned.probe.name, finding)
        self._absent_api = planned.step.api
        return True

    def _settle_doubt(self, judged: Judged) -> None:
        if self._in_doubt is None:
            return
        if judged.reply.status in (None, *NOT_THERE) or is_lost(judged):
            self.stop_run(self._in_doubt)
        else:
            self.of_absent_api = self._in_doubt
        self._in_doubt = None

    def _stops_run(self, planned: Planned, finding: Found) -> bool:
        if finding.rule is KEY_REJECTED:
            # A key may work for a model, and yet not for the model list or for another route.
            if not planned.step.api.takes_model:
                return not self._plan.inference_requests
            return self.lapses.has_answered(planned)
        if finding.rule.effect == "transient":
            # With no sign of an HTTP server, the address is the likely cause.
            return not self._plan.adapts or not self._has_status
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
