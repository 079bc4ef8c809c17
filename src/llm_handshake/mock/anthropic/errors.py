"""Anthropic's envelope for an error."""

from __future__ import annotations

from ..messages import Reply, new_id

_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def rewrap(reply: Reply) -> None:
    """Moves an error from OpenAI's envelope to Anthropic's. Any other body stays as it is."""
    error = reply.body.get("error") if isinstance(reply.body, dict) else None
    if not isinstance(error, dict) or "param" not in error:
        return
    usual = "api_error" if reply.status >= 500 else "invalid_request_error"
    inner = {"type": _TYPES.get(reply.status, usual), "message": error["message"]}
    if error.get("code"):  # a gateway passes on its upstream's code
        inner["message"] += f" ({error['code']})"
    reply.body = {"type": "error", "error": inner, "request_id": new_id("req_")}
