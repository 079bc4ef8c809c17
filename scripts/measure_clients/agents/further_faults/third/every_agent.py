"""The faults that all three agents meet."""

from __future__ import annotations

from fault_kit import FaultList

from llm_handshake.mock.messages import Json, Request
from llm_handshake.wire.jsontext import every_object

_NO_WAIT = {"Retry-After": "0"}
_NO_RETRY = {"x-should-retry": "false"}


def faults_on(route: str) -> FaultList:
    add = FaultList(route)
    add.refuses_once("once-403", 403)
    add.refuses_once("once-429", 429, _NO_WAIT)
    add.refuses_once("once-429-wait-in-ms", 429, {"retry-after-ms": "0"})
    add.refuses_once("once-429-wait-as-fraction", 429, {"Retry-After": "0.1"})
    add.refuses_once("once-429-wait-as-date", 429, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"})
    add.refuses_once("once-503-busy", 503, _NO_WAIT)
    add.refuses_once("once-529", 529, _NO_WAIT)
    add.refuses_once("once-429-no-retry", 429, _NO_WAIT | _NO_RETRY)
    add.refuses_once("once-500-no-retry", 500, _NO_RETRY)
    add.refuses_once("once-529-no-retry", 529, _NO_WAIT | _NO_RETRY)
    add.fault("request")(tool_schemas_dropped)
    return add


def tool_schemas_dropped(body: Json, request: Request) -> None:
    """Each tool reaches the model with its name and its description, and no arguments."""
    for tool in list(every_object(body.get("tools"))):
        for member in tool.keys() & {"parameters", "input_schema"}:
            tool[member] = {"type": "object"}
