"""Render a saved JSON report, one finding of it, or several as a matrix. Nothing is gated."""

from __future__ import annotations

import argparse
from dataclasses import replace

from .. import reporting
from ..bench import is_bench
from ..common.errors import EXIT_OK, InputError, unknown
from ..formats import bug_report
from ..formats.matrix import FORMATS, build_matrix, render_matrix
from ..report.model import Report
from ..verdicts.gating import Gate
from .output import Outputs, add_output_arguments, render_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a saved JSON report, or - for standard input"
    )
    parser.add_argument(
        "--differences", action="store_true", help="in a matrix, show only what differs"
    )
    parser.add_argument(
        "--only", metavar="CODE", help="write the finding with this code as a bug report"
    )
    parser.add_argument(
        "--for",
        dest="for_clients",
        action="append",
        metavar="CLIENTS",
        help="show the capabilities with these clients",
    )
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if len(args.files) > 1:
        return _run_matrix(args)
    if args.differences:
        raise InputError("--differences needs at least two reports")
    report = reporting.load(args.files[0])
    if args.only is not None:
        return _run_bug_report(report, args)
    if args.for_clients:
        report = replace(report, for_clients=Gate((), False, args.for_clients, None).clients)
    outputs = Outputs(args, reporting.formats_of(report))
    outputs.write(lambda format, style: render_report(report, format, args.verbose, style))
    return EXIT_OK


def _run_bug_report(report: Report, args: argparse.Namespace) -> int:
    outputs = Outputs(args, bug_report.FORMATS)
    # A saved report may have a code that this version lacks.
    codes = {finding.code for result in report.results for finding in result.findings}
    if args.only not in codes:
        _check_code(args.only)
    page = bug_report.BugReport(report, args.only)
    outputs.write(lambda format, style: page.render(format, args.verbose, style))
    return EXIT_OK


def _check_code(code: str) -> None:
    from ..catalogue.registry import all_rules  # on use, because it loads every rule

    if code not in all_rules():
        raise unknown("code", code, all_rules(), "llm-handshake explain lists them")


def _run_matrix(args: argparse.Namespace) -> int:
    if args.only is not None or args.for_clients:
        raise InputError("--only and --for need a single report")
    outputs = Outputs(args, FORMATS)
    reports = [(path, reporting.load(path)) for path in args.files]
    for path, report in reports:
        if is_bench(report):
            raise InputError(
                f"{path} is a bench report, which cannot go in a matrix; "
                "use compare for two of them"
            )
    matrix = build_matrix(reports, args.differences)
    outputs.write(lambda format, style: render_matrix(matrix, format, args.verbose, style))
    return EXIT_OK
