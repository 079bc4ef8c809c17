"""What real SDKs do when they meet a fault, from measurements that ship as data.

`python scripts/measure_clients` writes both data files. A client that is absent from an answer was not measured.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from ...report.model import Finding
from .data import load
from .refusals import call_name, exception_for

if TYPE_CHECKING:
    from ...wire.reply import Reply
    from .table import Cells, Table


def annotate(finding: Finding, reply: Reply) -> Finding:
    """The finding, with `clients` and `client_errors` for the clients that were measured on its kind of fault."""
    if finding.cause not in ("server", "rejected"):
        return finding  # neither the model's choice nor a wrong key depends on the client
    if finding.cause == "rejected" and finding.severity == "note":
        return finding  # the refusal is the right answer, and so is the client's exception
    from .table import place_of

    cells = measurements().predict(place_of(finding, reply))
    if reply.status is not None and reply.status >= 400:
        call = call_name(reply.api.name, bool(reply.asked.get("stream")))
        for client, (outcome, _) in cells.items():
            if outcome == "raises":
                cells[client] = outcome, exception_for(client, call, reply.status)
    return with_cells(finding, cells)


def with_cells(finding: Finding, cells: Cells) -> Finding:
    outcomes = {client: outcome for client, (outcome, _) in cells.items()}
    return replace(
        finding,
        clients=outcomes,
        client_errors={name: text for name, (_, text) in cells.items() if text},
    )


def for_code(code: str) -> list[tuple[str, Cells]]:
    """The measured variants of a code: a label ("" for an only one), and each client's outcome with its text."""
    return measurements().variants(code)


def versions() -> dict[str, str]:
    """The measured version of each client."""
    return {client: sdk["version"] for client, sdk in load("sdks.json").items()}


def outside(apis: set[str]) -> tuple[str, ...]:
    """The clients that were measured in none of these APIs, so that nothing is claimed of them there."""
    return tuple(
        client for client, sdk in load("sdks.json").items() if apis.isdisjoint(sdk["apis"])
    )


@cache
def measurements() -> Table:
    from .table import Table

    return Table(load("measurements.json"))
