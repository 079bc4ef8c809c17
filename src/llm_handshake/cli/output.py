"""The output and gate options that several commands share."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from .. import reporting
from ..common import files
from ..common.errors import (
    EXIT_FAILED,
    EXIT_INTERRUPTED,
    EXIT_OK,
    EXIT_REGRESSION,
    InputError,
    unknown,
)
from ..common.redact import printable
from ..common.words import listed
from ..formats.terminal import PLAIN, Style, style_for
from ..report.model import Report, Settings, Target
from ..verdicts.gating import Gate
from .for_clients import add_for_argument

if TYPE_CHECKING:
    from ..verdicts.comparison import Comparison
    from .baseline import Baseline

Renderer = Callable[[str, Style], str]  # from a format's name, and the style if that is text

_EXTENSIONS = {
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".xml": "junit",
}
# The arguments, of any command, that name files to read.
_INPUT_ARGUMENTS = ("baseline", "config", "ca_file", "request", "files")


def add_output_arguments(
    parser: argparse.ArgumentParser, formats: Sequence[str] = reporting.FORMATS
) -> None:
    group = parser.add_argument_group("output")
    # Both go to one list, because their order pairs them.
    group.add_argument(
        "--format",
        dest="outputs",
        action="append",
        type=lambda name: ("format", name),
        metavar="FORMAT",
        help=f"{', '.join(formats)} (default: text, or by the extension of --output)",
    )
    group.add_argument(
        "--output",
        dest="outputs",
        action="append",
        type=lambda path: ("output", path),
        metavar="FILE",
        help="also save the report, in the format of the extension; may be repeated",
    )
    group.add_argument(
        "--verbose",
        action="store_true",
        help="leave nothing out, and show how to reproduce findings",
    )


def add_gate_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("when to fail (by default, any failure exits 1)")
    group.add_argument(
        "--require",
        action="append",
        metavar="PROBES",
        help="these probes must pass, without warnings",
    )
    group.add_argument("--strict", action="store_true", help="every selected probe must pass")
    add_for_argument(group)
    group.add_argument(
        "--min-score", type=float, metavar="N", help="fail below this score, from 0 to 100"
    )
    group.add_argument(
        "--baseline",
        metavar="FILE",
        help="excuse the failures in this JSON report; new ones exit 3",
    )
    group.add_argument(
        "--allow-target-change",
        action="store_true",
        help="accept a baseline of another endpoint or model",
    )


class Outputs:
    """Where each format goes. The constructor refuses a path that cannot be written."""

    def __init__(
        self,
        args: argparse.Namespace,
        formats: Sequence[str] = reporting.FORMATS,
        inputs: Iterable[str] = (),
    ) -> None:
        wanted = _paired(args.outputs or [])
        for format, _ in wanted:
            _check_format(format, formats)
        self.files = [(format, path) for format, path in wanted if not files.is_stdout(path)]
        shown = [format for format, path in wanted if files.is_stdout(path)]
        if len(shown) > 1:
            raise InputError(
                "only one format can go to stdout; follow each other --format with --output FILE"
            )
        self.shown = shown[0] if shown else "text"
        self._check_places([*inputs, *_input_paths(args)])

    def _check_places(self, inputs: list[str]) -> None:
        taken: list[str] = []
        for _, path in self.files:
            files.check_writable(path)
            if files.is_special(path):
                continue
            if any(files.same_file(path, other) for other in inputs):
                raise InputError(f"--output {path} would overwrite a file that this command reads")
            if any(files.same_file(path, other) for other in taken):
                raise InputError(f"--output {path} is given twice")
            taken.append(path)

    def write(self, render: Renderer, keep_existing: bool = False) -> None:
        """Files come first, so that a closed pipe loses none. Stdout is written in any case."""
        render = cache(render)
        problems = []
        try:
            for format, path in self.files:
                if keep_existing and os.path.exists(path) and not files.is_special(path):
                    _say(f"{path} was left as it was")
                    continue
                try:
                    files.write_file(path, render(format, PLAIN))
                except InputError as error:
                    problems.append(str(error))
        finally:
            self._show(render)
        if problems:
            raise InputError("; ".join(problems))

    def _show(self, render: Renderer) -> None:
        # A document that goes to a file or a pipe is UTF-8, whatever the locale.
        is_document = self.shown != "text" and not sys.stdout.isatty()
        if is_document and isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        sys.stdout.write(render(self.shown, style_for(sys.stdout)))
        sys.stdout.flush()


class Delivery:
    """Takes a report to its outputs and through its gate.

    It checks the options early, so that a mistake in them costs no requests.
    """

    def __init__(self, args: argparse.Namespace) -> None:
        self._verbose: bool = args.verbose
        self._gate = Gate(args.require or (), args.strict, args.for_clients or (), args.min_score)
        self._outputs = Outputs(args)
        self._baseline = _load_baseline(args)

    def expect(self, probes: Iterable[str], target: Target, settings: Settings) -> None:
        """Checks the gate and the baseline against the planned run. Call before any traffic."""
        self._check(list(probes), Report((), target, settings))

    def finish(self, report: Report) -> int:
        """Writes every output, and returns the exit code."""
        report = replace(report, for_clients=self._gate.clients)
        if report.interrupted:
            self._write(report, None)
            return EXIT_INTERRUPTED
        comparison = None
        try:
            self._check([result.probe for result in report.results], report)
            comparison = self._compare(report)
        finally:
            self._write(report, comparison)
        return self._judge(report, comparison)

    def _check(self, probes: list[str], report: Report) -> None:
        self._gate.check_selected(probes)
        if self._baseline:
            self._baseline.check_comparable(report)

    def _compare(self, report: Report) -> Comparison | None:
        if not self._baseline:
            return None
        return self._baseline.compare(report, self._gate.clients)

    def _write(self, report: Report, comparison: Comparison | None) -> None:
        def render(format: str, style: Style) -> str:
            page = render_report(report, format, self._verbose, style)
            if self._baseline and comparison and format in ("text", "markdown"):
                page += "\n" + self._baseline.render(comparison, format, self._verbose, style)
            return page

        self._outputs.write(render, keep_existing=report.interrupted)

    def _judge(self, report: Report, comparison: Comparison | None) -> int:
        reasons = self._gate.unmet(report)
        changes = comparison.changes if comparison else ()
        regressions = [change.probe for change in changes if change.regression]
        if regressions:
            if report.complete:
                reasons.insert(0, f"regression against the baseline in {listed(regressions)}")
            say_unmet(reasons)
            return EXIT_REGRESSION
        failures = [] if comparison else self._gate.failures(report)
        clients = ",".join(self._gate.clients)
        if failures and clients and report.complete:
            reasons.insert(0, f"--for {clients} is stopped by {listed(failures)}")
        # A failure that ended the run is plain from the report, and needs no second line.
        if reasons and (report.complete or not failures):
            say_unmet(reasons)
        if reasons or failures:
            return EXIT_FAILED
        self._say_why_met(report, comparison)
        return EXIT_OK

    def _say_why_met(self, report: Report, comparison: Comparison | None) -> None:
        """Explains a gate that is met although the report shows a failure or a change."""
        remarks = []
        if any(result.status == "fail" for result in report.results):
            excuse = "known or ignored" if comparison else "ignored"
            remark = f"the failures are {excuse}"
            if self._gate.clients:
                remark += f", or do not harm {','.join(self._gate.clients)}"
            remarks.append(remark)
        changes = comparison.changes if comparison else ()
        excused = [change.probe for change in changes if change.excuse]
        if excused:
            remarks.append(f"the change in {listed(excused)} may be the model's luck")
        if remarks:
            _say(f"gate met: {'; '.join(remarks)}")


def render_report(report: Report, format: str, verbose: bool, style: Style) -> str:
    if format != "text":
        return reporting.render(report, format, verbose=verbose)
    page: str = reporting.renderer(report, format).render(report, verbose, style)
    return page


def _check_format(format: str, available: Sequence[str]) -> None:
    if format in available:
        return
    advice = f"choose from {', '.join(available)}"
    if format in reporting.FORMATS:
        raise InputError(f"the {format} format is not available here; {advice}")
    raise unknown("format", format, available, advice)


def _paired(options: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Formats with their paths, `-` for stdout.

    With as many formats as paths, they are paired in order. Otherwise a path takes the --format
    just before it, or else the format of its extension.
    """
    formats = [value for option, value in options if option == "format"]
    paths = [value for option, value in options if option == "output"]
    if len(formats) == len(paths):
        return list(zip(formats, paths, strict=True))
    pairs: list[tuple[str, str]] = []
    previous_option = None
    for option, value in options:
        if option == "format":
            pairs.append((value, "-"))
        elif previous_option == "format":
            format, _ = pairs.pop()
            pairs.append((format, value))
        else:
            extension = os.path.splitext(value)[1].lower()
            pairs.append((_EXTENSIONS.get(extension, "text"), value))
        previous_option = option
    return pairs


def _input_paths(args: argparse.Namespace) -> list[str]:
    paths: list[str] = []
    for name in _INPUT_ARGUMENTS:
        value = getattr(args, name, None)
        if isinstance(value, str):
            value = [value]
        paths += value or []
    return [path for path in paths if path]


def _load_baseline(args: argparse.Namespace) -> Baseline | None:
    if args.baseline is None:
        return None
    from .baseline import Baseline  # on use, because most runs have no baseline

    return Baseline(args.baseline, args.allow_target_change)


def say_unmet(reasons: list[str]) -> None:
    _say(f"gate not met: {'; '.join(reasons)}")


def _say(line: str) -> None:
    print(f"llm-handshake: {printable(line)}", file=sys.stderr)
