"""What a plan may send besides its fixed requests, and the room that it sets aside for that.

The conditions share their room, because a server seldom meets more than one or two of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..common.words import counted, listed
from ..config import DEFAULT_OUTPUT_TOKENS, Config
from ..probes.step import Tuning
from ..report.model import Usage
from ..wire.api import Dialect
from .cost import total
from .explaining import FOR_A_RUN, FOR_ONE_REFUSAL, can_shrink
from .thinking import BUDGETS, may_switch_off

if TYPE_CHECKING:
    from .plan import Planned

_THINKING_TOKENS_EACH = 4096  # for each request that needs an answer
_MOST_THINKING_TOKENS = 80_000  # for one pass
_MOST_THINKING_RESENDS = 4
_MOST_LARGER_LIMITS = 8
# The shrinker sends mostly small forms. A few have the request's real limit or its real size: to
# search for a limit, and to prove that the repaired request is accepted.
_SMALL_FORM = Usage(400, 16)
_FORMS_WITH_REAL_LIMIT = 3
_FORMS_OF_REAL_SIZE = 8


class Conditional(NamedTuple):
    """Requests that are sent only if something happens."""

    condition: str
    requests: int  # what it adds to the shared room
    output_tokens: int = 0  # the same; a request that replaces a refused one needs none
    repeats: int = 0  # how many of its requests may repeat one that the model has answered
    input_tokens: int = 0  # what it adds besides those repeats


def conditionals_of(config: Config, planned: Sequence[Planned]) -> list[Conditional]:
    ours = [one for one in planned if not one.step.private]
    sources = (_first_forms, _smallest_limit, _thinking_budget, _thinking_off, _forced)
    found = [source(config, ours) for source in sources]
    found += [_shrinking(config, planned), _resends(config, planned)]
    return [conditional for conditional in found if conditional.requests]


def conditional_probes(config: Config, planned: Sequence[Planned]) -> list[Conditional]:
    """One for each condition of these steps."""
    by_condition: dict[str, list[Planned]] = {}
    for one in planned:
        by_condition.setdefault(one.step.only_if, []).append(one)
    found = []
    for condition, steps in by_condition.items():
        names = listed(list(dict.fromkeys(one.probe.name for one in steps)))
        usage = total(one.most_usage(one.request) for one in steps) or Usage(0, 0)
        found.append(
            Conditional(
                f"If {condition}, up to {counted(len(steps), 'request')} may follow, for {names}.",
                len(steps) * config.repeat,
                usage.output_tokens * config.repeat,
                input_tokens=usage.input_tokens * config.repeat,
            )
        )
    return found


def _first_forms(config: Config, planned: Sequence[Planned]) -> Conditional:
    tuning = Tuning(config)
    added = []  # (API, sampling member)
    for one in planned:
        added += [(one.step.api.name, member) for member in tuning.sampling(one.step.sampling)]
    forms = []
    requests = len(set(added))
    if added:
        members = dict.fromkeys(member for _, member in added)
        forms.append(f"without {' or '.join(members)}")
    has_two_fields = any(len(one.step.api.limit_members) > 1 for one in planned)
    if has_two_fields and config.token_limit_field is None:
        forms.append(f"with {tuning.other_limit_member} for {tuning.limit_member}")
        requests += 1
    if any(_has_string_prompt(one, tuning) for one in planned):
        forms.append("with a list as input")
        requests += 1
    if any(isinstance(one.step.api, Dialect) for one in planned):
        forms.append("as a stream")
        requests += 1
    return Conditional(
        f"If the first request to a route is refused, it is sent again {', or '.join(forms)}. "
        "The rest take the form that works. Once the model thinks, no temperature is added.",
        requests,
    )


def _has_string_prompt(planned: Planned, tuning: Tuning) -> bool:
    step = planned.step
    if not step.api.limit_members:
        return False
    return step.build(tuning._replace(lists_prompt=True)).body != planned.request.body


def _smallest_limit(config: Config, planned: Sequence[Planned]) -> Conditional:
    limits = [one.output_tokens for one in planned]
    small = [limit for limit in limits if 0 < limit < DEFAULT_OUTPUT_TOKENS]
    return Conditional(
        "If a token limit is refused as too small, the request is sent again with a larger one.",
        min(len(small), _MOST_LARGER_LIMITS),
        sum(DEFAULT_OUTPUT_TOKENS - limit for limit in small) * config.repeat,
        repeats=min(len(small), _MOST_LARGER_LIMITS),  # the error may come after the model has run
    )


def _thinking_budget(config: Config, planned: Sequence[Planned]) -> Conditional:
    answers = sum(one.step.needs_answer for one in planned)
    if config.max_output_tokens or not answers:
        return Conditional("", 0)
    tokens = min(_THINKING_TOKENS_EACH * (answers + 2), _MOST_THINKING_TOKENS)
    requests = min(answers + 1, _MOST_THINKING_RESENDS)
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


def _shrinking(config: Config, planned: Sequence[Planned]) -> Conditional:
    shrinkable = [one for one in planned if can_shrink(one.step)]
    requests = min(FOR_ONE_REFUSAL * len(shrinkable), FOR_A_RUN)
    usages = sorted((one.most_usage(one.request) for one in shrinkable), key=_size, reverse=True)
    largest = total(usages[: FOR_A_RUN // FOR_ONE_REFUSAL]) or Usage(0, 0)
    whole = total(usages) or Usage(0, 0)
    later_passes = config.repeat - 1  # each sends only the form that was accepted
    output_tokens = (
        _SMALL_FORM.output_tokens * requests
        + largest.output_tokens * _FORMS_WITH_REAL_LIMIT
        + whole.output_tokens * later_passes
    )
    input_tokens = (
        _SMALL_FORM.input_tokens * requests
        + largest.input_tokens * _FORMS_OF_REAL_SIZE
        + whole.input_tokens * later_passes
    )
    return Conditional(
        _shrinking_condition(shrinkable),
        requests + len(shrinkable) * later_passes,
        output_tokens=output_tokens,
        input_tokens=input_tokens,
    )


def _shrinking_condition(shrinkable: Sequence[Planned]) -> str:
    names = ", ".join(one.step.name for one in shrinkable)
    if len(shrinkable) > 1:
        names = f"one of {names}"
    condition = f"If {names} is refused, up to {FOR_ONE_REFUSAL} smaller forms of it find the cause"
    if FOR_ONE_REFUSAL * len(shrinkable) > FOR_A_RUN:
        condition += f", and {FOR_A_RUN} in the whole run"
    return f"{condition}."


def _size(usage: Usage) -> int:
    return usage.input_tokens + usage.output_tokens


def _resends(config: Config, planned: Sequence[Planned]) -> Conditional:
    count = len(planned) * config.repeat
    return Conditional(
        "If the server answers 429, or says that it is overloaded, the request is sent again "
        "after a wait.",
        min(count, 8 + count // 4),
    )
