"""The features of legacy completions."""

from __future__ import annotations

from ...findings.rule import Topic, openapi
from ...rules.errors.absence import absent_rule
from ...rules.errors.refusal_rules import feature

TOPIC = Topic("Legacy completions: refusals")

ABSENT = absent_rule(TOPIC, "completions_absent", "legacy completions")

SCORING = feature(
    TOPIC,
    "completions_scoring_rejected",
    "a prompt array with echo and max_tokens 0",
    ("echo", "prompt", "max_tokens"),
    wording=r"\becho\b|\bprompt\W? must be a string",
    is_in=lambda ask: ask.members.get("echo"),
    fix="Read which part with --evidence. LangChain always sends its prompt in an array.",
    source=openapi("CreateCompletionRequest.echo"),
)

LOGPROBS = feature(
    TOPIC,
    "completions_logprobs_rejected",
    "logprobs in a legacy completion",
    ("logprobs",),
    wording="logprobs",
    is_in=lambda ask: ask.members.get("logprobs") is not None,
    fix="Accept logprobs.",
    workaround="Leave logprobs out.",
    source=openapi("CreateCompletionRequest.logprobs"),
)

USAGE = feature(
    TOPIC,
    "completions_usage_rejected",
    "stream_options in a legacy completion",
    ("stream_options",),
    wording="stream_options",
    is_in=lambda ask: ask.members.get("stream_options"),
    fix="Accept stream_options.",
    workaround="Leave stream_options out.",
    source=openapi("CreateCompletionRequest.stream_options"),
)


NAMEABLE = (
    SCORING,
    LOGPROBS,
    USAGE,
)
