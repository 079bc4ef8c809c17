"""The report of a proxy that has stopped."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace

from ...common.redact import Redactor, printable, without_known_keys
from ...common.words import counted
from ...config import Config
from ...config.endpoint import fingerprint, origin
from ...config.keys import KEY_VARIABLE
from ...engine.commands import check_command, literal_url_word
from ...engine.records import stamped
from ...report.completeness import nothing_reached
from ...report.model import Report, Target, Totals
from ..judging import shared_name
from .proxy import Proxy
from .tally import Tally
from .verdict import Verdict

NO_CALL = (
    "no call came through the proxy; the application must take its address from "
    "OPENAI_BASE_URL or ANTHROPIC_BASE_URL, or be pointed at --port"
)


def report_of(
    proxy: Proxy, save: str | None = None, command: Sequence[str] = (), failure: str = ""
) -> Report:
    """`failure` says how the command failed, if it did."""
    tally = proxy.tally
    summary = tally.summary()
    if failure:
        summary = f"{summary} The command {failure}.".lstrip()
    remarks = [summary, " ".join(proxy.repeats.sentences()), _about_saving(tally, save)]
    next_command = ""
    if tally.refusal:
        next_command = _shrinking_command(proxy, tally.refusal, save, command)
    report = Report(
        tally.results(),
        _target(proxy.config, tally),
        totals=Totals(tally.calls, duration_ms=round(proxy.seconds * 1000, 1), usage=tally.usage),
        kind="watch",
        next_command=next_command,
        stopped=_why_incomplete(tally),
        remarks=tuple(remark for remark in remarks if remark),
    )
    return stamped(report)


def _target(config: Config, tally: Tally) -> Target:
    model = shared_name(tally.models)
    return Target(
        origin(config.base_url),
        model,
        fingerprint(config.base_url, model),
        name=config.name,
        server_version=config.server_version,
        server_header=shared_name(tally.servers),
        answered_model=shared_name(tally.answered_models),
    )


def _why_incomplete(tally: Tally) -> str:
    if not tally.calls:
        return NO_CALL
    if tally.reached:
        return ""
    return nothing_reached(tally.results()) or "no call could be judged"


def _about_saving(tally: Tally, save: str | None) -> str:
    if save is None:
        if not tally.refusal:
            return ""
        return (
            "Nothing was stored. The command below runs the application again, saves the refused "
            "request, and sends smaller forms of it to find the exact cause."
        )
    sentence = f"Saved {counted(len(tally.saved), 'call')} with findings in {printable(save)}."
    if tally.not_saved:
        sentence += f" {tally.not_saved:,} more did not fit."
    return sentence


def _shrinking_command(
    proxy: Proxy, refusal: Verdict, save: str | None, command: Sequence[str]
) -> str:
    config = replace(
        proxy.config,
        base_url=proxy.config.base_url + refusal.subpath,
        auth_header=refusal.key_header,
        query=dict(refusal.query),
    )
    if refusal.key_variable:
        # The command shows only the variable's name. The key is needed only to decide whether
        # the default variable may be named.
        key = "unread"
        if refusal.key_variable == KEY_VARIABLE:
            key = os.environ[KEY_VARIABLE]
        config = replace(config, api_key=key, api_key_env=refusal.key_variable)
    url = literal_url_word(config)
    file = save or _unused_name()
    check = check_command(config, "", set(), inference=True, file=file, url=url)
    if save:
        return check
    url = literal_url_word(proxy.config)
    words = ["llm-handshake watch --base-url", url, *_connection_options(config), "--save", file]
    if command:
        words += ["--", _shown_command(command)]
    else:
        words += ["--port", proxy.origin.rpartition(":")[2]]
    return f"{' '.join(words)}; {check}"


def _unused_name() -> str:
    name = "calls.har"
    number = 1
    while os.path.lexists(name):
        number += 1
        name = f"calls-{number}.har"
    return name


def _connection_options(config: Config) -> list[str]:
    words = ["--allow-http"] if config.allow_http else []
    for flag, value in (("--proxy", config.proxy), ("--ca-file", config.ca_file)):
        if value:
            words.append(f"{flag}={shlex.quote(value)}")
    return words


def _shown_command(command: Sequence[str]) -> str:
    """An argument that names no file may be a prompt or a key, so it is not repeated."""
    program, *arguments = command
    if not all(map(os.path.exists, arguments)):
        return "YOUR_COMMAND"
    redact = Redactor([os.environ.get(KEY_VARIABLE, "")])
    return printable(without_known_keys(redact(shlex.join([program, *arguments]))))
