"""From a Config to the exact requests, with no I/O."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..common.errors import InputError
from ..config import Config
from ..http.exchange import Request
from ..probes import select
from ..probes.probe import Probe, Step
from ..report.model import Usage
from ..wire.jsontext import as_count, as_object, loads_or_none
from ..wire.reply import token_limit
from .cost import cost_of, estimated_input_tokens


class Planned(NamedTuple):
    step: Step
    probe: Probe  # the one that answers for it
    request: Request

    @property
    def output_tokens(self) -> int:
        """The most that it asks for."""
        asked = as_object(loads_or_none(self.request.body or b""))
        return (token_limit(asked) or 0) * (as_count(asked.get("n")) or 1)

    @property
    def usage_ceiling(self) -> Usage:
        if not self.step.inference:
            return Usage(0, 0)
        return Usage(estimated_input_tokens(self.request.body or b""), self.output_tokens)


class Plan(NamedTuple):
    config: Config
    probes: tuple[Probe, ...]
    planned: tuple[Planned, ...]  # one pass, in order
    left_out: dict[str, list[str]]
    upstream: Plan | None = None

    def __repr__(self) -> str:
        return f"Plan({self.config!r}, requests={self.requests})"  # a body may hold a secret

    @property
    def everything(self) -> list[Planned]:
        """Each request as often as it may be sent: in every pass, to both sides."""
        return [
            *self.planned,
            *(self.upstream.planned if self.upstream else ()),
        ] * self.config.repeat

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
    def cost_ceiling(self) -> float | None:
        """An estimate, from the size of each request and its token limit."""
        if self.config.prices is None:
            return None
        return sum(
            cost_of(planned.usage_ceiling, self.config.prices) or 0 for planned in self.everything
        )


def build_plan(config: Config) -> Plan:
    """What `run_checks` would send. A plan beyond max_requests or max_cost is refused, never trimmed."""
    probes, left_out = select(config)
    upstream = None
    if other_side := config.upstream():
        shared = tuple(probe for probe in probes if other_side.api_key or not probe.needs_key)
        upstream = Plan(other_side, shared, _requests(other_side, shared), {})
    return within_limits(Plan(config, probes, _requests(config, probes), left_out, upstream))


def within_limits(plan: Plan) -> Plan:
    config = plan.config
    if config.max_requests is not None and plan.requests > config.max_requests:
        raise InputError(
            f"the plan has {plan.requests} requests, more than --max-requests {config.max_requests}"
        )
    if config.max_cost is not None and (ceiling := plan.cost_ceiling or 0) > config.max_cost:
        raise InputError(
            f"the plan could cost about {ceiling:.6f}, more than --max-cost {config.max_cost:g}"
        )
    return plan


def require_consent(plan: Plan, see: str = "plan") -> None:
    if plan.inference_requests and not plan.config.allow_inference:
        raise InputError(
            f"{plan.inference_requests} of the planned requests run the model and may be billed "
            f"(up to {plan.max_output_tokens} output tokens); add --allow-inference, or see them with {see}"
        )


def _requests(config: Config, probes: Iterable[Probe]) -> tuple[Planned, ...]:
    owned = {step.name for probe in probes for step in probe.steps}
    planned: dict[str, Planned] = {}
    for probe in probes:
        # A borrowed step whose own probe is not selected goes first, as it is the simpler request.
        for step in (*(step for step in probe.borrows if step.name not in owned), *probe.steps):
            if step.name not in planned:
                planned[step.name] = Planned(step, probe, step.build(config))
    return tuple(
        sorted(planned.values(), key=lambda one: one.step.alone)
    )  # last, where they hold nothing up
