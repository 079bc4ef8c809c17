"""Faults in the settings for thinking, and in reasoning that is sent back."""

from __future__ import annotations

from ...messages import Json, Request, refusal
from .. import fault
from ..rows import Rows
from .parts import history

_rows = Rows(__name__)
_THOUGHT_TOKENS = 3  # few enough to leave room for an answer within any limit


def _think(request: Request) -> None:
    """As a model that thinks unless that is switched off."""
    if not request.switches_thinking_off:
        request.thinking = request.thinking or _THOUGHT_TOKENS


def _asks_to_think(body: Json) -> bool:
    return body.get("reasoning_effort") not in (None, "none")


def _drop_replayed(body: Json, name: str) -> None:
    for message in history(body, "assistant"):
        message.pop(name, None)


_rows.refuses(
    "effort-not-offered",
    "effort_not_offered",
    "effort",
    _asks_to_think,
    "This model does not support thinking",
)
_rows.refuses(
    "effort-with-tools-rejected",
    "effort_with_tools_rejected",
    "effort",
    lambda body: _asks_to_think(body) and body.get("tools"),
    "Function tools cannot be used with reasoning_effort",
)


@fault("request", "effort_rejected", "effort")
def effort_rejected(body: Json, request: Request) -> None:
    """The model thinks, and an effort other than none is refused."""
    _think(request)
    if _asks_to_think(body):
        raise refusal("Unsupported value.", param="reasoning_effort")


@fault("request", "thinking_switch_ignored", "thinking-off")
def effort_none_ignored(body: Json, request: Request) -> None:
    """The model thinks even with reasoning_effort none. The other switches work."""
    _think(request)
    if body.get("reasoning_effort") == "none":
        request.thinking = _THOUGHT_TOKENS


@fault("request", "thinking_switch_rejected", "thinking-off")
def effort_none_rejected(body: Json, request: Request) -> None:
    """The model thinks, and reasoning_effort none is refused. The other switches work."""
    _think(request)
    if body.get("reasoning_effort") == "none":
        raise refusal("Unsupported value.", param="reasoning_effort")


@fault("request", "replayed_reasoning_dropped", "thinking-replay")
def replayed_reasoning_dropped(body: Json, request: Request) -> None:
    """The model thinks, and reasoning_content that is sent back never reaches it."""
    _think(request)
    _drop_replayed(body, "reasoning_content")


@fault("request", "reasoning_name_unread", "thinking-replay")
def replayed_reasoning_under_one_name(body: Json, request: Request) -> None:
    """The model thinks, and its reasoning is read back only as reasoning_content."""
    _think(request)
    _drop_replayed(body, "reasoning")


@fault("request", "", "thinking-json thinking-replay")
def thinks_only_when_asked(body: Json, request: Request) -> None:
    """The model thinks only if the request has a reasoning_effort."""
    if _asks_to_think(body):
        _think(request)
