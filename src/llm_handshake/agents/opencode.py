"""OpenCode, with the provider @ai-sdk/openai-compatible."""

from __future__ import annotations

import json

from ..dialects.chat.api import CHAT
from ..dialects.chat.write import write_message
from ..report.model import Json
from ..wire.ask import Message, ToolCall
from ..wire.reply import Reply
from .filler import DRAFT, LARGEST_INTEGER, open_object, options, prose, strings, value
from .profile import Endpoint, Profile, Setting, calls_of_turn

_SESSION = "ses_" + "0" * 26


def _tool(name: str, length: int, properties: Json, required: str) -> Json:
    schema = {"$schema": DRAFT} | open_object(properties, required)
    function = {"name": name, "description": prose(length), "parameters": schema}
    return {"type": "function", "function": function}


def _tools() -> list[Json]:
    count = value("integer", minimum=0, maximum=LARGEST_INTEGER)
    timeout = count | {"minimum": -LARGEST_INTEGER, "exclusiveMinimum": 0}
    todos = value("array", items=open_object(strings("content status priority"), "content"))
    page = {"format": value("string", enum=["text", "html"], default="text")}
    return [
        _tool("bash", 4661, strings("command workdir") | {"timeout": timeout}, "command"),
        _tool("edit", 1250, strings("path old new") | {"all": value("boolean")}, "path old new"),
        _tool("glob", 650, strings("pattern path"), "pattern"),
        _tool("grep", 600, strings("pattern path include"), "pattern"),
        _tool("read", 1100, strings("path") | {"offset": count, "limit": count}, "path"),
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


def _replay(reply: Reply | None, calls: tuple[ToolCall, ...], result: str) -> list[Json]:
    turn = reply.turn if reply else None
    called = write_message(Message("assistant", turn.text if turn else "", calls))
    if turn and turn.reasoning:
        called["reasoning_content"] = turn.reasoning
    return [called, *(write_message(Message("tool", result, call_id=call.id)) for call in calls)]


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
    calls_in=calls_of_turn,
    replay=_replay,
    # It checks the types in each chunk, and asks again without end until a finish reason comes.
    breaks_on="""
        finish_reason_missing finish_reason_unknown stream_ignored message_instead_of_delta
        event_not_json event_data_empty events_joined comment_as_data json_not_finite
        choices_missing role_wrong content_not_string connection_left_open
        stream_stray_line:*:JSON*
        field_type:usage* field_type:choices* field_type:id field_type:model field_type:created
        tool_id_missing:*:absent tool_id_missing:*:null
        tool_index_missing tool_index_changes tool_index_shared tool_name_late
        tool_name_split tool_arguments_resent tool_arguments_not_string vendor_fields_required
    """,
    copes_with="""
        field_missing field_value json_duplicate_key success_status_not_200 stream_content_type
        stream_buffered* event_named event_without_data event_unterminated
        done_missing done_repeated data_after_done role_missing role_repeated role_late
        chunk_* closing_chunk_object_wrong created_missing service_tier_unknown choice_index_wrong
        delta_missing filter_chunk_without_delta output_after_finish length_without_truncation
        finish_reason_empty finish_reason_repeated finish_reason_changes tool_finish_reason
        tool_index_invalid tool_id_changes tool_id_resent tool_id_reused tool_type_*
        stream_stray_line:*:another_line template_token_leaked:*.delta
        tool_delta_blank tool_name_repeated usage_* tool_id_missing:*:an_empty_string
    """,
    settings=(
        Setting(
            "max_tokens", "OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX={accepted}", '"max_tokens":32000'
        ),
    ),
)
