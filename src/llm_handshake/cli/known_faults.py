"""The mock's faults, whose messages and probes help to explain an error."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..mock.faults import Fault


def known_faults() -> list[Fault]:
    from ..mock.faults import catalogue  # slow to load, and needed only for an error

    return list(catalogue().values())
