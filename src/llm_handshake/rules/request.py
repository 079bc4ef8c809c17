"""A request that itself breaks the protocol. Each dialect says where; no text of it is quoted."""

from __future__ import annotations

from ..findings.rule import Findings, Found, Topic, openapi

TOPIC = Topic("Your own request")

REQUEST_INVALID = TOPIC.rule(
    "request_invalid",
    "fail",
    "request",
    "The request itself breaks the protocol.",
    why="A strict server refuses it. One that accepts it may give the model a broken prompt.",
    fix="Change the application that sends it. The server is not at fault.",
    bad="a tool result with no call before it",
    good="each tool result follows the call that has its id",
    source=openapi("the request's schema"),
    any_client=True,
)


class CallLedger:
    """Pairs a conversation's tool calls with their results."""

    def __init__(self) -> None:
        self._waiting: dict[str, str] = {}  # the path of each call that has no result yet, by id

    def call(self, call_id: str, path: str) -> Findings:
        if not call_id:
            yield REQUEST_INVALID.at(path, "an id", "a tool call with no id")
        self._waiting[call_id] = path

    def result(self, call_id: str, path: str) -> Findings:
        if self._waiting.pop(call_id, None) is None:
            yield REQUEST_INVALID.at(path, "the id of an open call", "a tool result with no call")

    def close(self) -> Findings:
        """Reports the calls that still have no result. Call it where all must have one."""
        for path in self._waiting.values():
            yield REQUEST_INVALID.at(path, "a result for each call", "a tool call with no result")
        self._waiting.clear()


def tool_not_offered() -> Found:
    return REQUEST_INVALID.at("tool_choice", "a tool that is in `tools`", "one that is not offered")
