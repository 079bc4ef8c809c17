"""Token counts. The three input counts are disjoint: the prompt is their sum."""

from __future__ import annotations

from ...findings.rule import Findings, Topic
from ...report.model import Json, Usage
from ...rules.turn import lost_input
from ...wire.jsontext import as_count, as_object
from ...wire.reply import Reply
from . import contract, lost

TOPIC = Topic("Messages: token counts", order=4)

OVERLAP = TOPIC.rule(
    "messages_input_counts_overlap",
    "warn",
    "server",
    "input_tokens includes the tokens that the cache counts list.",
    why="Clients add the three counts up. They show a fuller context and a higher cost than is "
    "true, and compact too early.",
    fix="Subtract the cached tokens from input_tokens. OpenAI's prompt_tokens includes them.",
    bad='"input_tokens": 45, "cache_read_input_tokens": 40, for a prompt of 45',
    good='"input_tokens": 5, "cache_read_input_tokens": 40',
    source=contract.REFERENCE,
    about="usage",
)
COUNT_UNREADABLE = TOPIC.rule(
    "messages_count_unreadable",
    "fail",
    "server",
    "count_tokens does not answer with input_tokens.",
    why="Clients cannot tell how full the context is.",
    fix="Send the count as an integer in input_tokens, at the top of the body.",
    bad='{"count": 45}',
    good='{"input_tokens": 45}',
    source=contract.REFERENCE,
)
COUNT_TOO_LOW = TOPIC.rule(
    "messages_count_too_low",
    "warn",
    "server",
    "count_tokens leaves out a part of the request.",
    why="An agent thinks that it has room, does not compact, and overflows the context.",
    fix="Count the system prompt, the tools, and every type of block, as the model gets them.",
    bad="12 tokens for 1,800 words in the system prompt, a tool and a tool's result",
    good="2,100 tokens",
    source=contract.REFERENCE,
    symptom_of=(
        lost.SYSTEM_DROPPED,
        lost_input.TOOLS_DROPPED,
        lost_input.TOOL_RESULT_DROPPED,
    ),
)

_INPUTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def prompt_tokens(usage: Json) -> int:
    return sum(as_count(usage.get(name)) or 0 for name in _INPUTS)


def read_usage(usage: Json) -> Usage | None:
    outputs = as_count(usage.get("output_tokens"))
    if not prompt_tokens(usage) or outputs is None:  # no prompt is empty, so 0 is a placeholder
        return None
    cached = as_count(usage.get("cache_read_input_tokens")) or 0
    details = as_object(usage.get("output_tokens_details"))
    thinking = as_count(details.get("thinking_tokens")) or 0
    return Usage(prompt_tokens(usage), outputs, cached, min(thinking, outputs))


def check_disjoint(first: Reply, again: Reply) -> Findings:
    """Both answer one prompt. When more of it comes from the cache, input_tokens must fall."""
    if not (first.usage and again.usage):
        return
    sum_before, sum_after = first.usage.input_tokens, again.usage.input_tokens
    sent_before = first.reported_usage.get("input_tokens")
    sent_after = again.reported_usage.get("input_tokens")
    if sum_before != sum_after and sent_before == sent_after:
        expected = "counts with the same sum for the same prompt"
        seen = f"sums of {sum_before} and {sum_after}, with input_tokens unchanged"
        yield OVERLAP.at("usage.input_tokens", expected, seen, step=again.step)
