"""--config: gives options their values from a file.

The file has no schema of its own. Each key is a flag without its dashes, and the command's argparse
action for that flag says how to convert the value. So a new flag is at once a new key.

An option takes the first value that it finds in: the command line, the endpoint's section, the
shared section. An error gives the line's number and never its value, which may be an API key.
"""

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

Actions = dict[str, argparse.Action]  # by key
Options = dict[str, Any]  # by the name that argparse stores each under

_COMMANDS = ("check", "bench")  # every key is a flag of at least one of these
_API_KEY_NAMES = ("api-key", "apikey", "key", "token", "openai-api-key", "upstream-api-key")
_NO_API_KEY = "a config file holds no key; name the variable that does with api-key-env"
_ONLY_A_FLAG = "this is only for the command line; the URL's key is base-url"
_REFUSED = {
    "allow-inference": "a config file cannot consent to inference; pass --allow-inference",
    **dict.fromkeys(_API_KEY_NAMES, _NO_API_KEY),
    **dict.fromkeys(("config", "endpoint", "help"), _ONLY_A_FLAG),
}
_YES = ("yes", "true", "on", "1")
_NO = ("no", "false", "off", "0")
_MULTILINE_KEYS = ("probes", "extra-body")  # one value that may be written over several lines


def apply_config(args: argparse.Namespace, parser: argparse.ArgumentParser) -> None:
    """Sets each option that the command line left out."""
    data = read_file(args.config, MAX_CONFIG_BYTES)
    try:
        layers = _layers(data, _actions(parser), args.endpoint, os.path.dirname(args.config))
    except InputError as error:
        raise InputError(f"{args.config}: {error}") from None
    given = {name for name, value in vars(args).items() if value != parser.get_default(name)}
    for layer in layers:
        if "api_key_env" in given:  # naming a key is the way to undo no-auth
            layer.pop("no_auth", None)
        for name, value in layer.items():
            if name not in given:
                setattr(args, name, value)
        given.update(layer)


def _layers(data: bytes, actions: Actions, endpoint: str | None, folder: str) -> list[Options]:
    """The options of each section that applies. An earlier section overrides a later one."""
    sections = ini.parse(_decode(data))
    for section in sections.values():
        _check_keys(section, actions)
    return [_options(section, actions, folder) for section in _sections_for(sections, endpoint)]


def _decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InputError(
            f"byte {error.start} is not valid {error.encoding.upper()}; save it as UTF-8"
        ) from None


def _actions(parser: argparse.ArgumentParser) -> Actions:
    actions = {}
    for flag, action in parser._option_string_actions.items():
        if flag.startswith("--"):
            actions[flag.removeprefix("--")] = action
    if "output" not in actions:
        actions.pop("format", None)  # in a file, format is that of a report, not of a plan
    return actions


def _check_keys(section: Section, actions: Actions) -> None:
    """A key that only another command has is allowed, so that one file serves every command."""
    for key, setting in section.items():
        if key in _REFUSED:
            raise InputError(f"line {setting.line}: {_REFUSED[key]}")
        if key not in actions and key not in _every_key():
            raise InputError(f"line {setting.line}: {_unknown_key_message(key)}")


def _unknown_key_message(key: str) -> str:
    is_a_few_words = re.fullmatch(r"[a-z\d]{1,14}([-.][a-z]{1,14}){0,4}", key)
    if not is_a_few_words or key.startswith("sk-"):
        return "unknown key"  # it may be an API key that was pasted in
    return str(unknown("key", key, _every_key(), "keys are the flags of check and bench"))


def _every_key() -> set[str]:
    keys: set[str] = set()
    for name in _COMMANDS:
        parser = argparse.ArgumentParser()
        import_module(f".{name}", __package__).add_arguments(parser)
        keys.update(_actions(parser))
    return keys - _REFUSED.keys()


def _sections_for(sections: dict[str, Section], endpoint: str | None) -> list[Section]:
    """The endpoint's section, if the file has one, and then the shared one."""
    names = [name for name in sections if name != SHARED]
    choices = ", ".join(names)
    if endpoint is not None:
        if endpoint not in names:
            raise unknown("endpoint", endpoint, names, f"the file has {choices or 'none'}")
        names = [endpoint]
    elif len(names) > 1:
        raise InputError(f"there are several endpoints; pick one with --endpoint: {choices}")
    return [sections[name] for name in [*names, SHARED]]


def _options(section: Section, actions: Actions, folder: str) -> Options:
    options: Options = {}
    for key, setting in section.items():
        if key not in actions:
            continue
        action = actions[key]
        try:
            value = _value(key, setting, action, folder)
        except InputError as error:
            raise InputError(f"line {setting.line}: {key} {error}") from None
        if isinstance(value, list):  # two keys, format and output, add to the same list
            value = options.get(action.dest, []) + value
        options[action.dest] = value
    if options.get("no_auth") and "api_key_env" in options:
        line = section["no-auth"].line
        raise InputError(f"line {line}: no-auth contradicts api-key-env in the same section")
    return options


def _value(key: str, setting: Setting, action: argparse.Action, folder: str) -> Any:
    texts = setting.values
    if key in _MULTILINE_KEYS and texts:
        texts = [" ".join(texts)]
    if isinstance(action, argparse._AppendAction) and not setting.bare:
        return [_convert(text, action, folder) for text in texts]
    if len(texts) > 1:
        raise InputError("takes one value; an indented line continues the line above it")
    if action.nargs == 0:
        return _is_on(setting)
    if not texts:
        raise InputError("has no value")
    return _convert(texts[0], action, folder)


def _is_on(switch: Setting) -> bool:
    answer = "".join(switch.values).lower()
    if switch.bare or answer in _YES:
        return True
    if answer in _NO:
        return False
    raise InputError("takes yes or no")


def _convert(text: str, action: argparse.Action, folder: str) -> Any:
    """Converts as argparse would, but no message repeats the value."""
    value: Any = text
    if action.metavar == "FILE" and text != "-":
        value = _path(text, folder)
    try:
        if callable(action.type):
            value = action.type(value)
    except argparse.ArgumentTypeError as error:
        raise InputError(f"is {error}") from None
    except ValueError:
        if action.type is int:
            raise InputError("takes a whole number") from None
        raise InputError("takes a number, such as 20 or 0.5") from None
    if action.choices and value not in action.choices:
        raise InputError(f"takes {' or '.join(map(str, action.choices))}")
    return value


def _path(text: str, folder: str) -> str:
    """A path in the file is relative to the file's folder."""
    with suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(text):
            return os.path.join(folder, os.path.expanduser(text))
    raise InputError("has a character that a file's name cannot have here; is the locale UTF-8?")
