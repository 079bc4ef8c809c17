"""Our own words, in the place of an agent's instructions and of its tools' descriptions.

The arguments have their real names. A server may take `effort` or `title` for a parameter or a
keyword, wherever it stands.
"""

from __future__ import annotations

from ..report.model import Json

DRAFT = "https://json-schema.org/draft/2020-12/schema"
LARGEST_INTEGER = 9007199254740991  # in JavaScript; Zod writes it as a bound of every integer
UUID = "00000000-0000-4000-8000-000000000000"

# As in the agents' own text, a token is about five characters.
_GUIDANCE = (
    "You help a person who works on a software project. Look at the code before you change it, "
    "and keep each change small. Follow the style that the project already has. When a command "
    "fails, say what went wrong and what you will try next. Do not guess at a fact that you can "
    "check. Leave alone any file that has no part in the work. Keep your answers short. "
)


def prose(length: int) -> str:
    """Text of this many characters."""
    return (_GUIDANCE * (length // len(_GUIDANCE) + 1))[:length]


def value(kind: str, length: int = 60, **keywords: object) -> Json:
    """The schema of one argument, with a description of that length."""
    return {"type": kind, "description": prose(length), **keywords}


def strings(names: str) -> Json:
    return {name: value("string") for name in names.split()}


def choice(words: str, length: int = 60) -> Json:
    return value("string", length, enum=words.split())


def open_object(properties: Json, required: str = "") -> Json:
    schema: Json = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required.split()
    return schema


def closed_object(properties: Json, required: str = "") -> Json:
    return open_object(properties, required) | {"additionalProperties": False}
