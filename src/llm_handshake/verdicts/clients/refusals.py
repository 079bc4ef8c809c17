"""Which exception each SDK raises for an error status.

A fault is measured with the one status that the mock sends, and a real server may send another.
So the exceptions have a table of their own, measured for every status from 400 to 599.
"""

from __future__ import annotations

from .data import load
from .forms import Facts
from .table import Effects

STATUS = "{status}"  # stands for the status in this table's texts
STATUS_ERROR = "the exception for the status"  # stands for one of these texts in the main table


def call_name(api: str, streamed: bool) -> str:
    return f"{api} stream" if streamed else api


def exception_for(client: str, call: str, status: int) -> str:
    """The exception's class and message, or "" if that was not measured."""
    for table in load("refusals.json")[client]:
        if call in table["calls"]:
            text: str = table.get(str(status)) or table.get(f"{status // 100}xx", "")
            return text.replace(STATUS, str(status))
    return ""


def with_status(effects: Effects, facts: Facts) -> Effects:
    """The effects, with each client's exception for the status that was seen."""
    call = call_name(facts.api, bool(facts.request.get("stream")))
    filled = dict(effects)
    for client, effect in effects.items():
        if effect.text == STATUS_ERROR:
            filled[client] = effect._replace(text=exception_for(client, call, facts.status or 0))
    return filled
