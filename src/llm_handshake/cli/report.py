"""Render a saved JSON report in another format, or several as a matrix. Nothing is gated."""

from __future__ import annotations

import argparse

from .. import reporting
from ..bench import is_bench
from ..common.errors import EXIT_OK, InputError
from ..formats.matrix import FORMATS, build_matrix, render_matrix
from .output import Outputs, add_output_arguments, render_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="a saved JSON report, or - for standard input"
    )
    parser.add_argument(
        "--differences", action="store_true", help="in a matrix, show only the probes that differ"
    )
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if len(args.files) > 1:
        return _run_matrix(args)
    if args.differences:
        raise InputError("--differences needs at least two reports")
    report = reporting.load(args.files[0])
    outputs = Outputs(args, reporting.formats_of(report))
    outputs.write(lambda format, style: render_report(report, format, args.verbose, style))
    return EXIT_OK


def _run_matrix(args: argparse.Namespace) -> int:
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
