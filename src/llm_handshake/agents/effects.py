"""What each finding of an agent's probe does to that agent."""

from __future__ import annotations

import re
from dataclasses import replace
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from ..common.redact import printable
from ..config import Config
from ..config.endpoint import private_parts
from ..report.model import Agent, Finding, Result, status_of
from ..rules.errors.causes import SEARCH_CUT_SHORT
from .profile import Endpoint, Profile

_SMALL_CONTEXT = """
    context_too_small prompt_too_long prompt_truncated overflow_* messages_overflow_wording
    limit_exceeded:body
"""
# No agent gets a whole answer to its whole request after these.
_BREAKS_ALL = """
    *_absent *_rejected *_dropped limit_exceeded part_causes_server_error server_error
    stream_error error_with_200 body_* http_framing content_encoding reply_cut
    text_lost text_altered text_unescaped_twice mojibake replacement_character deltas_repeat_text
    streamed_text_damaged template_token_leaked reasoning_in_content
    tool_call_in_* tool_calls_lost tool_name_altered tool_name_missing
    tool_arguments tool_arguments_empty
"""
# No agent reads these, or it only shows them.
_HARMS_NONE = """
    rate_limit_header usage_implausible usage_total_wrong usage_detail_exceeds
    error_not_* error_message_missing error_code_type error_type_missing messages_error_*
    input_unproven tool_markup_leaked
"""
_OTHER_HEADER = "Check the key. If it is right, {} may be refused: try --auth-header Authorization."
_MAY_RESEND = (
    "{} gets past some refusals by itself. To see whether this is one, "
    "run again with a higher --max-requests or --max-cost, if you set one."
)
_ONLY_WITH = "only with "  # and then a setting


def for_the_agent(profile: Profile, result: Result, config: Config) -> Result:
    """The result as the agent meets it: what harms it is a failure, and the rest are notes."""
    findings = [_met(profile, finding, result) for finding in result.findings]
    lines = profile.configuration(_endpoint(config)) + _reminders(profile, findings, config)
    agent = Agent(profile.title, profile.version, tuple(map(printable, lines)))
    result = replace(result, findings=tuple(findings), agent=agent)
    if result.status == "skip":
        return result
    return replace(result, status=status_of(findings))


def _reminders(profile: Profile, findings: list[Finding], config: Config) -> list[str]:
    """Comments on what the verdict rests on, and the lines of configuration lack."""
    reminders = []
    for finding in findings:
        condition = finding.client_limits.get(profile.name, "")
        if condition.startswith(_ONLY_WITH):
            reminders.append(f"Also set {condition.removeprefix(_ONLY_WITH)}")
    options = {
        "--header": config.headers,
        "--header-env": config.header_env,
        "--query": config.query,
        "--extra-body": config.extra_body,
    }
    used = [option for option, value in options.items() if value]
    if used:
        reminders.append(f"The check also used {', '.join(used)}. The agent may need the same.")
    return [f"{profile.comment_mark} {reminder}" for reminder in dict.fromkeys(reminders)]


def _met(profile: Profile, original: Finding, result: Result) -> Finding:
    name = profile.name
    # What was measured on the SDKs, and the advice for their users, do not hold for an agent.
    finding = replace(
        original, clients={}, client_errors={}, client_limits={}, workaround="", any_client=False
    )
    if finding.code == "key_rejected" and profile.key_header != "Authorization":
        return replace(finding, hint=_OTHER_HEADER.format(profile.key_header))
    if _is_listed(finding, _SMALL_CONTEXT):
        size = f"{profile.title}'s first prompt alone is about {profile.prompt_tokens:,} tokens."
        return replace(_harming(name, finding), hint=f"{size} Give the server a larger context.")
    if _is_resent_without(profile, finding, result):
        return replace(finding, severity="note", clients={name: "ok"})
    if profile.resends_without and finding.seen.endswith(SEARCH_CUT_SHORT):
        return replace(finding, hint=_MAY_RESEND.format(profile.title))
    condition = _setting_for(profile, finding, result) or _limit_for(profile, finding)
    if condition:
        return replace(_harming(name, finding), severity="warn", client_limits={name: condition})
    if _is_listed(finding, profile.breaks_on):
        return _harming(name, finding)
    if _is_listed(finding, profile.copes_with + _HARMS_NONE):
        return replace(finding, severity="note", clients={name: "ok"})
    if finding.cause == "setup" and finding.code != "token_field_rejected":
        return finding  # a wrong key or model name says nothing about the server
    if finding.cause == "rejected" or _is_listed(finding, _BREAKS_ALL):
        return _harming(name, finding)
    return finding


def _harming(name: str, finding: Finding) -> Finding:
    errors = {name: "the tool loop does not run as it should"}
    return replace(finding, severity="fail", clients={name: "wrong"}, client_errors=errors)


def _is_listed(finding: Finding, entries: str) -> bool:
    place = f"{finding.code}:{finding.path}"
    names = (finding.code, place, f"{place}:{finding.seen.replace(' ', '_')}")
    return any(fnmatchcase(name, entry) for entry in entries.split() for name in names)


def _is_accepted_without(finding: Finding, result: Result) -> bool:
    """Whether the shrinker found this cause, and then a form of the request that was accepted."""
    if finding.request >= len(result.requests):
        return False
    step, is_minimal, _ = result.requests[finding.request].name.rpartition("-minimal-")
    statuses = {request.name: request.status for request in result.requests}
    return bool(is_minimal) and statuses.get(step) == 200


def _is_resent_without(profile: Profile, finding: Finding, result: Result) -> bool:
    if not (_is_accepted_without(finding, result) and _is_listed(finding, profile.resends_without)):
        return False
    return result.requests[finding.request].status == 400


def _limit_for(profile: Profile, finding: Finding) -> str:
    met = (limit for limit in profile.limited_by if _is_listed(finding, limit.entries))
    return next((limit.condition for limit in met), "")


def _setting_for(profile: Profile, finding: Finding, result: Result) -> str:
    if not _is_accepted_without(finding, result):
        return ""
    accepted = re.search(r"(\d+) was accepted", finding.seen)
    for setting in profile.settings:
        if re.fullmatch(setting.path, finding.path) and (accepted or "{" not in setting.line):
            return _ONLY_WITH + setting.line.format(accepted=accepted and accepted[1])
    return ""


def _endpoint(config: Config) -> Endpoint:
    url = config.base_url
    if private_parts(url, config.models.values()):
        parts = urlsplit(url)
        version = "/v1" if parts.path.endswith("/v1") else ""
        url = f"{parts.scheme}://{parts.netloc}/YOUR_PATH{version}"
    key_variable = config.api_key_env if config.api_key else ""
    return Endpoint(url, config.models["chat"], key_variable, config.auth_header or "")
