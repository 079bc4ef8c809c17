"""A reply's token counts, read by the names that its API gives them."""

from __future__ import annotations

from typing import NamedTuple

from ..report.model import Json, Usage
from .jsontext import as_count, as_object


class UsageNames(NamedTuple):
    """What an API calls its two counts. Some servers send another API's names too, as zeros."""

    input: str
    output: str | None  # None where the API generates nothing


CHAT = UsageNames("prompt_tokens", "completion_tokens")
RESPONSES = UsageNames("input_tokens", "output_tokens")
INPUT_ONLY = UsageNames("prompt_tokens", None)

# The parts of each count that its details list.
INPUT_PARTS = ("cached_tokens", "audio_tokens")
OUTPUT_PARTS = ("reasoning_tokens",)

_MEDIA_LIKE_RESPONSES = ("/audio/", "/images/", "/responses/")


def names_for(api: str, route: str) -> UsageNames:
    if api in ("embeddings", "rerank"):
        return INPUT_ONLY
    if api == "responses" or (api == "media" and route.startswith(_MEDIA_LIKE_RESPONSES)):
        return RESPONSES
    return CHAT


def part_of(usage: Json, name: str, part: str) -> int:
    """One counter in the details of the count `name`, or 0."""
    return as_count(as_object(usage.get(f"{name}_details")).get(part)) or 0


def read_usage(usage: Json, names: UsageNames) -> Usage | None:
    """The whole input and output, also where the server left a part out of its count."""
    sent = as_count(usage.get(names.input))
    total = as_count(usage.get("total_tokens"))
    if sent is None and names.output is None:
        sent = total
    if not sent:  # no request is free, so a zero is a placeholder
        return None
    made = as_count(usage.get(names.output)) if names.output else 0
    if made is None:
        return None

    sent += _input_left_out(usage, names.input, sent, beyond_output=(total or 0) - made)
    cached = part_of(usage, names.input, "cached_tokens")
    if names.output is None:
        return Usage(sent, 0, cached, 0)

    # Some servers leave reasoning out of the output count, and only the total shows it.
    unlisted = max(0, (total or 0) - sent - made)
    made += unlisted
    reasoning = max(part_of(usage, names.output, "reasoning_tokens"), unlisted)
    return Usage(sent, made, cached, min(reasoning, made))


def _input_left_out(usage: Json, name: str, sent: int, beyond_output: int) -> int:
    """A part belongs inside the input count. It is outside only if the numbers show that.

    They do if the part is larger than the count, or if the total has it on top of the count.
    """
    parts = (part_of(usage, name, part) for part in INPUT_PARTS)
    return sum(part for part in parts if part > sent or sent + part == beyond_output)
