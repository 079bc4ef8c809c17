"""From the body of a Responses request, which may hold anything, to an Ask."""

from __future__ import annotations

from ...report.model import Json
from ...wire.ask import Ask, Message, Tool, ToolCall
from ...wire.jsontext import as_object, as_objects, as_text
from ..openai_request import read_common, read_content, read_format, read_tools

# With one of these, the server holds a part of the conversation.
STORED_CONTEXT = ("previous_response_id", "conversation", "prompt")


def read_ask(body: Json) -> Ask:
    ask = read_common(body, ("max_output_tokens",))
    items = as_objects(body.get("input"))
    return ask._replace(
        messages=_messages(body, items),
        tools=ask.tools + tools_added_by(items),
        format=read_format(as_object(body.get("text")).get("format")),
        stored_context=any(map(body.get, STORED_CONTEXT)),
        may_shorten=_may_shorten(body, items),
    )


def tools_added_by(items: list[Json]) -> tuple[Tool, ...]:
    """An item can add tools, as a tool search does. The server itself runs those of MCP."""
    adding = (item for item in items if item.get("type") != "mcp_list_tools")
    return tuple(tool for item in adding for tool in read_tools(item))


def _may_shorten(body: Json, items: list[Json]) -> bool:
    compacted = any(item.get("type") == "compaction" for item in items)
    return compacted or body.get("truncation") == "auto" or bool(body.get("context_management"))


def _messages(body: Json, items: list[Json]) -> tuple[Message, ...]:
    messages = []
    if as_text(body.get("instructions")):
        messages.append(Message("system", body["instructions"]))
    if as_text(body.get("input")):
        messages.append(Message("user", body["input"]))
    messages += filter(None, map(_message, items))
    return tuple(messages)


def _message(item: Json) -> Message | None:
    """None for an item that is no message, call or result, such as reasoning."""
    call_id = as_text(item.get("call_id"))
    if as_text(item.get("type")).endswith("_output"):
        return Message("tool", read_content(item.get("output")), call_id=call_id)
    if call_id:
        call = ToolCall(call_id, as_text(item.get("name")), as_text(item.get("arguments")))
        return Message("assistant", None, calls=(call,))
    if "role" in item:
        return Message(as_text(item["role"]), read_content(item.get("content")))
    return None
