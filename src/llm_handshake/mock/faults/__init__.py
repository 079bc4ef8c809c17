"""Faults: small edits to a request or a correct reply, each with the codes that it should raise.

A fault is a function `(target, request)` that changes its target in place. To answer instead, it
raises `refusal(...)` or `EarlyReply(...)`. Its name is the function's name, with hyphens. Its stage
says what the target is:

    request   the request's JSON body, before the endpoint reads it ({} if it has none)
    output    what the model generated (`generation.Output`), before it is shaped for an API
    body      the JSON object of a successful plain reply
    event     each JSON event of a successful stream
    events    the list of that stream's events
    reply     any `Reply`, errors included: status, headers, body or events
    wire      the `Wire`: bytes, pauses, and what becomes of the connection

A fault that only sets a member, refuses a request or ignores a field is a row: see `rows.Rows`.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, NamedTuple

from ...common.errors import unknown
from ..messages import Request, refusal

# The modules of this package that hold faults, in the order that they are searched and listed.
TOPICS = (
    "usage",
    "tool_streams",
    "structured",
    "gateway",
    "models",
    "completion",
    "streams",
    "framing",
    "delivery",
    "parameters",
    "conversation",
    "tools",
    "tool_choice",
    "text",
    "errors",
    "responses",
    "response_streams",
    "embeddings",
    "rerank",
    "legacy",
    "routes",
    "single_chunks",
    "tool_variants",
    "response_variants",
    "outages",
)
# The faults of `demo --broken`.
BROKEN = ("include-usage-ignored", "arguments-incomplete-json", "json-schema-mismatch")

CHAT = "/chat/completions"
ANY = "*"

Stage = Literal["request", "output", "body", "event", "events", "reply", "wire"]
Edit = Callable[[Any, Request], object]


class Fault(NamedTuple):
    name: str
    summary: str
    topic: str
    stage: Stage
    route: str  # below /v1; a final * matches any rest
    codes: frozenset[str]  # exactly what `check` should find; none for an oddity that is allowed
    probes: tuple[str, ...]  # enough to show every one of the codes
    edit: Edit

    def covers(self, route: str) -> bool:
        if self.route.endswith("*"):
            return route.startswith(self.route[:-1])
        return route == self.route

    def apply(self, stage: str, target: Any, request: Request) -> None:
        """Edits the target, if this is the fault's stage and route."""
        if stage != self.stage or not self.covers(request.route):
            return
        try:
            self.edit(target, request)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # It met an odd request, or a reply that another fault has already changed.
            message = f"The mock's fault {self.name} does not fit here: {error!r}"
            raise refusal(message, 500) from error


_FAULTS: dict[str, Fault] = {}


def fault(
    stage: Stage, codes: str, probes: str, route: str = CHAT, name: str = ""
) -> Callable[[Edit], Edit]:
    """Registers a fault. Codes and probes are separated by spaces.

    To register one function as several faults, repeat the decorator with `name`.
    """

    def register(edit: Edit) -> Edit:
        label = name or edit.__name__.replace("_", "-")
        add(edit.__module__, label, edit.__doc__ or "", stage, route, codes, probes, edit)
        return edit

    return register


def add(
    module: str,
    name: str,
    summary: str,
    stage: Stage,
    route: str,
    codes: str,
    probes: str,
    edit: Edit,
) -> None:
    if name in _FAULTS:
        raise ValueError(f"two faults are named {name}")
    topic = module.rpartition(".")[2]
    _FAULTS[name] = Fault(
        name, summary, topic, stage, route, frozenset(codes.split()), tuple(probes.split()), edit
    )


def lookup(name: str) -> Fault:
    """The fault of that name. Topics are imported only until it is found."""
    for topic in TOPICS:
        import_module(f".{topic}", __name__)
        if name in _FAULTS:
            return _FAULTS[name]
    raise unknown("fault", name, _FAULTS, "see llm-handshake mock-server --list-faults")


def catalogue() -> dict[str, Fault]:
    """Every fault by name, topic by topic."""
    for topic in TOPICS:
        import_module(f".{topic}", __name__)
    return {
        name: found for topic in TOPICS for name, found in _FAULTS.items() if found.topic == topic
    }


def listing() -> str:
    """A line for each fault: its name, what it does, and the codes that it raises."""
    faults = catalogue().values()
    width = max(len(found.name) for found in faults)
    return "\n".join(
        f"{found.name:<{width}}  {found.summary} [{', '.join(sorted(found.codes)) or 'allowed'}]"
        for found in faults
    )
