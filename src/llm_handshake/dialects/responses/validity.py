"""What makes a Responses request invalid on every conforming server."""

from __future__ import annotations

from ...findings.describe import kind_of
from ...findings.rule import Findings
from ...report.model import Json
from ...rules.request import REQUEST_INVALID, CallLedger, tool_not_offered
from ...wire.jsontext import as_object, as_objects, as_text
from .output import CALL_ITEMS
from .read import STORED_CONTEXT

_RESULT_ITEMS = ("function_call_output", "custom_tool_call_output")


def check_request(body: Json) -> Findings:
    yield from _check_input(body)
    yield from _check_tools(body)


def _check_input(body: Json) -> Findings:
    given = body.get("input")
    items = [as_object(item) for item in given] if isinstance(given, list) else []
    has_reference = any(item.get("type") == "item_reference" for item in items)
    if has_reference or any(body.get(name) for name in STORED_CONTEXT):
        return  # the server holds the rest of the conversation
    if not isinstance(given, (str, list)):
        yield REQUEST_INVALID.at("input", "a string or an array", kind_of(given))
    calls = CallLedger()
    for index, item in enumerate(items):
        call_id = as_text(item.get("call_id"))
        if item.get("type") in CALL_ITEMS:
            yield from calls.call(call_id, f"input[{index}]")
        elif item.get("type") in _RESULT_ITEMS:
            yield from calls.result(call_id, f"input[{index}].call_id")
    yield from calls.close()


def _check_tools(body: Json) -> Findings:
    tools = as_objects(body.get("tools"))
    for index, tool in enumerate(tools):
        if tool.get("type") == "function" and not tool.get("name"):
            seen = "the form of Chat Completions" if "function" in tool else "a tool with none"
            yield REQUEST_INVALID.at(f"tools[{index}].name", "a name", seen)
    choice = as_object(body.get("tool_choice"))
    forced = as_text(choice.get("name"))
    if not forced or choice.get("type") == "mcp":  # the request does not list an MCP server's tools
        return
    in_namespaces = [member for tool in tools for member in as_objects(tool.get("tools"))]
    if forced not in [tool.get("name") for tool in tools + in_namespaces]:
        yield tool_not_offered()
