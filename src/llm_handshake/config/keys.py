"""Keys: how they are read from the environment, and where the default one may be sent."""

from __future__ import annotations

import os
import re
from urllib.parse import urlsplit

from ..common.errors import InputError
from ..common.redact import looks_like_key
from .endpoint import origin, same_origin

KEY_VARIABLE = "OPENAI_API_KEY"
URL_VARIABLE = "OPENAI_BASE_URL"

_OPENAI_PREFIXES = ("sk-proj-", "sk-svcacct-", "sk-admin-")
_OPENAI_HOST = "api.openai.com"  # regional hosts are below it, as in eu.api.openai.com


def check_variable_name(flag: str, name: str) -> None:
    # The message does not repeat the name: the usual mistake is to pass the key itself.
    if not _is_variable_name(name):
        raise InputError(f"{flag} takes the name of an environment variable, not its value")


def _is_variable_name(name: str) -> bool:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        return False
    return name.isupper() or name in os.environ or not looks_like_key(name)


def check_key(key: object, variable: str) -> None:
    # http.client would put a key with a line break or a curly quote into its exception.
    if not isinstance(key, str) or not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"the key ({variable}) has a space, line break or non-ASCII character")


def read_key(flag: str, variable: str) -> str:
    """The key in the variable that this option names."""
    check_variable_name(flag, variable)
    key = os.environ.get(variable)
    if key:
        return key
    # Some keys are also valid variable names, so only an upper-case name is repeated.
    message = f"no key: the variable named by {flag} is not set"
    if variable.isupper():
        message = f"no key: {variable} is not set"
    if flag == "--api-key-env":
        message += "; if the server needs no key, pass --no-auth"
    raise InputError(message)


def read_header_value(variable: str) -> str:
    """The value in a variable that --header-env names."""
    value = os.environ.get(variable, "")
    if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
        raise InputError(
            f"--header-env: {variable} is not set, or has a line break or non-ASCII character"
        )
    return value


def read_default_key(base_url: str) -> str:
    """The key for a user who named no variable. Refused when it seems meant for another server."""
    key = read_key("--api-key-env", KEY_VARIABLE)
    reason = _why_not_to_send(key, base_url)
    if reason:
        raise InputError(
            f"{KEY_VARIABLE} was not sent to {origin(base_url)}: {reason}; pass --no-auth, "
            f"or name this server's key with --api-key-env (it may be {KEY_VARIABLE})"
        )
    return key


def url_in_environment() -> str:
    """The value of OPENAI_BASE_URL, which may be empty or malformed."""
    return os.environ.get(URL_VARIABLE, "").strip()


def _why_not_to_send(key: str, base_url: str) -> str | None:
    paired_url = url_in_environment()
    if paired_url:
        if same_origin(paired_url, base_url):
            return None
        return f"{URL_VARIABLE} names another server"
    if key.startswith(_OPENAI_PREFIXES) and not _is_openai(base_url):
        return "it is a key for OpenAI"
    return None


def _is_openai(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host == _OPENAI_HOST or host.endswith(f".{_OPENAI_HOST}")
