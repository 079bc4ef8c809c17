"""Faults in Chat Completions, as OpenCode meets them."""

from __future__ import annotations

from llm_handshake.mock.faults import CHAT
from llm_handshake.mock.generation import Output
from llm_handshake.mock.messages import Request

from .every_agent import faults_on

_add = faults_on(CHAT)
FAULTS = _add.faults

_add.refuses_once("once-404-in-second-turn", 404, request_number=2)
_add.sets("proto-member", "Each delta has a __proto__ member.", "choices.delta.__proto__", {})
_add.sets(
    "constructor-with-prototype",
    "Each chunk has a constructor member that holds a prototype.",
    "constructor",
    {"prototype": {}},
)
_add.sets("constructor-alone", "Each chunk has a constructor member.", "constructor", {"name": "x"})
_add.replaces("huge-created", "The time is 1e999.", b'"model":', b'"created":1e999,"model":')


@_add.fault("output")
def proto_member_in_arguments(output: Output, request: Request) -> None:
    """A call's arguments have a __proto__ member."""
    for call in output.calls:
        call.arguments[0] = call.arguments[0].replace("{", '{"__proto__":{},', 1)
