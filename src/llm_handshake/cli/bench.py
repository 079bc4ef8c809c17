"""Measure latency with a few streamed requests, and judge every reply. It is not a load test."""

from __future__ import annotations

import argparse

from ..bench import FORMATS, Thresholds, build_bench_plan, run_bench_plan
from ..bench.figures import PERCENTILES
from ..bench.model import DEFAULT_API, MEASURES
from ..bench.plan import DEFAULT_CONCURRENCY, DEFAULT_REQUESTS
from ..common.errors import EXIT_FAILED, EXIT_INTERRUPTED, EXIT_OK
from ..common.words import flag_of
from ..engine.plan_view import PLAN_FORMATS, plan_as_text
from ..engine.run import Interrupted
from ..report.model import Report
from .options import (
    LimitDefaults,
    add_endpoint_arguments,
    add_finding_arguments,
    add_limit_arguments,
    config_from,
)
from .output import Outputs, add_output_arguments, render_report, say_unmet
from .progress import live_progress

_LIMIT_DEFAULTS = LimitDefaults(
    timeout="20", tokens="128", field="max_tokens", concurrency=str(DEFAULT_CONCURRENCY)
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_endpoint_arguments(parser)
    _add_workload_arguments(parser)
    add_limit_arguments(parser, _LIMIT_DEFAULTS)
    add_finding_arguments(parser)
    _add_threshold_arguments(parser)
    add_output_arguments(parser, FORMATS)


def _add_workload_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("workload").add_argument
    add("--api", metavar="NAME", help=f"chat, responses or messages (default: {DEFAULT_API})")
    add(
        "--requests",
        type=int,
        metavar="N",
        help=f"how many to measure (default: {DEFAULT_REQUESTS})",
    )
    add(
        "--warmup",
        type=int,
        metavar="N",
        help="how many to send first (default: one, then one for each connection)",
    )
    add(
        "--plan",
        action="store_true",
        help="print the requests, as text or JSON; send and write nothing",
    )


def _add_threshold_arguments(parser: argparse.ArgumentParser) -> None:
    title = "when to fail (by default, any error or failed rule exits 1)"
    add = parser.add_argument_group(title).add_argument
    for name, label in MEASURES.items():
        add(flag_of(f"max_{name}"), type=float, metavar="MS", help=f"fail above this {label}")
    add(
        "--percentile",
        type=int,
        choices=PERCENTILES,
        help="the percentile that those apply to (default: 95)",
    )
    add(
        "--min-tokens-per-second",
        type=float,
        metavar="N",
        help="fail below this median speed of a request",
    )
    add(
        "--max-error-rate",
        type=float,
        metavar="PERCENT",
        help="allow this share of errors (default: 0)",
    )
    add("--strict", action="store_true", default=None, help="fail on warnings too")


def run(args: argparse.Namespace) -> int:
    given = {name: value for name, value in vars(args).items() if value is not None}
    concurrency = given.get("concurrency", DEFAULT_CONCURRENCY)
    requests = given.get("requests", DEFAULT_REQUESTS)
    config = config_from(args, {"concurrency": concurrency}, sending=not args.plan)
    plan = build_bench_plan(config, requests, args.warmup, given.get("api", DEFAULT_API))
    thresholds = Thresholds(**{name: given[name] for name in Thresholds._fields if name in given})
    thresholds.check(requests)
    outputs = Outputs(args, FORMATS)
    if args.plan:
        print(PLAN_FORMATS.get(outputs.shown, plan_as_text)(plan))
        return EXIT_OK
    try:
        with live_progress() as progress:
            report = run_bench_plan(plan, progress)
    except Interrupted as interruption:
        _write(outputs, interruption.report, args.verbose)
        return EXIT_INTERRUPTED
    _write(outputs, report, args.verbose)
    reasons = thresholds.unmet(report)
    if reasons:
        say_unmet(reasons)
        return EXIT_FAILED
    return EXIT_OK


def _write(outputs: Outputs, report: Report, verbose: bool) -> None:
    outputs.write(
        lambda format, style: render_report(report, format, verbose, style),
        keep_existing=report.interrupted,
    )
