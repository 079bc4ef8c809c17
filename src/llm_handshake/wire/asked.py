"""What a chat request asked for, read from a body that may hold anything."""

from __future__ import annotations

from ..report.model import Json
from .jsontext import as_object, as_objects, as_text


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


def functions(request: Json) -> dict[str, Json]:
    """The offered functions by name. Chat nests each under `function`; Responses does not."""
    offered = (as_object(tool.get("function", tool)) for tool in as_objects(request.get("tools")))
    return {as_text(function.get("name")): function for function in offered}


def forced_name(request: Json) -> str:
    choice = as_object(request.get("tool_choice"))
    return as_text(as_object(choice.get("function", choice)).get("name"))


def must_call(request: Json) -> bool:
    return bool(functions(request)) and (
        request.get("tool_choice") == "required" or bool(forced_name(request))
    )


def stop_strings(request: Json) -> list[str]:
    stop = request.get("stop")
    return list(filter(None, map(as_text, stop if isinstance(stop, list) else [stop])))


def output_format(request: Json) -> Json:
    """The response format as one flat object: its type and, for json_schema, its schema and strict."""
    chosen = as_object(
        request.get("response_format") or as_object(request.get("text")).get("format")
    )
    return {**as_object(chosen.get("json_schema")), **chosen}
