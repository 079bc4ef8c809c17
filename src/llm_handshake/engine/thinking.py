"""A model that thinks: a token limit that lets it answer, and the switch that turns it off."""

from __future__ import annotations

import math

from ..config import Config
from ..findings.rule import Rule
from ..probes.step import Step
from ..rules.errors.complaints import blames_thinking, complaint, refused_members
from ..rules.errors.refusals import named_paths
from ..rules.turn.answer import REASONING_BUDGET
from ..rules.turn.text import THINK_TAGS
from ..wire.api import OffSwitch
from .judge import is_lost
from .trial import Sending, Trial, send

BUDGETS = (2048, 8192)  # the limits to try, in turn, when one runs out
_LEAST_BUDGET = 1024  # short prompts have taken up to 960 tokens of reasoning
_USUAL_MOST = 4096


class Budget:
    """The token limit for requests that need an answer. It is 0 until the model thinks."""

    def __init__(self, config: Config) -> None:
        self.thinks = False
        self.tokens = 0
        self._is_given = config.max_output_tokens is not None
        self._most = BUDGETS[-1]  # lowered when the server refuses a limit

    def observe(self, step: Step, trial: Trial) -> None:
        if step.model == "chat" and not step.asks_to_think and _shows_thinking(step, trial):
            self.thinks = True
        if self._is_given or not self.thinks:
            return
        self.tokens = max(self.tokens, _LEAST_BUDGET)
        if step.needs_answer and not self._ran_out(step, trial):
            self.tokens = max(self.tokens, _enough_after(trial))
        self.tokens = min(self.tokens, self._most)

    def cap(self, tokens: int) -> None:
        self._most = min(self._most, tokens)
        self.tokens = min(self.tokens, tokens)

    def give_room(self, step: Step, trial: Trial) -> Sending[Trial]:
        """Sends the request again with higher limits, for as long as it runs out."""
        while step.needs_answer and not self._is_given and self._ran_out(step, trial):
            limit = self._limit_above(trial.reply.ask.limit or 0)
            if limit is None:
                break
            raised = yield from send(step, trial.tuning._replace(thinking_budget=limit))
            if raised is None:
                break
            if not (raised.accepted or is_lost(raised.judged)) and raised.reply.refused:
                self.cap(limit // 2)  # it is more than the context, a cap or the credit allows
                continue
            trial = raised
            if trial.reply.usage is None and step.plain:  # nothing shows how much it took
                self.tokens = max(self.tokens, min(limit, _USUAL_MOST))
            self.observe(step, trial)
        return trial

    def _limit_above(self, spent: int) -> int | None:
        limits = (min(budget, self._most) for budget in BUDGETS)
        return next((limit for limit in limits if limit > spent), None)

    def _ran_out(self, step: Step, trial: Trial) -> bool:
        rules = _rules_of(trial)
        if REASONING_BUDGET in rules or _thought_past_small_limit(step, trial):
            return True
        if not self.thinks or trial.tuning.off_switch:
            return False
        # An answer that was cut off is enough, if it could be judged.
        is_unjudged = THINK_TAGS in rules or any(rule.inconclusive for rule in rules)
        return is_unjudged and any(turn.cut for turn in trial.reply.turns)


def _rules_of(trial: Trial) -> list[Rule]:
    return [finding.rule for finding in trial.judged.findings]


def _thought_past_small_limit(step: Step, trial: Trial) -> bool:
    """A model that thinks only when it is asked to has no budget from earlier requests."""
    reply = trial.reply
    if not (step.asks_to_think and reply.shows_thinking):
        return False
    is_small = (reply.ask.limit or 0) < _LEAST_BUDGET
    return is_small and any(turn.cut for turn in reply.turns)


def _shows_thinking(step: Step, trial: Trial) -> bool:
    if trial.reply.shows_thinking or THINK_TAGS in _rules_of(trial):
        return True
    # Hidden thinking may show only as a limit that ran out before any text.
    return step.needs_answer and REASONING_BUDGET in _rules_of(trial)


def _enough_after(trial: Trial) -> int:
    """A limit with room to spare, after an answer. It is rounded up to a multiple of 256."""
    used = trial.reply.usage.output_tokens if trial.reply.usage else 0
    wanted = max(min(2 * used, _USUAL_MOST), used * 5 // 4)
    return math.ceil(wanted / 256) * 256


def may_switch_off(step: Step, config: Config) -> bool:
    """Not if the user has said how the model should think."""
    if not step.api.off_switches or step.model != "chat" or step.expect.mistake or step.private:
        return False
    if step.asks_to_think:
        return False
    given = step.api.extra_members(config.extra_body)
    return not any(switch.member in given for switch in step.api.off_switches)


class Switches:
    """Finds out which off switch each API takes. A server may refuse the others, or drop them."""

    def __init__(self) -> None:
        self.working: dict[str, OffSwitch] = {}  # by API
        self._refused: set[tuple[str, str]] = set()  # (API, member)
        self._searched: set[str] = set()  # the APIs where a search without a clue found nothing
        self._unhelped: set[tuple[str, str]] = set()  # (API, complaint) that no switch removed

    def try_without_thinking(self, step: Step, refusal: Trial) -> Sending[Trial | None]:
        """The accepted request, if thinking was the only reason for the refusal.

        For a step that can be shrunk, it may also be the refusal that is left with thinking off.
        """
        if not may_switch_off(step, refusal.tuning.config):
            return None
        if any(switch.member in refusal.reply.asked for switch in step.api.off_switches):
            return None  # the probe says how to think, and that setting may be what is refused
        api = step.api.name
        for switch in self._candidates(step, refusal):
            if self.working.get(api, switch) != switch or (api, switch.member) in self._refused:
                continue  # another step has found out meanwhile
            trial = yield from send(step, refusal.tuning._replace(off_switch=switch))
            if trial is None:
                return None
            if trial.accepted:
                if trial.reply.shows_thinking:  # so the refusal had another cause
                    return None
                self.working[api] = switch
                return trial
            if not trial.is_refusal:
                return None
            is_new_complaint = complaint(trial.reply) != complaint(refusal.reply)
            if is_new_complaint and switch.member in refused_members(trial.reply):
                self._refused.add((api, switch.member))
            elif is_new_complaint and step.shrink and named_paths(trial.reply):
                return trial  # the switch helped, and the shrinker goes on from here
        self._searched.add(api)
        self._unhelped.add((api, complaint(refusal.reply)))
        return None

    def _candidates(self, step: Step, refusal: Trial) -> list[OffSwitch]:
        api = step.api
        if api.name in self.working:
            return [self.working[api.name]]
        text = complaint(refusal.reply)
        if (api.name, text) in self._unhelped:
            return []
        # If the error does not mention thinking, search only for a request with tools, and once.
        is_worth_a_guess = refusal.reply.asked.get("tools") and api.name not in self._searched
        if not (blames_thinking(refusal.reply) or is_worth_a_guess):
            return []
        # A switch that the error names goes first.
        return sorted(api.off_switches, key=lambda switch: switch.member not in text)
