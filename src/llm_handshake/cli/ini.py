"""The syntax of a config file: INI text in, sections of settings out.

    # a comment
    [local]
    model = "my model"    # quotes around a whole value are removed
    no-auth               # a key may stand alone, as a flag does
    header =
        X-Team: search    # a line that is indented further adds a value to the key above

This module knows nothing of what the keys mean; config_file.py does. configparser is not used
because its errors quote the line, which may hold an API key, and it keeps no line numbers.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from ..common.errors import InputError

SHARED = "defaults"  # the section that applies to every endpoint

_SECTION = re.compile(r"\[(?P<name>[^\[\]]+)]\s*([#;].*)?")
_SETTING = re.compile(r"-{0,2}(?P<key>[^\s=:#;]+)\s*(?:[=:](?P<value>.*)|\s[#;].*)?")
_QUOTED = re.compile(r"""("[^"]*"|'[^']*'|“[^”]*”|‘[^’]*’)\s*(?:[#;].*)?""")
# The text before a comment. A # inside double quotes, as in JSON, does not start one.
_BEFORE_COMMENT = re.compile(r'(?:"(?:[^"\\]|\\.)*"|".*|[^\s"]|\s(?![#;]))*')


class Setting(NamedTuple):
    line: int
    values: list[str]  # one for each line that has a value
    bare: bool  # the key stood alone, with no = or :


Section = dict[str, Setting]


def parse(text: str) -> dict[str, Section]:
    """The sections by name. SHARED is always there, and has the keys before the first section."""
    sections: dict[str, Section] = {SHARED: {}}
    section = sections[SHARED]
    setting = None  # the one that an indented line would continue
    setting_indent = 0
    for number, raw_line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        line = raw_line.strip()
        if not line or line[0] in "#;":
            continue
        indent = _indent(raw_line)
        header = _SECTION.fullmatch(line)
        if setting and indent > setting_indent:
            setting.values.extend(_values(line, number))
        elif header:
            section = _start_section(sections, header["name"].strip(), number)
            setting = None
        else:
            setting = _add_setting(section, line, number)
            setting_indent = indent
    return sections


def _indent(line: str) -> int:
    line = line.expandtabs()
    return len(line) - len(line.lstrip())


def _start_section(sections: dict[str, Section], name: str, number: int) -> Section:
    if name.lower() in (SHARED, "default"):
        return sections[SHARED]
    if name in sections:
        raise InputError(f"line {number}: an earlier section has the same name")
    sections[name] = {}
    return sections[name]


def _add_setting(section: Section, line: str, number: int) -> Setting:
    match = _SETTING.fullmatch(line)
    if not match:
        raise InputError(f"line {number}: expected KEY = VALUE or [SECTION]")
    key = match["key"].lower().replace("_", "-")
    if key in section:
        raise InputError(
            f"line {number}: repeats the key of line {section[key].line}; "
            "several values go on indented lines below one key"
        )
    values = _values(match["value"] or "", number)
    section[key] = Setting(number, values, bare=match["value"] is None)
    return section[key]


def _values(text: str, number: int) -> list[str]:
    """The one value in this text, without its quotes and comment; or none."""
    quoted = _QUOTED.fullmatch(text.strip())
    if quoted:
        return [quoted[1][1:-1]]
    match = _BEFORE_COMMENT.match(text)
    assert match  # the pattern also matches an empty text
    comment = text[match.end() :]
    if re.match(r"\s[#;][^\s#;]", comment):
        raise InputError(
            f"line {number}: a comment needs a space after # or ;, "
            "and a value with them needs quotes"
        )
    value = match[0].strip()
    if not value:
        return []
    return [value]
