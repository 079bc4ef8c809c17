"""--config: gives options their values from a file. Its keys are whatever flags the commands have."""

from __future__ import annotations

import argparse
import json
import os
import re
from contextlib import suppress
from importlib import import_module
from typing import Any

from ..common.errors import InputError, unknown
from ..common.files import read_file
from . import ini
from .ini import SHARED, Section, Setting

MAX_CONFIG_BYTES = 1024 * 1024

Actions = dict[str, argparse.Action]

_COMMANDS = ("check", "bench")  # between them, they have every key
_HOLDS_NO_KEY = "a config file holds no key; name the variable that does with api-key-env"
_REFUSED = {
    "allow-inference": "a config file cannot consent to inference; pass --allow-inference",
    **dict.fromkeys(
        ("api-key", "apikey", "key", "token", "openai-api-key", "upstream-api-key"), _HOLDS_NO_KEY
    ),
    **dict.fromkeys(
        ("config", "endpoint", "help"),
        "this is only for the command line; the URL's key is base-url",
    ),
}
_BOOLEANS = {
    "yes": True,
    "true": True,
    "on": True,
    "1": True,
    "no": False,
    "false": False,
    "off": False,
    "0": False,
}
_SPAN_LINES = ("probes", "extra-body")  # one value that may be written over several lines


def apply_config(args: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    """Sets each option that the command line left out."""
    data = read_file(args.config, MAX_CONFIG_BYTES)
    actions = _actions(parser)
    try:
        sections = ini.parse(_text(data))
        for section in sections.values():
            _check_keys(section, actions)
        # The first layer to set an option wins.
        layers = [
            _options(section, actions, args.config) for section in _chosen(sections, args.endpoint)
        ]
    except InputError as error:
        raise InputError(f"{args.config}: {error}") from None
    given = {dest for dest, value in vars(args).items() if value != parser.get_default(dest)}
    for layer in layers:
        if "api_key_env" in given:  # naming a key is the way to undo no-auth
            layer.pop("no_auth", None)
        vars(args).update({dest: value for dest, value in layer.items() if dest not in given})
        given.update(layer)


def _text(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InputError(
            f"byte {error.start} is not valid {error.encoding.upper()}; save it as UTF-8"
        ) from None


def _actions(parser: argparse.ArgumentParser) -> Actions:
    actions = {
        flag[2:]: action
        for flag, action in parser._option_string_actions.items()
        if flag.startswith("--")
    }
    if "output" not in actions:
        actions.pop("format", None)  # the file's is that of a report, not of a plan
    return actions


def _check_keys(section: Section, actions: Actions) -> None:
    """A key that only another command has is passed over, so that one file serves them all."""
    for key, setting in section.items():
        if key in _REFUSED:
            raise InputError(f"line {setting.line}: {_REFUSED[key]}")
        if key not in actions and key not in (known := _every_key()):
            # What is not a few words may be a key that was pasted in.
            wordlike = re.fullmatch(
                r"[a-z\d]{1,14}([-.][a-z]{1,14}){0,4}", key
            ) and not key.startswith("sk-")
            problem = (
                unknown("key", key, known, "keys are the flags of check and bench")
                if wordlike
                else "unknown key"
            )
            raise InputError(f"line {setting.line}: {problem}")


def _every_key() -> set[str]:
    keys: set[str] = set()
    for name in _COMMANDS:
        parser = argparse.ArgumentParser()
        import_module(f".{name}", __package__).add_arguments(parser)
        keys.update(_actions(parser))
    return keys - _REFUSED.keys()


def _chosen(sections: dict[str, Section], name: str | None) -> list[Section]:
    endpoints = [known for known in sections if known != SHARED]
    if name is None and len(endpoints) > 1:
        raise InputError(
            f"there are several endpoints; pick one with --endpoint: {', '.join(endpoints)}"
        )
    if name is not None and name not in endpoints:
        raise unknown("endpoint", name, endpoints, f"the file has {', '.join(endpoints) or 'none'}")
    return [*(sections[known] for known in endpoints if name in (None, known)), sections[SHARED]]


def _options(section: Section, actions: Actions, path: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for key, setting in section.items():
        if action := actions.get(key):
            try:
                value = _value(key, setting, action, os.path.dirname(path))
            except InputError as error:
                raise InputError(f"line {setting.line}: {key} {error}") from None
            # format and output add to one list
            options[action.dest] = (
                options.get(action.dest, []) + value if isinstance(value, list) else value
            )
    if options.get("no_auth") and "api_key_env" in options:
        raise InputError(
            f"line {section['no-auth'].line}: no-auth contradicts api-key-env in the same section"
        )
    return options


def _value(key: str, setting: Setting, action: argparse.Action, folder: str) -> Any:
    texts = [" ".join(setting.values)] if key in _SPAN_LINES and setting.values else setting.values
    if isinstance(action, argparse._AppendAction) and not setting.bare:
        return [_converted(text, action, folder) for text in texts]
    if len(texts) > 1:
        raise InputError("takes one value; an indented line continues the line above it")
    if action.nargs == 0:
        answer = "yes" if setting.bare else "".join(texts).lower()
        if answer not in _BOOLEANS:
            raise InputError("takes yes or no")
        return _BOOLEANS[answer]
    if not texts:
        raise InputError("has no value")
    return _converted(texts[0], action, folder)


def _converted(text: str, action: argparse.Action, folder: str) -> Any:
    """As argparse would, but no message repeats the value."""
    if action.metavar == "FILE" and text != "-":
        text = _path(text, folder)
    try:
        value = action.type(text) if callable(action.type) else text
    except argparse.ArgumentTypeError as error:
        raise InputError(f"is {error}") from None
    except ValueError:
        kind = "a whole number" if action.type is int else "a number, such as 20 or 0.5"
        raise InputError(f"takes {kind}") from None
    if action.choices and value not in action.choices:
        raise InputError(f"takes {' or '.join(map(str, action.choices))}")
    return value


def _path(text: str, folder: str) -> str:
    with suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(text):
            return os.path.join(folder, os.path.expanduser(text))
    raise InputError("has a character that a file's name cannot have here; is the locale UTF-8?")
