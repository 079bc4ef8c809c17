"""Claude Code, with a model whose name it does not know."""

from __future__ import annotations

import json
import shlex

from ..dialects.messages.api import MESSAGES
from ..report.model import Json
from ..wire.ask import ToolCall
from ..wire.jsontext import loads_or_none
from ..wire.reply import Reply
from .filler import DRAFT, LARGEST_INTEGER, UUID, closed_object, options, prose, strings, value
from .profile import Endpoint, Limit, Profile, Setting, calls_of_turn

_CACHED = {"cache_control": {"type": "ephemeral"}}
_BETAS = (
    "claude-code-20250219",
    "interleaved-thinking-2025-05-14",
    "context-management-2025-06-27",
    "mid-conversation-tool-changes-2026-07-01",
    "thinking-token-count-2026-05-13",
    "advanced-tool-use-2025-11-20",
    "effort-2025-11-24",
)


def _tool(name: str, length: int, properties: Json, required: str = "") -> Json:
    schema = {"$schema": DRAFT} | closed_object(properties, required)
    return {"name": name, "description": prose(length), "input_schema": schema}


def _tools() -> list[Json]:
    level = {"level": value("string", enum=["low", "medium", "high"])}
    command = strings("command description")
    command |= {"timeout": value("number"), "background": value("boolean")}
    lines = {
        "offset": value("integer", minimum=0, maximum=LARGEST_INTEGER),
        "limit": value("integer", exclusiveMinimum=0, maximum=LARGEST_INTEGER),
    }
    line = {"line": value("integer", minimum=-LARGEST_INTEGER, maximum=LARGEST_INTEGER)}
    findings = value("array", maxItems=32, items=closed_object(options(9) | line, "line"))
    workflow = {
        "script": value("string", maxLength=524288),
        "input": {"description": prose(280)},
        "run": value("string", pattern="^wf_[a-z0-9-]{6,}$"),
    }
    deferred = {
        "name": "DeferredToolPlaceholder",
        "description": prose(83),
        "input_schema": {"type": "object", "properties": {}},
        "defer_loading": True,
    }
    return [
        _tool("Agent", 4100, strings("prompt") | options(5) | level, "prompt"),
        _tool("Bash", 3200, command, "command"),
        _tool("Edit", 250, options(3) | {"all": value("boolean", default=False)}),
        _tool("ListAgents", 1433, options(2) | {"query": value("string", maxLength=256)}),
        _tool("Read", 1100, strings("file_path") | options(2) | lines, "file_path"),
        _tool("ReportFindings", 574, level | {"findings": findings}, "findings"),
        _tool("ScheduleWakeup", 3800, options(5)),
        _tool("Skill", 1417, strings("skill args"), "skill"),
        _tool("ToolSearch", 952, strings("query") | {"most": value("number", default=5)}, "query"),
        _tool("Workflow", 4400, options(4) | workflow),
        deferred,
        _tool("Write", 240, strings("file_path content"), "file_path content"),
    ]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _first_turn(prompt: str) -> Json:
    user = {"device_id": "0" * 64, "account_uuid": "", "session_id": UUID, "cc_entrypoint": "cli"}
    return {
        "messages": [
            {"role": "user", "content": [_text(prose(576)), _text(prompt)]},
            {"role": "system", "content": [_text(prose(9375)) | _CACHED]},
        ],
        "system": [_text(prose(74)), _text(prose(62)) | _CACHED, _text(prose(6804)) | _CACHED],
        "tools": _tools(),
        "metadata": {"user_id": json.dumps(user)},
        "max_tokens": 32000,
        "thinking": {"type": "adaptive", "display": "omitted"},
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "output_config": {"effort": "high"},
        "stream": True,
    }


def _replay(reply: Reply | None, calls: tuple[ToolCall, ...], result: str) -> list[Json]:
    message = MESSAGES.as_message(reply) if reply else None
    blocks = list(message.verbatim) if message else list(map(_tool_use, calls))
    results = [
        {"tool_use_id": call.id, "type": "tool_result", "content": result, "is_error": False}
        for call in calls
    ]
    results[-1] |= _CACHED
    return [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


def _tool_use(call: ToolCall) -> Json:
    given = loads_or_none(call.arguments) or call.arguments  # a plan has a placeholder there
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": given}


def _configuration(endpoint: Endpoint) -> list[str]:
    is_bearer = endpoint.auth_header.lower() == "authorization"
    variable = "ANTHROPIC_AUTH_TOKEN" if is_bearer else "ANTHROPIC_API_KEY"
    key = f'"${endpoint.key_variable}"' if endpoint.key_variable else "unused"
    lines = [
        f"export ANTHROPIC_BASE_URL={shlex.quote(endpoint.base_url.removesuffix('/v1'))}",
        f"export {variable}={key}",
        f"claude --model {shlex.quote(endpoint.model)}",
    ]
    if not endpoint.base_url.endswith("/v1"):
        lines.insert(0, "# Claude Code adds /v1/messages to this URL, and that was not checked.")
    return lines


PROFILE = Profile(
    name="claude-code",
    title="Claude Code",
    version="2.1.358",
    configuration=_configuration,
    prompt_tokens=11200,
    dialect=MESSAGES,
    query="?beta=true",
    headers={
        "User-Agent": "claude-cli/2.1.358",
        "anthropic-beta": ",".join(_BETAS),
        "anthropic-dangerous-direct-browser-access": "true",
        "x-app": "cli",
        "x-claude-code-session-id": UUID,
        "x-stainless-lang": "js",
        "x-stainless-package-version": "0.128.0",
        "x-stainless-retry-count": "0",
        "x-stainless-timeout": "600",
    },
    key_header="x-api-key",
    shell_tool="Bash",
    shell_argument="command",
    first_turn=_first_turn,
    calls_in=calls_of_turn,
    replay=_replay,
    breaks_on="""
        messages_block_unclosed messages_block_stopped_twice messages_delta_after_block_stop
        messages_block_unreadable messages_delta_type tool_id_missing tool_arguments_not_string
        messages_event_type_missing length_without_truncation
    """,
    copes_with="""
        tool_finish_reason messages_stop_reason_* messages_stop_missing messages_done_sent
        messages_signature_missing messages_block_index messages_blocks_overlap usage_missing
        messages_stream_usage_missing messages_input_count* messages_member_missing
        messages_type_or_role messages_tool_id_characters messages_stop_sequence_unreported
        messages_event_after_ending stream_content_type stream_buffered* usage_detail_null
    """,
    limited_by=(
        Limit(
            "messages_event_line messages_start_missing messages_block_not_started "
            "stream_ignored messages_stop_missing:*message_delta",
            "it has to send each request again without streaming, which was not checked",
        ),
    ),
    resends_without="""
        *:context_management *:*_for_a_system_message_after_a_user_message
        *:*_for_a_part_of_type_`thinking`_in_an_assistant_message*
    """,
    settings=(
        Setting("max_tokens", "CLAUDE_CODE_MAX_OUTPUT_TOKENS={accepted}", '"max_tokens":32000'),
        Setting("thinking.*", "CLAUDE_CODE_DISABLE_THINKING=1", '"thinking":{'),
    ),
)
