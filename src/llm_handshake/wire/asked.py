"""What a chat request asked for, read from a body that may hold anything."""

from __future__ import annotations

from ..report.model import Json
from .jsontext import as_object, as_objects, as_text

_NAMED_KINDS = ("function", "custom")  # every other type of tool is built into the server


def messages(request: Json) -> list[Json]:
    return as_objects(request.get("messages"))


def roles(request: Json) -> list[str]:
    return [as_text(message.get("role")) for message in messages(request)]


def prompt_text(request: Json) -> str:
    """The text of every message."""
    contents = (message.get("content") for message in messages(request))
    return "\n".join(
        as_text(content) or "\n".join(as_text(part.get("text")) for part in as_objects(content))
        for content in contents
    )


def tools(request: Json) -> list[Json]:
    """Every tool on offer. In Responses, an input item can add tools, as a tool search does."""
    holders = [request, *as_objects(request.get("input"))]
    return [tool for holder in holders for tool in tools_in(holder)]


def tools_in(holder: Json) -> list[Json]:
    """The tools of a request or an item. A namespace gives its members, marked with its name."""
    if holder.get("type") == "mcp_list_tools":  # the server runs these itself
        return []
    found = []
    for tool in as_objects(holder.get("tools")):
        if tool.get("type") == "namespace":
            members = as_objects(tool.get("tools"))
            found += [{**member, "namespace": tool.get("name")} for member in members]
        else:
            found.append(tool)
    return found


def _kind(tool: Json) -> str:
    return as_text(tool.get("type")) or "function"


def _definition(tool: Json) -> Json:
    """Chat nests a tool's name and schema under `function` or `custom`. Responses does not."""
    return as_object(tool.get(_kind(tool), tool))


def _name(tool: Json) -> str:
    """The name of a function or a custom tool. A hosted tool has none that a call repeats."""
    return as_text(_definition(tool).get("name")) if _kind(tool) in _NAMED_KINDS else ""


def functions(request: Json) -> dict[str, Json]:
    """The offered functions by name. One in a namespace is also under `namespace.name`."""
    offered = {}
    for tool in tools(request):
        if _kind(tool) != "function":
            continue
        if tool.get("namespace"):
            offered[f"{tool['namespace']}.{_name(tool)}"] = _definition(tool)
            offered.setdefault(_name(tool), _definition(tool))
        else:
            offered[_name(tool)] = _definition(tool)
    return offered


def tool_names(request: Json) -> set[str]:
    """The names of the offered functions and custom tools."""
    return {_name(tool) for tool in tools(request)} - {""}


def has_hosted_tools(request: Json) -> bool:
    """Whether a built-in tool, such as web search, is on offer."""
    return any(_kind(tool) not in _NAMED_KINDS for tool in tools(request))


def has_stored_context(request: Json) -> bool:
    """Whether the request refers to turns or a prompt on the server, which may add tools."""
    return any(request.get(name) for name in ("previous_response_id", "conversation", "prompt"))


def forced_name(request: Json) -> str:
    return _name(as_object(request.get("tool_choice")))


def _allowed_tools(request: Json) -> Json:
    choice = as_object(request.get("tool_choice"))
    return _definition(choice) if choice.get("type") == "allowed_tools" else {}


def forbidden_names(request: Json) -> set[str]:
    """The offered tools that an `allowed_tools` choice leaves out."""
    allowed = as_objects(_allowed_tools(request).get("tools"))
    if not allowed or any(tool.get("type") == "namespace" for tool in allowed):
        return set()
    return tool_names(request) - {_name(tool) for tool in allowed}


def must_call(request: Json) -> bool:
    mode = _allowed_tools(request).get("mode", request.get("tool_choice"))
    return bool(tools(request)) and (mode == "required" or bool(forced_name(request)))


def call_ids(request: Json) -> set[str]:
    """The ids of the tool calls in the history."""
    ids = [item.get("call_id") for item in as_objects(request.get("input"))]
    for message in messages(request):
        ids += [call.get("id") for call in as_objects(message.get("tool_calls"))]
    return set(map(as_text, ids)) - {""}


def stop_strings(request: Json) -> list[str]:
    stop = request.get("stop")
    return list(filter(None, map(as_text, stop if isinstance(stop, list) else [stop])))


def output_format(request: Json) -> Json:
    """The response format as one flat object: its type and, for json_schema, its schema and strict."""
    chosen = as_object(
        request.get("response_format") or as_object(request.get("text")).get("format")
    )
    return {**as_object(chosen.get("json_schema")), **chosen}
