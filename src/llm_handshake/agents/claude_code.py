"""Claude Code, with a model whose name it does not know."""

from __future__ import annotations

import json
import shlex

from ..dialects.messages.api import MESSAGES
from ..http.exchange import Request
from ..report.model import Json
from ..rules.errors.complaints import complaint
from ..wire.ask import ToolCall
from ..wire.jsontext import as_object, dumps, loads_or_none
from ..wire.reply import Reply
from .filler import DRAFT, LARGEST_INTEGER, UUID, choice, closed_object, prose, strings, value
from .profile import Dispensable, Endpoint, Profile, Setting
from .readers import claude_code as reader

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
_LASTING_BETAS = [beta for beta in _BETAS if beta.startswith(("claude", "interleaved", "effort"))]
_LEVELS = "low medium high xhigh max"
_SHELL_ARGUMENTS = {
    "command": value("string"),
    "timeout": value("number"),
    "description": value("string", 926),
    "run_in_background": value("boolean", 289),
    "dangerouslyDisableSandbox": value("boolean"),
}
_MOST_UNSTREAMED_TOKENS = 2048  # in the place of its own limit, as we cannot leave such a reply


def _tool(name: str, length: int, properties: Json, required: str = "") -> Json:
    schema = {"$schema": DRAFT} | closed_object(properties, required)
    return {"name": name, "description": prose(length), "input_schema": schema}


def _agent_tool() -> Json:
    arguments = strings("description prompt subagent_type") | {
        "model": choice("sonnet opus haiku fable", 480),
        "effort": choice(_LEVELS, 341),
        "run_in_background": value("boolean", 286),
        "isolation": choice("worktree remote", 221),
    }
    return _tool("Agent", 3225, arguments, "description prompt")


def _read_tool() -> Json:
    arguments = strings("file_path pages") | {
        "offset": value("integer", minimum=0, maximum=LARGEST_INTEGER),
        "limit": value("integer", exclusiveMinimum=0, maximum=LARGEST_INTEGER),
        "allow_large": value("boolean", 281),
    }
    return _tool("Read", 905, arguments, "file_path")


def _findings_tool() -> Json:
    finding = strings("file summary failure_scenario branch") | {
        "line": value("integer", minimum=-LARGEST_INTEGER, maximum=LARGEST_INTEGER),
        "short_summary": value("string", maxLength=60),
        "category": value("string", maxLength=40),
        "severity": choice("important pre_existing nit"),
        "verdict": choice("CONFIRMED PLAUSIBLE"),
        "outcome": choice("fixed skipped no_change_needed"),
    }
    findings = value("array", maxItems=32, items=closed_object(finding, "file summary"))
    return _tool(
        "ReportFindings", 574, {"level": choice(_LEVELS), "findings": findings}, "findings"
    )


def _workflow_tool() -> Json:
    arguments = strings("name description title") | {
        "script": value("string", 207, maxLength=524288),
        "args": {"description": prose(280)},
        "scriptPath": value("string", 329),
        "resumeFromRunId": value("string", 568, pattern="^wf_[a-z0-9-]{6,}$"),
    }
    return _tool("Workflow", 3554, arguments)


