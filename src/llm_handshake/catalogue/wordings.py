"""Common wordings of errors that no rule reads, because `check` has better evidence than words."""

from __future__ import annotations

from typing import NamedTuple


class Wording(NamedTuple):
    code: str
    pattern: str  # in any case
    advice: str = ""  # for when the rule's own words are too general
    probes: tuple[str, ...] = ()


# The measured table has this text too, but only for servers that could be reached.
NO_CONNECTION = Wording("connection_failed", r"Connection error\W*$")

# The words of the layers below the SDKs, and of coding agents.
OF_CLIENTS = (
    Wording(
        "connection_failed",
        "connection refused|ECONNREFUSED|actively refused|error sending request for url",
    ),
    Wording("dns_failed", "getaddrinfo|ENOTFOUND |service not known|could not resolve host"),
    Wording(
        "tls_untrusted",
        "certificate.verify.failed|self.signed certificate|local issuer certificate",
    ),
    Wording("tls_failed", "wrong.version.number"),
    Wording("timeout", "timed out|TimeoutError|ReadTimeout"),
    Wording(
        "connection_closed", "disconnected without sending|socket hang up|empty reply from server"
    ),
    Wording(
        "reply_cut", "incomplete chunked read|peer closed connection|premature close|unexpected EOF"
    ),
    Wording("web_page", "(unexpected token|invalid character) '?<"),
    Wording("response_ending_missing", r"(closed before|receive a) .?response\.completed"),
    Wording("response_item_unannounced", "Delta without active item"),
)

OF_SERVERS = (
    Wording("route_not_found", r"unexpected endpoint|invalid url \(|cannot (post|get) /"),
    Wording(
        "request_invalid",
        r"\btool\W? must be a response to|unexpected \W?tool_use_id|no tool call found for",
        "The history has a tool result without its call. Keep the two together when you trim it.",
    ),
    Wording(
        "request_invalid",
        r"must be followed by tool messages|without \W?tool_result|no tool output found for",
        "The history has a tool call without its result. Send a result for every call.",
    ),
    Wording(
        "request_invalid",
        r"tools\S{0,30}name\b.{0,40}(match\w* (the )?pattern|too long)",
        "A tool's name may have up to 64 letters, digits, underscores and dashes.",
    ),
    Wording(
        "part_rejected",
        r"invalid schema for (function|response.format)",
        "The server refuses a JSON Schema in the request. Simplify it, or turn `strict` off.",
        ("tool-schemas",),
    ),
    Wording(
        "part_rejected",
        r"expected last role|not support assistant (message )?prefill|must end with a user",
        "The server refuses a history that ends with an assistant message. End it with the user's.",
        ("assistant-last",),
    ),
    Wording(
        "part_rejected",
        r"(image input|vision|multimodal)\w* (is |are )?not (supported|enabled)"
        r"|(not|n't) support (image|vision)|not a multimodal model",
        "The model, as it is served, takes no images. Leave them out, or serve one that does.",
    ),
    Wording("null_content_rejected", "content type: <nil>"),
    Wording(
        "server_error",
        "out of memory|requires more system memory",
        "The server has run out of memory. Use a smaller model, context or batch.",
        ("chat",),
    ),
)

# Weaker than the others: where a rule is about the very member, that rule says more.
UNKNOWN_MEMBER = Wording(
    "part_rejected",
    r"extra.(inputs|fields).(are.)?not.permitted|extra_forbidden|propert\w+ \S+ is unsupported"
    r"|(unknown|unrecognized|unsupported) (request )?(field|name|param|argument|key)",
    "The server does not know a member of the request. Leave out the one that the error names.",
)
