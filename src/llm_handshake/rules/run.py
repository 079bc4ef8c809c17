"""Findings about the run as a whole."""

from __future__ import annotations

from ..findings.rule import HTTP, Topic

TOPIC = Topic("The run")

_SOURCE = "this tool's options"

COST_LIMIT = TOPIC.rule(
    "cost_limit_reached",
    "fail",
    "setup",
    "The usage that the server reported has passed --max-cost.",
    why="The server counts more tokens than the plan estimated, so nothing more is sent.",
    fix="Raise --max-cost, or select fewer probes.",
    bad="0.012 spent under --max-cost 0.01",
    good="a run within the limit",
    source=_SOURCE,
    effect="stops",
)
CHAT_ABSENT = TOPIC.rule(
    "chat_absent",
    "note",
    "rejected",
    "The server offers Messages, and not Chat Completions.",
    why="Clients of Anthropic's API can use it. OpenAI's clients cannot, so their probes are "
    "skipped.",
    fix="Check it with --probes messages. To require Chat Completions, add --require chat.",
    bad="404 for /chat/completions, and 200 for /messages",
    good="200 for both",
    source=HTTP,
    effect="absent",
)
STOPPED_ANSWERING = TOPIC.rule(
    "stopped_answering",
    "fail",
    "server",
    "A route that had answered during the run is now not found.",
    why="The address is right. One request has probably ended the server's worker, "
    "so any user can take the service down.",
    fix="Look in the server's log for the request that it failed on, and restart it.",
    bad="404 for every request after a prompt array",
    good="an error for that one request",
    source=HTTP,
    effect="blocks",
    any_client=True,
)
UPSTREAM_STOPPED = TOPIC.rule(
    "upstream_stopped",
    "warn",
    "setup",
    "The upstream's run stopped early, so some findings have no origin.",
    why="Without the upstream's answer, neither side can be blamed.",
    fix="Check --upstream-url, --upstream-model and --upstream-api-key-env, "
    "by running check on the upstream alone.",
    bad="the upstream answers 401",
    good="both sides answer",
    source=_SOURCE,
)
