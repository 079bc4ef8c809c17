"""Write a commented config file for --config. An existing file is never replaced."""

from __future__ import annotations

import argparse
import os
import pkgutil
import shlex

from ..common.errors import EXIT_OK, InputError
from ..common.redact import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        default="llm-handshake.ini",
        metavar="FILE",
        help="where to write it, or - for standard output (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    text = (pkgutil.get_data(__package__, "template.ini") or b"").decode()
    if args.file == "-":
        print(text, end="")
        return EXIT_OK
    _create(args.file, text)
    command = f"llm-handshake plan --config {shlex.quote(args.file)}"
    print(printable(f"Wrote {args.file}. Edit it, then run: {command}"))
    return EXIT_OK


def _create(path: str, text: str) -> None:
    created = False
    try:
        with open(path, "x", encoding="utf-8") as file:
            created = True
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path} exists, and was left as it is; name another file") from None
    except OSError as error:
        if created:  # a half-written file would block the next try
            os.unlink(path)
        raise InputError(f"cannot write {path}: {error.strerror}") from None
