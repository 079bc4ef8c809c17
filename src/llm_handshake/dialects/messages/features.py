"""The features of the Messages API."""

from __future__ import annotations

import re

from ...findings.rule import Found, Topic
from ...report.model import ANTHROPIC_SDK_HEADERS
from ...rules.errors import features as common
from ...rules.errors.absence import absent_rule
from ...rules.errors.complaints import complaint
from ...rules.errors.refusal_rules import FEATURE_REJECTED, feature, refusal_rule
from ...wire.ask import Ask
from ...wire.expectation import Feature
from ...wire.reply import Reply
from . import contract
from .read import thinking_type

TOPIC = Topic("Messages: refusals")

ABSENT = absent_rule(TOPIC, "messages_absent", "the Messages API")
COUNT_ABSENT = absent_rule(TOPIC, "messages_count_absent", "token counting for Messages")


def _has_system_turn(ask: Ask) -> bool:
    return "system" in ask.roles[1:]


SYSTEM_TURN = feature(
    TOPIC,
    "messages_system_turn_rejected",
    "a system turn inside messages",
    ("messages",),
    wording=r"\brole\b|system (message|turn)",
    is_in=_has_system_turn,
    fix="Accept the role. If the chat template allows it only first, render it as a user turn.",
    workaround="Put the text in a user turn. Claude Code does so by itself after a 400.",
    source=contract.REFERENCE,
    about="system-messages",
)

THINKING = feature(
    TOPIC,
    "messages_thinking_rejected",
    "adaptive thinking",
    ("thinking",),
    wording=r"thinking|adaptive",
    is_in=lambda ask: thinking_type(ask) == "adaptive",
    fix='Accept the thinking type "adaptive". For a model that cannot think, ignore it.',
    workaround="Leave thinking out.",
    why="Claude Code sends it for every model that it does not know, and does not recover.",
    source=contract.THINKING,
    about="thinking",
)

THINKING_OFF = feature(
    TOPIC,
    "messages_thinking_off_rejected",
    "disabled thinking",
    ("thinking",),
    wording=r"thinking",
    is_in=lambda ask: thinking_type(ask) == "disabled",
    fix='Accept the thinking type "disabled", unless the model cannot answer without thinking.',
    workaround="Leave thinking out.",
    source=contract.THINKING,
    about="thinking",
)

REPLAY = feature(
    TOPIC,
    "messages_thinking_replay_rejected",
    "its own thinking block in the history",
    ("messages",),
    fix="Accept thinking blocks and their signatures back, as they were sent.",
    why="Agents send thinking back unchanged, so no tool loop reaches its second turn.",
    severity="fail",
    source=contract.THINKING,
    about="thinking",
)

CONTEXT_MANAGEMENT = feature(
    TOPIC,
    "messages_context_management_rejected",
    "context_management",
    ("context_management",),
    wording="context.management",
    is_in=lambda ask: ask.members.get("context_management"),
    fix="Accept the member, or drop it. A gateway must also pass on the anthropic-beta header.",
    workaround="Leave context_management out. Claude Code does so by itself after a 400.",
    source=contract.GATEWAYS,
)

API_KEY_REJECTED = refusal_rule(
    TOPIC,
    "messages_x_api_key_rejected",
    "a key that is only in x-api-key",
    fix="Read the key from x-api-key as well as from Authorization.",
    workaround="Send the key as a bearer token. In Claude Code, set ANTHROPIC_AUTH_TOKEN.",
    source=contract.AUTHENTICATION,
)
BEARER_REJECTED = refusal_rule(
    TOPIC,
    "messages_bearer_rejected",
    "a key that is only a bearer token",
    fix="Read the key from Authorization as well as from x-api-key.",
    workaround="Send the key in x-api-key.",
    source=contract.AUTHENTICATION,
    about=ANTHROPIC_SDK_HEADERS,
)
VERSION_REJECTED = refusal_rule(
    TOPIC,
    "messages_version_rejected",
    f"the API version {contract.LATEST_VERSION}",
    fix=f"Accept both {contract.FIRST_VERSION} and {contract.LATEST_VERSION}.",
    workaround=f"Set the {contract.VERSION_HEADER} header to {contract.FIRST_VERSION}.",
    why="The Python SDK sends this version.",
    source=contract.VERSIONS,
    about=ANTHROPIC_SDK_HEADERS,
)

# Each of these probes adds several things, so only the error can say which one is refused.
AS_AN_AGENT = Feature(
    FEATURE_REJECTED,
    "x-api-key, a beta header and context_management",
    ("context_management",),
    moves_key=True,
)
AS_THE_SDK = Feature(
    FEATURE_REJECTED,
    f"a bearer token, version {contract.LATEST_VERSION} and disabled thinking",
    ("thinking",),
    moves_key=True,
)
_ABOUT_THE_KEY = re.compile(r"api.?key|authori[sz]|authenticat|bearer")


def explain_headers(reply: Reply) -> Found | None:
    """For the two probes that send the headers of one kind of client."""
    tested = reply.expected.tests
    if tested not in (AS_AN_AGENT, AS_THE_SDK) or not reply.expected.has_control:
        return None
    text, seen = complaint(reply), f"HTTP {reply.status}"
    if reply.status in (401, 403) or _ABOUT_THE_KEY.search(text):
        rule = API_KEY_REJECTED if tested is AS_AN_AGENT else BEARER_REJECTED
        return rule.at("status", "HTTP 200", seen)
    if tested is AS_THE_SDK and "version" in text:
        return VERSION_REJECTED.at("status", "HTTP 200", seen)
    return None


NAMEABLE = (
    SYSTEM_TURN,
    THINKING,
    THINKING_OFF,
    CONTEXT_MANAGEMENT,
    common.TOOLS_WITH_SCHEMA,
    common.TOOL_CHOICE,
    common.STRICT_TOOL,
    common.TOOLS,
    common.SYSTEM_ROLE,
    common.CONSECUTIVE_ROLES,
    common.CONTENT_PARTS,
)
