"""The command line: picks the command, and turns every error into one line and an exit code.

Each command is a module with `add_arguments(parser)` and `run(args)`. It is imported only when it
is used. Other imports here are inside functions for the same reason: `--help` must start fast.
"""

from __future__ import annotations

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
    from typing import TextIO

COMMANDS = {
    "demo": "run check against a built-in mock, offline",
    "check": "probe an endpoint and report what will break",
    "plan": "print the requests that check would send, and send nothing",
    "watch": "relay an application's own calls, and judge each one",
    "inspect": "judge saved replies: curl's output, a HAR file or a paste",
    "explain": "describe an error message, a finding's code, a probe or a group",
    "compare": "find regressions between two saved reports",
    "report": "render a saved report, or several as a matrix",
    "bench": "measure latency with a few requests",
    "init": "write a commented config file",
    "mock-server": "serve the mock on loopback, healthy or with a fault",
}
_OVERVIEW = """\
usage: llm-handshake COMMAND [options]

Find out what an OpenAI-compatible endpoint will break.

commands:
{commands}

options:
  -h, --help   show this help; after a command, show its options
  --version    show the version

See a report, offline:
  llm-handshake demo --broken
Before you switch to an endpoint:
  llm-handshake check --base-url URL --model NAME --probes app --allow-inference
When your application already fails:
  llm-handshake watch --base-url URL -- COMMAND"""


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
    """`name` is "stdout" or "stderr"."""
    if getattr(sys, name) is None:  # it was closed before we started
        setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    stream = getattr(sys, name)
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")  # a console may not have every character


def _run_command(argv: list[str]) -> int:
    if not argv or argv[0].startswith("-"):
        return _without_command(argv[:1])
    from .help_layout import Formatter
    from .parser import Parser, short_usage

    name = argv[0]
    if name not in COMMANDS:
        raise unknown("command", name, COMMANDS, "see llm-handshake --help")
    command = import_module(f".{name.replace('-', '_')}", __name__)
    parser = Parser(
        prog=f"llm-handshake {name}",
        description=command.__doc__,
        formatter_class=Formatter,
        allow_abbrev=False,
    )
    command.add_arguments(parser)
    parser.usage = short_usage(parser)
    code: int = command.run(parser.read(argv[1:]))
    return code


def _without_command(words: list[str]) -> int:
    if words in (["-h"], ["--help"]):
        print(_overview())
        return 0
    if words == ["--version"]:
        print(f"llm-handshake {__version__}")
        return 0
    if words:
        raise InputError("the command comes before its options (see llm-handshake --help)")
    print(_overview(), file=sys.stderr)
    return EXIT_INPUT


def _overview() -> str:
    commands = "\n".join(f"  {name:<13}{summary}" for name, summary in COMMANDS.items())
    return _OVERVIEW.format(commands=commands)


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
