"""Puts an id from a reply into the route of a later request."""

from __future__ import annotations

import re
from urllib.parse import quote

from ..http.exchange import Request

_ID = re.compile(r"\w[!-~]{0,4095}", re.ASCII)


def with_id(template: Request, placeholder: str, given: object) -> Request | None:
    """None for an id that could lead to another route, as a proxy may resolve its dots."""
    if not isinstance(given, str) or not _ID.fullmatch(given) or ".." in given:
        return None
    return template._replace(route=template.route.replace(placeholder, quote(given, safe="")))
