"""What a Config must satisfy. Each message names the option, and repeats no secret."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..common.errors import InputError, check_range, unknown
from .endpoint import check_proxy_url
from .inline_secrets import is_harmless_name
from .keys import check_key, check_variable_name
from .names import BODY_ROUTES, MEDIA_KINDS, TOKEN_LIMIT_FIELDS, Prices, model_flag

if TYPE_CHECKING:
    from . import Config

_HEADER_NAME = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
# A secret is refused only where a safer option can send it. Any other is hidden in the output.
_SECRET_HEADER = r"(?i)authorization|cookie|(^|[-_])(api-?key|key|token|secret|password|sig)$"
_KEY_IN_QUERY = r"(?i)authorization|(api[-_]?)?key"
_FRAMING_HEADERS = {
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "content-type",
    "accept-encoding",
}
# These decide what a request is and what it may cost, so --extra-body cannot replace them.
_PLANNED_FIELDS = {
    "model",
    "messages",
    "input",
    "prompt",
    "stream",
    "n",
    "max_output_tokens",
    *TOKEN_LIMIT_FIELDS,
}


def check_config(config: Config) -> None:
    """Raises InputError for the first mistake. The base URLs are already in normal form."""
    if config.upstream_url is None and (config.upstream_model or config.upstream_api_key):
        raise InputError("--upstream-model and --upstream-api-key-env need --upstream-url")
    if config.proxy is not None:
        check_proxy_url(config.proxy, config.base_url, config.allow_http)
    _check_limits(config)
    _check_models(config)
    _check_keys(config)
    _check_header_names(config)
    _check_header_values(config)
    _check_query(config.query)
    _check_extra_body(config.extra_body)


def _check_limits(config: Config) -> None:
    check_range("--timeout", config.timeout, 0.001, 3600, whole=False)
    check_range("--max-output-tokens", config.max_output_tokens, 1, 1_000_000)
    check_range("--long-prompt-tokens", config.long_prompt_tokens, 500, 1_000_000)
    check_range("--max-requests", config.max_requests, 0)
    check_range("--max-response-bytes", config.max_response_bytes, 1, 2**30)
    check_range("--concurrency", config.concurrency, 1, 32)
    check_range("--repeat", config.repeat, 1, 100)
    check_range("--max-cost", config.max_cost, 0, 10**9, whole=False)
    for kind, price in zip(Prices._fields, config.prices or (), strict=False):
        check_range(f"--{kind}-price", price, 0, 10**9, whole=False)
    if config.max_cost is not None and config.prices is None:
        raise InputError("--max-cost needs --input-price and --output-price")
    if config.token_limit_field not in (None, *TOKEN_LIMIT_FIELDS):
        raise InputError(f"--token-limit-field must be {' or '.join(TOKEN_LIMIT_FIELDS)}")


def _check_models(config: Config) -> None:
    for kind in config.media_models:
        if kind not in MEDIA_KINDS:
            raise unknown("kind of model", kind, MEDIA_KINDS)
    for kind, model in config.models.items():
        _check_model(model_flag(kind), model)
    if config.upstream_model:
        _check_model("--upstream-model", config.upstream_model)


def _check_model(flag: str, model: str) -> None:
    if not model.isprintable() or model != model.strip():
        raise InputError(
            f"{flag} has a control character, or a space at one end, "
            "or is not in the locale's encoding"
        )


def _check_keys(config: Config) -> None:
    check_variable_name("--api-key-env", config.api_key_env)
    if config.api_key is not None:
        check_key(config.api_key, config.api_key_env)
    check_variable_name("--upstream-api-key-env", config.upstream_api_key_env)
    if config.upstream_api_key is not None:
        check_key(config.upstream_api_key, config.upstream_api_key_env)


def _check_header_names(config: Config) -> None:
    names = [*config.headers, *config.header_env]
    key_header = "Authorization" if config.auth_header is None else config.auth_header
    for name in [key_header, *names]:
        if not re.fullmatch(_HEADER_NAME, name):
            raise InputError(
                "a header name may hold only letters, digits and marks such as - and _"
            )
        if name.lower() in _FRAMING_HEADERS:
            raise InputError(f"the {name} header is set by each probe and cannot be replaced")
    if config.api_key:
        names.append(key_header)
    if len({name.lower() for name in names}) < len(names):
        raise InputError("a header is set twice by --auth-header, --header and --header-env")


def _check_header_values(config: Config) -> None:
    for name, value in config.headers.items():
        if re.search(_SECRET_HEADER, name) and not is_harmless_name(name):
            raise InputError(f"--header {name} holds a secret; use --header-env {name}=VARIABLE")
        if not re.fullmatch(r"[ -~]*", value):
            raise InputError(f"the value of header {name} has a line break or non-ASCII character")
    for variable in config.header_env.values():
        check_variable_name("--header-env", variable)


def holds_key(query_name: str) -> bool:
    return re.fullmatch(_KEY_IN_QUERY, query_name) is not None


def _check_query(query: Mapping[str, str]) -> None:
    for name, value in query.items():
        if not name or not (name + value).isprintable():
            raise InputError("--query takes NAME=VALUE, without control characters")
        if holds_key(name):
            raise InputError(f"--query {name} holds a key; send it in a header with --auth-header")


def _check_extra_body(extra: Mapping[str, Any]) -> None:
    if not isinstance(extra, Mapping):
        raise InputError("--extra-body must be a JSON object")
    planned = _PLANNED_FIELDS.intersection(extra)
    for name, members in extra.items():
        if str(name).startswith("/"):
            if name not in BODY_ROUTES or not isinstance(members, dict):
                routes = ", ".join(BODY_ROUTES)
                raise InputError(f"--extra-body takes a JSON object for a route, one of {routes}")
            planned |= _PLANNED_FIELDS.intersection(members)
    if planned:
        raise InputError(f"--extra-body cannot set {min(planned)}: the plan does")
    try:
        json.dumps(dict(extra), allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError):
        raise InputError("--extra-body holds a value that JSON cannot carry") from None
