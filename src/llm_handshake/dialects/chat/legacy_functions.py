"""The deprecated `functions` parameter, which came before `tools`."""

from __future__ import annotations

from ...findings.rule import Findings, Topic, openapi
from ...rules.turn.lost_input import check_delivered
from ...wire.reply import Reply

TOPIC = Topic("Chat: legacy functions", order=8)

DROPPED = TOPIC.rule(
    "functions_dropped",
    "warn",
    "server",
    "The deprecated functions parameter is accepted, and never shown to the model.",
    why="Older applications get an answer in words and no call. "
    "The prompt's token count does not change with the functions.",
    fix="Convert functions to tools, or refuse them with a 400.",
    workaround="Send tools in place of functions.",
    bad="45 prompt tokens with functions, and 45 without",
    good="120 with functions, and 45 without",
    source=openapi("CreateChatCompletionRequest.functions"),
    any_client=True,
)


def check_offered(offered: Reply, short: Reply, long: Reply) -> Findings:
    """`offered` is `long` with functions added. A call shows that they arrived."""
    turn = offered.turn
    if turn and (turn.calls or turn.ending_word == "function_call"):
        return
    yield from check_delivered(DROPPED, offered, long, short, long)
