"""The one place that keeps a run within its plan. Every request passes here before it is sent."""

from __future__ import annotations

from ..report.model import Usage
from .plan import Plan


class Ceiling:
    """Each fixed request has its own room. All the rest comes from the plan's spare room."""

    def __init__(self, plan: Plan) -> None:
        self._fixed_left = plan.requests
        self._spare_requests = plan.conditional_requests
        self._spare_input = plan.conditional_usage.input_tokens
        self._spare_output = plan.conditional_usage.output_tokens

    def admit_fixed(self, extra_output_tokens: int) -> bool:
        """Takes the room for a planned request, whose token limit may have been raised."""
        if self._fixed_left < 1 or extra_output_tokens > self._spare_output:
            return False
        self._fixed_left -= 1
        self._spare_output -= extra_output_tokens
        return True

    def admit_conditional(self, most: Usage) -> bool:
        """Takes the room for one more request, or says that there is none."""
        fits = most.input_tokens <= self._spare_input and most.output_tokens <= self._spare_output
        if self._spare_requests < 1 or not fits:
            return False
        self._spare_requests -= 1
        self._spare_input -= most.input_tokens
        self._spare_output -= most.output_tokens
        return True

    def give_back(self, most: Usage) -> None:
        """For a request that was refused before the model ran."""
        self._spare_input += most.input_tokens
        self._spare_output += most.output_tokens
