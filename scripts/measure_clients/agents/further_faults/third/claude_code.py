"""Faults in Messages, as Claude Code meets them."""

from __future__ import annotations

from fault_kit import has_member

from llm_handshake.mock.faults import MESSAGES

from .every_agent import faults_on

_add = faults_on(MESSAGES)
FAULTS = _add.faults

_add.refuses(
    "effort-refused-anywhere",
    lambda body: has_member(body, "effort"),
    "This model does not support the effort parameter.",
)
_add.refuses(
    "title-refused-in-tools",
    lambda body: has_member(body.get("tools"), "title"),
    'Unknown name "title" in a function declaration.',
)
