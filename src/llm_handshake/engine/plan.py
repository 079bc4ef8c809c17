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
from .cost import cost_of, estimated_input_tokens


class Planned(NamedTuple):
    step: Step
    probe: Probe  # the one that reports its findings
    request: Request

    @property
    def output_tokens(self) -> int:
        return self.step.api.most_output_tokens(self.request)

    @property
    def usage_ceiling(self) -> Usage:
        if not self.step.inference:
            return Usage(0, 0)
        return Usage(estimated_input_tokens(self.request.body or b""), self.output_tokens)


class Conditional(NamedTuple):
    """Requests that are sent only if something happens."""

    condition: str
    requests: int  # at most


class Plan(NamedTuple):
    config: Config
    probes: tuple[Probe, ...]
    planned: tuple[Planned, ...]  # one pass, in order
    left_out: dict[str, list[str]]
    upstream: Plan | None = None

    def __repr__(self) -> str:
        return f"Plan({self.config!r}, requests={self.requests})"  # a body may hold a secret

    @property
    def sides(self) -> list[Plan]:
        if self.upstream is None:
            return [self]
        return [self, self.upstream]

    @property
    def everything(self) -> list[Planned]:
        """Each fixed request as often as it may be sent: in every pass, to both sides."""
        return [planned for side in self.sides for planned in side.planned] * self.config.repeat

    @property
    def requests(self) -> int:
        return len(self.everything)

    @property
    def inference_requests(self) -> int:
        return sum(planned.step.inference for planned in self.everything)

    @property
    def max_output_tokens(self) -> int:
        """A conditional request replaces one that was refused, so it adds nothing to this."""
        return sum(planned.output_tokens for planned in self.everything)

    @property
    def conditionals(self) -> list[Conditional]:
        """Those of one side. They are not repeated in later passes."""
        tuning = Tuning(self.config)
        members_by_route: dict[str, dict[str, None]] = {}
        for planned in self.planned:
            for member in tuning.sampling(planned.step.sampling):
                members_by_route.setdefault(planned.step.api.route, {})[member] = None
        return [
            Conditional(
                f"If the first request to {route} is refused, it is sent again without "
                f"{' or '.join(members)}, and so are the rest.",
                len(members),
            )
            for route, members in members_by_route.items()
        ]

    @property
    def conditional_requests(self) -> int:
        """The most that may be sent. --max-requests caps it."""
        wanted = sum(one.requests for side in self.sides for one in side.conditionals)
        if self.config.max_requests is None:
            return wanted
        return min(wanted, self.config.max_requests - self.requests)

    @property
    def cost_ceiling(self) -> float | None:
        """An estimate, from the size of each request and its token limit."""
        prices = self.config.prices
        if prices is None:
            return None
        return sum(cost_of(planned.usage_ceiling, prices) or 0 for planned in self.everything)


def build_plan(config: Config) -> Plan:
    """What `run_checks` would send. A plan past max_requests or max_cost is refused, never cut."""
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
        cost = plan.cost_ceiling or 0
        if cost > config.max_cost:
            raise InputError(
                f"the plan could cost about {cost:.6f}, more than --max-cost {config.max_cost:g}"
            )
    return plan


def require_consent(plan: Plan, see: str = "plan") -> None:
    if plan.inference_requests and not plan.config.allow_inference:
        raise InputError(
            f"{plan.inference_requests} of the planned requests run the model and may be billed "
            f"(up to {plan.max_output_tokens} output tokens); add --allow-inference, "
            f"or see them with {see}"
        )


def planned_requests(config: Config, probes: Iterable[Probe]) -> tuple[Planned, ...]:
    tuning = Tuning(config)
    owned = {step.name for probe in probes for step in probe.steps}
    planned: dict[str, Planned] = {}
    for probe in probes:
        # A borrowed step whose own probe is not selected goes first, as it is the simpler request.
        unowned = [step for step in probe.borrowed if step.name not in owned]
        for step in (*unowned, *probe.steps):
            if step.name not in planned:
                planned[step.name] = Planned(step, probe, step.build(tuning))
    # Those that must go alone come last, where they hold nothing up.
    return tuple(sorted(planned.values(), key=lambda one: one.step.alone))
