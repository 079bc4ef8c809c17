"""Describe a finding's code, a probe or a group. With no name, list them all."""

from __future__ import annotations

import argparse
import sys

from ..catalogue.explain import explain, overview
from ..common.errors import EXIT_OK
from ..formats.terminal import style_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="such as role_missing, tool-stream or agent"
    )


def run(args: argparse.Namespace) -> int:
    style = style_for(sys.stdout)
    if args.name is None:
        sys.stdout.write(overview(style))
    else:
        sys.stdout.write(explain(args.name, style))
    return EXIT_OK
