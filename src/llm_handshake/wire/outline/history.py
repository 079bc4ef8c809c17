"""The pieces of a conversation, as far as they are alike in every dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...report.model import Json
from ..jsontext import as_objects, as_text
from ..samples import GREEN_NOTE, GREEN_SQUARE
from . import FILLER, Outline, Path, Rewrite, keyword, member_kind

USER = "user"
ASSISTANT = "assistant"
TOOL = "tool"


class Entry(NamedTuple):
    """One element of the conversation."""

    path: Path
    role: str
    kind: str  # such as "a user message"
    awaits_result: bool = False  # it holds a call


def outline_history(outline: Outline, entries: Sequence[Entry]) -> None:
    """Lets entries go only in whole rounds, so that no new order of roles can be refused.

    The user's first message always stays.
    """
    if not entries:
        return
    first = next((entry for entry in entries if entry.role == USER), entries[0])
    start = entries.index(first)
    results = [index for index, entry in enumerate(entries) if entry.role == TOOL]
    last_result = max(results, default=0)
    for index, entry in enumerate(entries):
        if index == start:
            continue
        kind = entry.kind
        if index and entry.role not in (ASSISTANT, TOOL):
            before = entries[index - 1]
            kind = f"{kind} after {before.kind}"
            outline.needs(entry.path, before.path)
        if entry.role == ASSISTANT and not entry.awaits_result:
            if entry is entries[-1]:
                kind = f"{kind} at the end"
            else:
                outline.needs(entry.path, entries[index + 1].path)
        if index and _is_further_call(entry, entries[index - 1]):
            outline_further_call(outline, entry.path, entries[index - 1].path)
            continue
        if entry.awaits_result and index < last_result:
            kind = f"{kind}, and the tool's result"  # they go together, so either may be refused
        outline.optional(entry.path, kind)
        if entry.awaits_result or entry.role in (USER, TOOL):
            outline.purpose.add(entry.path)
    content = (*first.path, "content")
    if content in outline.values or isinstance(outline.at(content), str):
        outline.prompt = content


def _is_further_call(entry: Entry, before: Entry) -> bool:
    """For a dialect in which each call of a turn is an entry of its own."""
    return entry.awaits_result and entry.kind == before.kind


def outline_further_call(outline: Outline, call: Path, before: Path) -> None:
    """For calls that are listed among other things, so that no count describes them."""
    outline.optional(call, "a further call in one turn")
    outline.needs(call, before)
    outline.purpose.discard(call)


def offer_a_tool(outline: Outline, entries: Sequence[Entry], tool: Json) -> None:
    """Some servers accept earlier calls only in a request that offers a tool, whichever it is."""
    if outline.at(("tools",)):
        return
    advice = "offer at least one tool whenever the history has calls"
    for entry in entries:
        if entry.awaits_result or entry.role == TOOL:
            outline.rewrites[entry.path] = Rewrite(advice, supplies={"tools": [tool]})


def outline_content(outline: Outline, path: Path, of: str, text_types: Sequence[str]) -> None:
    """Content that is a string or a list of typed parts."""
    content = outline.at(path)
    if content in ("", [], None):
        if path in outline.children(path[:-1]):
            outline.form(path, member_kind(str(path[-1]), content, of), FILLER)
    elif isinstance(content, list):
        outline.form(path, f"a list of parts as `{path[-1]}` in {of}", FILLER)
        _outline_parts(outline, path, of, text_types)
    else:
        outline.text(path, f"the text of {of}")


def _outline_parts(outline: Outline, path: Path, of: str, text_types: Sequence[str]) -> None:
    texts, empty, others = [], [], []
    for part in outline.children(path):
        part_type = keyword(outline.at((*part, "type")))
        outline.optional(part, f"a part of type `{part_type}` in {of}")
        if part_type in text_types and outline.at((*part, "text")) == "":
            empty.append(part)
            outline.optional(part, f"an empty text part in {of}")
        elif part_type in text_types:
            texts.append(part)
            outline.optional_members(part, "a text part", but=("type", "text"))
            outline.text((*part, "text"), f"the text of {of}")
        else:
            others.append(part)
            outline.purpose.add(part)
    if not (texts or empty):
        del outline.values[path]  # it must stay a list: a string cannot hold these parts
    outline.needs_in_value(path, *texts, *others, *empty)
    if not others:
        joined = "\n".join(as_text(part.get("text")) for part in as_objects(outline.at(path)))
        outline.rewrites[path] = Rewrite(f"send `{path[-1]}` as one string", (joined,))


def outline_image(outline: Outline, path: Path) -> None:
    """An image's address, which may hold the image itself."""
    address = as_text(outline.at(path))
    kind = "an image that is given by its address"
    if address.startswith("data:image/"):
        subtype = address.removeprefix("data:image/").partition(";")[0]
        kind = f"an image of type `image/{keyword(subtype)}`"
    outline.text(path, kind, GREEN_SQUARE.uri)


def outline_file(outline: Outline, holder: Path) -> None:
    """Filler is no file, so a server would refuse it for a reason of its own."""
    outline.text((*holder, "file_data"), "the content of a file", GREEN_NOTE.uri)
    outline.text((*holder, "filename"), "the name of a file", GREEN_NOTE.name)


def outline_role(outline: Outline, message: Path) -> None:
    """`developer` is the newer name for `system`."""
    path = (*message, "role")
    if outline.at(path) == "developer":
        outline.form(path, "the role `developer`", "system")


def link_results(outline: Outline, calls: dict[Path, Path], results: dict[Path, Path]) -> None:
    """Keeps each call with its result. Both map an element to the place of its id."""
    waiting: dict[str, Path] = {}
    for element, place in sorted((calls | results).items()):
        call_id = as_text(outline.at(place))
        if element in calls:
            waiting[call_id] = element
        elif call_id in waiting:
            outline.together(waiting[call_id], element)
        outline.name(place, "a call id")


def message_kind(role: str) -> str:
    article = "an" if role in (ASSISTANT, "unknown") else "a"
    return f"{article} {role} message"
