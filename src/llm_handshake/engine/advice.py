"""Fixes that depend on the configuration. The tool never applies them itself."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from urllib.parse import urlsplit

from ..apis.models import rules as models
from ..config import Config
from ..findings.rule import Found
from ..probes.step import Tuning
from ..rules.errors import status
from ..rules.http import connection, framing

_WRONG_URL = (status.REDIRECTED, framing.WEB_PAGE, framing.ERROR_WITH_200, models.UNREADABLE)
_OVERLOADED = (status.RATE_LIMITED, status.UNAVAILABLE, connection.TIMEOUT)
_UNREACHABLE = (connection.DNS, connection.CONNECT, connection.TIMEOUT, connection.RESET)
_PROXY_VARIABLES = (
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
)
_ROUTE = re.compile(r"/(chat/completions|completions|responses|messages|embeddings|rerank|models)$")


def with_advice(finding: Found, config: Config, in_parallel: bool) -> Found:
    advice = _advice(finding, config, in_parallel)
    return replace(finding, hint=advice) if advice else finding


def _advice(finding: Found, config: Config, in_parallel: bool) -> str:
    rule = finding.rule
    url_mistake = _url_mistake(urlsplit(config.base_url).path)
    if rule is status.ROUTE_NOT_FOUND:
        return url_mistake
    if rule in _WRONG_URL and url_mistake:
        return f"{url_mistake} {finding.hint}"
    if rule is status.TOKEN_FIELD_REJECTED and config.token_limit_field:
        other = Tuning(config).other_limit_member
        return f"Run again with --token-limit-field {other}, or with another --max-output-tokens."
    if rule is status.KEY_REJECTED and config.api_key is None:
        return f"No key was sent. Put one in {config.api_key_env}, and leave --no-auth out."
    if rule in _OVERLOADED and in_parallel:
        return f"{finding.hint} Our own parallel requests may be the cause: try --concurrency 1."
    variable = next((name for name in _PROXY_VARIABLES if os.environ.get(name)), None)
    if rule in _UNREACHABLE and config.proxy is None and variable:
        unused = f"{variable} is set, but is never read: if you need that proxy, pass --proxy URL."
        return f"{finding.hint} {unused}"
    return ""


def _url_mistake(path: str) -> str:
    route = _ROUTE.search(path)
    if route:
        return f"--base-url is a full route: remove {route[0]} from its end."
    if "/v1/v1" in path:
        return "--base-url has /v1 twice: remove one."
    if not re.search(r"/v\d", path):
        return "--base-url has no /v1, and it is never added for you: try appending it."
    return ""
