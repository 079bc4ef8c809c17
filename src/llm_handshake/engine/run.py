"""Sends a plan, applies the rules, and decides when to stop."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from ..common.redact import Redactor
from ..config import (
    DEFAULT_OUTPUT_TOKENS,
    DEFAULT_TIMEOUT,
    MOST_CONCURRENCY,
    TOKEN_LIMIT_FIELDS,
    Config,
)
from ..config.endpoint import fingerprint, origin, private_parts
from ..http.client import Client
from ..report.completeness import nothing_answered
from ..report.model import Report, Result, Settings, Target
from ..verdicts.workarounds import with_workarounds
from ..wire.api import Dialect
from .commands import check_command
from .learned import Learned
from .ledger import Ledger, Progress
from .merge import assign_origins, merge_passes, repairs_of
from .outcomes import Outcomes
from .plan import Plan, build_plan, require_consent
from .records import Recorder, check_ignored, quoted_name, stamped
from .results import results_of, without_unneeded
from .schedule import Pass
from .stopping import Stop

__all__ = [
    "Interrupted",
    "Progress",
    "answering",
    "bare_report",
    "run_checks",
    "run_plan",
    "settings_of",
    "target_of",
]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a run. `report` has the results that were already paid for."""

    def __init__(self, report: Report) -> None:
        super().__init__()
        self.report = report


def run_checks(config: Config, progress: Callable[[Progress], None] | None = None) -> Report:
    """Runs the configured probes. Raises InputError, before any traffic, if it cannot."""
    return run_plan(build_plan(config), progress)


def run_plan(plan: Plan, progress: Callable[[Progress], None] | None = None) -> Report:
    require_consent(plan)
    check_ignored(plan.config.ignore)
    redact = Redactor(plan.config.secrets())
    ledger = Ledger(plan, redact, progress)
    with ExitStack() as stack:
        sides = [_Side(one, stack.enter_context(Client(one.config)), redact) for one in plan.sides]
        try:
            for side in sides:
                side.run(ledger)
            return _report(sides, ledger, redact)
        except KeyboardInterrupt:
            for side in sides:
                side.end_pass()
            raise Interrupted(replace(_report(sides, ledger, redact), interrupted=True)) from None


class _Side:
    """The passes over one endpoint. Only the current pass keeps its replies in memory."""

    def __init__(self, plan: Plan, client: Client, redact: Redactor) -> None:
        self.plan = plan
        self.target = target_of(plan.config)
        self.passes: list[list[Result]] = []
        self.stop: Stop | None = None
        self.stop_reason = ""  # of the first pass that stopped, even if only for one model
        self.learned = Learned(plan)
        self._is_down = False  # then no further pass is made
        self._client = client
        self._redact = redact
        self._current: Pass | None = None

    def run(self, ledger: Ledger) -> None:
        while len(self.passes) < self.plan.config.repeat and not self._is_down:
            self._current = Pass(self.plan, self._client, ledger, self.learned)
            self._current.run()
            self.end_pass()

    def end_pass(self) -> None:
        outcomes = self._current
        if outcomes is None:
            return
        if not self.passes:
            self.target = answering(outcomes, self._redact)
        results = results_of(outcomes, Recorder(self.plan.config, self._redact))
        # In one statement, so that Ctrl-C cannot count a pass twice.
        self.passes, self._current = [*self.passes, results], None
        self.stop = outcomes.stops.of_run
        only_lapses = outcomes.stops.lapses.in_a_row and nothing_answered(results)
        self._is_down = bool(self.stop or only_lapses)
        self.stop_reason = self.stop_reason or _why_incomplete(outcomes, results)


def _why_incomplete(outcomes: Outcomes, results: list[Result]) -> str:
    stop = outcomes.stops.first
    if stop:
        return stop.reason
    return nothing_answered(results)


def bare_report(config: Config, target: Target, repeat: int, ledger: Ledger) -> Report:
    """Everything about a run but its results."""
    return stamped(Report((), target, replace(settings_of(config), repeat=repeat), ledger.totals()))


def _report(sides: list[_Side], ledger: Ledger, redact: Redactor) -> Report:
    front = sides[0]
    config = front.plan.config
    tuning = front.learned.calibration.tuning
    report = replace(
        bare_report(config, front.target, len(front.passes), ledger),
        results=without_unneeded(front.plan, merge_passes(front.passes)),
        stopped=front.stop_reason,
        planned_runs=config.repeat,
        selection=tuple(config.probes),
        adaptations=(*front.plan.changes_to_requests, *front.learned.adaptations),
    )
    for upstream in sides[1:]:
        report = _with_upstream(report, upstream)
    limit_fields = tuning.limit_member, tuning.other_limit_member
    report = replace(report, results=with_workarounds(report.results, *limit_fields))
    if not front.plan.inference_requests and not front.stop:
        command = check_command(config, "app", {"chat"}, inference=True)
        report = replace(report, next_command=redact(command))
    return report


def _with_upstream(report: Report, upstream: _Side) -> Report:
    results = merge_passes(upstream.passes)
    stop_finding = upstream.stop.finding if upstream.stop else None
    stopped = report.stopped
    if upstream.stop_reason and not stopped:
        stopped = f"on the upstream, {upstream.stop_reason}"
    return replace(
        report,
        results=assign_origins(report.results, results, stop_finding),
        repairs=repairs_of(report.results, results),
        upstream=upstream.target,
        stopped=stopped,
    )


def settings_of(config: Config) -> Settings:
    """As configured, whatever the run adapts, so that reports stay comparable."""
    return Settings(
        config.max_output_tokens or DEFAULT_OUTPUT_TOKENS,
        config.token_limit_field or TOKEN_LIMIT_FIELDS[0],
        float(config.timeout or DEFAULT_TIMEOUT),
        config.concurrency or MOST_CONCURRENCY,
        config.repeat,
    )


def target_of(config: Config) -> Target:
    redact = Redactor(config.secrets())
    others = {kind: redact(model) for kind, model in config.models.items() if kind != "chat"}
    return Target(
        redact(origin(config.base_url)),
        redact(config.model or ""),
        fingerprint(config.base_url, config.model),
        others,
        redact(config.name),
        redact(config.server_version),
    )


def answering(outcomes: Outcomes, redact: Redactor) -> Target:
    """The target, with the names that the server gives itself and its model.

    They are the only text from the server in a report without evidence.
    """
    config = outcomes.plan.config
    redact = redact.also(private_parts(config.base_url, config.models.values()))
    server = model = ""
    for judged in outcomes.judged.values():
        reply = judged.reply
        server = server or reply.headers.get("server", "")
        if isinstance(reply.api, Dialect) and reply.asked.get("model") == reply.model:
            model = model or reply.answered_model
    return replace(
        target_of(config),
        server_header=quoted_name(server, redact),
        answered_model=quoted_name(model, redact),
    )
