"""Which API a saved exchange belongs to: by its route, or else by the `marks` of each API."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from ..catalogue.registry import all_apis
from ..dialects.chat.api import CHAT
from ..http.exchange import Exchange
from ..wire.api import Api
from ..wire.jsontext import as_object, loads_or_none
from ..wire.marks import Marks
from .capture import Capture, SavedRequest
from .curl import is_bare

_VERSION = re.compile(r".*/v\d\w{0,6}(?=/)")
_HOST_OR_QUERY = re.compile(r"\A\w+://[^/]*|[?#].*")
_ENDS_IN_VERSION = r"/v\d\w*$"
_SAMPLE_BYTES = 16 * 1024
_SAMPLE_EVENTS = 8


class Address(NamedTuple):
    base: str  # the base URL's path
    route: str
    api: Api | None  # the one that has this route


def address_of(request: SavedRequest) -> Address:
    path = _HOST_OR_QUERY.sub("", request.url).rstrip("/")
    routed = [api for api in all_apis() if api.route]
    # The longest route goes first: /chat/completions also ends in /completions.
    for api in sorted(routed, key=lambda api: -len(api.route)):
        if path.endswith(api.route):
            return Address(path.removesuffix(api.route), api.route, api)
    for api in all_apis():
        for route in sorted(api.other_routes, key=len, reverse=True):
            is_its_call = path.endswith(route) and request.method == api.method
            if is_its_call and api.can_judge(request.body or b""):
                return Address(path.removesuffix(route), route, api)
    for api in routed:
        takes_id = api.route.endswith("/") and api.method == request.method
        if takes_id and api.route in path:
            start = path.index(api.route)
            return Address(path[:start], path[start:], api)
    version = _VERSION.match(path)
    start = version.end() if version else max(path.rfind("/"), 0)
    return Address(path[:start], path[start:], None)


def api_of(exchange: Exchange, request: SavedRequest, address: Address) -> Api | None:
    if address.api is None:
        return api_by_marks(exchange, request)
    if _may_be_application_route(address):
        return _api_of_reply(exchange) or address.api
    return address.api


def _may_be_application_route(address: Address) -> bool:
    """An application may have its own route of this name, and relay any API's replies there."""
    is_common = address.api is not None and address.api.marks.is_common_route
    return is_common and not re.search(_ENDS_IN_VERSION, address.base)


def api_by_marks(exchange: Exchange, request: SavedRequest) -> Api | None:
    """For an exchange whose route is unknown, or belongs to no API."""
    replied = _api_of_reply(exchange)
    if request.url:  # a route of some other API, or an application's own
        return replied
    body = loads_or_none(request.body or b"")
    asked = [api for api in all_apis() if as_object(body).keys() & api.marks.request]
    if CHAT in asked and replied not in asked:
        return CHAT  # another API's reply to a chat request is a fault to report
    if replied:
        return replied
    if request.body and body is None:
        return CHAT  # the most likely API for a malformed request
    return next(iter(asked), None)


def _api_of_reply(exchange: Exchange) -> Api | None:
    return api_of_sample(_sample(exchange))


def api_of_sample(data: bytes) -> Api | None:
    """The API whose marks the start of this text has."""
    sample = data[: _SAMPLE_BYTES * _SAMPLE_EVENTS]
    return (
        _first_with(sample, lambda marks: marks.names)
        or _first_with(sample, lambda marks: marks.members)
        or _first_with(sample, lambda marks: marks.last_resort)
    )


def _first_with(sample: bytes, pattern_of: Callable[[Marks], bytes]) -> Api | None:
    for api in all_apis():
        pattern = pattern_of(api.marks)
        if pattern and re.search(pattern, sample):
            return api
    return None


def _payloads(exchange: Exchange) -> list[bytes]:
    """The first events of a stream, or else the body."""
    if not exchange.events:
        return [exchange.body]
    return [event.data or b"" for event in exchange.events[:_SAMPLE_EVENTS]]


def _sample(exchange: Exchange) -> bytes:
    return b"\n".join(payload[:_SAMPLE_BYTES] for payload in _payloads(exchange))


def is_related(capture: Capture, request: SavedRequest, address: Address) -> bool:
    """Whether an entry of a HAR file is a call to an API.

    A site may have its own /models page, and an application may relay replies on any route.
    """
    replied = None
    if is_bare(capture.body):
        replied = _api_of_reply(Exchange(None, body=capture.body))
    if address.api is None:
        names_object = b'"object"' in capture.body[:4096]
        return request.method == "POST" and replied is not None and names_object
    if request.method != address.api.method:
        return False
    names_model = b'"model"' in (request.body or b"")
    if replied or names_model or re.search(_ENDS_IN_VERSION, address.base):
        return True
    error = as_object(as_object(loads_or_none(capture.body)).get("error"))
    return "message" in error and "type" in error  # OpenAI's form of an error
