"""Faults in Responses, as Codex meets them."""

from __future__ import annotations

from fault_kit import has_member

from llm_handshake.mock.faults import RESPONSES

from .every_agent import faults_on

_add = faults_on(RESPONSES)
FAULTS = _add.faults

_add.refuses_once("once-404-in-second-turn", 404, request_number=2)
_add.refuses(
    "reasoning-effort-refused-anywhere",
    lambda body: has_member(body, "reasoning_effort"),
    "Unsupported parameter: reasoning_effort",
)
for name, value in (("half-character", rb'"\ud83d"'), ("huge-number", b"1e999")):
    for holder in ("item", "response"):
        start = b'"%s":{' % holder.encode()
        summary = f"Each {holder} has one more member, with the value {value.decode()}."
        _add.replaces(f"{name}-in-{holder}", summary, start, start + b'"extra":%s,' % value)
_add.sets(
    "count-over-64-bits",
    "The count of output tokens does not fit in 64 bits.",
    "response.usage.output_tokens",
    2**63,
    on="response.completed",
)
