"""The pieces of a Responses request, for the shrinker."""

from __future__ import annotations

from ...report.model import Json
from ...wire.outline import FILLER, TINY_LIMIT, Outline, Path, Rewrite, history, keyword
from .. import outlining
from ..outlining import keyword_at
from .write import write_tool

_SETTINGS = ("reasoning", "text", "stream_options", "metadata", "client_metadata")
_USER_TEXTS = ("instructions", *outlining.USER_IDS)
_TEXT_PARTS = ("input_text", "output_text")
_NEEDED_IN_TOOL = (
    "type",
    "name",
    "parameters",
    "tools",
    "server_label",
    "server_url",
    "container",
    "vector_store_ids",
)
_NEEDED_IN_ITEM = (
    "type",
    "role",
    "content",
    "call_id",
    "name",
    "arguments",
    "input",
    "output",
    "summary",
    "tools",
)


def outline_request(body: Json) -> Outline:
    outline = Outline(body)
    _parameters(outline)
    tools = _tools(outline, ("tools",))
    _tool_choice(outline, tools)
    _format(outline)
    _input(outline, tools)
    outline.hide_other_text()
    return outline


def _parameters(outline: Outline) -> None:
    needed = ["model", "input", "previous_response_id", "conversation", "prompt"]
    if outline.body.get("max_output_tokens") is not None:
        needed.append("max_output_tokens")
    outline.optional_members((), but=needed)
    outlining.mark_purpose(outline, "instructions")
    for name in ("model", "previous_response_id", "conversation", "include"):
        outline.public((name,))
    outline.number(("max_output_tokens",), "`max_output_tokens`", TINY_LIMIT)
    outlining.outline_settings(outline, _SETTINGS)
    outlining.outline_user_text(outline, _USER_TEXTS, ("metadata", "client_metadata"))
    for path in outline.children(("include",)):
        outline.optional(path, f"`{keyword(outline.at(path))}` in `include`")
    outline.needs(("include",), *outline.children(("include",)))
    outline.member_needs(["stream_options"], "stream")
    outline.member_needs(["tool_choice"], "tools")


def _tools(outline: Outline, path: Path) -> dict[str, Path]:
    """Returns the tools by name, with those inside a namespace."""
    by_name = {}
    tools = outline.children(path)
    for tool in tools:
        tool_type = keyword_at(outline, tool, "type")
        needed = (*_NEEDED_IN_TOOL, "description") if tool_type == "namespace" else _NEEDED_IN_TOOL
        outline.optional(tool, f"a tool of type `{tool_type}`")
        outline.optional_members(tool, "a tool", but=needed)
        outline.name((*tool, "name"), "a tool name")
        outline.text((*tool, "description"), "the `description` of a tool")
        _grammar(outline, (*tool, "format"))
        outlining.outline_schema_in(outline, tool, "parameters")
        by_name[str(outline.at((*tool, "name")) or tool_type)] = tool
        by_name |= _tools(outline, (*tool, "tools"))
    # The plainest tool goes first, and that is a function.
    tools.sort(key=lambda tool: outline.at((*tool, "type")) != "function")
    outline.needs(path, *tools)
    return by_name


def _grammar(outline: Outline, path: Path) -> None:
    is_lark = outline.at((*path, "syntax")) == "lark"
    plain = 'start: "OK"' if is_lark else "OK"
    outline.text((*path, "definition"), "the grammar of a tool", plain)


def _tool_choice(outline: Outline, tools: dict[str, Path]) -> None:
    choice = ("tool_choice",)
    outlining.outline_choice_word(outline)
    for named in [choice, *outline.children((*choice, "tools"))]:
        _refer_to_tool(outline, choice, named, tools)


def _refer_to_tool(outline: Outline, element: Path, holder: Path, tools: dict[str, Path]) -> None:
    """`element` can stay only with the tool that `holder` names."""
    name = outline.at((*holder, "name")) or outline.at((*holder, "type"))
    outline.name((*holder, "name"), "a tool name")
    outline.name((*holder, "namespace"), "a tool name")
    if isinstance(name, str) and name in tools:
        outline.needs(element, tools[name])


def _format(outline: Outline) -> None:
    wanted = ("text", "format")
    if not isinstance(outline.at(wanted), dict):
        return
    format_type = keyword_at(outline, wanted, "type")
    outline.optional(wanted, f"`text.format` of type `{format_type}`")
    needed = ("type", "name", "schema")
    outlining.outline_named_schema(outline, wanted, "`text.format`", needed)


def _input(outline: Outline, tools: dict[str, Path]) -> None:
    if not isinstance(outline.body.get("input"), list):
        outline.text(("input",), "the text of `input`")
        outline.prompt = ("input",)
        return
    entries = [_item(outline, path) for path in outline.children(("input",))]
    calls, results = {}, {}
    for entry in entries:
        if entry.awaits_result:
            calls[entry.path] = (*entry.path, "call_id")
            _refer_to_tool(outline, entry.path, entry.path, tools)
        elif entry.role == history.TOOL:
            results[entry.path] = (*entry.path, "call_id")
    history.link_results(outline, calls, results)
    history.outline_history(outline, entries)
    history.offer_a_tool(outline, entries, write_tool(outlining.SPARE_TOOL))


def _item(outline: Outline, path: Path) -> history.Entry:
    item_type = keyword_at(outline, path, "type", default="message")
    if item_type == "message":
        return _message(outline, path)
    kind = f"an item of type `{item_type}`"
    has_call_id = outline.at((*path, "call_id")) is not None
    if has_call_id or item_type == "reasoning":
        outline.optional_members(path, kind, but=_NEEDED_IN_ITEM)
    # The server that made these can tell them from any stand-in.
    outline.public((*path, "id"))
    outline.public((*path, "encrypted_content"))
    outlining.outline_arguments(outline, path)
    outline.text((*path, "input"), "the `input` of a call")
    for part in outline.children((*path, "summary")) + outline.children((*path, "content")):
        outline.text((*part, "text"), "the text of reasoning")
    if item_type.endswith("_output"):
        _content(outline, (*path, "output"), kind)
        return history.Entry(path, history.TOOL, kind)
    return history.Entry(path, history.ASSISTANT, kind, awaits_result=has_call_id)


def _message(outline: Outline, path: Path) -> history.Entry:
    role = keyword_at(outline, path, "role")
    kind = history.message_kind(role)
    outline.optional_members(path, kind, but=("type", "role", "content"))
    outline.public((*path, "id"))
    history.outline_role(outline, path)
    _content(outline, (*path, "content"), kind)
    if role == history.ASSISTANT and outline.at((*path, "type")) is None:
        typed = {"type": "message"}  # it is optional, and llama-server wants it for this role
        outline.form(path, f"{kind} with no `type`", typed | {"role": role, "content": FILLER})
        advice = 'send "type": "message" in each assistant message'
        outline.rewrites[path] = Rewrite(advice, (outline.at(path) | typed,))
    return history.Entry(path, role, kind)


def _content(outline: Outline, path: Path, of: str) -> None:
    history.outline_content(outline, path, of, _TEXT_PARTS)
    for part in outline.children(path):
        history.outline_image(outline, (*part, "image_url"))
        history.outline_file(outline, part)
