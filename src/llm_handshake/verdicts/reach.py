"""Which capabilities a finding counts against.

A result lists the capabilities that its probe exercises. The first is its *subject*: what the
request adds to a plain one. A finding reaches, by the first rule that fits:

1. The capability that its code is about, wherever it was seen. A wrong token total in a tool call
   harms `usage`, unless it also makes the client throw.
2. The subject, if the request was refused. If the run had to adapt even its plainest request, every
   kind of reply.
3. The kinds of reply that the probe exercises (`REPLIES`), since the reply itself is faulty.
4. The subject, unless an ordinary reply has the same fault. Then the option is not the cause.

Names here have no prefix. In "responses.tool-loop", "responses." is the prefix.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..report.model import (
    ANTHROPIC_SDK_HEADERS,
    ANTHROPIC_SDKS,
    GENERIC_CODES,
    Finding,
    RequestRecord,
    Result,
    identity,
    refused_step,
)

# What an application reads. The other capabilities are options of a request.
REPLIES = (
    "chat",
    "streaming",
    "tool-calls",
    "streamed-tool-calls",
    "tool-loop",
    "streamed-tool-loop",
    "structured-output",
    "json-mode",
)
# An API with no dialect is one capability. Its name is only a prefix, so the rest is "".
_REPLY_OR_API = ("", *REPLIES)
# Every capability of a dialect, in the order that reports show them.
OF_A_DIALECT = (
    *REPLIES,
    "usage",
    "system-messages",
    "developer-messages",
    "history",
    "role-orders",
    "assistant-last",
    "stored-turns",
    "item-references",
    "content-parts",
    "long-prompt",
    "agent-prompt",
    "unicode",
    "source-code",
    "text-with-tools",
    "forced-tool-choice",
    "tool-choice-none",
    "parallel-tool-calls",
    "parallel-calls-off",
    "tool-arguments",
    "strict-tools",
    "tool-schemas",
    "tool-definitions",
    "tool-keywords",
    "tool-kinds",
    "tool-search",
    "namespaced-calls",
    "many-tools",
    "agent-history",
    "rough-history",
    "agent-blocks",
    "call-text",
    "user-images",
    "tool-images",
    "several-images",
    "user-files",
    "tool-files",
    "tools-with-schema",
    "legacy-functions",
    "token-limit",
    "large-output-limit",
    "stop",
    "several-choices",
    "logprobs",
    "sampling",
    "agent-parameters",
    "null-parameters",
    "image-formats",
    "portable-ids",
    "prompt-cache",
    "thinking",
    "effort-setting",
    "headers",
    "errors",
    "user-agent",
)

# The codes that are about one capability. A final * matches any rest. A rule can say this itself,
# with `about`, unless release 0.1.0 had it: the findings in its saved reports lack that member.
ABOUT = {
    "usage": ("usage_*", "response_usage_details_missing"),
    "streaming": ("stream_text_differs",),
    "chat": ("completion_id_reused",),
    "errors": (
        "error_not_*",
        "error_message_missing",
        "error_code_type",
        "error_type_missing",
        "rate_limit_header",
    ),
    "token-limit": (
        *("token_limit_ignored", "small_limit_*", "truncation_unreported", "replacement_at_limit"),
        *("response_cut_item_completed", "reasoning_as_content"),
    ),
    "tool-calls": ("tools_rejected", "tools_dropped"),
    "tool-loop": ("tool_history_rejected", "responses_tool_history_rejected"),
    "forced-tool-choice": ("tool_choice_ignored", "tool_choice_rejected"),
    "developer-messages": ("developer_role_rejected",),
    "portable-ids": ("response_id_not_portable",),
    "json-mode": ("json_object_rejected",),
    "logprobs": ("logprobs_*", "top_logprobs_unsorted", "completion_logprobs_layout"),
    "sampling": ("sampling_rejected", "text_format_rejected"),
}
_RICH = (
    *("tool-schemas", "tool-definitions", "tool-keywords", "tool-kinds", "many-tools"),
    *("agent-history", "rough-history", "agent-blocks", "role-orders"),
)
_ABOUT_EVERYTHING = ("sdk_blocked",)
_NO_ANSWER = ("server_error", "tool_choice_ignored", "tools_dropped")  # besides refusals

# For results that list no capabilities: saved replies that no dialect reads, and any that
# `inspect` of release 0.1.0 saved.
_BY_AREA = {
    "tools": ("tool-calls",),
    "structured output": ("structured-output",),
    "text": ("unicode",),
}


def exercised_by(result: Result) -> tuple[str, ...]:
    return result.exercises or _BY_AREA.get(result.area, (result.area,))


def split(capability: str) -> tuple[str, str]:
    """The prefix, and the name without it. An API with no dialect is its own prefix."""
    if capability in OF_A_DIALECT:
        return "", capability
    api, _, name = capability.partition(".")
    return f"{api}.", name


class Reach:
    """For the results of one report, and one client or none."""

    def __init__(self, results: Sequence[Result], client: str | None) -> None:
        self._client = client
        self._exercised = [name for result in results for name in exercised_by(result)]
        self._in_ordinary_replies = {
            (split(name)[0], identity(finding))
            for result in results
            for name in _replies(result)
            for finding in result.findings
        }

    def of(self, finding: Finding, result: Result) -> list[str]:
        if finding.code in _ABOUT_EVERYTHING:
            replies = [name for name in self._exercised if split(name)[1] in _REPLY_OR_API]
            return list(dict.fromkeys([exercised_by(result)[0], *replies]))
        if finding.about == ANTHROPIC_SDK_HEADERS and self._client in ANTHROPIC_SDKS:
            return list(dict.fromkeys(self._exercised))  # though only one probe sends them
        if finding.code == "call_needs_examples":  # the model is the same without streaming
            prefix, _ = split(exercised_by(result)[0])
            return [f"{prefix}tool-calls", f"{prefix}streamed-tool-calls"]
        own = _own_capability(finding, result)
        if own is None:
            return self._where_seen(finding, result)
        if self._throws_on_an_answer(finding, result):
            return list(dict.fromkeys([own, *_replies(result)]))
        return [own]

    def _where_seen(self, finding: Finding, result: Result) -> list[str]:
        subject = exercised_by(result)[0]
        prefix, name = split(subject)
        if name == "chat" and finding.cause == "rejected" and finding.workaround:
            return self._changed_with_the_plainest(finding, subject)
        if left_no_answer(finding) and name == "usage":
            return list(exercised_by(result))  # many clients ask for usage in every stream
        if finding.code == "refused_while_thinking" and name == "token-limit":
            return _replies(result)  # it refuses the call that the limit was to cut off
        if left_no_answer(finding):
            return [subject]
        if (prefix, identity(finding)) in self._in_ordinary_replies:
            return _replies(result)
        return [subject]

    def _changed_with_the_plainest(self, finding: Finding, subject: str) -> list[str]:
        """The plainest request had to change, and so did the later ones of these kinds."""
        if finding.code == "refused_while_thinking":
            return [subject]  # each request is tried in the default mode, and has its own finding
        prefix, _ = split(subject)
        replies = [one for one in dict.fromkeys(self._exercised) if _is_reply_of(one, prefix)]
        if finding.code == "stream_required":
            return [one for one in replies if not split(one)[1].startswith("stream")]
        return replies

    def _throws_on_an_answer(self, finding: Finding, result: Result) -> bool:
        """Then the application loses the whole reply, and not only the faulty member."""
        if left_no_answer(finding) or was_an_error(finding, result):
            return False
        if self._client:
            return finding.clients.get(self._client) == "raises"
        return "raises" in finding.clients.values()


def left_no_answer(finding: Finding) -> bool:
    """Whether the request did not get the kind of reply that it asked for."""
    return finding.cause == "rejected" or finding.code in _NO_ANSWER


def request_at(result: Result, position: int | None) -> RequestRecord | None:
    """None if the result has no such request."""
    if position is not None and 0 <= position < len(result.requests):
        return result.requests[position]
    return None


def was_worked_around(finding: Finding, result: Result) -> bool:
    """Whether the run sent the refused request in another form, and got its answer."""
    refused = request_at(result, finding.request)
    if refused is None:
        return False
    return any(refused_step(request.name) == refused.name for request in result.requests)


def was_an_error(finding: Finding, result: Result) -> bool:
    request = request_at(result, finding.request)
    return request is not None and (request.status or 0) >= 400


def _replies(result: Result) -> list[str]:
    return [name for name in exercised_by(result) if split(name)[1] in _REPLY_OR_API]


def _is_reply_of(capability: str, prefix: str) -> bool:
    own_prefix, name = split(capability)
    return own_prefix == prefix and name in REPLIES


def _own_capability(finding: Finding, result: Result) -> str | None:
    prefix, subject = split(exercised_by(result)[0])
    if finding.code in GENERIC_CODES and "usage" in finding.path:
        return f"{prefix}usage"
    if subject == "tool-choice-none" and finding.code in ABOUT["forced-tool-choice"]:
        return None  # "none" forces nothing
    if finding.code == "prompt_too_long" and subject in _RICH:
        return f"{prefix}long-prompt"  # a small context says nothing of schemas or histories
    name = _capability_of_rule(finding)
    if name is None:
        return None
    is_of_no_api = (prefix, name) == ("request.", "errors")
    return name if is_of_no_api else prefix + name


def _capability_of_rule(finding: Finding) -> str | None:
    if finding.about in OF_A_DIALECT:
        return finding.about
    for name, patterns in ABOUT.items():
        if any(matches(finding.code, pattern) for pattern in patterns):
            return name
    return None


def matches(code: str, pattern: str) -> bool:
    if pattern.endswith("*"):
        return code.startswith(pattern[:-1])
    return code == pattern
