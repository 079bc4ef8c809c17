"""The pieces of a Messages request, for the shrinker."""

from __future__ import annotations

from itertools import pairwise

from ...report.model import Json
from ...wire.outline import FILLER, TINY_LIMIT, Link, Outline, Path, history
from ...wire.outline.schema import outline_schema
from ...wire.samples import GREEN_SQUARE
from .. import outlining
from ..outlining import keyword_at
from .write import write_tool

_SETTINGS = ("metadata", "output_config")
_PLAIN_SOURCE = {
    "type": "base64",
    "media_type": "image/png",
    "data": GREEN_SQUARE.encoded,
}
_PLAIN_DOCUMENT = {"type": "text", "media_type": "text/plain", "data": FILLER}
_NEEDED_IN_BLOCK = {
    "tool_use": ("type", "id", "name", "input"),
    "tool_result": ("type", "tool_use_id", "content"),
    "image": ("type", "source"),
}


def outline_request(body: Json) -> Outline:
    outline = Outline(body)
    _parameters(outline)
    tools = _tools(outline)
    _tool_choice(outline, tools)
    _format(outline)
    _system(outline)
    _messages(outline, tools)
    _cache_marks(outline)
    outline.hide_other_text()
    return outline


def _parameters(outline: Outline) -> None:
    outline.optional_members((), but=("model", "messages", "max_tokens"))
    outline.public(("model",))
    outline.public(("context_management",))
    outlining.mark_purpose(outline)
    outlining.outline_settings(outline, _SETTINGS)
    outlining.outline_user_text(outline, (), ("metadata",))
    outline.member_needs(["tool_choice"], "tools")
    _thinking(outline)


def _thinking(outline: Outline) -> None:
    thinking, limit = ("thinking",), ("max_tokens",)
    outline.number(limit, "`max_tokens`", TINY_LIMIT)
    if not isinstance(outline.at(thinking), dict):
        return
    thinking_type = keyword_at(outline, thinking, "type")
    outline.optional(thinking, f"`thinking` of type `{thinking_type}`")
    outline.optional_members(thinking, "`thinking`", but=("type", "budget_tokens"))
    if "budget_tokens" in outline.at(thinking) and limit in outline.values:
        # max_tokens must be above the budget, so it cannot be lowered while thinking stays.
        outline.links.append(Link((thinking,), (limit,), to_value=True))
    if "clear_thinking" in str(outline.at(("context_management",))):
        outline.member_needs(["context_management"], "thinking")


def _tools(outline: Outline) -> dict[str, Path]:
    tools = outline.children(("tools",))
    for tool in tools:
        tool_type = keyword_at(outline, tool, "type", default="custom")
        outline.optional(tool, f"a tool of type `{tool_type}`")
        outline.optional_members(tool, "a tool", but=("type", "name", "input_schema"))
        outline.text((*tool, "description"), "the `description` of a tool")
        outlining.outline_schema_in(outline, tool, "input_schema")
        if tool_type == "custom":
            outline.name((*tool, "name"), "a tool name")
        else:
            outline.public((*tool, "name"))  # the API fixes it
    # One tool at least must be loaded from the start.
    loaded = [tool for tool in tools if not outline.at((*tool, "defer_loading"))]
    outline.needs(("tools",), *(loaded or tools))
    return {str(outline.at((*tool, "name"))): tool for tool in tools}


def _tool_choice(outline: Outline, tools: dict[str, Path]) -> None:
    choice = ("tool_choice",)
    if not isinstance(outline.at(choice), dict):
        return
    choice_type = keyword_at(outline, choice, "type")
    outline.optional(choice, f"`tool_choice` of type `{choice_type}`")
    outline.optional_members(choice, "`tool_choice`", but=("type", "name"))
    _refer_to_tool(outline, choice, (*choice, "name"), tools)


def _refer_to_tool(outline: Outline, element: Path, place: Path, tools: dict[str, Path]) -> None:
    """`element` can stay only with the tool whose name is at `place`."""
    tool = tools.get(str(outline.at(place)))
    if tool:
        outline.needs(element, tool)
    if tool is None or (*tool, "name") in outline.values:
        outline.name(place, "a tool name")


def _format(outline: Outline) -> None:
    wanted = ("output_config", "format")
    if isinstance(outline.at(wanted), dict):
        outline_schema(outline, (*wanted, "schema"), wanted)  # every format is strict


def _cache_marks(outline: Outline) -> None:
    """A server may know `cache_control`, and not its newer members, such as `ttl`."""
    marks = [path for path in outline.members if path[-1] == "cache_control"]
    for path in marks:
        outline.optional_members(path, "`cache_control`", but=("type",))


def _system(outline: Outline) -> None:
    history.outline_content(outline, ("system",), "the system prompt", ("text",))


def _messages(outline: Outline, tools: dict[str, Path]) -> None:
    entries = [_message(outline, path, tools) for path in outline.children(("messages",))]
    calls, results = {}, {}
    for entry in entries:
        for block in _blocks(outline, entry.path, "tool_use"):
            calls[block] = (*block, "id")
        for block in _blocks(outline, entry.path, "tool_result"):
            results[block] = (*block, "tool_use_id")
    history.link_results(outline, calls, results)
    history.outline_history(outline, entries)
    history.offer_a_tool(outline, entries, write_tool(outlining.SPARE_TOOL))


def _blocks(outline: Outline, message: Path, block_type: str) -> list[Path]:
    blocks = outline.children((*message, "content"))
    return [block for block in blocks if outline.at((*block, "type")) == block_type]


def _message(outline: Outline, path: Path, tools: dict[str, Path]) -> history.Entry:
    role = keyword_at(outline, path, "role")
    kind = history.message_kind(role)
    calls = _blocks(outline, path, "tool_use")
    results = _blocks(outline, path, "tool_result")
    if results:
        role, kind = history.TOOL, "a message with tool results"
    elif calls:
        kind = "an assistant message with tool calls"
    content = (*path, "content")
    outline.optional_members(path, kind, but=("role", "content"))
    history.outline_content(outline, content, kind, ("text",))
    if calls or results:
        outline.values.pop(content, None)  # no string can stand in for these
        outline.needs(path, *calls, *results)
    for before, call in pairwise(calls):
        history.outline_further_call(outline, call, before)
    for block in outline.children(content):
        _block(outline, block, tools)
    return history.Entry(path, role, kind, awaits_result=bool(calls))


def _block(outline: Outline, path: Path, tools: dict[str, Path]) -> None:
    block_type = keyword_at(outline, path, "type")
    if block_type in _NEEDED_IN_BLOCK:
        outline.optional_members(path, f"a `{block_type}` block", but=_NEEDED_IN_BLOCK[block_type])
    if block_type == "document":
        outline.text((*path, "source"), "the `source` of a document", _PLAIN_DOCUMENT)
    elif block_type == "tool_use":
        _refer_to_tool(outline, path, (*path, "name"), tools)
        outline.text((*path, "input"), "the `input` of a call", {})
    elif block_type == "tool_result":
        history.outline_content(outline, (*path, "content"), "a tool result", ("text",))
        for inner in outline.children((*path, "content")):
            _block(outline, inner, tools)
    elif block_type == "tool_reference":
        _refer_to_tool(outline, path, (*path, "tool_name"), tools)
    elif block_type == "image":
        outline.text((*path, "source"), "an image", _PLAIN_SOURCE)
    elif block_type in ("thinking", "redacted_thinking"):
        outline.public(path)  # the server that signed it can tell it from any stand-in
