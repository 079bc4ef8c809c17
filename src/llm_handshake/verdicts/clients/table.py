"""The shipped table: for each measured form of a code, what each client did.

    {"effects": [[outcome, text, limit], ...], "forms": {code: [[*rest of the Form, cells], ...]}}

`cells` has an entry for each of `model.CLIENTS`: a position in "effects", or null for unknown.
"""

from __future__ import annotations

from typing import NamedTuple

from ...report.model import CLIENTS, Json, Outcome
from .forms import Form


class Effect(NamedTuple):
    """What one form does to one client."""

    outcome: Outcome
    text: str = ""  # the exception, or what the application sees
    limit: str = ""  # set when only a helper is harmed: "not with the `.stream()` helper"


Effects = dict[str, Effect]  # by client


def measured_forms(table: Json, code: str) -> dict[Form, Effects]:
    forms = {}
    for *rest, cells in table["forms"].get(code, ()):
        forms[Form(code, *rest)] = {
            client: Effect(*table["effects"][cell])
            for client, cell in zip(CLIENTS, cells, strict=True)
            if cell is not None
        }
    return forms


def variants(forms: dict[Form, Effects]) -> list[tuple[str, Effects]]:
    """The forms in groups whose clients behave alike, each with a label; "" for an only group."""
    groups: dict[tuple[tuple[str, Effect], ...], list[Form]] = {}
    for form, effects in forms.items():
        groups.setdefault(tuple(effects.items()), []).append(form)
    if len(groups) == 1:
        return [("", dict(effects)) for effects in groups]
    return [(_label(group), dict(effects)) for effects, group in groups.items()]


def _label(forms: list[Form]) -> str:
    """Forms that differ only in their context are described once."""
    contexts: dict[Form, list[str]] = {}
    for form in forms:
        contexts.setdefault(form._replace(context=""), []).append(form.context)
    return "; ".join(_describe(form, names) for form, names in contexts.items())


def _describe(form: Form, contexts: list[str]) -> str:
    call = f"{form.api} stream" if form.streamed else form.api
    seen = ": ".join(filter(None, (form.path, form.value)))
    parts = [call, seen, form.events]
    if contexts != [""]:
        parts.append("with " + " or ".join(name or "plain text" for name in contexts))
    return ", ".join(filter(None, parts))
