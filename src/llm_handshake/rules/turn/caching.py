"""The token counts of a prompt that the server has seen before."""

from __future__ import annotations

from ...findings.rule import Findings, Topic, openapi
from ...wire.reply import Reply
from .lost_input import PROMPT_TRUNCATED, UNPROVEN
from .usage import IMPLAUSIBLE

TOPIC = Topic("Prompt caching")

CACHE_LEFT_OUT = TOPIC.rule(
    "usage_omits_cached_tokens",
    "warn",
    "server",
    "A repeated prompt is counted without its cached tokens.",
    why="Agents read this count to know how full the context is, so they compact too late.",
    fix="Count the whole prompt, and list the cached part in the details.",
    workaround="Count the prompt's tokens in the application.",
    bad="1,500 prompt tokens, and then 1 for the same prompt",
    good="1,500 both times, of which 1,499 are cached",
    source=openapi("CompletionUsage.prompt_tokens_details"),
    any_client=True,
    hides=(PROMPT_TRUNCATED, IMPLAUSIBLE),
)

_LEAST_SHARE = 0.8  # a gateway may send the two to servers with different tokenizers


def check_repeat(cold: Reply, warm: Reply) -> Findings:
    if not warm.answered:
        return
    if not (cold.usage and warm.usage):
        yield UNPROVEN.at("usage", "token counts", "none")
    elif warm.usage.input_tokens < _LEAST_SHARE * cold.usage.input_tokens:
        yield CACHE_LEFT_OUT.at(
            warm.usage_names.input_path,
            f"{cold.usage.input_tokens}, as the first time",
            str(warm.usage.input_tokens),
            step=warm.step,
            against=cold.step,
        )
