"""Makes a rich probe from an Ask."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice

from ...http.exchange import Request
from ...rules.turn.lost_parts import Part, Place, check_parts
from ...wire.ask import Ask
from ..probe import Probe, Run, Stage, script
from ..step import Step, Tuning
from ..suite import Suite

GROUP = "rich"

# Each is one token in common vocabularies. They are long, so that a gateway that estimates
# tokens from characters counts too many, and never too few.
_WORDS = "house water night small green stone river light paper table money"
# No two subsets of these have the same sum, so the missing tokens show which parts were lost.
_PART_SIZES = (12, 14, 16, 24, 32, 64)


def words(count: int) -> str:
    """Text of `count` tokens."""
    return " ".join(islice(cycle(_WORDS.split()), count))


def padded_parts(*places: Place) -> list[Part]:
    """A part for each place of a request that must reach the model."""
    sizes = _PART_SIZES[: len(places)]
    return [
        Part(place, label=f"Note {number}: see", padding=f" {words(size)}")
        for number, (place, size) in enumerate(zip(places, sizes, strict=True), 1)
    ]


def _rich_step(suite: Suite, name: str, ask: Ask) -> Step:
    return suite.counted_step(name, ask, shrink=True, size_matters=False)


def rich_probe(
    suite: Suite,
    name: str,
    ask: Ask,
    summary: str,
    *,
    capability: str,
    parts: Sequence[Part] = (),
    more: Sequence[Ask] = (),
    unless: tuple[str, ...] = (),
) -> Probe:
    """With `parts`, the accepted request goes once more without their padding.

    `more` holds further requests. A small server reads several short prompts sooner than one long.
    """
    step = _rich_step(suite, name, ask)
    further = [_rich_step(suite, f"{name}-{number}", one) for number, one in enumerate(more, 2)]
    if ask.tools:
        unless = (*unless, "tools-offered")
    probe = suite.probe(
        step,
        "tools" if ask.tools else "chat",
        summary,
        (GROUP,),
        ("chat", "stream") if ask.stream else ("chat",),
        unless=suite.names(*unless),
        stage=Stage.LATE,
        exercises=(capability,),
    )
    if not parts:
        return probe._replace(steps=(step, *further))
    control = _control(step, parts)
    both_ways = script(partial(_send_both_ways, control, parts), padded=step)
    return probe._replace(steps=(step, control, *further), script=both_ways)


def _control(padded: Step, parts: Sequence[Part]) -> Step:
    def build(tuning: Tuning) -> Request:
        return _without_padding(padded.build(tuning), parts)

    return padded._replace(
        name=f"{padded.name}-short",
        build=build,
        shrink=False,
        completed_from=(padded.name,),
        quotes_reply=False,
    )


def _without_padding(request: Request, parts: Sequence[Part]) -> Request:
    body = request.body or b""
    for part in parts:
        body = body.replace(part.text.encode(), part.label.encode())
    return request._replace(body=body)


def _send_both_ways(control: Step, parts: Sequence[Part], padded: Step) -> Run:
    reply = yield padded
    accepted = reply.exchange.request
    if accepted is None or not reply.answered:
        return []
    # The shrinker may have taken some parts out.
    sent = [part for part in parts if part.text.encode() in (accepted.body or b"")]
    if not sent:
        return []
    short = yield control.sending(_without_padding(accepted, sent))
    return check_parts(sent, reply, short)
