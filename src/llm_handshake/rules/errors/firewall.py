"""A firewall that reads prompts, and takes source code for an attack."""

from __future__ import annotations

from ...findings.rule import Findings, Topic
from ...wire.reply import Reply
from .refusal_rules import REQUEST_REJECTED
from .status import BLOCK_PAGE, FORBIDDEN

TOPIC = Topic("Firewalls")

CODE_BLOCKED = TOPIC.rule(
    "source_code_blocked",
    "fail",
    "rejected",
    "A prompt is refused because it has source code in it, as a web firewall does.",
    why="A coding agent that has read such a file gets an error on every later turn.",
    fix="Turn off the firewall's rules for scripts and SQL on the bodies of API requests.",
    bad="403 for a prompt with a script tag, and 200 for a greeting",
    good="200 OK",
    source="https://github.com/agent0ai/agent-zero/issues/990",
    any_client=True,
    hides=(BLOCK_PAGE, FORBIDDEN, REQUEST_REJECTED),
)

_BLOCKING = (403, 406)  # the statuses that firewalls use


def check_code_passes(with_code: Reply, plain: Reply) -> Findings:
    if plain.answered and with_code.status in _BLOCKING:
        seen = f"HTTP {with_code.status} for a prompt with a script tag and an SQL query"
        yield CODE_BLOCKED.at("status", "HTTP 200, as for a greeting", seen)
