"""What can keep an agent's loop from finishing as it should."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..findings.rule import Found
from ..rules.turn import agent_loop
from ..wire.reply import Reply
from .reading import Obstacle


class Problem(NamedTuple):
    """It breaks the loop if `found` blames the server. Otherwise the verdict is unknown."""

    found: Found  # is reported unless a finding of the run names the same cause
    effect: str = ""  # see Obstacle
    codes: str = ""
    limit: str = ""  # if given, the loop still finishes, on this condition


Problems = Iterator[Problem]


def met(obstacle: Obstacle, reply: Reply) -> Problem:
    found = agent_loop.BROKEN.at(
        obstacle.path, obstacle.expected, obstacle.seen, obstacle.event, reply.step
    )
    if not obstacle.path:
        found = replace(found, hint="Look at the reply with --evidence.")
    return Problem(found, obstacle.effect, obstacle.codes)


def shown_by(found: Found, reply: Reply, effect: str = "") -> Problem:
    return Problem(replace(found, step=found.step or reply.step), effect)


def unproven(expected: str, seen: str, reply: Reply) -> Problem:
    return Problem(agent_loop.UNPROVEN.at("", expected, seen, step=reply.step))
