"""The report that --baseline names."""

from __future__ import annotations

from collections.abc import Sequence

from .. import reporting
from ..common.errors import InputError
from ..formats.changes import render_comparison
from ..formats.terminal import Style
from ..report.model import Report
from ..verdicts.comparison import Comparison, check_comparable, differences, unfit_as_baseline
from ..verdicts.pairing import by_probe


class Baseline:
    def __init__(self, path: str, allow_target_change: bool) -> None:
        self._report = reporting.load(path)
        self._allow_target_change = allow_target_change
        if not self._report.complete:
            raise InputError(f"--baseline: {path} {unfit_as_baseline(self._report)}")
        by_probe(self._report)  # refuses a probe that is there twice

    def check_comparable(self, report: Report) -> None:
        try:
            check_comparable(self._report, report, self._allow_target_change)
        except InputError as error:
            raise InputError(f"--baseline: {error}") from None

    def compare(self, report: Report, clients: Sequence[str]) -> Comparison:
        return differences(self._report, report, as_baseline=True, clients=clients)

    def render(self, comparison: Comparison, format: str, verbose: bool, style: Style) -> str:
        """The section that follows the report."""
        return render_comparison(comparison, format, verbose, style, "Against the baseline")
