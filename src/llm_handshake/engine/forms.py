"""Other forms of a refused request, which ask for the same thing.

The error's `param` and `code` say which to try. So does its wording. When it names nothing, the
forms are tried in turn, and the one that is accepted shows the cause.
"""

from __future__ import annotations

from collections.abc import Callable

from ..config import DEFAULT_OUTPUT_TOKENS
from ..probes.prompts import FEW_TOKENS
from ..probes.step import Step, Tuning
from ..rules.errors.complaints import (
    complaint,
    demands_stream,
    least_limit_named,
    ran_out_of_tokens,
    wants_higher_limit,
)
from ..rules.errors.features import TOOLS
from ..rules.errors.refusals import named_feature, named_paths
from ..rules.errors.status import CONTEXT_TOO_SMALL, PROMPT_TOO_LONG
from ..wire.api import Dialect
from .trial import Sending, Trial, send

_LARGEST_MINIMUM = 2048
_LOOSER_CHOICE = {"named": "required", "required": "auto"}

Proposal = Callable[[Step, Trial], list[Tuning]]


def search(step: Step, refusal: Trial, proposals: list[Proposal]) -> Sending[Trial]:
    """The first form that is accepted. If there is none, the refusal that says the most."""
    best = refusal
    queue = _proposed(proposals, step, refusal)
    sent = {step.build(refusal.tuning).body}
    for form in queue:  # the queue grows, as each refusal suggests more
        body = step.build(form).body
        if body in sent:
            continue
        sent.add(body)
        trial = yield from send(step, form)
        if trial is None:
            break
        if not trial.is_refusal:
            return trial
        if _is_progress(best, trial):
            best = trial
        queue += _proposed(proposals, step, trial)
    return best


def _proposed(proposals: list[Proposal], step: Step, refusal: Trial) -> list[Tuning]:
    return [form for propose in proposals for form in propose(step, refusal)]


def _is_progress(before: Trial, after: Trial) -> bool:
    """Whether the change removed the first cause, and so uncovered a second one.

    The second cause must be a member that the earlier request had too, and not one that we added.
    """
    if wants_higher_limit(before.reply):
        return not named_paths(after.reply).keys() & after.reply.api.limit_members
    if named_feature(after.reply) is TOOLS and before.reply.ask.forced_tool:
        return True  # it is the tools that are refused, and not the choice among them
    named = named_paths(before.reply).keys()
    if not named or named & after.reply.asked.keys():
        return False
    if complaint(after.reply) == complaint(before.reply):
        return False
    return named_paths(after.reply).keys() <= before.reply.asked.keys()


def _names_nothing(refusal: Trial) -> bool:
    is_setup = any(finding.cause == "setup" for finding in refusal.judged.findings)
    if is_setup or _is_too_long(refusal):
        return False
    return not (named_paths(refusal.reply) or demands_stream(refusal.reply))


def _is_too_long(refusal: Trial) -> bool:
    rules = (PROMPT_TOO_LONG, CONTEXT_TOO_SMALL)
    return any(finding.rule in rules for finding in refusal.judged.findings)


def without_sampling(step: Step, refusal: Trial) -> list[Tuning]:
    tried = refusal.tuning
    suspects = set(tried.sampling(step.sampling))
    if not _names_nothing(refusal):
        suspects &= named_paths(refusal.reply).keys()
    return [tried._replace(omitted=tried.omitted | suspects)]


def with_other_limit_member(step: Step, refusal: Trial) -> list[Tuning]:
    tried, reply = refusal.tuning, refusal.reply
    if tried.config.token_limit_field or tried.limit_member not in reply.asked:
        return []
    if len(step.api.limit_members) < 2 or wants_higher_limit(reply):
        return []
    is_named = tried.limit_member in named_paths(reply)
    if is_named or tried.other_limit_member in complaint(reply) or _names_nothing(refusal):
        return [tried._replace(learned_limit_member=tried.other_limit_member)]
    return []


def with_listed_prompt(step: Step, refusal: Trial) -> list[Tuning]:
    """Where a dialect has no prompt that is only a string, this is the same request."""
    if not isinstance(step.api, Dialect):
        return []
    if step.api.messages_member in named_paths(refusal.reply) or _names_nothing(refusal):
        return [refusal.tuning._replace(lists_prompt=True)]
    return []


def as_stream(step: Step, refusal: Trial) -> list[Tuning]:
    if isinstance(step.api, Dialect) and demands_stream(refusal.reply):
        return [refusal.tuning._replace(streams=True)]
    return []


def until_counted(step: Step, trial: Trial) -> Sending[Trial]:
    """OpenAI's reasoning models answer a tiny limit with an error, which has no token counts."""
    for least in (FEW_TOKENS, DEFAULT_OUTPUT_TOKENS):
        tuning = trial.tuning._replace(least_limit=least)
        is_larger = (trial.reply.ask.limit or least) < tuning.token_limit(0)
        if not (ran_out_of_tokens(trial.reply) and is_larger):
            continue
        larger = yield from send(step, tuning)
        if larger is None or not larger.accepted:
            break
        trial = larger
    return trial


def with_larger_limit(step: Step, refusal: Trial) -> list[Tuning]:
    reply = refusal.reply
    limit = reply.ask.limit or 0
    if not limit or "unsupported_parameter" in complaint(reply, ("code",)):
        return []
    stated = least_limit_named(reply)
    is_named = wants_higher_limit(reply) or named_paths(reply).keys() & step.api.limit_members
    if limit < stated <= _LARGEST_MINIMUM:
        least = stated
    elif limit < FEW_TOKENS and (is_named or _names_nothing(refusal)):
        least = FEW_TOKENS
    elif limit < DEFAULT_OUTPUT_TOKENS and is_named and _used_usual_member(step, refusal):
        least = DEFAULT_OUTPUT_TOKENS
    else:
        return []
    return [refusal.tuning._replace(least_limit=least)]


def _used_usual_member(step: Step, refusal: Trial) -> bool:
    return len(step.api.limit_members) < 2 or refusal.tuning.limit_member in refusal.reply.asked


def with_smaller_budget(step: Step, refusal: Trial) -> list[Tuning]:
    """For a limit that the run has raised, and that is more than the server allows."""
    budget = refusal.tuning.thinking_budget
    is_named = named_paths(refusal.reply).keys() & step.api.limit_members
    if budget <= DEFAULT_OUTPUT_TOKENS or not (is_named or _is_too_long(refusal)):
        return []
    return [refusal.tuning._replace(thinking_budget=budget // 2)]


def with_looser_choice(step: Step, refusal: Trial) -> list[Tuning]:
    looser = _LOOSER_CHOICE.get(refusal.tuning.forced_choice)
    named = named_paths(refusal.reply).keys()
    if not step.forces_tool or looser is None:
        return []
    if named & {"tool_choice", "tools"} or _names_nothing(refusal):
        return [refusal.tuning._replace(forced_choice=looser)]
    return []
