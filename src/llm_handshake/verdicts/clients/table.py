"""The shipped table: for each measured form of a code, what each client did.

    {"effects": [[outcome, text, limit], ...], "forms": {code: [[*rest of the Form, cells], ...]}}

`cells` has an entry for each of `model.CLIENTS`: a position in "effects", or null for unknown.
"""

from __future__ import annotations

from typing import NamedTuple

from ...common.words import counted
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
    """The forms in groups that harm the same clients, each with a label and an example."""
    groups: dict[tuple[tuple[str, str], ...], list[Form]] = {}
    for form, effects in forms.items():
        groups.setdefault(_harms(effects), []).append(form)
    if len(forms) == 1:
        return [("", effects) for effects in forms.values()]
    labelled = []
    for group in groups.values():
        # The form with the most known clients stands for its group.
        example = max(group, key=lambda form: len(forms[form]))
        labelled.append((_label(example, len(group) - 1), forms[example]))
    return labelled


def _harms(effects: Effects) -> tuple[tuple[str, str], ...]:
    outcomes = ((client, effect.outcome) for client, effect in effects.items())
    return tuple((client, outcome) for client, outcome in outcomes if outcome != "ok")


def _label(form: Form, others: int) -> str:
    parts = [f"{form.api} stream" if form.streamed else form.api]
    parts.append(": ".join(filter(None, (form.path, form.value))))
    parts.append(form.events)
    if form.context:
        parts.append(f"with {form.context}")
    label = ", ".join(filter(None, parts))
    return f"{label}; and {counted(others, 'similar form')}" if others else label
