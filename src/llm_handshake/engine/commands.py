"""Shell commands that reproduce a request or a probe.

A command holds no secret and no private path. It names a variable in the place of each. The usual
ones are OPENAI_BASE_URL and OPENAI_API_KEY, but not when OPENAI_BASE_URL is set to another
endpoint: the command would then test the wrong server, or send a key to it.
"""

from __future__ import annotations

import base64
import json
import os
import shlex
from dataclasses import fields

from ..common.redact import printable
from ..common.words import flag_of
from ..config import Config, model_flag
from ..config.endpoint import is_public, same_endpoint
from ..config.keys import KEY_VARIABLE, URL_VARIABLE, url_in_environment
from ..http.exchange import Request
from ..http.request import key_headers, request_headers, with_query

_OTHER_URL_VARIABLE = "ENDPOINT_BASE_URL"
OTHER_KEY_VARIABLE = "ENDPOINT_API_KEY"

# Prints only the status line, in a form that inspect reads.
_STATUS_LINE_ONLY = "-sS -o /dev/null -w 'HTTP/%{http_version} %{http_code}\\n'"
_CURL_SENDS_ITS_OWN = {("Accept", "application/json"), ("Accept-Encoding", "identity")}
_REPEATED_OPTIONS = (
    "token_limit_field",
    "max_output_tokens",
    "timeout",
    "long_prompt_tokens",
    "max_response_bytes",
    "auth_header",
    "ca_file",
    "proxy",
)


def curl(config: Config, request: Request) -> str:
    """The curl command that sends this request."""
    output = _STATUS_LINE_ONLY if request.status_only else "-sSiN"
    return _curl(config, request, output)


def curl_after(
    config: Config, first: Request, request: Request, paths: dict[str, str]
) -> str | None:
    """Two commands. The second has markers, for the values at these paths of the first reply."""
    command = curl(config, request)
    for marker, path in paths.items():
        if marker not in command:  # the body is in base64
            return None
        if marker in request.route:
            # @uri leaves nothing for the shell to split, so this needs no quotes of its own.
            value = f"""$(printf %s "$reply" | jq -r '{path} | @uri')"""
            if _url_words(config, request)[0].startswith("'"):
                value = _inside_single_quotes(value)
            command = command.replace(marker, value)
        else:
            value = f"""$(printf %s "$reply" | jq -c '{path}')"""
            command = command.replace(f'"{marker}"', _inside_single_quotes(value))
    return f"reply=$({_curl(config, first, '-sS')})\n{command}"


def _curl(config: Config, request: Request, output: str) -> str:
    words = ["curl", output, *_url_words(config, request)]
    implied_method = "GET" if request.body is None else "POST"
    if request.method != implied_method:
        words += ["-X", request.method]
    if request.websocket:
        words += ["--http1.1", "-m", "3"]
    words += _header_words(config, request)
    if config.ca_file:
        words += ["--cacert", shlex.quote(config.ca_file)]
    if config.proxy:
        words += ["--proxy", shlex.quote(config.proxy)]
    command = " ".join(words)
    if request.body is None:
        return command
    if _is_plain_text(request.body):
        return f"{command} --data-binary {_json_word(config, request.body)}"
    return f"{_body_writer(config, request.body)} | {command} --data-binary @-"


def check_command(
    config: Config, probes: str, kinds: set[str], inference: bool, file: str = "", url: str = ""
) -> str:
    """The check command for some probes, or for a file of requests, with those kinds of model."""
    words = ["llm-handshake check --base-url", url or _url_word(config)]
    for kind in sorted(kinds):
        words.append(_option(model_flag(kind), config.models.get(kind, "MODEL")))
    words += _changed_options(config)
    words += _key_option(config)
    words += _added_to_requests(config)
    words.append(_option("--request", file) if file else f"--probes {probes}")
    if config.api_key is None:
        words.append("--no-auth")
    if config.allow_http:
        words.append("--allow-http")
    if inference:
        words.append("--allow-inference")
    return " ".join(words)


# Which endpoint, and which key.


def literal_url_word(config: Config) -> str:
    """For a command that has to run as it stands: a variable only if the URL is private."""
    if is_public(config.base_url):
        return shlex.quote(config.base_url)
    return _url_word(config)


def _environment_names_another(config: Config) -> bool:
    url = url_in_environment()
    return bool(url) and not same_endpoint(url, config.base_url)


def _url_word(config: Config, target: str = "") -> str:
    # The target is percent-encoded, so nothing in it is special inside double quotes.
    if not _environment_names_another(config):
        return f'"${URL_VARIABLE}{target}"'
    if is_public(config.base_url):
        return shlex.quote(config.base_url + target)
    return f'"{_required(_OTHER_URL_VARIABLE)}{target}"'


def _key_variable(config: Config) -> str:
    """If the environment names another endpoint, its key is used only if this run sent that key."""
    if config.api_key_env != KEY_VARIABLE or not _environment_names_another(config):
        return config.api_key_env
    if os.environ.get(KEY_VARIABLE) == config.api_key:
        return KEY_VARIABLE
    return OTHER_KEY_VARIABLE