def _tools() -> list[Json]:
    edit = strings("file_path old_string new_string")
    edit["replace_all"] = value("boolean", default=False)
    listing = {name: value("string", maxLength=256) for name in ("channel", "q", "cursor")}
    wakeup = strings("reason prompt")
    wakeup |= {"delaySeconds": value("number"), "stop": value("boolean"), "noop": value("boolean")}
    search = strings("query") | {"max_results": value("number", default=5)}
    deferred = {
        "name": "DeferredToolPlaceholder",
        "description": prose(83),
        "input_schema": {"type": "object", "properties": {}},
        "defer_loading": True,
    }
    return [
        _agent_tool(),
        _tool("Bash", 2119, _SHELL_ARGUMENTS, "command"),
        _tool("Edit", 360, edit, "file_path old_string new_string"),
        _tool("ListAgents", 1433, listing),
        _read_tool(),
        _findings_tool(),
        _tool("ScheduleWakeup", 3396, wakeup),
        _tool("Skill", 1417, strings("skill args"), "skill"),
        _tool("ToolSearch", 952, search, "query"),
        _workflow_tool(),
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


def _made_up_turn(call: ToolCall) -> list[Json]:
    given = loads_or_none(call.arguments) or call.arguments  # a plan has a placeholder there
    block = {"type": "tool_use", "id": call.id, "name": call.name, "input": given}
    return [{"role": "assistant", "content": [block]}]


def _results(calls: list[ToolCall], result: str) -> list[Json]:
    results = [
        {"tool_use_id": call.id, "type": "tool_result", "content": result, "is_error": False}
        for call in calls
    ]
    results[-1] |= _CACHED
    return [{"role": "user", "content": results}]


def _runs(arguments: str) -> bool:
    """It refuses a member that it does not know, and converts a number that comes as text."""
    given = as_object(loads_or_none(arguments))
    return isinstance(given.get("command"), str) and given.keys() <= _SHELL_ARGUMENTS.keys()


def _second_try(reply: Reply) -> Request | None:
    request = reply.exchange.request
    if request is None or reply.status is None:
        return None
    if reply.refused:
        return _with_fewer_betas(request, reply)
    if reply.exchange.hung_up or not reader.read(reply).falls_back:
        return None
    limit = min(reply.ask.limit or _MOST_UNSTREAMED_TOKENS, _MOST_UNSTREAMED_TOKENS)
    body = {name: member for name, member in reply.asked.items() if name != "stream"}
    return request._replace(body=dumps(body | {"max_tokens": limit}), hang_up_after=None)


def _with_fewer_betas(request: Request, refusal: Reply) -> Request | None:
    """It drops each beta that is refused in Anthropic's words, and some after any refusal."""
    error = complaint(refusal)
    if refusal.status not in (400, 422) or "beta" not in error:
        return None
    headers = dict(request.api_headers)
    headers["anthropic-beta"] = ",".join(_LASTING_BETAS)
    if "unexpected value" in error:
        del headers["anthropic-beta"]
    return request._replace(api_headers=tuple(headers.items()))


def _configuration(endpoint: Endpoint) -> list[str]:
    is_bearer = endpoint.auth_header.lower() == "authorization"
    variable = "ANTHROPIC_AUTH_TOKEN" if is_bearer else "ANTHROPIC_API_KEY"
    key = f'"${endpoint.key_variable}"' if endpoint.key_variable else "unused"
    lines = [
        f"export ANTHROPIC_BASE_URL={shlex.quote(endpoint.base_url.removesuffix('/v1'))}",
        f"export {variable}={key}",
        *(f"export {setting}" for setting in endpoint.settings),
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
    made_up_turn=_made_up_turn,
    results=_results,
    read=reader.read,
    runs=_runs,
    gives_up_at=reader.gives_up_at,
    second_try=_second_try,
    dispensable=(
        Dispensable("^context_management"),
        Dispensable(r"^thinking\.display"),
        Dispensable(r"\.defer_loading "),
        Dispensable(r"^messages\[1]"),  # the system turn, which it joins to the user's
        Dispensable("for a part of type `thinking` in an assistant message"),
        Dispensable("^thinking", wording="adaptive.* not supported"),
        Dispensable("^max_tokens", wording="exceed context limit|maximum allowed number of output"),
        Dispensable("^output_config", wording="the effort parameter|effort: extra inputs"),
    ),
    settings=(
        Setting("max_tokens", "CLAUDE_CODE_MAX_OUTPUT_TOKENS={accepted}", '"max_tokens":32000'),
        Setting("thinking.*", "CLAUDE_CODE_DISABLE_THINKING=1", '"thinking":{'),
    ),
)
