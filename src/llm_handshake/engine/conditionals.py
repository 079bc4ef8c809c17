"""What a plan may send besides its fixed requests, and the room that it sets aside for that.

The conditions share their room, because a server seldom meets more than one or two of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..config import DEFAULT_OUTPUT_TOKENS, Config
from ..probes.step import Tuning
from .thinking import BUDGETS, may_switch_off

if TYPE_CHECKING:
    from .plan import Planned

_THINKING_TOKENS_EACH = 4096  # for each request that needs an answer
_MOST_THINKING_TOKENS = 80_000  # for one pass


class Conditional(NamedTuple):
    """Requests that are sent only if something happens."""

    condition: str
    requests: int  # what it adds to the shared room
    output_tokens: int = 0  # the same; a request that replaces a refused one needs none
    repeats: int = 0  # how many of its requests may repeat one that the model has answered


def conditionals_of(config: Config, planned: Sequence[Planned]) -> list[Conditional]:
    sources = (_first_forms, _smallest_limit, _thinking_budget, _thinking_off, _forced, _resends)
    found = [source(config, planned) for source in sources]
    return [conditional for conditional in found if conditional.requests]


def _first_forms(config: Config, planned: Sequence[Planned]) -> Conditional:
    tuning = Tuning(config)
    members = {
        (one.step.api.name, member): member
        for one in planned
        for member in tuning.sampling(one.step.sampling)
    }
    forms = []
    requests = len(members)
    if members:
        forms.append(f"without {' or '.join(dict.fromkeys(members.values()))}")
    has_two_fields = any(len(one.step.api.limit_members) > 1 for one in planned)
    if has_two_fields and config.token_limit_field is None:
        forms.append(f"with {tuning.other_limit_member} for {tuning.limit_member}")
        requests += 1
    return Conditional(
        f"If the first request to a route is refused, it is sent again {', or '.join(forms)}. "
        "The rest take the form that works. Once the model thinks, no temperature is added.",
        requests,
    )


def _smallest_limit(config: Config, planned: Sequence[Planned]) -> Conditional:
    limits = [one.output_tokens for one in planned]
    small = [limit for limit in limits if 0 < limit < DEFAULT_OUTPUT_TOKENS]
    return Conditional(
        "If a token limit is refused as too small, the request is sent again with a larger one.",
        min(len(small), 8),
        sum(DEFAULT_OUTPUT_TOKENS - limit for limit in small) * config.repeat,
    )


def _thinking_budget(config: Config, planned: Sequence[Planned]) -> Conditional:
    answers = sum(one.step.needs_answer for one in planned)
    if config.max_output_tokens or not answers:
        return Conditional("", 0)
    tokens = min(_THINKING_TOKENS_EACH * (answers + 2), _MOST_THINKING_TOKENS)
    requests = min(answers + 1, 4)
    return Conditional(
        "If the model thinks, requests that need its answer get a higher token limit. "
        f"One that runs out is sent again, with up to {BUDGETS[-1]} tokens.",
        requests,
        tokens * config.repeat,
        repeats=requests,
    )


def _thinking_off(config: Config, planned: Sequence[Planned]) -> Conditional:
    steps = [one.step for one in planned if may_switch_off(one.step, config)]
    switches = max((len(step.api.off_switches) for step in steps), default=0)
    return Conditional(
        "If a request is refused while the model thinks, it is sent again with thinking off.",
        switches + len(steps) // 2 * config.repeat,
    )


def _forced(config: Config, planned: Sequence[Planned]) -> Conditional:
    apis = {one.step.api.name for one in planned if one.step.forces_tool}
    return Conditional(
        'If a named tool_choice is refused, the request is sent again with "required", and then '
        "without tool_choice.",
        2 * len(apis),
    )


def _resends(config: Config, planned: Sequence[Planned]) -> Conditional:
    count = len(planned) * config.repeat
    return Conditional(
        "If the server answers 429, or says that it is overloaded, the request is sent again "
        "after a wait.",
        min(count, 8 + count // 4),
    )
