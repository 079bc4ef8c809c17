"""Faults: small edits to a request or a correct reply, each with the codes that it should raise.

A fault is a function `(target, request)` that changes its target in place. To answer instead, it
raises `refusal(...)` or `EarlyReply(...)`. Its name is the function's name, with hyphens. Its stage
says what the target is. In the order in which they come:

    request   the request's JSON body, before the endpoint reads it ({} if it has none)
    task      what the request asks of the model (`task.Task`)
    output    what the model generated (`generation.Output`)
    usage     the token counts (`generation.Usage`)
    body      the JSON object of a successful plain reply
    event     each JSON event of a successful stream
    events    the list of that stream's events
    reply     any `Reply`, errors included: status, headers, body or events
    wire      the `Wire`: bytes, pauses, and what becomes of the connection

The task, the output and the usage are the same in every dialect. A fault about meaning edits one of
them, and belongs in `common/`. The other folders hold faults in one API's wire form. There, a fault
that only sets a member, refuses a request or ignores a field is a row: see `rows.Rows`.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, NamedTuple

from ...common.errors import unknown
from ..messages import Request, refusal

# The modules of this package that hold faults, in the order that they are listed.
TOPICS = (
    "common.usage",
    "common.arguments",
    "common.tool_calls",
    "common.tool_choice",
    "common.structured",
    "common.limits",
    "common.text",
    "common.reasoning",
    "common.lost_input",
    "common.refusals",
    "chat.completion",
    "chat.streams",
    "chat.single_chunks",
    "chat.usage",
    "chat.tool_calls",
    "chat.tool_streams",
    "chat.replay",
    "chat.reasoning",
    "chat.thinking",
    "chat.parameters",
    "chat.logprobs",
    "chat.refusals",
    "chat.exact_causes",
    "chat.errors",
    "chat.framing",
    "chat.delivery",
    "responses.meaning",
    "responses.requests",
    "responses.objects",
    "responses.streams",
    "anthropic.requests",
    "anthropic.members",
    "anthropic.streams",
    "apis.models",
    "apis.embeddings",
    "apis.rerank",
    "apis.legacy",
    "apis.routes",
    "apis.outages",
    "apis.providers",
    "rich_requests",
    "agent_loops",
    "gateway",
)
# The faults of `demo --broken`.
BROKEN = ("include-usage-ignored", "arguments-incomplete-json", "json-schema-mismatch")
# The topics of the demos' faults. They are searched first, so that a demo imports no others.
_DEMO_TOPICS = ("chat.usage", "common.arguments", "common.structured", "gateway")

CHAT = "/chat/completions"
RESPONSES = "/responses"
MESSAGES = "/messages"
DIALECTS = (CHAT, RESPONSES, MESSAGES)
EVERY_DIALECT = "dialects"
ANY = "*"

Stage = Literal["request", "task", "output", "usage", "body", "event", "events", "reply", "wire"]
When = Literal["always", "plain", "stream"]
Edit = Callable[[Any, Request], object]


class Fault(NamedTuple):
    name: str
    summary: str
    topic: str
    stage: Stage
    route: str  # below /v1, where a final * matches any rest; or EVERY_DIALECT
    codes: frozenset[str]  # exactly what `check` should find; none for an oddity that is allowed
    probes: tuple[str, ...]  # enough to show every one of the codes
    edit: Edit
    when: When = "always"  # the kind of request that it acts on

    def covers(self, route: str) -> bool:
        if self.route == EVERY_DIALECT:
            return route in DIALECTS
        if self.route.endswith("*"):
            return route.startswith(self.route[:-1])
        return route == self.route

    def apply(self, stage: str, target: Any, request: Request) -> None:
        """Edits the target, if this is the fault's stage, route and kind of request."""
        if stage != self.stage or not self.covers(request.route):
            return
        kind = "stream" if request.wants_stream else "plain"
        if self.when not in ("always", kind):
            return
        try:
            self.edit(target, request)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # It met an odd request, or a reply that another fault has already changed.
            message = f"The mock's fault {self.name} does not fit here: {error!r}"
            raise refusal(message, 500) from error


_FAULTS: dict[str, Fault] = {}


def fault(
    stage: Stage, codes: str, probes: str, route: str = CHAT, name: str = "", when: When = "always"
) -> Callable[[Edit], Edit]:
    """Registers a fault. Codes and probes are separated by spaces.

    To register one function as several faults, repeat the decorator with `name`.
    """

    def register(edit: Edit) -> Edit:
        label = name or name_of(edit)
        add(edit.__module__, label, edit.__doc__ or "", stage, route, codes, probes, edit, when)
        return edit

    return register


def name_of(edit: Edit) -> str:
    return edit.__name__.replace("_", "-")


def in_a_stream(summary: str) -> str:
    """The summary of a fault's streamed form, from that of its plain form."""
    return f"In a stream, {summary[0].lower()}{summary[1:]}"


def add(
    module: str,
    name: str,
    summary: str,
    stage: Stage,
    route: str,
    codes: str,
    probes: str,
    edit: Edit,
    when: When = "always",
) -> None:
    if name in _FAULTS:
        raise ValueError(f"two faults are named {name}")
    topic = module.removeprefix(f"{__name__}.")
    code_set = frozenset(codes.split())
    probe_names = tuple(probes.split())
    _FAULTS[name] = Fault(name, summary, topic, stage, route, code_set, probe_names, edit, when)


def lookup(name: str) -> Fault:
    """The fault of that name. Topics are imported only until it is found."""
    for topic in (*_DEMO_TOPICS, *TOPICS):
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
    faults = catalogue()
    width = max(map(len, faults))
    lines = []
    for name, found in faults.items():
        codes = ", ".join(sorted(found.codes)) or "allowed"
        lines.append(f"{name:<{width}}  {found.summary} [{codes}]")
    return "\n".join(lines)
