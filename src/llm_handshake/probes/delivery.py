"""How a stream is delivered. These go alone, so that our own requests cannot disturb their timing or outcome."""

from __future__ import annotations

from ..rules import delivery
from ..wire.expectation import Expectation
from .core import CHAT
from .probe import Probe
from .prompts import FEW_TOKENS, STORY, chat

_ALONE = {"alone": True}
_GZIP = {"headers": (("Accept-Encoding", "gzip"),)}

_LEAVE = chat(
    "hang-up",
    STORY,
    FEW_TOKENS,
    request={"hang_up_after": 3},
    step=_ALONE,
    expect=Expectation(any_answer=True),
    stream=True,
)
# It comes next, so it also shows that the server has survived.
_LONG = chat(
    "buffering",
    STORY,
    48,
    request=_GZIP,
    step=_ALONE,
    expect=Expectation(any_answer=True),
    stream=True,
)

PROBES = (
    Probe(
        "hang-up",
        "streaming",
        "the server still answers after a client leaves in mid-stream",
        (_LEAVE, _LONG),
        ("delivery",),
        compare=delivery.check_survival,
        needs=("stream",),
    ),
    Probe(
        "buffering",
        "streaming",
        "a long stream arrives as it is made, also when gzip is accepted",
        (_LONG,),
        ("delivery",),
        borrows=(_LEAVE, CHAT),
        compare=delivery.check_buffering,
        needs=("stream",),
    ),
)