def _key_option(config: Config) -> list[str]:
    if config.api_key is None:
        return []
    # Without the option, check refuses to send the default key to another endpoint.
    if config.api_key_env != KEY_VARIABLE or _environment_names_another(config):
        return [_option("--api-key-env", _key_variable(config))]
    return []


# The parts of a curl command.


def _url_words(config: Config, request: Request) -> list[str]:
    variables = config.inline_secrets.variables
    public = {}
    secret_words = []
    for name, value in config.query.items():
        if value in variables:  # curl does the percent-encoding
            secret_words += ["--url-query", _pair_word(name, variables[value])]
        else:
            public[name] = value
    return [_url_word(config, with_query(request.route, public)), *secret_words]


def _header_words(config: Config, request: Request) -> list[str]:
    expanded = _header_variables(config, request)
    words = []
    for name, value in request_headers(config, request, shown=True).items():
        if name.lower() in expanded:
            variable, reference = expanded[name.lower()]
            value = value.replace(f"${variable}", reference)
            words += ["-H", f'"{_in_double_quotes(name)}: {value}"']
        elif name == "Accept-Encoding" and value != "identity":
            words.append("--compressed")
        elif (name, value) in _CURL_SENDS_ITS_OWN or value.startswith("llm-handshake/"):
            continue
        elif value:
            words += ["-H", shlex.quote(f"{name}: {value}")]
        else:
            words += ["-H", shlex.quote(f"{name};")]  # curl's form of an empty header
    return words


def _header_variables(config: Config, request: Request) -> dict[str, tuple[str, str]]:
    """For each secret header: the variable that a plan shows, and what a command has for it."""
    found = {}
    if config.api_key and request.key is None:
        for name in key_headers(config, request):
            found[name] = (config.api_key_env, f"${_key_variable(config)}")
    for name, variable in config.header_env.items():
        found[name] = (variable, f"${variable}")
    variables = config.inline_secrets.variables
    for name, value in config.headers.items():
        if value in variables:
            found[name] = (variables[value], _required(variables[value]))
    return {name.lower(): pair for name, pair in found.items()}


def _is_plain_text(body: bytes) -> bool:
    text = body.decode(errors="replace")
    return printable(text) == text and "\ufffd" not in text


def _body_writer(config: Config, body: bytes) -> str:
    """A command that prints a body which cannot be typed. No secret goes into the base64."""
    commands = []
    for number, part in enumerate(config.inline_secrets.split_json(body)):
        if number % 2:  # every second part is the variable of a secret
            commands.append(f'printf %s "{_required(part.decode())}"')
        else:
            commands.append(f"echo {base64.b64encode(part).decode()} | base64 -d")
    if len(commands) == 1:
        return commands[0]
    return "{ " + "; ".join(commands) + "; }"


# The parts of a check command.


def _changed_options(config: Config) -> list[str]:
    defaults = {field.name: field.default for field in fields(Config)}
    options = []
    for name in _REPEATED_OPTIONS:
        value = getattr(config, name)
        if value != defaults[name]:
            options.append(_option(flag_of(name), str(value)))
    return options


def _added_to_requests(config: Config) -> list[str]:
    variables = config.inline_secrets.variables
    options = []
    for name, value in config.query.items():
        if value in variables:
            options.append("--query=" + _pair_word(name, variables[value]))
        else:
            options.append(_option("--query", f"{name}={value}"))
    for name, value in config.headers.items():
        if value in variables:
            options.append(_option("--header-env", f"{name}={variables[value]}"))
        else:
            options.append(_option("--header", f"{name}: {value}"))
    for name, variable in config.header_env.items():
        options.append(_option("--header-env", f"{name}={variable}"))
    if config.extra_body:
        body = json.dumps(dict(config.extra_body)).encode()
        options.append(f"--extra-body {_json_word(config, body)}")
    return options


def _option(flag: str, value: str) -> str:
    if value.startswith("-"):  # argparse would take it for a flag
        return f"{flag}={shlex.quote(value)}"
    return f"{flag} {shlex.quote(value)}"


# Quoting for a POSIX shell.


def _required(variable: str) -> str:
    """For a variable that the user has yet to set: the shell stops and names it, if it is unset."""
    return f"${{{variable}:?}}"


def _pair_word(name: str, variable: str) -> str:
    return f'{shlex.quote(name)}="{_required(variable)}"'


def _json_word(config: Config, data: bytes) -> str:
    """JSON as one word, with a variable in the place of each secret."""
    word = ""
    for number, part in enumerate(config.inline_secrets.split_json(data)):
        if number % 2:  # every second part is the variable of a secret
            word += f'"{_required(part.decode())}"'
        else:
            word += shlex.quote(part.decode())
    return word


def _inside_single_quotes(substitution: str) -> str:
    """Closes the single quotes around it and opens them again, so that the shell expands it."""
    return f"""'"{substitution}"'"""


def _in_double_quotes(header_name: str) -> str:
    return header_name.replace("$", "\\$").replace("`", "\\`").replace("!", "\"'!'\"")
