"""Codex, with a model whose name it does not know."""

from __future__ import annotations

import json

from ..dialects.responses.api import RESPONSES
from ..report.model import Json
from ..wire.ask import ToolCall
from ..wire.jsontext import as_object, loads_or_none
from .filler import UUID, choice, closed_object, prose, strings, value
from .profile import Endpoint, Profile, Setting
from .readers import codex as reader

_TURN_METADATA = json.dumps({f"field_{number}_id": UUID for number in range(13)})
_WORDS = value("array", items={"type": "string"})


def _function(name: str, length: int, properties: Json, required: str = "") -> Json:
    return {
        "type": "function",
        "name": name,
        "description": prose(length),
        "strict": False,
        "parameters": closed_object(properties, required),
    }


def _namespace(name: str, tools: list[Json]) -> Json:
    return {"type": "namespace", "name": name, "description": prose(30), "tools": tools}


def _command_tools() -> list[Json]:
    limits = {"max_output_tokens": value("number"), "yield_time_ms": value("number")}
    command = strings("cmd justification shell workdir") | {
        "login": value("boolean"),
        "prefix_rule": _WORDS,
        "sandbox_permissions": choice("use_default require_escalated"),
        "tty": value("boolean"),
    }
    typed = strings("chars") | {"session_id": value("number")}
    return [
        _function("exec_command", 82, command | limits, "cmd"),
        _function("write_stdin", 80, typed | limits, "session_id"),
    ]


def _question_tool() -> Json:
    option = closed_object(strings("description label"), "label description")
    members = strings("header id question") | {"options": value("array", 224, items=option)}
    questions = value("array", items=closed_object(members, "id header question options"))
    return _function("request_user_input", 120, {"questions": questions}, "questions")


def _agent_tools() -> list[Json]:
    item = closed_object(strings("audio_url image_url name path text type"))
    message = strings("message") | {"items": value("array", items=item)}
    sent = message | strings("target") | {"interrupt": value("boolean")}
    spawned = message | strings("model reasoning_effort") | {"fork_context": value("boolean")}
    return [
        _function("close_agent", 298, strings("target"), "target"),
        _function("resume_agent", 89, strings("id"), "id"),
        _function("send_input", 215, sent, "target"),
        _function("spawn_agent", 4056, spawned),
        _function("wait_agent", 252, {"targets": _WORDS, "timeout_ms": value("number")}, "targets"),
    ]


def _goal_tools() -> list[Json]:
    goal = strings("objective") | {"token_budget": value("integer")}
    status = {"status": choice("complete blocked paused", 370)}
    return [
        _function("create_goal", 265, goal, "objective"),
        _function("get_goal", 122, {}),
        _function("update_goal", 1541, status, "status"),
    ]


def _tools() -> list[Json]:
    return [
        *_command_tools(),
        _namespace("message_user", [_question_tool()]),
        _function("view_image", 124, strings("path"), "path"),
        _function("list_agent_models", 145, {}),
        _namespace("multi_agent_v1", _agent_tools()),
        _namespace("goals", _goal_tools()),
        {"type": "web_search", "external_web_access": False},
    ]


def _message(number: int, role: str, *texts: str) -> Json:
    parts = [{"type": "input_text", "text": text} for text in texts]
    return {"type": "message", "id": f"msg_{UUID[:-1]}{number}", "role": role, "content": parts}


def _first_turn(prompt: str) -> Json:
    ids = "session_id thread_id turn_id root_turn_id x-codex-installation-id x-codex-window-id"
    metadata = dict.fromkeys(ids.split(), UUID) | {"x-codex-turn-metadata": _TURN_METADATA}
    return {
        "stream": True,
        "input": [
            _message(1, "developer", prose(16979)),
            _message(2, "developer", prose(605), prose(3882)),
            _message(3, "user", prose(465)),
            _message(4, "user", prompt),
        ],
        "tools": _tools(),
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "reasoning": {"summary": "auto"},
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": UUID,
        "client_metadata": metadata,
    }


def _made_up_turn(call: ToolCall) -> list[Json]:
    item = {"type": "function_call", "status": "completed", "id": "fc_00000"}
    return [item | {"name": call.name, "arguments": call.arguments, "call_id": call.id}]


def _results(calls: list[ToolCall], result: str) -> list[Json]:
    output = {"type": "function_call_output", "output": f"Exit code: 0\nOutput:\n{result}\n"}
    return [
        output | {"id": f"fco_{UUID[:-3]}{number:03}", "call_id": call.id}
        for number, call in enumerate(calls)
    ]


def _runs(arguments: str) -> bool:
    command = as_object(loads_or_none(arguments)).get("cmd")
    return isinstance(command, str) and "cmd" not in reader.repeated_members(arguments)


def _configuration(endpoint: Endpoint) -> list[str]:
    lines = [
        "# ~/.codex/config.toml",
        f"model = {json.dumps(endpoint.model, ensure_ascii=False)}",
        'model_provider = "checked"',
        *endpoint.settings,  # after the next line, they would belong to its table
        "[model_providers.checked]",
        'name = "checked"',
        f"base_url = {json.dumps(endpoint.base_url)}",
        'wire_api = "responses"',
    ]
    if endpoint.key_variable:
        lines.append(f"env_key = {json.dumps(endpoint.key_variable)}")
    return lines


PROFILE = Profile(
    name="codex",
    title="Codex",
    version="0.177.4",
    configuration=_configuration,
    prompt_tokens=8100,
    dialect=RESPONSES,
    query="",
    headers={
        "User-Agent": "codex_exec/0.177.4",
        "Accept": "text/event-stream",
        "originator": "codex_exec",
        "session-id": UUID,
        "thread-id": UUID,
        "x-client-request-id": UUID,
        "x-codex-beta-features": "remote_compaction_v2",
        "x-codex-exclude": "tools,usage.attribution",
        "x-codex-exclude-stream-fields": "delta.sequence_number,reasoning.added.encrypted_content",
        "x-codex-turn-metadata": _TURN_METADATA,
        "x-codex-window-id": f"{UUID}:1",
    },
    key_header="Authorization",
    shell_tool="exec_command",
    shell_argument="cmd",
    first_turn=_first_turn,
    made_up_turn=_made_up_turn,
    results=_results,
    read=reader.read,
    runs=_runs,
    gives_up_at=reader.gives_up_at,
    settings=(
        Setting(r"tools\[7]", 'web_search = "disabled"', '"type":"web_search"'),
        Setting(r"reasoning\.summary", 'model_reasoning_summary = "none"', '"summary":"auto"'),
    ),
)
