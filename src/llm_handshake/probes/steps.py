"""What several topics share: a request to a named model, and ways to fill a template from an earlier reply."""

from __future__ import annotations

import re
from urllib.parse import quote

from ..config import Config
from ..http.exchange import Request
from ..report.model import Json
from ..wire.expectation import NOTHING, Expectation
from ..wire.jsontext import as_text, dumps, loads, loads_or_none
from .probe import Step


def model_step(
    name: str, api: str, kind: str, route: str, members: Json, expect: Expectation = NOTHING
) -> Step:
    """A request to the model of that kind. --extra-body is for the chat model, so it is not added."""

    def build(config: Config) -> Request:
        return Request("POST", route, dumps({"model": config.models[kind], **members}))

    return Step(name, api, build, model=kind, inference=True, expect=expect)


def with_id(template: Request, placeholder: str, identity: object) -> Request | None:
    """None for an id that could lead to another route: a proxy may decode the path and resolve its dots."""
    if (
        not isinstance(identity, str)
        or not re.fullmatch(r"\w[!-~]{0,4095}", identity, re.ASCII)
        or ".." in identity
    ):
        return None
    return template._replace(route=template.route.replace(placeholder, quote(identity, safe="")))


def with_members(template: Request, **members: object) -> Request:
    return template._replace(body=dumps({**loads(template.body or b""), **members}))


def is_sound_call(identity: object, name: object, arguments: object) -> bool:
    """Whether a tool call can be replayed. A broken one is reported where it was made, and would be refused."""
    return bool(as_text(identity) and as_text(name)) and isinstance(
        loads_or_none(as_text(arguments)), dict
    )
