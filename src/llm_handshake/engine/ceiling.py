"""The one place that keeps a run within its plan. Every request passes here before it is sent."""

from __future__ import annotations

from .plan import Plan


class Ceiling:
    """Conditional requests have room of their own, so that they never displace a fixed one."""

    def __init__(self, plan: Plan) -> None:
        self._fixed_left = plan.requests
        self._conditional_left = plan.conditional_requests
        self._tokens_left = plan.max_output_tokens

    def admit(self, output_tokens: int, conditional: bool) -> bool:
        """Takes the room for one request, or says that there is none."""
        requests_left = self._conditional_left if conditional else self._fixed_left
        if requests_left < 1 or output_tokens > self._tokens_left:
            return False
        if conditional:
            self._conditional_left -= 1
        else:
            self._fixed_left -= 1
        self._tokens_left -= output_tokens
        return True

    def give_back(self, output_tokens: int) -> None:
        """For a request that was refused before the model ran."""
        self._tokens_left += output_tokens
