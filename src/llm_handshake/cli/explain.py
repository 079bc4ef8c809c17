"""Describe a finding's code, a probe or a group, or find the rules behind an error message."""

from __future__ import annotations

import argparse
import sys

from ..catalogue.explain import explain, explain_message, is_name, overview
from ..common.errors import EXIT_OK
from ..formats.terminal import style_for
from .known_faults import known_faults


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        nargs="?",
        metavar="NAME",
        help="a code (role_missing), a probe (tool-stream), a group (app), or an error message "
        "in quotes (default: list all names)",
    )


def run(args: argparse.Namespace) -> int:
    style = style_for(sys.stdout)
    if args.name is None:
        sys.stdout.write(overview(style))
    elif is_name(args.name):
        sys.stdout.write(explain(args.name, style))
    else:
        sys.stdout.write(explain_message(args.name, known_faults(), style))
    return EXIT_OK
