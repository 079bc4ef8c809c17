"""Which exception each SDK raises for an error status.

A fault is measured with the one status that the mock sends, and a real server may send another.
So the exceptions have a table of their own, measured for every status from 400 to 599.
"""

from __future__ import annotations

from .data import load

STATUS = "{status}"  # stands for the status in the table's texts


def call_name(api: str, streamed: bool) -> str:
    return f"{api} stream" if streamed else api


def exception_for(client: str, call: str, status: int) -> str:
    """The exception's class and message, or "" if that was not measured."""
    for table in load("refusals.json")[client]:
        if call in table["calls"]:
            text: str = table.get(str(status)) or table.get(f"{status // 100}xx", "")
            return text.replace(STATUS, str(status))
    return ""
