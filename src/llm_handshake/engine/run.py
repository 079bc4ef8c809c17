"""Sends a plan, applies the rules, and decides when to stop."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from ..common.redact import Redactor
from ..config import DEFAULT_OUTPUT_TOKENS, Config
from ..config.endpoint import fingerprint, origin, private_parts
from ..http.client import Client
from ..report.completeness import nothing_answered
from ..report.model import Report, Result, Settings, Target
from ..wire.api import Dialect
from .calibration import Calibration
from .commands import check_command
from .ledger import Ledger, Progress
from .merge import assign_origins, merge_passes, repairs_of
from .outcomes import Outcomes
from .plan import Plan, build_plan, require_consent
from .records import Recorder, check_ignored, quoted_name, stamped
from .results import results_of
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
    """Runs the configured probes. Raises InputError, before any traffic, if they cannot be run as given."""
    return run_plan(build_plan(config), progress)


def run_plan(plan: Plan, progress: Callable[[Progress], None] | None = None) -> Report:
    require_consent(plan)
    check_ignored(plan.config.ignore)
    redact = Redactor(plan.config.secrets())
    ledger = Ledger(plan, redact, progress)
    with ExitStack() as stack:
        sides = [
            _Side(one, stack.enter_context(Client(one.config)), redact)
            for one in (plan, plan.upstream)
            if one
        ]
        try:
            for side in sides:
                side.run(ledger)
            return _report(sides, ledger, redact)
        except KeyboardInterrupt:
            for side in sides:
                side.end_pass()
            raise Interrupted(replace(_report(sides, ledger, redact), interrupted=True)) from None


class _Side:
    """The passes over one endpoint. Each becomes results as it ends, so the replies of only one are in memory."""

    def __init__(self, plan: Plan, client: Client, redact: Redactor) -> None:
        self.plan = plan
        self.target = target_of(plan.config)
        self.passes: list[list[Result]] = []
        self.stop: Stop | None = None
        self.stop_reason = ""  # of the first pass that stopped, even if only for one model
        self.calibration = Calibration(plan.config)
        self._client = client
        self._redact = redact
        self._current: Pass | None = None

    def run(self, ledger: Ledger) -> None:
        while len(self.passes) < self.plan.config.repeat and not self.stop:
            self._current = Pass(self.plan, self._client, ledger, self.calibration)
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
        stop = outcomes.stops.first
        reason = stop.reason if stop else nothing_answered(results)
        self.stop_reason = self.stop_reason or reason


def bare_report(config: Config, target: Target, repeat: int, ledger: Ledger) -> Report:
    """Everything about a run but its results."""
    return stamped(Report((), target, replace(settings_of(config), repeat=repeat), ledger.totals()))


def _report(sides: list[_Side], ledger: Ledger, redact: Redactor) -> Report:
    front, config = sides[0], sides[0].plan.config
    report = replace(
        bare_report(config, front.target, len(front.passes), ledger),
        results=merge_passes(front.passes),
        stopped=front.stop_reason,
        planned_runs=config.repeat,
        adaptations=tuple(front.calibration.adaptations),
    )
    for behind in sides[1:]:
        upstream = merge_passes(behind.passes)
        results = assign_origins(report.results, upstream, behind.stop and behind.stop.finding)
        report = replace(
            report,
            results=results,
            repairs=repairs_of(report.results, upstream),
            upstream=behind.target,
        )
        if behind.stop_reason and not report.stopped:
            report = replace(report, stopped=f"on the upstream, {behind.stop_reason}")
    if not front.plan.inference_requests and not front.stop:
        report = replace(
            report, next_command=redact(check_command(config, "core", {"chat"}, inference=True))
        )
    return report


def settings_of(config: Config) -> Settings:
    tokens = config.max_output_tokens or DEFAULT_OUTPUT_TOKENS
    return Settings(
        tokens, config.token_limit_field, float(config.timeout), config.concurrency, config.repeat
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
    """The target with what it says of itself: the only text of the server's in a report without evidence."""
    config = outcomes.plan.config
    redact = redact.also(private_parts(config.base_url, config.models.values()))
    replies = [judged.reply for judged in outcomes.judged.values()]
    chats = (
        reply
        for reply in replies
        if isinstance(reply.api, Dialect) and reply.asked.get("model") == reply.model
    )
    models = (reply.answered_model for reply in chats)
    servers = (reply.headers.get("server", "") for reply in replies)
    server, model = (
        quoted_name(next(filter(None, texts), ""), redact) for texts in (servers, models)
    )
    return replace(target_of(config), server_header=server, answered_model=model)
