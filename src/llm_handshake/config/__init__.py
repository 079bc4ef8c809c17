"""Everything a run needs to know, checked once when it is made."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ..common.cached import cached_property
from ..common.errors import InputError
from ..common.redact import Redactor
from .checks import check_config
from .endpoint import check_base_url
from .inline_secrets import InlineSecrets
from .keys import KEY_VARIABLE, read_header_value
from .names import (
    DEFAULT_OUTPUT_TOKENS,
    DEFAULT_TIMEOUT,
    MEDIA_KINDS,
    MOST_CONCURRENCY,
    TOKEN_LIMIT_FIELDS,
    Prices,
    model_flag,
)
from .user_request import UserRequest

__all__ = [
    "DEFAULT_OUTPUT_TOKENS",
    "DEFAULT_TIMEOUT",
    "MEDIA_KINDS",
    "MOST_CONCURRENCY",
    "TOKEN_LIMIT_FIELDS",
    "Config",
    "Prices",
    "model_flag",
]

_DEFAULT_PROBES = ("models",)  # with `requests`, the default is no probes


@dataclass(frozen=True, kw_only=True)
class Config:
    base_url: str
    model: str | None = None
    api_key: str | None = field(default=None, repr=False)  # None or "" sends no key
    api_key_env: str = KEY_VARIABLE  # only the name, for the commands in plans and reports
    probes: Sequence[str] = _DEFAULT_PROBES
    requests: Sequence[UserRequest] = ()  # the user's own, from read_requests()
    allow_inference: bool = False

    embedding_model: str | None = None
    rerank_model: str | None = None
    media_models: Mapping[str, str] = field(default_factory=dict)  # by MEDIA_KINDS

    # For these three and for concurrency, None lets the run find the value that suits the server.
    timeout: float | None = None
    max_output_tokens: int | None = None
    token_limit_field: str | None = None
    long_prompt_tokens: int = 9000
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    max_requests: int | None = None
    max_response_bytes: int = 16 * 1024 * 1024
    concurrency: int | None = None
    repeat: int = 1
    prices: Prices | None = None
    max_cost: float | None = None

    ca_file: str | None = None
    allow_http: bool = False
    proxy: str | None = None
    auth_header: str | None = None  # by default, each API has its own
    query: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    header_env: Mapping[str, str] = field(default_factory=dict)  # variables, by header name

    upstream_url: str | None = None
    upstream_model: str | None = None
    upstream_api_key: str | None = field(default=None, repr=False)
    upstream_api_key_env: str = "UPSTREAM_API_KEY"

    evidence: bool = False
    ignore: Sequence[str] = ()
    name: str = ""
    server_version: str = ""

    def __post_init__(self) -> None:
        self._set("base_url", check_base_url(self.base_url, self.allow_http, "--base-url"))
        if self.upstream_url is not None:
            upstream_url = check_base_url(self.upstream_url, self.allow_http, "--upstream-url")
            self._set("upstream_url", upstream_url)
        self._take_requests()
        self._set("probes", _names(self.probes))
        self._set("ignore", _names(self.ignore))
        for name in ("api_key", "upstream_api_key"):
            if getattr(self, name) == "":  # as from os.environ.get(variable, "")
                self._set(name, None)
        check_config(self)

    def _take_requests(self) -> None:
        if not all(isinstance(request, UserRequest) for request in self.requests):
            raise InputError("requests takes what read_requests() returns")
        self._set("requests", tuple(self.requests))
        if self.requests and self.probes is _DEFAULT_PROBES:
            self._set("probes", ())
        named = {request.model for request in self.requests}
        if self.model is None and len(named) == 1 and not self.probes:
            self._set("model", named.pop() or None)  # so that the report says what was tested

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)  # the class is frozen

    def __repr__(self) -> str:
        """Without the secrets, even where a key was also put in a URL or a header."""
        values = {one.name: getattr(self, one.name) for one in fields(self) if one.repr}
        if self.inline_secrets.variables:
            for name in ("headers", "query", "extra_body"):
                values[name] = self.inline_secrets.shown_members(values[name])
        shown = ", ".join(f"{name}={value!r}" for name, value in values.items())
        return Redactor(self._given_secrets())(f"Config({shown})")

    @property
    def models(self) -> dict[str, str]:
        """The models that were named, by kind."""
        named = {"chat": self.model, "embedding": self.embedding_model, "rerank": self.rerank_model}
        named.update(self.media_models)
        return {kind: model for kind, model in named.items() if model}

    @cached_property
    def inline_secrets(self) -> InlineSecrets:
        """The secrets among the values of `headers`, `query` and `extra_body`."""
        return InlineSecrets(self.headers, self.query, self.extra_body, self.models.values())

    def secret_headers(self) -> dict[str, str]:
        """The values of `header_env`. They are read only now, so that `plan` works without them."""
        return {name: read_header_value(variable) for name, variable in self.header_env.items()}

    def secrets(self) -> list[str]:
        """Every value that must never be shown."""
        return [*self._given_secrets(), *self.secret_headers().values()]

    def _given_secrets(self) -> list[str]:
        keys = [key for key in (self.api_key, self.upstream_api_key) if key]
        return [*keys, *self.inline_secrets.variables]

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
            auth_header=None,
            query={},
            headers={},
            header_env={},
            name="",
            server_version="",
            upstream_url=None,
            upstream_model=None,
            upstream_api_key=None,
        )


def _names(given: Sequence[str]) -> tuple[str, ...]:
    """Each name once, from a sequence or from a text with commas or spaces."""
    if isinstance(given, str):
        given = given.replace(",", " ").split()
    return tuple(dict.fromkeys(given))
