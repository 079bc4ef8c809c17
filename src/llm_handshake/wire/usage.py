"""Token counts in OpenAI's layout: two counts, their details, and a total."""

from __future__ import annotations

from typing import NamedTuple

from ..report.model import Json, Usage
from .jsontext import as_count, as_object


class UsageNames(NamedTuple):
    """What an API calls its two counts. Some servers send another API's names too, as zeros."""

    input: str
    output: str | None  # None where the API generates nothing

    @property
    def input_path(self) -> str:
        return f"usage.{self.input}"

    @property
    def output_path(self) -> str:
        return f"usage.{self.output}"


PROMPT_AND_COMPLETION = UsageNames("prompt_tokens", "completion_tokens")
INPUT_AND_OUTPUT = UsageNames("input_tokens", "output_tokens")
INPUT_ONLY = UsageNames("prompt_tokens", None)

# The parts of each count that its details list.
INPUT_PARTS = ("cached_tokens", "audio_tokens")
OUTPUT_PARTS = ("reasoning_tokens",)


def part_of(usage: Json, name: str, part: str) -> int:
    """One counter in the details of the count `name`, or 0."""
    return as_count(as_object(usage.get(f"{name}_details")).get(part)) or 0


def read_usage(usage: Json, names: UsageNames) -> Usage | None:
    """The whole input and output, also where the server left a part out of its count."""
    inputs = as_count(usage.get(names.input))
    total = as_count(usage.get("total_tokens")) or 0
    if inputs is None and names.output is None:
        inputs = total
    if not inputs:  # no request is free, so a zero is a placeholder
        return None
    outputs = output_count(usage, names)
    if outputs is None:
        return None

    inputs += _input_left_out(usage, names.input, inputs, total_less_output=total - outputs)
    cached = part_of(usage, names.input, "cached_tokens")
    if names.output is None:
        return Usage(inputs, 0, cached, 0)

    # Some servers leave reasoning out of the output count, and only the total shows it.
    unlisted = max(0, total - inputs - outputs)
    outputs += unlisted
    reasoning = max(part_of(usage, names.output, "reasoning_tokens"), unlisted)
    return Usage(inputs, outputs, cached, min(reasoning, outputs))


def output_count(usage: Json, names: UsageNames) -> int | None:
    """The count as it was sent."""
    if names.output is None:
        return 0
    return as_count(usage.get(names.output))


def _input_left_out(usage: Json, name: str, sent: int, total_less_output: int) -> int:
    """The cached and audio tokens that the server left out of its input count, `sent`.

    A part belongs inside that count. It is taken as left out only if it is larger than the count,
    or if the two add up to the total less the output.
    """
    parts = (part_of(usage, name, part) for part in INPUT_PARTS)
    return sum(part for part in parts if part > sent or sent + part == total_less_output)
