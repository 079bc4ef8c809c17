"""The features of the rerank API."""

from __future__ import annotations

from ...findings.rule import Topic
from ...rules.errors.absence import absent_rule
from ...rules.errors.refusal_rules import feature

TOPIC = Topic("Rerank: refusals")

ABSENT = absent_rule(TOPIC, "rerank_absent", "reranking")

OPTIONS = feature(
    TOPIC,
    "rerank_options_rejected",
    "top_n or return_documents",
    ("return_documents", "top_n"),
    wording="top_n|return_documents",
    is_in=lambda ask: "top_n" in ask.members or "return_documents" in ask.members,
    fix="Accept top_n and return_documents.",
    workaround="Leave both out, cut the results yourself, and look the text up by its index.",
    source="The HT-compat 1.1.1 profile, /reranking",
    why="Clients written for the Cohere shape send them, and get an error.",
)


NAMEABLE = (OPTIONS,)
