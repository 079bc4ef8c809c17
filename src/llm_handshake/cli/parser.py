"""Reads the options of one command."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import NoReturn

from ..common.errors import InputError, unknown
from ..common.redact import REDACTED, looks_like_key

_OPERAND_BY_NARGS: dict[object, str] = {
    None: "{}",
    argparse.OPTIONAL: "[{}]",
    argparse.ONE_OR_MORE: "{}...",
    argparse.REMAINDER: "[options] [-- {}]",
}


class Parser(argparse.ArgumentParser):
    """Raises InputError for a mistake, and reads the config file that the options name."""

    def error(self, message: str) -> NoReturn:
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


def short_usage(parser: Parser) -> str:
    """A short usage line. That of argparse lists every option, and fills a screen."""
    operands = [
        _OPERAND_BY_NARGS[action.nargs].format(action.metavar)
        for action in parser._actions
        if not action.option_strings
    ]
    if not any("[options]" in operand for operand in operands):
        operands.append("[options]")
    return " ".join([parser.prog, *operands])


def _unexpected(word: str, parser: Parser) -> InputError:
    """Names a stray option but never a value, which may be a key."""
    advice = f"see {parser.prog} --help"
    if not word.startswith("--"):
        return InputError(
            "unexpected argument; a list takes commas, "
            f"and a value with spaces takes quotes; {advice}"
        )
    return unknown("option", word.partition("=")[0], parser._option_string_actions, advice)
