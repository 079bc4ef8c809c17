"""Faults about meaning, each written once for every dialect.

They edit only the neutral forms: the Task, the Output and the Usage. Their probes are given by
their chat names, and the fault matrix runs the same probes of each other dialect too.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from .. import EVERY_DIALECT, Edit, When, add, fault, in_a_stream, name_of

NeutralStage = Literal["task", "output", "usage"]


def common(
    stage: NeutralStage, codes: str, probes: str, when: When = "always", name: str = ""
) -> Callable[[Edit], Edit]:
    """Registers a fault of every dialect."""
    return fault(stage, codes, probes, EVERY_DIALECT, name, when)


def pair(
    stage: NeutralStage, codes: str, plain_probes: str, stream_probes: str
) -> Callable[[Edit], Edit]:
    """Registers two faults of every dialect: NAME for plain replies, and stream-NAME."""

    def register(edit: Edit) -> Edit:
        name = name_of(edit)
        summary = edit.__doc__ or ""
        common(stage, codes, plain_probes, "plain")(edit)
        add(
            edit.__module__,
            f"stream-{name}",
            in_a_stream(summary),
            stage,
            EVERY_DIALECT,
            codes,
            stream_probes,
            edit,
            "stream",
        )
        return edit

    return register
