"""The blocks and cache marks that agents send in Messages. These probes are in the group limits."""

from __future__ import annotations

from ...findings.rule import Findings
from ...probes.probe import Probe
from ...probes.prompts import CLOCK, GREETING
from ...probes.rich import limits
from ...probes.rich.building import padded_parts, rich_probe
from ...report.model import Json
from ...rules.turn import caching
from ...rules.turn.lost_input import TOOL_RESULT_DROPPED
from ...rules.turn.lost_parts import Place
from ...wire.ask import Ask, Message, ToolCall, user
from ...wire.reply import Reply
from .. import call_text
from . import counts
from .suite import SUITE

_CACHED = {"cache_control": {"type": "ephemeral"}}
_CACHED_FOR_AN_HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
_PARTS = padded_parts(
    Place("a `document` block", "Send the document's text in a text block."),
    Place("a second block of a tool result", "Send it as one string.", (TOOL_RESULT_DROPPED,)),
    Place("a tool result with `is_error`", "Leave is_error out.", (TOOL_RESULT_DROPPED,)),
    Place("a text block after tool results", "Send the text in a message of its own."),
    Place("the first user message", "Send a shorter history."),
)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _agent_blocks() -> Probe:
    attached, second_block, error, reminder, question = (part.text for part in _PARTS)
    source = {"type": "text", "media_type": "text/plain", "data": attached}
    first, second = (ToolCall(call_id, CLOCK.name, "{}") for call_id in ("call00001", "call00002"))
    result = {"type": "tool_result"}
    results = (
        result | {"tool_use_id": first.id, "content": [_text("Noon."), _text(second_block)]},
        result | {"tool_use_id": second.id, "content": error, "is_error": True, **_CACHED},
        _text(f"{reminder}. {GREETING}"),
    )
    messages = (
        Message("user", None, verbatim=(_text(question), {"type": "document", "source": source})),
        Message("assistant", "I will look.", (first, second)),
        Message("user", None, verbatim=results),
    )
    members = {
        "system": [_text("Be brief.") | _CACHED_FOR_AN_HOUR],
        "metadata": {"user_id": "llm-handshake"},
    }
    probe = rich_probe(
        SUITE,
        "agent-blocks",
        Ask(messages, tools=(CLOCK,), members=members),
        "a document, cache marks and tool results in every form; each reaches the model",
        capability="agent-blocks",
        parts=_PARTS,
        unless=("tool-result",),
    )
    return limits.in_group(probe)


def _check_repeat(cold: Reply, warm: Reply) -> Findings:
    yield from caching.check_repeat(cold, warm)
    yield from counts.check_disjoint(cold, warm)


def _marked_prefix() -> Probe:
    """In Messages, a server may cache only what the request marks."""
    ask = Ask(user(GREETING), members={"system": [_text(limits.PREFIX) | _CACHED]})
    probe = limits.prompt_cache(SUITE, ask, _check_repeat)
    return probe._replace(measure=None)  # a report's limits are those of chat


PROBES = [_agent_blocks(), call_text.probe(SUITE), _marked_prefix()]
