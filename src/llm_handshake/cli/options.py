"""The options that describe a run, declared once for the command line and for config files."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from ..common.errors import InputError
from ..config import MEDIA_KINDS, MOST_CONCURRENCY, TOKEN_LIMIT_FIELDS, Config, Prices, model_flag
from ..config.keys import URL_VARIABLE, read_default_key, read_key
from ..config.user_request import UserRequest
from ..report.model import Json

_UNREAD_KEY = "not-read-for-a-plan"

# These go to the Config field of the same name. No option has a default here: None means that the
# command line left it out, so that a config file may set it.
_PLAIN_OPTIONS = (
    "probes",
    "allow_inference",
    "embedding_model",
    "rerank_model",
    "timeout",
    "max_output_tokens",
    "token_limit_field",
    "long_prompt_tokens",
    "extra_body",
    "max_requests",
    "max_response_bytes",
    "concurrency",
    "repeat",
    "max_cost",
    "ca_file",
    "allow_http",
    "proxy",
    "auth_header",
    "upstream_url",
    "upstream_model",
    "evidence",
    "name",
    "server_version",
    "api_key_env",
    "upstream_api_key_env",
)


class LimitDefaults(NamedTuple):
    """What a command does without each option, in words for --help."""

    timeout: str
    tokens: str
    field: str
    concurrency: str


_ADAPTING = LimitDefaults(
    timeout="20, and more for a slow or loading model",
    tokens="128 or less, and more for a thinking model",
    field="the one that the server accepts",
    concurrency=f"up to {MOST_CONCURRENCY}, as the server allows",
)


def add_endpoint_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("endpoint").add_argument
    add(
        "--config", metavar="FILE", help="take options from this file (see init); flags override it"
    )
    add("--endpoint", metavar="NAME", help="the section of that file to use, when it has several")
    add(
        "--base-url",
        metavar="URL",
        help="the API's root, usually ending in /v1 (default: $OPENAI_BASE_URL)",
    )
    add("--model", help="the chat model (default: $OPENAI_MODEL)")
    add(
        "--api-key-env",
        metavar="VARIABLE",
        help="the variable that holds the key (default: OPENAI_API_KEY)",
    )
    add("--no-auth", action="store_true", default=None, help="send no key")
    add(
        "--allow-inference",
        action="store_true",
        default=None,
        help="allow requests that run the model; they may cost money",
    )
    add_label_arguments(parser)
    _add_network_arguments(parser)


def _add_network_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("headers and network").add_argument
    add(
        "--auth-header",
        metavar="NAME",
        help="the header for the key, such as api-key "
        "(default: Authorization, and for Messages also x-api-key)",
    )
    add(
        "--query",
        action="append",
        metavar="NAME=VALUE",
        help="add to every URL, such as api-version=...",
    )
    add(
        "--header",
        action="append",
        metavar="'NAME: VALUE'",
        help="add to every request; shown unless it looks secret",
    )
    add(
        "--header-env",
        action="append",
        metavar="NAME=VARIABLE",
        help="add a header with a secret value",
    )
    add_connection_arguments(add)


def add_connection_arguments(add: Callable[..., object]) -> None:
    add("--proxy", metavar="URL", help="an HTTP proxy; proxy variables are never read")
    add("--ca-file", metavar="FILE", help="certificates to trust as well as the system's")
    add(
        "--allow-http",
        action="store_true",
        default=None,
        help="allow plain HTTP to another machine",
    )


def add_label_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("labels").add_argument
    add("--name", metavar="TEXT", help="the endpoint's name, for the report and its matrix column")
    add("--server-version", metavar="TEXT", help="the server's version, shown beside that name")


def add_limit_arguments(
    parser: argparse.ArgumentParser, defaults: LimitDefaults = _ADAPTING
) -> None:
    add = parser.add_argument_group("limits and cost").add_argument
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help=f"the deadline for each whole request (default: {defaults.timeout})",
    )
    add(
        "--max-output-tokens",
        type=int,
        metavar="N",
        help=f"each request's token limit (default: {defaults.tokens})",
    )
    add(
        "--token-limit-field",
        choices=TOKEN_LIMIT_FIELDS,
        help=f"where to send that limit (default: {defaults.field})",
    )
    add(
        "--extra-body",
        type=_json_object,
        metavar="JSON",
        help='members to add to inference requests; {"/responses": {...}} is for one route',
    )
    add(
        "--concurrency",
        type=int,
        metavar="N",
        help=f"the most requests in flight (default: {defaults.concurrency})",
    )
    add("--max-requests", type=int, metavar="N", help="send no more; a larger plan is refused")
    add(
        "--max-response-bytes",
        type=int,
        metavar="N",
        help="stop reading a reply here (default: 16 MiB)",
    )
    for kind in Prices._fields:
        add(
            f"--{kind}-price",
            type=float,
            metavar="AMOUNT",
            help=f"the price of a million {kind} tokens",
        )
    add(
        "--max-cost",
        type=float,
        metavar="AMOUNT",
        help="refuse a plan that could cost more, and stop a run that does",
    )


def add_probe_arguments(
    parser: argparse.ArgumentParser, default: str = "only the model list"
) -> None:
    add = parser.add_argument_group("what is sent").add_argument
    add(
        "--probes",
        metavar="PROBES",
        help=f"groups and probes, such as app or chat,tools (default: {default})",
    )
    add(
        "--repeat",
        type=int,
        metavar="N",
        help="run the plan N times, to show faults that come and go",
    )
    add(
        "--long-prompt-tokens",
        type=int,
        metavar="N",
        help="the size of the long-prompt probe (default: 9000)",
    )
    add_finding_arguments(parser)


def add_finding_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("findings").add_argument
    add(
        "--evidence",
        action="store_true",
        default=None,
        help="add each request and reply to the report, redacted",
    )
    add(
        "--ignore",
        action="append",
        metavar="CODES",
        help="show these findings, but do not fail for them",
    )


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """Everything that `plan` and `check` share."""
    add_endpoint_arguments(parser)
    add_probe_arguments(parser)
    parser.add_argument_group("your own request").add_argument(
        "--request",
        action="append",
        metavar="FILE",
        help="send your own request (JSON or HAR), and find why it is refused",
    )
    add_limit_arguments(parser)
    _add_model_arguments(parser)
    _add_upstream_arguments(parser)


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    media = "For images, audio and other media, see: llm-handshake explain media"
    add = parser.add_argument_group("other models", media).add_argument
    add("--embedding-model", metavar="MODEL", help="adds the embeddings probes")
    add("--rerank-model", metavar="MODEL", help="adds the rerank probes")
    for kind in MEDIA_KINDS:
        add(model_flag(kind), metavar="MODEL", help=argparse.SUPPRESS)


def _add_upstream_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("gateway or upstream").add_argument
    add(
        "--upstream-url",
        metavar="URL",
        help="also probe the server behind the gateway, to see which one causes each fault",
    )
    add("--upstream-model", metavar="MODEL", help="its chat model (default: --model)")
    add(
        "--upstream-api-key-env",
        metavar="VARIABLE",
        help="the variable that holds its key (default: no key)",
    )


def config_from(
    args: argparse.Namespace, fixed: Json | None = None, sending: bool = True
) -> Config:
    """The Config that the options describe. `fixed` overrides them. Only `sending` reads keys."""
    given = {name: value for name, value in vars(args).items() if value is not None}
    settings = _settings(given) | (fixed or {})
    if settings["base_url"] is None:
        raise InputError(
            "no endpoint: pass --base-url, such as http://localhost:8080/v1, or set OPENAI_BASE_URL"
        )
    if "api_key" not in settings and not given.get("no_auth"):
        without_key = Config(**settings)  # any other mistake is reported before a missing key
        settings["api_key"] = _api_key(given, without_key.base_url, sending)
    if "upstream_api_key_env" in given:
        settings["upstream_api_key"] = _upstream_api_key(given, sending)
    return Config(**settings)


def _api_key(given: dict[str, Any], base_url: str, sending: bool) -> str | None:
    if not sending:
        return _UNREAD_KEY
    if "api_key_env" in given:
        return read_key("--api-key-env", given["api_key_env"])
    return read_default_key(base_url)


def _upstream_api_key(given: dict[str, Any], sending: bool) -> str:
    if not sending:
        return _UNREAD_KEY
    return read_key("--upstream-api-key-env", given["upstream_api_key_env"])


def report_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The Config fields of the label and finding options, for a command that runs no probes."""
    return {
        "name": args.name or "",
        "server_version": args.server_version or "",
        "evidence": bool(args.evidence),
        "ignore": ",".join(args.ignore or ()),
    }


