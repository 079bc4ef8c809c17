"""A picture of when a stream's events arrived.

A live stream shows as a slope, and a buffered one as a single step.
"""

from __future__ import annotations

from ..common.words import counted
from ..report.model import RequestRecord
from .page import Html, tag
from .wording import duration

_WIDTH, _HEIGHT = 300, 60


def timeline(request: RequestRecord, label: str) -> Html:
    arrivals = request.timeline
    events = sum(count for _, count in arrivals)
    end = max(request.duration_ms or 0, *(ms for ms, _ in arrivals), 0.001)
    steps = []
    ticks = []
    so_far = 0
    for ms, count in arrivals:
        so_far += count
        x = (_WIDTH - 4) * ms / end  # the margin keeps a step at the very end in view
        y = _HEIGHT - (_HEIGHT - 2) * so_far / max(events, 1)
        steps.append(f"H{x:.1f}V{y:.1f}")
        ticks.append(f"M{x:.1f} {_HEIGHT + 3}v6")
    climb = f"M0 {_HEIGHT}{''.join(steps)}H{_WIDTH}"
    first_ms, _ = arrivals[0]
    caption = (
        f"{counted(events, 'event')} in {counted(len(arrivals), 'arrival')}, "
        f"the first at {duration(first_ms)}"
    )
    picture = tag(
        "svg",
        tag("path.area", d=f"{climb}V{_HEIGHT}Z"),
        tag("path.climb", d=climb),
        tag("path.ticks", d="".join(ticks)),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT + 10}",
        preserveAspectRatio="none",
        role="img",
        aria_label=caption,
    )
    return chart(label, caption, picture, "0", duration(end))


def chart(label: str, caption: str, picture: Html, left: str, right: str) -> Html:
    """A picture under its caption. `left` and `right` mark the ends of its axis."""
    heading = tag("figcaption", tag("b", label), tag("span", caption))
    axis = tag("div.axis", tag("span", left), tag("span", right))
    return tag("figure.timeline", heading, picture, axis)
