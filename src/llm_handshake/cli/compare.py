"""Find regressions between two saved JSON reports, such as a new fault or a probe now missing."""

from __future__ import annotations

import argparse
from functools import partial

from .. import reporting
from ..bench import is_bench
from ..bench.comparison import Tolerance, compare_benches
from ..bench.formats.changes import render_bench_comparison
from ..common.errors import EXIT_OK, EXIT_REGRESSION
from ..formats.changes import FORMATS, render_comparison
from .output import Outputs, add_output_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="the earlier report")
    parser.add_argument("after", metavar="AFTER", help="the later report; a regression exits 3")
    parser.add_argument(
        "--allow-target-change", action="store_true", help="accept another endpoint or model"
    )
    parser.add_argument(
        "--max-cost-increase",
        type=float,
        metavar="PERCENT",
        help="also take a larger rise in cost as a regression",
    )
    add = parser.add_argument_group("bench reports").add_argument
    add(
        "--tolerance", type=float, metavar="PERCENT", help="how far a figure may move (default: 20)"
    )
    add(
        "--tolerance-ms",
        type=float,
        metavar="MS",
        help="how far a time may always move (default: 5)",
    )
    add_output_arguments(parser, FORMATS)


def run(args: argparse.Namespace) -> int:
    outputs = Outputs(args, FORMATS, [args.before, args.after])
    before, after = reporting.load(args.before), reporting.load(args.after)
    options = {
        "allow_target_change": args.allow_target_change,
        "max_cost_increase": args.max_cost_increase,
    }
    tolerance = {"percent": args.tolerance, "ms": args.tolerance_ms}
    given = {name: value for name, value in tolerance.items() if value is not None}
    if is_bench(before) or given:
        shifts = compare_benches(before, after, Tolerance(**given), **options)
        render = partial(render_bench_comparison, shifts)
        regressed = shifts.regressed
    else:
        comparison = reporting.compare(before, after, **options)
        render = partial(render_comparison, comparison)
        regressed = comparison.regressed
    outputs.write(lambda format, style: render(format, args.verbose, style))
    return EXIT_REGRESSION if regressed else EXIT_OK
