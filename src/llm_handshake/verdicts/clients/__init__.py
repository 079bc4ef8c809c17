"""What real SDKs do when they meet a fault, from measurements that ship as data.

`python scripts/measure_clients` writes the data. A finding gets the measurements of its own form
(see forms.py) and of no other. A client that is absent from an answer is unknown.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ...report.model import Finding
from .data import load

if TYPE_CHECKING:
    from ...wire.reply import Reply
    from .table import Effects


def _depends_on_client(finding: Finding) -> bool:
    """False for the model's choice, a wrong setup, and a refusal that is the right answer."""
    if finding.cause == "rejected":
        return finding.severity != "note"
    return finding.cause == "server"


def annotate(finding: Finding, reply: Reply, of_agent: bool = False) -> Finding:
    """The finding, with what it does to each client that was measured on its form."""
    if of_agent:  # what was measured on the SDKs does not hold for a coding agent
        return finding
    # Imported here so that a run with no findings does not compile them.
    from .forms import facts_of, form_of, is_beyond_sdks
    from .refusals import with_status
    from .table import measured_forms

    facts = facts_of(reply)
    if is_beyond_sdks(facts):
        return replace(finding, beyond_sdks=True)
    if not _depends_on_client(finding):
        return finding
    effects = measured_forms(load("forms.json"), finding.code).get(form_of(finding, facts), {})
    return with_cells(finding, with_status(effects, facts))


def with_cells(finding: Finding, effects: Effects) -> Finding:
    return replace(
        finding,
        clients={client: effect.outcome for client, effect in effects.items()},
        client_errors={client: effect.text for client, effect in effects.items() if effect.text},
        client_limits={client: effect.limit for client, effect in effects.items() if effect.limit},
    )


def for_code(code: str) -> list[tuple[str, Effects]]:
    """The measured variants of a code: a label ("" for an only form), and each client's effect."""
    from .table import measured_forms, variants

    return variants(measured_forms(load("forms.json"), code))


def exceptions_for(code: str) -> list[tuple[str, str]]:
    """Each client and exception that any form of a code was measured to raise."""
    from .table import measured_forms

    forms = measured_forms(load("forms.json"), code).values()
    # An exception starts with its class. A text in lower case is our own description.
    raised = (
        (client, effect.text)
        for effects in forms
        for client, effect in effects.items()
        if effect.outcome == "raises" and effect.text[:1].isupper()
    )
    return list(dict.fromkeys(raised))


def versions() -> dict[str, str]:
    """The measured version of each client."""
    return {client: sdk["version"] for client, sdk in load("sdks.json").items()}


def outside(apis: set[str]) -> tuple[str, ...]:
    """The clients that were measured in none of these APIs. Nothing is claimed of them there."""
    return tuple(
        client for client, sdk in load("sdks.json").items() if apis.isdisjoint(sdk["apis"])
    )
