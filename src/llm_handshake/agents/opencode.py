"""OpenCode, with the provider @ai-sdk/openai-compatible."""

from __future__ import annotations

import json

from ..dialects.chat.api import CHAT
from ..dialects.chat.write import write_message
from ..report.model import Json
from ..wire.ask import Message, ToolCall
from ..wire.jsontext import loads_or_none
from ..wire.schema import misfit
from .filler import DRAFT, LARGEST_INTEGER, choice, open_object, prose, strings, value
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
    edit = strings("filePath oldString newString") | {"replaceAll": value("boolean")}
    lines = strings("filePath") | {"offset": _COUNT, "limit": _COUNT}
    task = strings("description prompt subagent_type task_id command")
    todo = open_object(strings("content status priority"), "content status priority")
    page = strings("url") | {
        "format": choice("text markdown html") | {"default": "markdown"},
        "timeout": value("number"),
    }
    return [
        _tool("bash", 4661, _SHELL_ARGUMENTS, "command"),
        _tool("edit", 1369, edit, "filePath oldString newString"),
        _tool("glob", 517, strings("pattern path"), "pattern"),
        _tool("grep", 657, strings("pattern path include"), "pattern"),
        _tool("read", 1158, lines, "filePath"),
        _tool("skill", 399, strings("name"), "name"),
        _tool("task", 3019, task, "description prompt subagent_type"),
        _tool("todowrite", 2012, {"todos": value("array", items=todo)}, "todos"),
        _tool("webfetch", 750, page, "url"),
        _tool("write", 623, strings("content filePath"), "content filePath"),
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
    given = loads_or_none(arguments)
    if reader.forbidden_member(given):
        return False
    return not misfit(given, open_object(_SHELL_ARGUMENTS, "command"))


def _configuration(endpoint: Endpoint) -> list[str]:
    connection = f'"baseURL": {_quoted(endpoint.base_url)}'
    if endpoint.key_variable:
        connection += f', "apiKey": "{{env:{endpoint.key_variable}}}"'
    return [
        "// opencode.jsonc",
        *(f"// Start it with {setting} in its environment." for setting in endpoint.settings),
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
    gives_up_at=reader.gives_up_at,
    settings=(
        Setting(
            "max_tokens", "OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX={accepted}", '"max_tokens":32000'
        ),
    ),
)
