"""A small latency profile, made with the plan, client, scheduler and rules of `check`."""

from __future__ import annotations

from collections.abc import Callable

from ..common.redact import Redactor
from ..config import Config
from ..engine.ledger import Ledger
from ..engine.plan import Plan, require_consent
from ..engine.records import check_ignored
from ..engine.run import Interrupted, Progress
from ..http.client import Client
from .model import DEFAULT_API, BenchReport
from .plan import DEFAULT_REQUESTS, build_bench_plan
from .results import report_of
from .timed import TimedPass


def run_bench(
    config: Config,
    requests: int = DEFAULT_REQUESTS,
    warmup: int | None = None,
    progress: Callable[[Progress], None] | None = None,
    api: str = DEFAULT_API,
) -> BenchReport:
    """Times streamed requests at `config.concurrency`.

    Raises InputError, before any traffic, if it cannot.
    """
    return run_bench_plan(build_bench_plan(config, requests, warmup, api), progress)


def run_bench_plan(plan: Plan, progress: Callable[[Progress], None] | None = None) -> BenchReport:
    require_consent(plan, see="bench --plan")
    check_ignored(plan.config.ignore)
    redact = Redactor(plan.config.secrets())
    ledger = Ledger(plan, redact, progress)
    with Client(plan.config) as client:
        timed = TimedPass(plan, client, ledger)
        try:
            timed.run()
            return report_of(timed, ledger, redact)
        except KeyboardInterrupt:
            raise Interrupted(report_of(timed, ledger, redact, interrupted=True)) from None
