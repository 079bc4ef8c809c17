"""Everything a run needs to know, checked once when it is made."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from ..common.errors import InputError, check_range, unknown
from ..common.redact import Redactor, looks_like_key
from .endpoint import check_base_url, check_proxy_url

DEFAULT_OUTPUT_TOKENS = 128
TOKEN_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")

# Kinds of model beyond chat, embedding and rerank. Each is named with --KIND-model.
MEDIA_KINDS = (
    "vision",
    "speech",
    "transcription",
    "translation",
    "image",
    "image-edit",
    "moderation",
    "compaction",
    "realtime",
    "video",
    "3d",
    "reranking",
    "segmentation",
    "audio-segmentation",
    "omni",
    "decomposition",
    "qa",
    "ner",
    "classification",
)

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SECRET_NAME = re.compile(
    r"authorization|cookie|(^|[-_])(api-?key|key|token|secret|password|sig)$", re.IGNORECASE
)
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


class Prices(NamedTuple):
    """The price of a million tokens, in the user's currency."""

    input: float
    output: float
    cached: float | None = None  # the input price when not given


@dataclass(frozen=True, kw_only=True)
class Config:
    base_url: str
    model: str | None = None
    api_key: str | None = field(default=None, repr=False)  # None sends no key
    api_key_env: str = "OPENAI_API_KEY"  # only the name, for the commands in plans and reports
    probes: Sequence[str] = ("models",)
    allow_inference: bool = False

    embedding_model: str | None = None
    rerank_model: str | None = None
    media_models: Mapping[str, str] = field(default_factory=dict)  # by MEDIA_KINDS

    timeout: float = 20.0
    max_output_tokens: int | None = None  # None lets each probe ask for what it needs, 128 at most
    token_limit_field: str = "max_tokens"
    long_prompt_tokens: int = 9000
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    max_requests: int | None = None
    max_response_bytes: int = 16 * 1024 * 1024
    concurrency: int = 4
    repeat: int = 1
    prices: Prices | None = None
    max_cost: float | None = None

    ca_file: str | None = None
    allow_http: bool = False
    proxy: str | None = None
    auth_header: str = "Authorization"
    query: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    header_env: Mapping[str, str] = field(
        default_factory=dict
    )  # header name -> variable that holds its value

    upstream_url: str | None = None
    upstream_model: str | None = None
    upstream_api_key: str | None = field(default=None, repr=False)
    upstream_api_key_env: str = "UPSTREAM_API_KEY"

    evidence: bool = False
    ignore: Sequence[str] = ()
    name: str = ""
    server_version: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "base_url", check_base_url(self.base_url, self.allow_http, "--base-url")
        )
        object.__setattr__(self, "probes", _names(self.probes))
        object.__setattr__(self, "ignore", _names(self.ignore))
        if self.upstream_url is not None:
            upstream_url = check_base_url(self.upstream_url, self.allow_http, "--upstream-url")
            object.__setattr__(self, "upstream_url", upstream_url)
        elif self.upstream_model or self.upstream_api_key:
            raise InputError("--upstream-model and --upstream-api-key-env need --upstream-url")
        if self.proxy is not None:
            check_proxy_url(self.proxy, self.base_url, self.allow_http)
        _check_limits(self)
        _check_models(self)
        _check_keys(self)
        _check_dialect(self)
        _check_extra_body(self.extra_body)

    def __repr__(self) -> str:
        """Without the keys, even where one was also put in a URL or a header."""
        shown = ", ".join(
            f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr
        )
        return Redactor(filter(None, (self.api_key, self.upstream_api_key)))(f"Config({shown})")

    @property
    def models(self) -> dict[str, str]:
        """The models that were named, by kind."""
        named = {"chat": self.model, "embedding": self.embedding_model, "rerank": self.rerank_model}
        return {kind: model for kind, model in {**named, **self.media_models}.items() if model}

    @property
    def other_token_limit_field(self) -> str:
        return next(name for name in TOKEN_LIMIT_FIELDS if name != self.token_limit_field)

    def secret_headers(self) -> dict[str, str]:
        """The values of `header_env`, read now so that `plan` works without them."""
        return {name: _secret_from(variable) for name, variable in self.header_env.items()}

    def secrets(self) -> list[str]:
        """Every value that must never be shown."""
        return [
            value
            for value in (self.api_key, self.upstream_api_key, *self.secret_headers().values())
            if value
        ]

    def upstream(self) -> Config | None:
        """The same run aimed at the upstream. The gateway's key, headers and query stay behind."""
        if self.upstream_url is None:
            return None
        return replace(
            self,
            base_url=self.upstream_url,
            model=self.upstream_model or self.model,
            api_key=self.upstream_api_key,
            api_key_env=self.upstream_api_key_env,
            auth_header="Authorization",
            query={},
            headers={},
            header_env={},
            name="",
            server_version="",
            upstream_url=None,
            upstream_model=None,
            upstream_api_key=None,
        )


