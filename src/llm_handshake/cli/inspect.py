"""Judge saved replies, offline: curl's output, a HAR file, or a paste from a terminal or log."""

from __future__ import annotations

import argparse
import os

from ..config.keys import URL_VARIABLE
from ..sources import inspect_files, settings
from .for_clients import refuse_agents
from .known_faults import known_faults
from .options import add_finding_arguments, add_label_arguments, report_settings
from .output import Delivery, add_gate_arguments, add_output_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a saved reply, or - for standard input")
    add(
        "--request",
        action="append",
        metavar="FILE",
        help="the request that was sent: one for all, or one for each",
    )
    add("--model", help="the model that a list should have")
    add(
        "--api-key-env",
        default="OPENAI_API_KEY",
        metavar="VARIABLE",
        help="the variable that holds a key to redact (default: %(default)s)",
    )
    add_label_arguments(parser)
    add_finding_arguments(parser)
    add_gate_arguments(parser)
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    refuse_agents(args)
    config = settings(
        os.environ.get(URL_VARIABLE, ""),
        model=args.model,
        api_key_env=args.api_key_env,
        **report_settings(args),
    )
    delivery = Delivery(args)
    key = os.environ.get(args.api_key_env, "").strip()
    report = inspect_files(args.files, args.request or (), config, [key], known_faults)
    return delivery.finish(report)
