"""How a stream is delivered. These go alone, so that our own requests cannot disturb them."""

from __future__ import annotations

from ..rules.http import delivery
from ..wire.ask import Ask, user
from .probe import Probe, Stage, compare
from .prompts import FEW_TOKENS, STORY
from .suite import Suite


def probes(suite: Suite) -> list[Probe]:
    abandoned = suite.step(
        "hang-up",
        Ask(user(STORY), limit=FEW_TOKENS, stream=True),
        any_answer=True,
        alone=True,
        request={"hang_up_after": 3},
    )
    # It is sent right after the hang-up, so it also shows that the server has survived that.
    long = suite.step(
        "buffering",
        Ask(user(STORY), limit=64, stream=True),  # far longer than a greeting
        any_answer=True,
        alone=True,
        request={"headers": (("Accept-Encoding", "gzip"),)},
    )
    return [
        Probe(
            abandoned.name,
            "streaming",
            "the server still answers after a client leaves in mid-stream",
            (abandoned, long),
            ("delivery",),
            script=compare(delivery.check_survival, abandoned=abandoned, following=long),
            needs=suite.names("stream"),
            stage=Stage.LAST,
            exercises=("streaming",),
        ),
        suite.probe(
            long,
            "streaming",
            "a long stream arrives as it is made, also when gzip is accepted",
            ("delivery",),
            ("stream",),
            script=compare(
                delivery.check_buffering, stream=long, abandoned=abandoned, short=suite.greeting
            ),
            stage=Stage.LAST,
            exercises=("streaming",),
        ),
    ]
