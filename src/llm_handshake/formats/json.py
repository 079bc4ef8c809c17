"""The JSON report: a few figures derived from the model, and then the model itself."""

from __future__ import annotations

from dataclasses import replace

from ..report.codec import encode
from ..report.jsonfile import dumps
from ..report.model import FORMAT, Json, Report
from ..verdicts.capabilities import not_offered, shown_capabilities
from ..verdicts.client_verdicts import client_verdicts
from ..verdicts.scoring import score, tally


def render(report: Report, verbose: bool = False) -> str:
    return dumps({"format": FORMAT, **derived(report), **encode(report)})


def derived(report: Report) -> Json:
    """Written for other programs. Only "complete" is read back."""
    return {
        "complete": report.complete,
        "summary": tally(report.results),
        "score": encode(score(report)),
        "capabilities": encode(shown_capabilities(report)),
        "not_offered": not_offered(report),
        # Every client, also with --for: a program may look up any of them.
        "clients": encode(client_verdicts(replace(report, for_clients=()))),
    }
