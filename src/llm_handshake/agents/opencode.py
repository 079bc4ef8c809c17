"""OpenCode, with the provider @ai-sdk/openai-compatible."""

from __future__ import annotations

import json

from ..dialects.chat.api import CHAT
from ..dialects.chat.write import write_message
from ..report.model import Json
from ..wire.ask import Message, ToolCall
from ..wire.jsontext import loads_or_none
from ..wire.schema import misfit
from .filler import DRAFT, LARGEST_INTEGER, open_object, options, prose, strings, value
from .profile import Endpoint, Profile, Setting
from .readers import opencode as reader

_SESSION = "ses_" + "0" * 26
_COUNT = value("integer", minimum=0, maximum=LARGEST_INTEGER)
_TIMEOUT = _COUNT | {"minimum": -LARGEST_INTEGER, "exclusiveMinimum": 0}
_SHELL_ARGUMENTS = strings("command workdir") | {"timeout": _TIMEOUT}


def _tool(name: str, length: int, properties: Json, required: str) -> Json:
    schema = {"$schema": DRAFT} | open_object(properties, required)
    function = {"name": name, "description": prose(length), "parameters": schema}
    return {"type": "function", "function": function}


def _tools() -> list[Json]:
    todos = value("array", items=open_object(strings("content status priority"), "content"))
    page = {"format": value("string", enum=["text", "html"], default="text")}
    return [
        _tool("bash", 4661, _SHELL_ARGUMENTS, "command"),
        _tool("edit", 1250, strings("path old new") | {"all": value("boolean")}, "path old new"),
        _tool("glob", 650, strings("pattern path"), "pattern"),
        _tool("grep", 600, strings("pattern path include"), "pattern"),
        _tool("read", 1100, strings("path") | {"offset": _COUNT, "limit": _COUNT}, "path"),
        _tool("skill", 399, strings("name"), "name"),
        _tool("task", 3019, strings("prompt") | options(4), "prompt"),
        _tool("todowrite", 1900, {"todos": todos}, "todos"),
        _tool("webfetch", 700, strings("url") | page | {"timeout": value("number")}, "url"),
        _tool("write", 600, strings("content path"), "content path"),
    ]


def _first_turn(prompt: str) -> Json:
    return {
        "max_tokens": 32000,
        "messages": [
            {"role": "system", "content": prose(9570)},
            {"role": "user", "content": prompt},
        ],
        "tools": _tools(),
        "tool_choice": "auto",
        "stream": True,
        "stream_options": {"include_usage": True},
    }


def _made_up_turn(call: ToolCall) -> list[Json]:
    return [write_message(Message("assistant", "", (call,)))]


def _results(calls: list[ToolCall], result: str) -> list[Json]:
    return [{"role": "tool", "tool_call_id": call.id, "content": f"{result}\n"} for call in calls]


def _runs(arguments: str) -> bool:
    return not misfit(loads_or_none(arguments), open_object(_SHELL_ARGUMENTS, "command"))


def _configuration(endpoint: Endpoint) -> list[str]:
    connection = f'"baseURL": {_quoted(endpoint.base_url)}'
    if endpoint.key_variable:
        connection += f', "apiKey": "{{env:{endpoint.key_variable}}}"'
    return [
        "// opencode.jsonc",
        '{"provider": {"checked": {"npm": "@ai-sdk/openai-compatible",',
        '  "options": {' + connection + "},",
        '  "models": {' + _quoted(endpoint.model) + ": {}}}}}",
    ]


def _quoted(text: str) -> str:
    """OpenCode replaces {env:NAME} and {file:PATH} in its configuration, even inside a string."""
    return json.dumps(text).replace("{", "\\u007b")


PROFILE = Profile(
    name="opencode",
    title="OpenCode",
    version="1.19.5",
    configuration=_configuration,
    comment_mark="//",
    prompt_tokens=6700,
    dialect=CHAT,
    query="",
    headers={
        "User-Agent": "opencode/1.19.5",
        "Accept": "*/*",
        "x-opencode-session-id": _SESSION,
        "x-session-affinity": _SESSION,
        "x-session-id": _SESSION,
    },
    key_header="Authorization",
    shell_tool="bash",
    shell_argument="command",
    first_turn=_first_turn,
    made_up_turn=_made_up_turn,
    results=_results,
    read=reader.read,
    runs=_runs,
    settings=(
        Setting(
            "max_tokens", "OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX={accepted}", '"max_tokens":32000'
        ),
    ),
)
