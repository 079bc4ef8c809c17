"""What a profile says about an agent."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..http.exchange import Request
from ..report.model import Json
from ..wire.api import Dialect
from ..wire.ask import ToolCall
from ..wire.reply import Reply
from .reading import Reading


class Setting(NamedTuple):
    """A setting of the agent that takes a refused member out of its requests."""

    path: str  # a pattern for where the refusal was found
    line: str  # {accepted} stands for the largest value that the server took
    removes: str  # text that the real request has only without the setting


class Dispensable(NamedTuple):
    """A part of its request that the agent takes out by itself after a 400 or a 422."""

    part: str  # a pattern for the refused part, in the shrinker's words
    wording: str = ""  # a pattern that the error must have, in lower case


class Endpoint(NamedTuple):
    """What the lines of configuration name. It holds no secret."""

    base_url: str
    model: str
    key_variable: str  # empty when no key is sent
    auth_header: str
    settings: tuple[str, ...] = ()  # the lines of those that the verdict depends on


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
    made_up_turn: Callable[[ToolCall], list[Json]]  # in the place of a call that the model lacks
    results: Callable[[list[ToolCall], str], list[Json]]  # the messages that answer the calls

    # What it needs.
    read: Callable[[Reply], Reading]
    runs: Callable[[str], bool]  # whether its shell tool takes these arguments

    # What it recovers from.
    # For an error that may pass, such as a 429: "" if it asks again, or else the error in words.
    gives_up_at: Callable[[Reply], str]
    settings: tuple[Setting, ...] = ()
    dispensable: tuple[Dispensable, ...] = ()
    # Its own second try after a reply that it cannot use, or None.
    second_try: Callable[[Reply], Request | None] | None = None

    comment_mark: str = "#"  # in the lines of configuration
