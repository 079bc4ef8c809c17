"""What the replies so far settle for the requests after them. An explicit option always wins.

A step's request goes in its usual form first, because that is what an application sends. Then:

1. If it is refused, other forms of it are tried (forms.py), then thinking off (thinking.py),
   and then a stream if the error asks for one.
2. If the model's thinking used up the token limit, it is sent again with a higher one.

Later requests start from the form that worked. Thinking off is the exception: each request is
judged in the default mode first.
"""

from __future__ import annotations

from collections import Counter

from ..config import Config
from ..probes.step import Step, Tuning
from ..rules.errors.complaints import blames_thinking
from . import forms, workarounds
from .judge import Judged
from .thinking import Budget, Switches
from .trial import Attempts, Sending, Trial, send

_MOST_FIRST_REFUSALS = 2  # after this many refused steps, stop looking for an API's usual form


class Calibration:
    def __init__(self, config: Config, adapts: bool = True) -> None:
        self._adapts = adapts
        self.tuning = Tuning(config)
        self._budget = Budget(config)
        self._switches = Switches()
        self._answering_apis: set[str] = set()
        self._first_refusals: Counter[str] = Counter()  # by API
        self._limit_member_works = False
        self._forced_choices: dict[str, str] = {}  # the form that works, by API
        self._stream_only_apis: set[str] = set()

    @property
    def adaptations(self) -> list[str]:
        sentences = workarounds.adaptations(self.tuning)
        if self._stream_only_apis:
            sentences.append("Asked for streams: a request for a whole reply was refused.")
        if self._budget.tokens:
            sentences.append(
                f"Allowed {self._budget.tokens} tokens where an answer was needed: "
                "the model's thinking counts against the limit."
            )
        if self._budget.thinks and self.tuning.sampling(("temperature",)):
            sentences.append("Sent no temperature: a thinking model can loop at 0.")
        return sentences

    def is_pending(self, step: Step) -> bool:
        """Whether this step's reply could still change the usual form of its API's requests."""
        api = step.api.name
        if not self._adapts or not step.api.limit_members or step.expect.mistake or step.private:
            return False
        return api not in self._answering_apis and self._first_refusals[api] < _MOST_FIRST_REFUSALS

    def attempts(self, step: Step) -> Attempts:
        first = yield from self._send_first(step)
        if not self._adapts or not step.inference or step.private:
            return first.judged
        last = first
        if first.is_refusal:
            last = yield from self._find_accepted_form(step, first)
        if not (step.needs_answer or step.tests_limit or step.expect.mistake):
            last = yield from forms.until_counted(step, last)
        if last.accepted:
            if last.tuning.thinking_budget < first.tuning.thinking_budget:
                self._budget.cap(last.tuning.thinking_budget)
            self._learn(step, last)
            last = last._replace(tuning=self._for_thinking(last.tuning))
            last = yield from self._budget.give_room(step, last)
        return self._conclude(step, first, last)

    def _send_first(self, step: Step) -> Sending[Trial]:
        tuning = self._tuning_for(step)
        trial = yield from send(step, tuning)
        if trial is None:  # the ceiling has room only for the planned token limit
            trial = yield from send(step, tuning._replace(thinking_budget=0, least_limit=0))
        if trial is None:
            raise RuntimeError("a fixed request is outside its own plan")
        return trial

    def _tuning_for(self, step: Step) -> Tuning:
        tuning = self._for_thinking(self.tuning)
        tuning = tuning._replace(forced_choice=self._forced_choices.get(step.api.name, "named"))
        tuning = tuning._replace(streams=step.api.name in self._stream_only_apis)
        if step.needs_answer:
            tuning = tuning._replace(thinking_budget=self._budget.tokens)
        if step.tests_limit:  # its own small limit is the test
            tuning = tuning._replace(least_limit=0)
        return tuning

    def _for_thinking(self, tuning: Tuning) -> Tuning:
        """A model that thinks keeps its own temperature, because it can loop at 0."""
        return tuning._replace(thinks=self._budget.thinks)

    def _find_accepted_form(self, step: Step, refusal: Trial) -> Sending[Trial]:
        """The trial that was accepted. If no form is accepted, one of the refused trials."""
        trial = yield from forms.search(step, refusal, self._proposals(step))
        if not trial.is_refusal:
            return trial
        is_first = self.is_pending(step)
        if is_first:
            self._first_refusals[step.api.name] += 1
        if self._budget.thinks or blames_thinking(trial.reply):
            without_thinking = yield from self._switches.try_without_thinking(step, trial)
            if without_thinking:
                return without_thinking
        if is_first:
            trial = yield from forms.search(step, trial, [forms.as_stream])
        if not trial.is_refusal or step.api.name in self._forced_choices:
            return trial
        return (yield from forms.search(step, trial, [forms.with_looser_choice]))

    def _proposals(self, step: Step) -> list[forms.Proposal]:
        proposals: list[forms.Proposal] = []
        if self.is_pending(step):
            proposals.append(forms.without_sampling)
            if not self._limit_member_works:
                proposals.append(forms.with_other_limit_member)
        proposals += [forms.with_larger_limit, forms.with_smaller_budget]
        if self.is_pending(step):
            proposals.append(forms.with_listed_prompt)
        return proposals

    def _learn(self, step: Step, accepted: Trial) -> None:
        tried = accepted.tuning
        self._answering_apis.add(step.api.name)
        self.tuning = self.tuning._replace(
            omitted=self.tuning.omitted | tried.omitted,
            learned_limit_member=self.tuning.learned_limit_member or tried.learned_limit_member,
            least_limit=max(self.tuning.least_limit, tried.least_limit),
            lists_prompt=self.tuning.lists_prompt or tried.lists_prompt,
        )
        if tried.streams:
            self._stream_only_apis.add(step.api.name)
        if len(step.api.limit_members) > 1:
            self._limit_member_works = True
        if step.forces_tool:
            self._forced_choices.setdefault(step.api.name, tried.forced_choice)
        self._budget.observe(step, accepted)

    def _conclude(self, step: Step, first: Trial, last: Trial) -> Judged:
        if last.is_refusal and _cannot_loosen_choice(step, last):
            cause = workarounds.forced_choice_refused(last, last.tuning)
            return last.judged._replace(findings=[cause])
        return workarounds.with_workarounds(step, first, last)


def _cannot_loosen_choice(step: Step, trial: Trial) -> bool:
    """Whether the request names a tool although the server is known to refuse that.

    A request with several tools has no looser tool_choice that asks for the same call.
    """
    if not step.forces_tool or trial.tuning.forced_choice == "named":
        return False
    named = trial.tuning._replace(forced_choice="named")
    return step.build(named).body == step.build(trial.tuning).body
