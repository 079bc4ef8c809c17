"""From a Config to the exact requests, with no I/O."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..catalogue.selection import select
from ..common.errors import InputError
from ..config import Config
from ..http.exchange import Request
from ..probes.probe import Probe
from ..probes.step import Step, Tuning
from ..report.model import Usage
from .conditionals import Conditional, conditional_probes, conditionals_of
from .cost import cost_of, estimated_input_tokens, total


class Planned(NamedTuple):
    step: Step
    probe: Probe  # the one that reports its findings
    request: Request

    @property
    def output_tokens(self) -> int:
        return self.step.api.most_output_tokens(self.request)

    def most_usage(self, form: Request) -> Usage:
        """An estimate for one form of this request."""
        if not self.step.inference:
            return Usage(0, 0)
        body = self.request.body or b""
        if self.step.shrink:  # most of its forms are far smaller
            body = form.body or b""
        input_tokens = estimated_input_tokens(body)
        return Usage(input_tokens, self.step.api.most_output_tokens(form))


class Plan(NamedTuple):
    config: Config
    probes: tuple[Probe, ...]
    planned: tuple[Planned, ...]  # one pass, in order
    left_out: dict[str, list[str]]  # the probes that lack an option, by that option
    upstream: Plan | None = None
    adapts: bool = True  # without this, only the fixed requests are sent, and any lapse stops it

    def __repr__(self) -> str:
        return f"Plan({self.config!r}, requests={self.requests})"  # a body may hold a secret

    @property
    def sides(self) -> list[Plan]:
        if self.upstream is None:
            return [self]
        return [self, self.upstream]

    # The fixed part.

    @property
    def everything(self) -> list[Planned]:
        """Each fixed request as often as it may be sent: in every pass, to both sides."""
        one_pass = [planned for side in self.sides for planned in side.planned]
        return one_pass * self.config.repeat

    @property
    def requests(self) -> int:
        return len(self.everything)

    @property
    def inference_requests(self) -> int:
        return sum(planned.step.inference for planned in self.everything)

    @property
    def max_output_tokens(self) -> int:
        return sum(planned.output_tokens for planned in self.everything)

    @property
    def changes_to_requests(self) -> list[str]:
        """Sentences on how the user's own requests differ from what was given."""
        return list(dict.fromkeys(one for probe in self.probes for one in probe.changes))

    @property
    def usual_cost(self) -> float | None:
        """An estimate, from the size of each request and its token limit."""
        usage = total(planned.most_usage(planned.request) for planned in self.everything)
        return cost_of(usage or Usage(0, 0), self.config.prices)

    # The conditional part.

    @property
    def on_condition(self) -> list[Planned]:
        """The steps of one pass that are sent only if their probe's script asks for them."""
        tuning = Tuning(self.config)
        planned = []
        for probe in self.probes:
            steps = [step for step in probe.steps if step.only_if]
            planned += [Planned(step, probe, step.build(tuning)) for step in steps]
        return planned

    @property
    def conditionals(self) -> list[Conditional]:
        """Those of one side."""
        if not self.adapts:
            return []
        of_probes = conditional_probes(self.config, self.on_condition)
        return conditionals_of(self.config, self.planned) + of_probes

    @property
    def conditional_requests(self) -> int:
        """The most that may be sent. --max-requests caps it."""
        wanted = sum(one.requests for side in self.sides for one in side.conditionals)
        if self.config.max_requests is None:
            return wanted
        return min(wanted, self.config.max_requests - self.requests)

    @property
    def conditional_usage(self) -> Usage:
        """The most that raised limits and repeated requests may add. --max-cost caps it."""
        conditionals = [one for side in self.sides for one in side.conditionals]
        repeats = min(sum(one.repeats for one in conditionals), self.conditional_requests)
        inputs = (one.most_usage(one.request).input_tokens for one in self.planned)
        repeated_input = repeats * max(inputs, default=0)
        wanted = Usage(
            repeated_input + sum(one.input_tokens for one in conditionals),
            sum(one.output_tokens for one in conditionals),
        )
        cost = cost_of(wanted, self.config.prices)
        if self.config.max_cost is None or not cost:
            return wanted
        money_left = self.config.max_cost - (self.usual_cost or 0)
        share = min(1.0, money_left / cost)
        return Usage(int(wanted.input_tokens * share), int(wanted.output_tokens * share))

    # Both together. No run goes beyond these.

    @property
    def request_ceiling(self) -> int:
        return self.requests + self.conditional_requests

    @property
    def output_token_ceiling(self) -> int:
        return self.max_output_tokens + self.conditional_usage.output_tokens

    @property
    def cost_ceiling(self) -> float | None:
        usual = self.usual_cost
        if usual is None:
            return None
        return usual + (cost_of(self.conditional_usage, self.config.prices) or 0)


def build_plan(config: Config) -> Plan:
    """What `run_checks` would send. Fixed requests past a limit are refused, and never cut."""
    probes, left_out = select(config)
    planned = planned_requests(config, probes)
    return within_limits(Plan(config, probes, planned, left_out, _upstream_plan(config, probes)))


def _upstream_plan(config: Config, probes: tuple[Probe, ...]) -> Plan | None:
    upstream = config.upstream()
    if upstream is None:
        return None
    shared = tuple(probe for probe in probes if upstream.api_key or not probe.needs_key)
    return Plan(upstream, shared, planned_requests(upstream, shared), {})


def within_limits(plan: Plan) -> Plan:
    config = plan.config
    if config.max_requests is not None and plan.requests > config.max_requests:
        raise InputError(
            f"the plan has {plan.requests} requests, more than --max-requests {config.max_requests}"
        )
    if config.max_cost is not None:
        cost = plan.usual_cost or 0
        if cost > config.max_cost:
            raise InputError(
                f"the plan could cost about {cost:.6f}, more than --max-cost {config.max_cost:g}"
            )
    return plan


def require_consent(plan: Plan, see: str = "plan") -> None:
    if plan.inference_requests and not plan.config.allow_inference:
        raise InputError(
            f"{plan.inference_requests} of the planned requests run the model and may be billed "
            f"({_most_spent(plan)}); add --allow-inference, or see them with {see}"
        )


def _most_spent(plan: Plan) -> str:
    usual = f"up to {plan.max_output_tokens} output tokens"
    if not plan.conditionals:
        return usual
    return (
        f"{usual} as planned; if the model thinks or the server refuses some, at most "
        f"{plan.request_ceiling} requests and {plan.output_token_ceiling} output tokens"
    )


def planned_requests(config: Config, probes: Iterable[Probe]) -> tuple[Planned, ...]:
    tuning = Tuning(config)
    owned = {step.name for probe in probes for step in probe.steps}
    planned: dict[str, Planned] = {}
    for probe in probes:
        # A borrowed step whose own probe is not selected goes first, as it is the simpler request.
        unowned = [step for step in probe.borrowed if step.name not in owned]
        for step in (*unowned, *probe.steps):
            if step.name not in planned and not step.only_if:
                planned[step.name] = Planned(step, probe, step.build(tuning))
    # Those that must go alone come last, where they hold nothing up.
    return tuple(sorted(planned.values(), key=lambda one: one.step.alone))
