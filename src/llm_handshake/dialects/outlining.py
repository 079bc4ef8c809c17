"""The steps that the outlines of several dialects have in common. See wire/outline."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..wire.ask import Tool
from ..wire.jsontext import loads_or_none
from ..wire.outline import Outline, Path, keyword
from ..wire.outline.schema import outline_schema

# In OpenAI's APIs, these members hold an id that the user chose.
USER_IDS = ("user", "safety_identifier", "prompt_cache_key")
# For a request that has to offer some tool.
SPARE_TOOL = Tool("do_nothing", "Never call this", {"type": "object", "properties": {}})


def keyword_at(outline: Outline, path: Path, member: str, default: str | None = None) -> str:
    """The `type` or the `role` of the object at `path`, in a form that is safe to show."""
    return keyword(outline.at((*path, member)) or default)


def mark_purpose(outline: Outline, *other_members: str) -> None:
    """To leave out the tools or the stream is no workaround: the application needs them."""
    for name in ("tools", "stream", *other_members):
        if outline.at((name,)):
            outline.purpose.add((name,))


def outline_settings(outline: Outline, names: Iterable[str]) -> None:
    """For objects whose members are all optional. Such an object goes with its last member."""
    for name in names:
        outline.optional_members((name,), f"`{name}`")
        outline.needs((name,), *outline.children((name,)))


def outline_user_text(outline: Outline, strings: Iterable[str], objects: Iterable[str]) -> None:
    """The members named in `strings`, and the values in `objects`, are the user's own text."""
    for name in strings:
        outline.text((name,), f"the text of `{name}`")
    for name in objects:
        for path in outline.children((name,)):
            outline.text(path, f"the text of `{name}`")


def outline_choice_word(outline: Outline) -> None:
    """For a `tool_choice` that is a word, such as "required"."""
    choice = outline.at(("tool_choice",))
    if isinstance(choice, str):
        outline.optional(("tool_choice",), f"`tool_choice` of `{keyword(choice)}`")


def outline_arguments(outline: Outline, call: Path) -> None:
    """A call's `arguments` are mostly JSON text, which a model may have broken."""
    path = (*call, "arguments")
    arguments = outline.at(path)
    kind = "the `arguments` of a call"
    if isinstance(arguments, dict):  # as in a search for tools
        outline.text(path, kind, {})
        return
    if isinstance(arguments, str) and loads_or_none(arguments) is None:
        kind = "a call's `arguments` that are not JSON"
    outline.text(path, kind, "{}")


def outline_schema_in(outline: Outline, holder: Path, member: str) -> None:
    """For the schema of a tool or a format. `holder` may also have `strict`."""
    strict = (*holder, "strict")
    is_strict = outline.at(strict) is True
    outline_schema(outline, (*holder, member), strict if is_strict else None)


def outline_named_schema(outline: Outline, path: Path, label: str, needed: Sequence[str]) -> None:
    """For the object that has an output format's name, description and schema."""
    outline.optional_members(path, label, but=needed)
    outline.name((*path, "name"), "a schema name")
    outline.text((*path, "description"), "the `description` of a format")
    outline_schema_in(outline, path, "schema")
