"""Shell commands that reproduce a request or a probe. They name the URL's and the key's variables, never values."""

from __future__ import annotations

import base64
import json
import shlex
from dataclasses import fields

from ..common.redact import printable
from ..common.words import flag_of
from ..config import Config, model_flag
from ..http.exchange import Request
from ..http.request import key_header, request_headers, request_target

BASE_URL = '"$OPENAI_BASE_URL"'
_STATUS_LINE_ONLY = (
    "-sS -o /dev/null -w 'HTTP/%{http_version} %{http_code}\\n'"  # in a form that inspect reads
)
_CURL_SENDS_ITS_OWN = {("Accept", "application/json"), ("Accept-Encoding", "identity")}
_REPEATED_OPTIONS = (
    "token_limit_field",
    "max_output_tokens",
    "timeout",
    "long_prompt_tokens",
    "max_response_bytes",
    "api_key_env",
    "auth_header",
    "ca_file",
    "proxy",
)


def curl(config: Config, request: Request) -> str:
    # The target is percent-encoded, so nothing in it is special inside double quotes.
    url = f'"$OPENAI_BASE_URL{request_target(config, request)}"'
    words = ["curl", _STATUS_LINE_ONLY if request.status_only else "-sSiN", url]
    if request.method != ("GET" if request.body is None else "POST"):
        words += ["-X", request.method]
    if request.websocket:
        words += ["--http1.1", "-m", "3"]
    words += _header_options(config, request)
    for option, value in (("--cacert", config.ca_file), ("--proxy", config.proxy)):
        words += [option, shlex.quote(value)] if value else []
    if request.body is None:
        return " ".join(words)
    text = request.body.decode(errors="replace")
    if printable(text) == text and "\ufffd" not in text:
        return " ".join([*words, "--data-binary", shlex.quote(text)])
    return f"echo {base64.b64encode(request.body).decode()} | base64 -d | {' '.join(words)} --data-binary @-"


def _header_options(config: Config, request: Request) -> list[str]:
    secret = {name.lower() for name in config.header_env}
    if config.api_key and request.key is None:
        secret.add(key_header(config, request).lower())
    words = []
    for name, value in request_headers(config, request, shown=True).items():
        if name.lower() in secret:
            words += [
                "-H",
                f'"{_escaped(name)}: {value}"',
            ]  # the value is a variable, for the shell to expand
        elif name == "Accept-Encoding" and value != "identity":
            words.append("--compressed")
        elif (name, value) not in _CURL_SENDS_ITS_OWN and not value.startswith("llm-handshake/"):
            words += ["-H", shlex.quote(f"{name}: {value}" if value else f"{name};")]
    return words


def _escaped(name: str) -> str:
    """A header's name inside double quotes."""
    return name.replace("$", "\\$").replace("`", "\\`").replace("!", "\"'!'\"")


def check_command(config: Config, probes: str, kinds: set[str], inference: bool) -> str:
    """The check command for some probes, with the models of those kinds and the options that shape a request."""
    options = [(model_flag(kind), config.models.get(kind, "MODEL")) for kind in sorted(kinds)]
    defaults = {field.name: field.default for field in fields(Config)}
    for name in _REPEATED_OPTIONS:
        if (value := getattr(config, name)) != defaults[name]:
            options.append((flag_of(name), str(value)))
    options += [("--query", f"{name}={value}") for name, value in config.query.items()]
    options += [("--header", f"{name}: {value}") for name, value in config.headers.items()]
    options += [
        ("--header-env", f"{name}={variable}") for name, variable in config.header_env.items()
    ]
    if config.extra_body:
        options.append(("--extra-body", json.dumps(dict(config.extra_body))))
    words = ["llm-handshake check --base-url", BASE_URL]
    words += [
        f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
        for flag, value in options
    ]
    switches = {
        "--no-auth": config.api_key is None,
        "--allow-http": config.allow_http,
        "--allow-inference": inference,
    }
    return " ".join([*words, "--probes", probes, *(flag for flag, on in switches.items() if on)])
