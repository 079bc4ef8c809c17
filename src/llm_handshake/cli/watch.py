"""Relay an application's own calls through a loopback proxy, and judge each one."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import time

from ..common import files
from ..common.errors import EXIT_FAILED, EXIT_INTERRUPTED, InputError, check_range
from ..config import Config
from ..config.endpoint import is_public, origin
from ..config.keys import URL_VARIABLE
from ..engine.records import check_ignored
from ..sources.watch.application import describe_failure, handling, run_application
from ..sources.watch.proxy import Proxy
from ..sources.watch.saving import har_text
from ..sources.watch.summary import report_of
from .for_clients import refuse_agents
from .options import (
    add_connection_arguments,
    add_finding_arguments,
    add_label_arguments,
    report_settings,
)
from .output import Delivery, add_gate_arguments, add_output_arguments, say_unmet

_EXAMPLES = """\
examples:
  llm-handshake watch --base-url http://localhost:11434/v1 -- python app.py
  llm-handshake watch --base-url http://localhost:11434/v1 --port 8787"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    add = parser.add_argument
    add(
        "command",
        nargs=argparse.REMAINDER,
        metavar="COMMAND",
        help="the application to run, with OPENAI_BASE_URL and ANTHROPIC_BASE_URL set to the "
        "proxy; without one, print the proxy's address and relay until Ctrl-C",
    )
    add(
        "--base-url",
        metavar="URL",
        help="the real server's API root, usually ending in /v1 (default: $OPENAI_BASE_URL)",
    )
    add("--port", type=int, default=0, metavar="N", help="listen here (default: any free port)")
    add(
        "--save",
        metavar="FILE.har",
        help="keep the calls that had findings, with their prompts but no credentials",
    )
    add_connection_arguments(parser.add_argument_group("network").add_argument)
    add_label_arguments(parser)
    add_finding_arguments(parser)
    add_gate_arguments(parser)
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    refuse_agents(args)
    config = _config(args)
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if args.save is not None:
        _check_save(args)
    delivery = Delivery(args)
    status = 0
    saving = args.save is not None
    show = None if command else _show  # an application has the terminal to itself
    with Proxy(config, args.port, saving, show) as proxy:
        if command:
            status = run_application(command, proxy.base_url)
        else:
            _relay_until_stopped(proxy)
    failure = describe_failure(status)
    report = report_of(proxy, args.save, command, failure)
    try:
        if args.save is not None:
            files.write_file(args.save, har_text(proxy.tally.saved))
    finally:
        code = delivery.finish(report)
    if status == -signal.SIGINT:
        return EXIT_INTERRUPTED
    if failure and not code:
        say_unmet([f"the command {failure}"])
        return EXIT_FAILED
    return code


def _config(args: argparse.Namespace) -> Config:
    base_url = args.base_url or os.environ.get(URL_VARIABLE)
    if not base_url:
        raise InputError("no endpoint: pass --base-url, such as http://localhost:8080/v1")
    check_range("--port", args.port, 0, 65535)
    config = Config(
        base_url=base_url,
        proxy=args.proxy,
        ca_file=args.ca_file,
        allow_http=bool(args.allow_http),
        **report_settings(args),
    )
    check_ignored(config.ignore)
    own_origins = [f"http://{host}:{args.port}" for host in ("127.0.0.1", "localhost")]
    if origin(config.base_url) in own_origins or (config.proxy or "").rstrip("/") in own_origins:
        raise InputError("--port is the port of the server, so the proxy would call itself")
    return config


def _check_save(args: argparse.Namespace) -> None:
    if files.is_stdout(args.save):
        raise InputError("--save needs a file; standard output is for the report")
    files.check_writable(args.save)
    outputs = [value for option, value in args.outputs or () if option == "output"]
    others = filter(None, [*outputs, args.baseline, args.ca_file])
    if any(files.same_file(args.save, other) for other in others):
        raise InputError(f"--save {args.save} would overwrite a file of another option")


def _relay_until_stopped(proxy: Proxy) -> None:
    address = proxy.base_url
    if not is_public(proxy.config.base_url):
        address = f"{proxy.origin}, with the path of --base-url"
    signals: list[int] = []
    with handling(("SIGINT", "SIGTERM"), signals.append):
        _show(f"Point the application at {address}")
        _show("Anthropic's SDKs take it without /v1. Stop with Ctrl-C.")
        while not signals:
            time.sleep(0.05)  # unlike waiting on a lock, this lets Windows run the handler


def _show(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
