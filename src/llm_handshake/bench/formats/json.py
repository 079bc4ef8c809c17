"""A bench report as JSON: the figures for other programs, and then the model itself."""

from __future__ import annotations

from ...report.codec import encode
from ...report.jsonfile import dumps
from .. import FORMAT
from ..figures import figures_of
from ..model import BenchReport


def render(report: BenchReport, verbose: bool = False) -> str:
    figures = {"percentile_method": "nearest-rank", **encode(figures_of(report.samples))}
    derived = {"complete": report.complete, "figures": figures}
    return dumps({"format": FORMAT, **derived, **encode(report)})