def _settings(given: dict[str, Any]) -> dict[str, Any]:
    """The fields of a Config, other than the keys."""
    settings = {name: given[name] for name in _PLAIN_OPTIONS if name in given}
    if "request" in given:
        settings["requests"] = _requests(given["request"])
    return settings | {
        "base_url": given.get("base_url", os.environ.get(URL_VARIABLE)),
        "model": given.get("model", os.environ.get("OPENAI_MODEL")) or None,
        "media_models": _media_models(given),
        "query": _pairs("--query", given.get("query", ()), "="),
        "headers": _pairs("--header", given.get("header", ()), ":"),
        "header_env": _pairs("--header-env", given.get("header_env", ()), "="),
        "ignore": ",".join(given.get("ignore", ())),
        "prices": _prices(given),
    }


def _requests(paths: list[str]) -> list[UserRequest]:
    # Imported late: they would slow the start of every other run.
    from pathlib import PurePath

    from ..sources.user_requests import read_requests

    return [request for path in paths for request in read_requests(PurePath(path))]


def _media_models(given: dict[str, Any]) -> dict[str, str]:
    models = {}
    for kind in MEDIA_KINDS:
        option = f"{kind}_model".replace("-", "_")
        if option in given:
            models[kind] = given[option]
    return models


def _pairs(flag: str, texts: list[str], separator: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, found, value = (part.strip() for part in text.partition(separator))
        if not found or name in pairs:
            raise InputError(f"{flag} takes NAME{separator}VALUE, each name once")
        pairs[name] = value
    return pairs


def _prices(given: dict[str, Any]) -> Prices | None:
    prices = {kind: given[f"{kind}_price"] for kind in Prices._fields if f"{kind}_price" in given}
    if not prices:
        return None
    if "input" not in prices or "output" not in prices:
        raise InputError("prices need both --input-price and --output-price")
    return Prices(**prices)


def _json_object(text: str) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f"not JSON: {error}") from None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError("not a JSON object")
    return value
