"""For the other dialects: what chat learns from its token-limit-other and tool-result probes."""

from __future__ import annotations

from ..findings.rule import Findings
from ..rules.turn import limits, tools
from ..wire.reply import Reply
from .probe import Probe, compare
from .suite import Suite


def _check_plain_limit(plain: Reply, streamed: Reply) -> Findings:
    yield from limits.check_limit_reached(plain)
    yield from limits.check_cut_reasoning(streamed, plain)


def _check_call_ids(forced: Reply, automatic: Reply) -> Findings:
    return tools.check_ids_differ([forced, automatic])


def probes(suite: Suite) -> list[Probe]:
    plain_limit = suite.probe(
        suite.plain_cut_story,
        "parameters",
        "a plain reply that the token limit cuts off agrees with the stream",
        (),
        ("chat",),
        script=compare(_check_plain_limit, plain=suite.plain_cut_story, streamed=suite.cut_story),
        exercises=("token-limit",),
    )
    call_ids = Probe(
        suite.name("tool-ids"),
        "tools",
        "calls in separate replies have their own ids",
        (),
        script=compare(_check_call_ids, forced=suite.forced_call, automatic=suite.automatic_call),
        exercises=("tool-loop",),
    )
    return [plain_limit, call_ids]
