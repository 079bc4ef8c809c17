"""Turns what a probe asks for into one dialect's steps, under that dialect's names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..common.cached import cached_property
from ..config import DEFAULT_OUTPUT_TOKENS
from ..http.exchange import Request
from ..rules.errors import features
from ..wire.api import Dialect
from ..wire.ask import Ask, user
from ..wire.expectation import Expectation, Feature, Mistake
from .probe import Probe
from .prompts import (
    COUNTING,
    FEWEST_TOKENS,
    GREETING,
    PRIMED,
    RECORD,
    RECORD_ORDER,
    SHORT_LIMIT,
    STORY,
)
from .step import Step, Tuning, post


def _tuned(ask: Ask, tuning: Tuning, kind: str, tests_limit: bool) -> Ask:
    """The ask with this run's model, token limit and way of forcing a tool."""
    limit = ask.limit or DEFAULT_OUTPUT_TOKENS
    limit = max(limit, tuning.least_limit) if tests_limit else tuning.token_limit(limit)
    if tuning.streams and not ask.stream:
        ask = _as_stream(ask)
    return _with_choice(ask, tuning.forced_choice)._replace(
        model=ask.model or tuning.config.models[kind],
        limit=limit,
        limit_member=ask.limit_member or tuning.limit_member,
        lists_prompt=tuning.lists_prompt,
    )


def _as_stream(ask: Ask) -> Ask:
    """With the token counts that a whole reply would have."""
    members = {name: value for name, value in ask.members.items() if not name.startswith("stream")}
    return ask._replace(stream=True, stream_usage=True, members=members)


def _with_choice(ask: Ask, choice: str) -> Ask:
    """With one tool, and a prompt that asks for it, a looser choice tests nearly the same."""
    if choice == "named" or not ask.forced_tool or len(ask.tools) > 1:
        return ask
    return ask._replace(forced_tool="", tool_choice="" if choice == "auto" else choice)


class Suite:
    """The common probes refer to each other by their chat names, which this translates.

    `names` has the names that are not simply the prefix and the chat name. `asks` replaces what
    a step asks for, so that a dialect can get the same evidence for fewer tokens. `tests`
    replaces the feature that a step tests, where the dialect has its own code for the refusal.
    """

    def __init__(
        self,
        dialect: Dialect,
        prefix: str = "",
        names: Mapping[str, str] | None = None,
        asks: Mapping[str, Ask] | None = None,
        tests: Mapping[str, Feature] | None = None,
    ) -> None:
        self.dialect = dialect
        self._prefix = prefix
        self._names = names or {}
        self._asks = asks or {}
        self._tests = tests or {}

    def name(self, common_name: str) -> str:
        return self._names.get(common_name, self._prefix + common_name)

    def step(
        self,
        name: str,
        ask: Ask,
        *,
        tests: Feature | None = None,
        mistake: Mistake | None = None,
        any_answer: bool = False,
        may_be_refused: bool = False,
        tests_limit: bool = False,
        greedy: bool = True,
        repeatable: bool = True,
        request: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Step:
        """`request` and `options` hold more fields of the Request and of the Step.

        With `tests_limit`, the ask's token limit is the test, so the user's does not replace it.
        Without `greedy`, no temperature is added; without `repeatable`, no seed either.
        """
        ask = self._asks.get(name, ask)
        kind = options.setdefault("model", "chat")
        sampling = self._sampling(ask, greedy) if repeatable and not mistake else ()

        def build(tuning: Tuning) -> Request:
            body = self.dialect.write_body(_tuned(ask, tuning, kind, tests_limit))
            return post(self.dialect, body, tuning, sampling, **(request or {}))

        is_small = options.get("plain", False)
        feature = self._tests.get(name, tests)
        expect = Expectation(feature, mistake, any_answer, may_be_refused, is_small)
        return Step(
            self.name(name),
            self.dialect,
            build,
            expect,
            inference=True,
            sampling=sampling,
            needs_answer=kind == "chat" and not (any_answer or tests_limit),
            tests_limit=tests_limit,
            forces_tool=bool(ask.forced_tool),
            **options,
        )

    def counted_step(self, name: str, ask: Ask, limit: int = FEWEST_TOKENS, **options: Any) -> Step:
        """A step that is judged by its status and its token counts, whatever the model says."""
        return self.step(name, ask._replace(limit=limit), any_answer=True, **options)

    def probe(
        self,
        step: Step,
        area: str,
        summary: str,
        groups: tuple[str, ...],
        needs: tuple[str, ...] = (),
        **fields: Any,
    ) -> Probe:
        """A probe with one step of its own, after which it is named."""
        return Probe(step.name, area, summary, (step,), groups, needs=self.names(*needs), **fields)

    def names(self, *common_names: str) -> tuple[str, ...]:
        return tuple(map(self.name, common_names))

    def capabilities(self, common_names: tuple[str, ...]) -> tuple[str, ...]:
        """Such as "responses.tool-loop". Chat's capabilities have no prefix, like its probes."""
        if not self._prefix:
            return common_names
        return tuple(f"{self.dialect.name}.{name}" for name in common_names)

    def _sampling(self, ask: Ask, greedy: bool) -> tuple[str, ...]:
        left_out = set(ask.members)
        if not greedy:
            left_out.add("temperature")
        return tuple(name for name in self.dialect.sampling_members if name not in left_out)

    # The steps that probes of several topics compare their own replies with.

    @cached_property
    def greeting(self) -> Step:
        return self.step("chat", Ask(user(GREETING)), plain=True)

    @cached_property
    def stream(self) -> Step:
        ask = Ask(user(COUNTING), stream=True)
        return self.step("stream", ask, plain=True, request={"watch_close": True})

    @cached_property
    def greeting_with_usage(self) -> Step:
        ask = Ask(user(GREETING), stream=True, stream_usage=True)
        return self.step("stream-usage", ask, tests=features.STREAM_USAGE)

    @cached_property
    def forced_call(self) -> Step:
        ask = Ask(user(RECORD_ORDER), tools=(RECORD,), forced_tool=RECORD.name)
        return self.step("tools", ask, tests=features.FORCED_TOOL)

    @cached_property
    def automatic_call(self) -> Step:
        return self.step("tool-auto", PRIMED, tests=features.TOOL_HISTORY)

    @cached_property
    def cut_story(self) -> Step:
        ask = Ask(user(STORY), limit=SHORT_LIMIT)
        return self.step("token-limit", ask, tests_limit=True, any_answer=True)

    @cached_property
    def plain_cut_story(self) -> Step:
        """The same, but never streamed. A server may count a stream's tokens in another way."""
        ask = self._asks.get("token-limit")
        if ask is None or not ask.stream:
            return self.cut_story
        return self.step(
            "limit-plain", ask._replace(stream=False), tests_limit=True, any_answer=True
        )
