"""INI syntax. configparser is not used: its errors quote lines, which may hold a key, and its values have no lines."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..common.errors import InputError

SHARED = "defaults"

_SECTION = re.compile(r"\[([^\[\]]+)]\s*([#;].*)?")
_SETTING = re.compile(r"-{0,2}([^\s=:#;]+)\s*(?:[=:](.*)|\s[#;].*)?")
_QUOTED = re.compile(r"""("[^"]*"|'[^']*'|“[^”]*”|‘[^’]*’)\s*(?:[#;].*)?""")
# Up to a comment. Quoted text within a value, as in JSON, is stepped over.
_UNQUOTED = re.compile(r'(?:"(?:[^"\\]|\\.)*"|".*|[^\s"]|\s(?![#;]))*')


class Setting(NamedTuple):
    line: int
    values: list[str]  # one for each line that has one
    bare: bool  # the key alone, as a flag is written


Section = dict[str, Setting]


def parse(text: str) -> dict[str, Section]:
    """The sections by name. SHARED is always there, and takes the keys that come before any section."""
    sections: dict[str, Section] = {SHARED: {}}
    section, setting, indent = sections[SHARED], None, 0
    for number, whole in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        line, depth = whole.strip(), len(whole.expandtabs()) - len(whole.expandtabs().lstrip())
        if not line or line[0] in "#;":
            continue
        if setting and depth > indent:
            setting.values.extend(_value(line, number))
        elif header := _SECTION.fullmatch(line):
            section, setting = _open(sections, header[1].strip(), number), None
        elif pair := _SETTING.fullmatch(line):
            key = pair[1].lower().replace("_", "-")
            if key in section:
                advice = "several values go on indented lines below one key"
                raise InputError(
                    f"line {number}: repeats the key of line {section[key].line}; {advice}"
                )
            setting = section[key] = Setting(number, _value(pair[2] or "", number), pair[2] is None)
            indent = depth
        else:
            raise InputError(f"line {number}: expected KEY = VALUE or [SECTION]")
    return sections


def _open(sections: dict[str, Section], name: str, number: int) -> Section:
    if name.lower() in (SHARED, "default"):
        return sections[SHARED]
    if name in sections:
        raise InputError(f"line {number}: a section of this name is there already")
    return sections.setdefault(name, {})


def _value(text: str, number: int) -> list[str]:
    if quoted := _QUOTED.fullmatch(text.strip()):
        return [quoted[1][1:-1]]
    value = (_UNQUOTED.match(text) or [""])[0]
    if re.match(r"\s[#;][^\s#;]", text[len(value) :]):
        raise InputError(
            f"line {number}: a comment needs a space after # or ;, and a value with them needs quotes"
        )
    return [value.strip()] if value.strip() else []
