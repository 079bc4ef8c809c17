"""Each member of each healthy reply and stream event, made null, absent or of another type."""

from typing import NamedTuple

from tests.hostile.replay import documents, findings_with, healthy, with_document

ABSENT = object()
VALUES = {
    "absent": ABSENT,
    "null": None,
    "string": "x",
    "integer": 7,
    "fraction": 0.5,
    "boolean": True,
    "array": ["x"],
    "object": {"x": 1},
}
# Code that tests for truth takes another way with these.
EMPTY_VALUES = {
    "empty string": "",
    "zero": 0,
    "false": False,
    "empty array": [],
    "empty object": {},
}


class Mutation(NamedTuple):
    step: str
    event: int  # 0 for a plain reply
    place: str  # such as "chat stream: choices[].delta.role"
    change: str
    document: object

    def findings(self):
        return findings_with(self.step, self.reply())

    def reply(self):
        return with_document(self.step, self.event, self.document)


def mutations(values=VALUES, each_place_once=False):
    """A place is a path in one kind of document. Of an array, only the two ends are used."""
    seen = set()
    for step, reply in sorted(
        healthy().items(), key=lambda entry: len(entry[1].exchange.events or ())
    ):
        for event, document in enumerate(documents(reply)):
            for path, usual in _members(document):
                place = f"{_kind(reply, document)}: {_written(path)}"
                key = place if each_place_once else (place, step, path)
                if key not in seen:
                    seen.add(key)
                    for change, value in values.items():
                        same = type(value) is type(usual) and (change in VALUES or value == usual)
                        if not same and (path or value is not ABSENT):
                            yield Mutation(
                                step, event, place, change, _replaced(document, path, value)
                            )


def _kind(reply, document):
    if reply.refused:
        return "error"
    if reply.api.name == "media":
        return reply.exchange.request.route
    return document.get("type", f"{reply.api.name} stream") if reply.streamed else reply.api.name


def _written(path):
    return "".join("[]" if type(step) is int else f".{step}" for step in path).lstrip(".")


def _members(value, path=()):
    if path or isinstance(value, (dict, list)):
        yield path, value
    ends = sorted({0, len(value) - 1}) if value and isinstance(value, list) else ()
    for step in value if isinstance(value, dict) else ends:
        yield from _members(value[step], (*path, step))


def _replaced(document, path, value):
    if not path:
        return value
    copy = document.copy()
    copy[path[0]] = _replaced(document[path[0]], path[1:], value)
    if copy[path[0]] is ABSENT:
        del copy[path[0]]
    return copy
