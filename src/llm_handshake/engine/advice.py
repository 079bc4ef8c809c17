"""Fixes that depend on the configuration. The tool never applies them itself."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from urllib.parse import urlsplit

from ..config import Config
from ..findings.rule import Found

_WRONG_URL = {"route_not_found", "web_page", "redirected", "error_with_200", "models_unreadable"}
_UNREACHABLE = {"dns_failed", "connection_failed", "timeout", "connection_closed"}
_PROXY_VARIABLES = (
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
)
_ROUTE = re.compile(r"/(chat/completions|completions|responses|embeddings|rerank|models)$")


def with_advice(finding: Found, config: Config, in_parallel: bool) -> Found:
    advice = _advice(finding, config, in_parallel)
    return replace(finding, hint=advice) if advice else finding


def _advice(finding: Found, config: Config, in_parallel: bool) -> str:
    code = finding.code
    if code in _WRONG_URL and (mistake := _url_mistake(urlsplit(config.base_url).path)):
        return mistake if code == "route_not_found" else f"{mistake} {finding.hint}"
    if code == "token_field_rejected":
        other = config.other_token_limit_field
        return f"Run again with --token-limit-field {other}, or with another --max-output-tokens."
    if code == "key_rejected" and config.api_key is None:
        return f"No key was sent. Put one in {config.api_key_env}, and leave --no-auth out."
    if code in ("rate_limited", "server_unavailable", "timeout") and in_parallel:
        return f"{finding.hint} Our own parallel requests may be the cause: try --concurrency 1."
    variable = next(filter(os.environ.get, _PROXY_VARIABLES), None)
    if code in _UNREACHABLE and config.proxy is None and variable:
        return f"{finding.hint} {variable} is set, but is never read: if you need that proxy, pass --proxy URL."
    return ""


def _url_mistake(path: str) -> str:
    if route := _ROUTE.search(path):
        return f"--base-url is a full route: remove {route[0]} from its end."
    if "/v1/v1" in path:
        return "--base-url has /v1 twice: remove one."
    if not re.search(r"/v\d", path):
        return "--base-url has no /v1, and it is never added for you: try appending it."
    return ""
