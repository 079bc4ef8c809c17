"""What makes a Messages request invalid on every conforming server."""

from __future__ import annotations

from ...findings.rule import Findings
from ...report.model import Json
from ...rules.request import REQUEST_INVALID, CallLedger, tool_not_offered
from ...wire.jsontext import as_object, as_objects, as_text


def check_request(body: Json) -> Findings:
    messages = as_objects(body.get("messages"))
    if not messages:
        yield REQUEST_INVALID.at("messages", "at least one message", "none")
    calls = CallLedger()
    for index, message in enumerate(messages):
        for number, block in enumerate(as_objects(message.get("content"))):
            path = f"messages[{index}].content[{number}]"
            if block.get("type") == "tool_use":
                yield from calls.call(as_text(block.get("id")), path)
            elif block.get("type") == "tool_result":
                yield from calls.result(as_text(block.get("tool_use_id")), f"{path}.tool_use_id")
    yield from calls.close()
    forced = as_object(body.get("tool_choice")).get("name")
    if forced and forced not in [tool.get("name") for tool in as_objects(body.get("tools"))]:
        yield tool_not_offered()
