"""Codex, with a model whose name it does not know."""

from __future__ import annotations

import json

from ..dialects.responses.api import RESPONSES
from ..report.model import Json
from ..wire.ask import ToolCall
from ..wire.jsontext import as_object, as_text
from ..wire.reply import Reply
from .filler import UUID, closed_object, options, prose, strings, value
from .profile import Endpoint, Limit, Profile, Setting

_TURN_METADATA = json.dumps({f"field_{number}_id": UUID for number in range(13)})


def _function(name: str, length: int, properties: Json, required: str = "") -> Json:
    return {
        "type": "function",
        "name": name,
        "description": prose(length),
        "strict": False,
        "parameters": closed_object(properties, required),
    }


def _namespace(name: str, *tools: Json) -> Json:
    return {"type": "namespace", "name": name, "description": prose(30), "tools": list(tools)}


def _tools() -> list[Json]:
    words = value("array", items={"type": "string"})
    command = strings("cmd") | options(5)
    command |= {"tty": value("boolean"), "wait": value("number"), "prefix": words}
    command["mode"] = value("string", enum=["usual", "raised"])
    choices = value("array", items=closed_object(strings("label detail"), "label detail"))
    questions = value("array", items=closed_object(options(3) | {"choices": choices}, "choices"))
    items = {"items": value("array", items=closed_object(options(5)))}
    return [
        _function("exec_command", 82, command, "cmd"),
        _function("write_stdin", 80, strings("chars") | options(3), "chars"),
        _namespace("message_user", _function("request_user_input", 120, {"questions": questions})),
        _function("view_image", 124, strings("path"), "path"),
        _function("list_agent_models", 145, {}),
        _namespace(
            "multi_agent_v1",
            _function("close_agent", 298, strings("target"), "target"),
            _function("resume_agent", 89, strings("id"), "id"),
            _function("send_input", 215, options(3) | items),
            _function("spawn_agent", 4056, options(4) | items),
            _function("wait_agent", 252, options(1) | {"targets": words}, "targets"),
        ),
        _namespace(
            "goals",
            _function("create_goal", 265, strings("objective") | {"budget": value("integer")}),
            _function("get_goal", 122, {}),
            _function("update_goal", 1541, strings("status"), "status"),
        ),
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


def _finished_items(reply: Reply) -> list[Json]:
    """Codex takes each item from its own event, and never from the final response."""
    events = [chunk for _, chunk in reply.chunks]
    done = [event for event in events if event.get("type") == "response.output_item.done"]
    return [as_object(event.get("item")) for event in done]


def _calls_in(reply: Reply) -> tuple[ToolCall, ...]:
    return tuple(
        ToolCall(*(as_text(item.get(member)) for member in ("call_id", "name", "arguments")))
        for item in _finished_items(reply)
        if item.get("type") == "function_call"
    )


def _replay(reply: Reply | None, calls: tuple[ToolCall, ...], result: str) -> list[Json]:
    if reply:
        items = _finished_items(reply)
    else:
        made_up = {"type": "function_call", "status": "completed", "id": "fc_00000"}
        items = [
            made_up | {"name": call.name, "arguments": call.arguments, "call_id": call.id}
            for call in calls
        ]
    output = {"type": "function_call_output", "output": result}
    return items + [
        output | {"id": f"fco_{UUID[:-3]}{number:03}", "call_id": call.id}
        for number, call in enumerate(calls)
    ]


def _configuration(endpoint: Endpoint) -> list[str]:
    lines = [
        "# ~/.codex/config.toml",
        f"model = {json.dumps(endpoint.model, ensure_ascii=False)}",
        'model_provider = "checked"',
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
    calls_in=_calls_in,
    replay=_replay,
    # It acts on each output_item.done, and then needs a response.completed that it can read.
    breaks_on="""
        response_item_unclosed response_item_not_streamed response_event_after_done
        response_ending_missing response_type_missing response_not_nested response_error_misplaced
        response_unfinished stream_ignored tool_arguments_not_string length_without_truncation
        tool_id_missing:*:absent tool_id_missing:*:null
        field_*:response.usage.*_tokens completion_id_missing field_type:response.id
        response_usage_details_missing:*_details.*_tokens
        field_*:item.role field_*:item.content*.type field_*:item.type usage_detail_null
    """,
    copes_with="""
        response_created_missing response_event_line response_event_after_ending response_id_changes
        response_sequence_* response_index_* response_item_missing response_item_unannounced
        response_item_id_* response_part_* response_deltas_differ response_output_*
        response_settings_missing response_nulls_omitted response_item_status_missing
        response_annotations_missing response_usage_details_missing response_store_ignored
        response_ending_mismatch field_missing field_value field_contradicts
        field_type:response.created_at template_token_leaked:response.output
        chunk_model_changes usage_missing stream_content_type stream_buffered* tool_id_reused
        tool_id_missing:*:an_empty_string
    """,
    limited_by=(
        Limit("request_part_dropped", "the model never sees its tools for sub-agents and goals"),
    ),
    settings=(
        Setting(r"tools\[7]", 'web_search = "disabled"', '"type":"web_search"'),
        Setting(r"reasoning\.summary", 'model_reasoning_summary = "none"', '"summary":"auto"'),
    ),
)
