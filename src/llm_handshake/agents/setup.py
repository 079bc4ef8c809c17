"""What a report says of an agent: its version, and the lines that point it at the endpoint."""

from __future__ import annotations

from urllib.parse import urlsplit

from ..common.redact import printable
from ..config import Config
from ..config.endpoint import private_parts
from ..report.model import Agent, Result
from .profile import Endpoint, Profile

ONLY_WITH = "only with "  # begins a condition, and a setting follows


def describe(profile: Profile, result: Result, config: Config) -> Agent:
    endpoint = _endpoint(config)._replace(settings=_needed_settings(profile, result))
    lines = profile.configuration(endpoint) + _reminders(profile, config)
    return Agent(profile.title, profile.version, tuple(map(printable, lines)))


def _needed_settings(profile: Profile, result: Result) -> tuple[str, ...]:
    conditions = [finding.client_limits.get(profile.name, "") for finding in result.findings]
    settings = [one.removeprefix(ONLY_WITH) for one in conditions if one.startswith(ONLY_WITH)]
    return tuple(dict.fromkeys(settings))


def _reminders(profile: Profile, config: Config) -> list[str]:
    """A comment on what the verdict rests on, and the lines of configuration lack."""
    options = {
        "--header": config.headers,
        "--header-env": config.header_env,
        "--query": config.query,
        "--extra-body": config.extra_body,
    }
    used = [option for option, value in options.items() if value]
    if not used:
        return []
    reminder = f"The check also used {', '.join(used)}. The agent may need the same."
    return [f"{profile.comment_mark} {reminder}"]


def _endpoint(config: Config) -> Endpoint:
    url = config.base_url
    if private_parts(url, config.models.values()):
        parts = urlsplit(url)
        version = "/v1" if parts.path.endswith("/v1") else ""
        url = f"{parts.scheme}://{parts.netloc}/YOUR_PATH{version}"
    key_variable = config.api_key_env if config.api_key else ""
    return Endpoint(url, config.models["chat"], key_variable, config.auth_header or "")
