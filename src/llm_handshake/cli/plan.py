"""Print every request exactly as check would send it. Nothing is sent, and no key is needed."""

from __future__ import annotations

import argparse

from ..common.errors import EXIT_OK
from ..engine.plan import build_plan
from ..engine.plan_view import PLAN_FORMATS
from .for_clients import add_for_argument, client_settings
from .help_layout import RUN_FLAGS, show_first
from .options import add_run_arguments, config_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    add_for_argument(parser)
    add = parser.add_argument_group("output").add_argument
    add(
        "--format",
        choices=list(PLAN_FORMATS),
        metavar="FORMAT",
        help=f"{', '.join(PLAN_FORMATS)} (default: text)",
    )
    show_first(parser, RUN_FLAGS)


def run(args: argparse.Namespace) -> int:
    plan = build_plan(config_from(args, client_settings(args), sending=False))
    render = PLAN_FORMATS[args.format or "text"]
    print(render(plan))
    return EXIT_OK
