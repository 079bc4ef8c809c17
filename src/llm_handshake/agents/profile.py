"""What a profile says about an agent."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..report.model import Json
from ..wire.api import Dialect
from ..wire.ask import ToolCall
from ..wire.reply import Reply


class Setting(NamedTuple):
    """A setting of the agent that takes a refused member out of its requests."""

    path: str  # a pattern for where the refusal was found
    line: str  # {accepted} stands for the largest value that the server took
    removes: str  # text that the real request has only without the setting


class Limit(NamedTuple):
    """Findings after which the loop still finishes, at a price."""

    entries: str
    condition: str


class Endpoint(NamedTuple):
    """What the lines of configuration name. It holds no secret."""

    base_url: str
    model: str
    key_variable: str  # empty when no key is sent
    auth_header: str


class Profile(NamedTuple):
    name: str
    title: str
    version: str  # the one that was measured
    configuration: Callable[[Endpoint], list[str]]  # lines that point it at an endpoint

    # What it sends.
    prompt_tokens: int  # of the real first request, in o200k_base
    dialect: Dialect
    query: str
    headers: dict[str, str]
    key_header: str
    shell_tool: str
    shell_argument: str
    first_turn: Callable[[str], Json]  # the body without its model, given the user's prompt
    calls_in: Callable[[Reply], tuple[ToolCall, ...]]
    # The messages that the second turn adds. The reply is None when the calls are made up.
    replay: Callable[[Reply | None, tuple[ToolCall, ...], str], list[Json]]

    # What a finding does to it. An entry is `code`, `code:path` or `code:path:seen`, with _ for a
    # space and * for any text. A break counts first. Of a finding in no list, nothing is claimed.
    breaks_on: str
    copes_with: str
    limited_by: tuple[Limit, ...] = ()
    resends_without: str = ""  # after a 400, it takes this out of its request
    settings: tuple[Setting, ...] = ()

    comment_mark: str = "#"  # in the lines of configuration


def calls_of_turn(reply: Reply) -> tuple[ToolCall, ...]:
    calls = reply.turn.calls if reply.turn else []
    return tuple(ToolCall(call.id, call.name, call.arguments) for call in calls)
