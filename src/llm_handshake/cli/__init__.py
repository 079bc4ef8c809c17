"""The command line: picks the command, and turns every error into one line and an exit code.

Each command is a module with `add_arguments(parser)` and `run(args)`. It is imported only when it
is used. Other imports here are inside functions for the same reason: `--help` must start fast.
"""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__
from ..common.errors import (
    EXIT_BUG,
    EXIT_INPUT,
    EXIT_INTERRUPTED,
    InputError,
    describe_bug,
    unknown,
)

TYPE_CHECKING = False  # so that `--help` does not import typing
if TYPE_CHECKING:
    from typing import NoReturn, TextIO

COMMANDS = {
    "plan": "print the requests that check would send, and send nothing",
    "check": "probe an endpoint and report what will break",
    "compare": "find regressions between two saved reports",
    "demo": "run check against a built-in mock, offline",
    "inspect": "judge replies that were saved with curl or a browser",
    "watch": "relay an application's own calls, and judge each one",
    "explain": "describe a finding's code, a probe or a group, or list them all",
    "report": "render a saved report, or several as a matrix",
    "bench": "measure latency with a few requests",
    "init": "write a commented config file",
    "mock-server": "serve the mock on loopback, healthy or with a fault",
}


class Parser(argparse.ArgumentParser):
    """Raises InputError for a mistake, and reads the config file that the options name."""

    def error(self, message: str) -> NoReturn:
        from ..common.redact import REDACTED, looks_like_key

        # argparse quotes a value that it cannot convert, and that value may be a key.
        for word in message.split(" "):
            if looks_like_key(word):
                message = message.replace(word, REDACTED)
        raise InputError(f"{message} (see {self.prog} --help)")

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        """The options in these words, and then those in the config file that they name."""
        args, extra = self.parse_known_args(words)
        if extra:
            raise _unexpected(extra[0], self)
        if getattr(args, "config", None) is not None:
            from .config_file import apply_config

            apply_config(args, self)
        elif getattr(args, "endpoint", None) is not None:
            raise InputError(
                "--endpoint names a section of --config FILE; for a URL, use --base-url"
            )
        return args


def main(argv: Sequence[str] | None = None) -> int:
    # Parsed replies hold no reference cycles, and looking for them slows long streams down.
    gc.set_threshold(100_000)
    _prepare_stream("stdout")
    _prepare_stream("stderr")
    if argv is None:
        argv = sys.argv[1:]
    try:
        code = _run_command(list(argv))
        sys.stdout.flush()
        return code
    except InputError as error:
        _print_error(str(error))
        return EXIT_INPUT
    except KeyboardInterrupt:
        _print_error("interrupted")
        return EXIT_INTERRUPTED
    except BrokenPipeError:  # the reader closed the pipe, as head does
        _write_or_drop(sys.stdout, "")
        return EXIT_INPUT
    except OSError as error:
        _write_or_drop(sys.stdout, "")
        _print_error(f"local I/O failed: {error.strerror or type(error).__name__}")
        return EXIT_INPUT
    except Exception as error:
        _print_error(f"a bug in this tool, not a verdict: {describe_bug(error)}")
        return EXIT_BUG


def _prepare_stream(name: str) -> None:
    if getattr(sys, name) is None:  # it was closed before we started
        setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    stream = getattr(sys, name)
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")  # a console may not have every character


def _run_command(argv: list[str]) -> int:
    if not argv or argv[0].startswith("-"):
        overview = _overview()
        overview.parse_args(argv[:1])  # exits for --help and --version
        overview.print_help(sys.stderr)
        return EXIT_INPUT
    name = argv[0]
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS, "see llm-handshake --help")
    command = import_module(f".{name.replace('-', '_')}", __name__)
    parser = Parser(prog=f"llm-handshake {name}", description=command.__doc__, allow_abbrev=False)
    command.add_arguments(parser)
    parser.usage = _usage(parser)
    code: int = command.run(parser.read(argv[1:]))
    return code


def _usage(parser: Parser) -> str:
    """A short usage line. That of argparse lists every option, and fills a screen."""
    forms: dict[object, str] = {None: "{}", "?": "[{}]", "+": "{}...", "...": "[options] [-- {}]"}
    operands = [
        forms[action.nargs].format(action.metavar)
        for action in parser._actions
        if not action.option_strings
    ]
    if not any("[options]" in operand for operand in operands):
        operands.append("[options]")
    return " ".join([parser.prog, *operands])


def _overview() -> Parser:
    commands = "\n".join(f"  {name:<13}{summary}" for name, summary in COMMANDS.items())
    purpose = "Find out what an OpenAI-compatible endpoint will break."
    parser = Parser(
        prog="llm-handshake",
        usage="llm-handshake COMMAND [options]",
        description=f"{purpose}\n\ncommands:\n{commands}",
        epilog="Start with: llm-handshake demo --broken",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"llm-handshake {__version__}")
    return parser


def _unexpected(word: str, parser: Parser) -> InputError:
    """Names a stray option but never a value, which may be a key."""
    advice = f"see {parser.prog} --help"
    if not word.startswith("--"):
        return InputError(
            "unexpected argument; a list takes commas, "
            f"and a value with spaces takes quotes; {advice}"
        )
    return unknown("option", word.partition("=")[0], parser._option_string_actions, advice)


def _write_or_drop(stream: TextIO, text: str) -> None:
    """Writes and flushes. If that fails, later output is dropped, so that exit cannot fail too."""
    try:
        print(text, end="", file=stream, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _print_error(message: str) -> None:
    from ..common.redact import Redactor, printable, without_known_keys

    # A message may name a file or a value, and a mistake in the shell may have put a key there.
    keys = []
    for name, value in os.environ.items():
        if name.upper().endswith(("KEY", "TOKEN", "SECRET")):
            keys.append(value.strip())
    message = without_known_keys(Redactor(keys)(message))
    _write_or_drop(sys.stderr, f"llm-handshake: {printable(message)}\n")
