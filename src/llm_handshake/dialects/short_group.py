"""What the short groups of Responses and Messages share. One request there tests several things."""

from __future__ import annotations

from ..findings.rule import Findings, Rule
from ..probes.probe import Probe, compare
from ..probes.prompts import CLOCK, RECORD, RECORD_ORDER, order
from ..probes.step import Step
from ..probes.suite import Suite
from ..rules.turn.lost_input import check_delivered
from ..wire.ask import Ask, user
from ..wire.reply import Reply


def two_streamed_calls(limit: int) -> Ask:
    """Two calls, from a model that can make them, show whether the stream keeps them apart."""
    return Ask(
        user(f"{RECORD_ORDER} {order(CLOCK)}"),
        tools=(RECORD, CLOCK),
        tool_choice="required",
        limit=limit,
        stream=True,
    )


def instructed_stream(
    suite: Suite, summary: str, dropped: Rule, long_prompt: Step, besides: int = 0
) -> Probe:
    """The probe of streaming, for a suite whose stream has long instructions.

    `dropped` is the rule for their loss. `besides` is as for `check_delivered`.
    """

    def check(instructed: Reply, short: Reply, long: Reply) -> Findings:
        if long.answered:  # without it, equal counts could be placeholders
            yield from check_delivered(dropped, instructed, short, short, long, besides)

    script = compare(check, instructed=suite.stream, short=suite.greeting, long=long_prompt)
    return suite.probe(
        suite.stream, "streaming", summary, (), script=script, exercises=("streaming",)
    )