def model_flag(kind: str) -> str:
    return "--model" if kind == "chat" else f"--{kind}-model"


def check_variable_name(flag: str, name: str) -> None:
    # The value is not repeated: the usual mistake is to pass the key itself.
    if (
        not _VARIABLE.fullmatch(name)
        or looks_like_key(name)
        and not name.isupper()
        and name not in os.environ
    ):
        raise InputError(f"{flag} takes the name of an environment variable, not its value")


def _names(given: Sequence[str]) -> tuple[str, ...]:
    names = given.replace(",", " ").split() if isinstance(given, str) else given
    return tuple(dict.fromkeys(names))


def _check_limits(config: Config) -> None:
    check_range("--timeout", config.timeout, 0.001, 3600, whole=False)
    check_range("--max-output-tokens", config.max_output_tokens, 1, 4096)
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
    if config.token_limit_field not in TOKEN_LIMIT_FIELDS:
        raise InputError(f"--token-limit-field must be {' or '.join(TOKEN_LIMIT_FIELDS)}")


def _check_models(config: Config) -> None:
    for kind in config.media_models:
        if kind not in MEDIA_KINDS:
            raise unknown("kind of model", kind, MEDIA_KINDS)
    flags = {model_flag(kind): model for kind, model in config.models.items()}
    for flag, model in {**flags, "--upstream-model": config.upstream_model or ""}.items():
        if not model.isprintable() or model != model.strip():
            raise InputError(
                f"{flag} has a control character, or a space at one end, or is not in the locale's encoding"
            )


def _check_keys(config: Config) -> None:
    for flag, variable, key in (
        ("--api-key-env", config.api_key_env, config.api_key),
        ("--upstream-api-key-env", config.upstream_api_key_env, config.upstream_api_key),
    ):
        check_variable_name(flag, variable)
        # http.client would put a key with a line break or a curly quote into its exception.
        if key is not None and not (isinstance(key, str) and re.fullmatch(r"[!-~]+", key)):
            raise InputError(
                f"the key ({variable}) is empty, or has a space, line break or non-ASCII character"
            )


def _secret_from(variable: str) -> str:
    value = os.environ.get(variable, "")
    if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
        raise InputError(
            f"--header-env: {variable} is not set, or has a line break or non-ASCII character"
        )
    return value


def _check_dialect(config: Config) -> None:
    names = [config.auth_header, *config.headers, *config.header_env]
    for name in names:
        if not _HEADER_NAME.fullmatch(name):
            raise InputError(
                "a header name may hold only letters, digits and marks such as - and _"
            )
        if name.lower() in _FRAMING_HEADERS:
            raise InputError(f"the {name} header is set by each probe and cannot be replaced")
    sent = [name.lower() for name in (names if config.api_key else names[1:])]
    if len(set(sent)) < len(sent):
        raise InputError("a header is set twice by --auth-header, --header and --header-env")
    for name, value in config.headers.items():
        if _SECRET_NAME.search(name):
            raise InputError(
                f"--header would show {name} in plans and reports; use --header-env {name}=VARIABLE"
            )
        if not re.fullmatch(r"[ -~]*", value):
            raise InputError(f"the value of header {name} has a line break or non-ASCII character")
    for variable in config.header_env.values():
        check_variable_name("--header-env", variable)
    for name, value in config.query.items():
        if not name or not (name + value).isprintable():
            raise InputError("--query takes NAME=VALUE, without control characters")
        if _SECRET_NAME.search(name):
            raise InputError(
                f"--query would show {name} in plans and reports; send a key with --auth-header"
            )


def _check_extra_body(extra: Mapping[str, Any]) -> None:
    if not isinstance(extra, Mapping):
        raise InputError("--extra-body must be a JSON object")
    if planned := sorted(_PLANNED_FIELDS.intersection(extra)):
        raise InputError(f"--extra-body cannot set {planned[0]}: the plan does")
    try:
        json.dumps(dict(extra), allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError, RecursionError):
        raise InputError("--extra-body holds a value that JSON cannot carry") from None
