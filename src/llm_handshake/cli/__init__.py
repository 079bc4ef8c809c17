"""The command line. Each command is a module with `add_arguments(parser)` and `run(args)`, imported on use."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__
from ..common.errors import EXIT_BUG, EXIT_INPUT, EXIT_INTERRUPTED, InputError, unknown

COMMANDS = {
    "plan": "print the requests that check would send, and send nothing",
    "check": "probe an endpoint and report what will break",
    "compare": "find regressions between two saved reports",
    "demo": "run check against a built-in mock, offline",
    "inspect": "judge replies that were saved with curl or a browser",
    "explain": "describe a finding's code, a probe or a group, or list them all",
    "report": "render a saved report, or several as a matrix",
    "bench": "measure latency with a few requests",
    "init": "write a commented config file",
    "mock-server": "serve the mock on loopback, healthy or with a fault",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str):  # type: ignore[no-untyped-def]  # NoReturn would cost the import of typing
        from ..common.redact import REDACTED, looks_like_key

        # argparse quotes a value that it cannot convert.
        message = " ".join(
            REDACTED if looks_like_key(word) else word for word in message.split(" ")
        )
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
    gc.set_threshold(
        100_000
    )  # parsed replies hold no cycles, and searching them for some slows long streams
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed before we started
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a console may not have every character
    try:
        code = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return code
    except InputError as error:
        return _complain(str(error), EXIT_INPUT)
    except KeyboardInterrupt:
        return _complain("interrupted", EXIT_INTERRUPTED)
    except BrokenPipeError:  # its reader has had enough, as head does
        _write_or_drop("stdout", "")
        return EXIT_INPUT
    except OSError as error:
        _write_or_drop("stdout", "")
        return _complain(f"local I/O failed: {error.strerror or type(error).__name__}", EXIT_INPUT)
    except Exception as error:
        return _complain(_bug(error), EXIT_BUG)


def _dispatch(argv: list[str]) -> int:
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
    """argparse's own lists every option, which fills a screen."""
    forms: dict[object, str] = {None: "{}", "?": "[{}]", "+": "{}..."}
    operands = [
        forms[action.nargs].format(action.metavar)
        for action in parser._actions
        if not action.option_strings
    ]
    return " ".join([parser.prog, *operands, "[options]"])


def _overview() -> Parser:
    commands = "\n".join(f"  {name:<13}{summary}" for name, summary in COMMANDS.items())
    parser = Parser(
        prog="llm-handshake",
        usage="llm-handshake COMMAND [options]",
        description=f"Find out what an OpenAI-compatible endpoint will break.\n\ncommands:\n{commands}",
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
            f"unexpected argument; a list takes commas, and a value with spaces takes quotes; {advice}"
        )
    return unknown("option", word.partition("=")[0], parser._option_string_actions, advice)


def _bug(error: Exception) -> str:
    """Where it happened, without the exception's text, which may quote a key or a reply."""
    from traceback import extract_tb

    frames = extract_tb(error.__traceback__)[-4:]
    places = " > ".join(f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in frames)
    return f"a bug in this tool, not a verdict: {type(error).__name__} at {places} (version {__version__})"


def _write_or_drop(name: str, text: str) -> None:
    """Keeps the interpreter from failing again on a closed pipe or a full disk as it exits."""
    stream = getattr(sys, name)
    try:
        print(text, end="", file=stream, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _complain(message: str, code: int) -> int:
    from ..common.redact import Redactor, printable, without_known_keys

    # A message may name a file or a value, and a mistake in the shell may have put a key there.
    keys = []
    for name, value in os.environ.items():
        if name.upper().endswith(("KEY", "TOKEN", "SECRET")):
            keys.append(value.strip())
    message = without_known_keys(Redactor(keys)(message))
    _write_or_drop("stderr", f"llm-handshake: {printable(message)}\n")
    return code
