"""The pieces of a Chat Completions request, for the shrinker."""

from __future__ import annotations

from ...config import TOKEN_LIMIT_FIELDS
from ...report.model import Json
from ...wire.outline import TINY_LIMIT, Outline, Path, Rewrite, history
from ...wire.samples import silence
from .. import outlining
from ..outlining import keyword_at
from .write import write_tool

_SETTINGS = ("stream_options", "metadata", "chat_template_kwargs", "reasoning")
_OTHER_TEXTS = ("reasoning_content", "reasoning", "refusal")  # of a message
_ASSISTANT_OK = {"role": "assistant", "content": "OK."}
_PLAIN_SOUND = {"data": silence(0.1).encoded, "format": "wav"}


def outline_request(body: Json) -> Outline:
    outline = Outline(body)
    _parameters(outline)
    tools = _tools(outline)
    _format(outline)
    _messages(outline, tools)
    outline.hide_other_text()
    return outline


def _parameters(outline: Outline) -> None:
    limits = [name for name in TOKEN_LIMIT_FIELDS if outline.at((name,)) is not None]
    outline.optional_members((), but=("model", "messages", *limits[-1:]))
    outline.public(("model",))
    outlining.mark_purpose(outline)
    for name in limits:
        outline.number((name,), f"`{name}`", TINY_LIMIT)
    outlining.outline_settings(outline, _SETTINGS)
    outlining.outline_user_text(outline, outlining.USER_IDS, ("metadata",))
    _stops(outline)
    outline.member_needs(["stream_options"], "stream")
    outline.member_needs(["top_logprobs"], "logprobs")
    outline.member_needs(["tool_choice", "parallel_tool_calls"], "tools")


def _stops(outline: Outline) -> None:
    """`stop` is one string or a list of them."""
    listed = outline.children(("stop",))
    for path in listed:
        outline.optional(path, "a string in `stop`")
    for path in listed or [("stop",)]:
        if isinstance(outline.at(path), str):
            outline.text(path, "the text of `stop`", f"END{path[-1]}")
    outline.needs(("stop",), *listed)


def _tools(outline: Outline) -> dict[str, Path]:
    """Returns the tools by name."""
    by_name = {}
    tools = outline.children(("tools",))
    for tool in tools:
        tool_type = keyword_at(outline, tool, "type")
        inner = (*tool, tool_type)
        outline.optional(tool, f"a tool of type `{tool_type}`")
        outline.optional_members(tool, "a tool", but=("type", tool_type))
        if tool_type == "function" and outline.at((*inner, "parameters")) is None:
            outline.optional(tool, "a function with no `parameters`")
        outline.optional_members(inner, "a tool", but=("name", "parameters"))
        outline.name((*inner, "name"), "a tool name")
        outline.text((*inner, "description"), "the `description` of a tool")
        outlining.outline_schema_in(outline, inner, "parameters")
        by_name[str(outline.at((*inner, "name")))] = tool
    # The plainest tool goes first, and that is a function with parameters.
    tools.sort(key=lambda tool: outline.at((*tool, "function", "parameters")) is None)
    outline.needs(("tools",), *tools)
    _tool_choice(outline, by_name)
    return by_name


def _tool_choice(outline: Outline, tools: dict[str, Path]) -> None:
    choice = ("tool_choice",)
    outlining.outline_choice_word(outline)
    allowed = outline.children((*choice, "allowed_tools", "tools"))
    for named in [choice, *allowed]:
        tool_type = keyword_at(outline, named, "type")
        _refer_to_tool(outline, choice, (*named, tool_type), tools)


def _refer_to_tool(outline: Outline, element: Path, inner: Path, tools: dict[str, Path]) -> None:
    """`element` can stay only with the tool that `inner` names."""
    name = outline.at((*inner, "name"))
    outline.name((*inner, "name"), "a tool name")
    if isinstance(name, str) and name in tools:
        outline.needs(element, tools[name])


def _format(outline: Outline) -> None:
    wanted = ("response_format",)
    if isinstance(outline.at(wanted), dict):
        format_type = keyword_at(outline, wanted, "type")
        outline.optional(wanted, f"`response_format` of type `{format_type}`")
    inner = (*wanted, "json_schema")
    outlining.outline_named_schema(outline, inner, "`json_schema`", needed=("name", "schema"))


def _messages(outline: Outline, tools: dict[str, Path]) -> None:
    entries = [_message(outline, path) for path in outline.children(("messages",))]
    calls, results = {}, {}
    for before, entry in zip([None, *entries], entries, strict=False):
        for call in _calls(outline, entry.path, tools):
            calls[call] = (*call, "id")
        if entry.role == history.TOOL:
            results[entry.path] = (*entry.path, "tool_call_id")
        elif entry.role == history.USER and before and before.role != history.ASSISTANT:
            advice = f"put an assistant message between {before.kind} and a user message"
            outline.rewrites[entry.path] = Rewrite(advice, (_ASSISTANT_OK, outline.at(entry.path)))
    history.link_results(outline, calls, results)
    history.outline_history(outline, entries)
    history.offer_a_tool(outline, entries, write_tool(outlining.SPARE_TOOL))


def _message(outline: Outline, path: Path) -> history.Entry:
    role = keyword_at(outline, path, "role")
    has_calls = bool(outline.at((*path, "tool_calls")))
    kind = history.message_kind(role)
    needed = ["role", "content", "tool_call_id"]
    if has_calls:
        kind = "an assistant message with `tool_calls`"
        needed.append("tool_calls")
    outline.optional_members(path, kind, but=needed)
    history.outline_role(outline, path)
    content = (*path, "content")
    history.outline_content(outline, content, kind, ("text",))
    if has_calls and outline.at(content) is None:
        outline.rewrites[content] = Rewrite('send "" as `content` beside `tool_calls`', ("",))
    elif has_calls and outline.at(content) == "":
        outline.rewrites[content] = Rewrite("send null as `content` beside `tool_calls`", (None,))
    for part in outline.children(content):
        _attachment(outline, part)
    outline.name((*path, "name"), "the `name` of a message")
    for name in _OTHER_TEXTS:
        if isinstance(outline.at((*path, name)), str):
            outline.text((*path, name), f"the text of `{name}`")
    return history.Entry(path, role, kind, has_calls)


def _calls(outline: Outline, message: Path, tools: dict[str, Path]) -> list[Path]:
    calls = outline.children((*message, "tool_calls"))
    for call in calls:
        call_type = "custom" if outline.at((*call, "custom")) else "function"
        inner = (*call, call_type)
        outline.optional(call, "a tool call")  # of one kind, so that their count can be the cause
        outline.optional_members(call, "a tool call", but=("id", "type", call_type))
        outlining.outline_arguments(outline, inner)
        outline.text((*inner, "input"), "the `input` of a call")
        _refer_to_tool(outline, call, inner, tools)
    outline.needs(message, *calls)
    return calls


def _attachment(outline: Outline, part: Path) -> None:
    outline.optional_members((*part, "image_url"), "an image", but=("url",))
    history.outline_image(outline, (*part, "image_url", "url"))
    history.outline_file(outline, (*part, "file"))
    outline.text((*part, "input_audio"), "a sound", _PLAIN_SOUND)
