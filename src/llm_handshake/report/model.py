"""What a run found. All of it is safe to publish, and is saved unchanged in the JSON report."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

FORMAT = "llm-handshake-report/1"
# Rises when a probe's request or meaning changes enough to make old results incomparable.
# Adding probes does not.
SUITE_VERSION = 1

Json = dict[str, Any]
Severity = Literal["fail", "warn", "note"]
Cause = Literal["server", "rejected", "model", "setup", "request"]
Status = Literal["pass", "warn", "fail", "skip"]
Outcome = Literal["raises", "wrong", "ok"]
Origin = Literal["gateway", "upstream"]

# The two families have no API in common.
OPENAI_SDKS = ("openai-python", "openai-node", "vercel-ai", "langchain", "litellm")
ANTHROPIC_SDKS = ("anthropic-python",)
CLIENTS = (*OPENAI_SDKS, *ANTHROPIC_SDKS)
# For `Finding.about`: not one capability, but every request of Anthropic's SDK.
ANTHROPIC_SDK_HEADERS = "anthropic-sdk-headers"
AGENTS = ("codex", "claude-code", "opencode")  # each is a client, a probe and a capability
# These say nothing without their path: what is true of one member is not true of another.
GENERIC_CODES = ("field_missing", "field_type", "field_value", "field_contradicts")

# Without evidence, a curl command has one of these in place of what the user wrote.
YOUR_REQUEST = "<your request>"
YOUR_TEXT = "<your text>"
SAVED_REQUEST = "<the saved request body>"


@dataclass(frozen=True)
class Excerpt:
    """The offending place in a reply, with the text around it."""

    before: str
    mark: str
    after: str


@dataclass(frozen=True)
class Finding:
    """One thing wrong.

    `message` does not vary with the reply. `seen` describes the reply without quoting it.
    """

    code: str
    severity: Severity
    cause: Cause
    message: str
    path: str = ""
    expected: str = ""
    seen: str = ""
    hint: str = ""
    request: int = 0  # position in Result.requests
    event: int | None = None  # position in the stream, from 0
    occurrences: int = 1  # within one probe
    runs: int = 1  # out of Settings.repeat
    # Each client's worst outcome. A client that is absent was not measured.
    clients: dict[str, Outcome] = field(default_factory=dict)
    # What a client throws, or what its application sees.
    client_errors: dict[str, str] = field(default_factory=dict)
    # For a client that is harmed only in a helper: "not with the `.stream()` helper".
    client_limits: dict[str, str] = field(default_factory=dict)
    beyond_sdks: bool = False  # no call of any SDK can meet it, as with malformed JSON
    any_client: bool = False  # it affects every client, as an ignored parameter does
    origin: Origin | None = None
    ignored: bool = False  # shown, but outside the gate
    excerpt: Excerpt | None = None  # only with evidence
    workaround: str = ""  # for the application's author; `hint` is for the server's
    compared_with: int | None = None  # position in Result.requests of the other of two requests
    about: str | None = None  # the capability that its rule is about; see verdicts/reach.py


@dataclass(frozen=True)
class Usage:
    """Token counts as reported. The input includes cached tokens; the output, reasoning tokens."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    reasoning_tokens: int = 0


@dataclass(frozen=True)
class Evidence:
    """One exchange, redacted and bounded."""

    request_headers: dict[str, str]
    request_body: str
    headers: dict[str, str]
    body: str  # a stream is written out as events; what was left out is said in its place
    truncated: bool = False


@dataclass(frozen=True)
class RequestRecord:
    name: str
    method: str
    route: str  # below the base URL
    curl: str = ""
    template: bool = False  # `curl` has <placeholders> for an earlier reply's or the user's text
    inference: bool = False
    status: int | None = None
    duration_ms: float | None = None
    first_delta_ms: float | None = None
    usage: Usage | None = None  # None when it is unknown; it is never filled in with zeros
    # Pairs of (ms since the request, events that arrived then). The length is bounded.
    timeline: tuple[tuple[float, int], ...] = ()
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Agent:
    """The coding agent whose tool loop a probe sent."""

    title: str
    version: str
    configuration: tuple[str, ...] = ()  # lines that point it at the endpoint


@dataclass(frozen=True)
class Result:
    probe: str
    status: Status
    feature: str = ""  # see `area`; the name is that of the JSON member
    findings: tuple[Finding, ...] = ()
    reason: str = ""  # why it was skipped
    rerun: str = ""  # the command that runs this probe alone
    requests: tuple[RequestRecord, ...] = ()  # one that serves several probes is listed under each
    # Such as duration_ms and first_delta_ms. No gate reads them.
    metrics: dict[str, float] = field(default_factory=dict)
    unmeasured_clients: tuple[str, ...] = ()  # they lack this API, or were not run against it
    runs: int | None = None  # in which it was not skipped; only with --repeat
    exercises: tuple[str, ...] = ()  # capabilities; the first is what its request adds
    fragment: bool = False  # only a part of the reply was saved, so it shows nothing to work
    agent: Agent | None = None

    @property
    def area(self) -> str:
        """The heading that the probe is listed under: "chat", "streaming", "tools", ..."""
        return self.feature or "other"


@dataclass(frozen=True)
class Target:
    origin: str = ""  # scheme, host and port; empty for saved replies
    model: str = ""
    fingerprint: str = ""  # SHA-256 of the normalised base URL and the model
    # By kind, such as "embedding" or "rerank".
    other_models: dict[str, str] = field(default_factory=dict)
    name: str = ""  # supplied by the user
    server_version: str = ""  # supplied by the user
    server_header: str = ""
    answered_model: str = ""


@dataclass(frozen=True)
class Settings:
    max_output_tokens: int = 128
    token_limit_field: str = "max_tokens"
    timeout: float = 20.0
    concurrency: int = 4
    repeat: int = 1


@dataclass(frozen=True)
class Totals:
    """What was sent and spent, each request counted once."""

    requests: int = 0
    inference_requests: int = 0
    duration_ms: float = 0.0
    usage: Usage | None = None
    usage_unknown: int = 0  # answered inference requests that reported no usage
    cost: float | None = None  # of the reported usage, at the user's prices


@dataclass(frozen=True)
class Repair:
    """A fault of the upstream that does not get through the gateway."""

    probe: str
    code: str
    message: str


@dataclass(frozen=True)
class Report:
    results: tuple[Result, ...]
    target: Target = Target()
    settings: Settings = Settings()
    totals: Totals = Totals()
    kind: Literal["check", "inspect", "watch"] = "check"
    tool_version: str = ""
    suite_version: int = SUITE_VERSION
    created: str = ""  # ISO 8601, UTC
    interrupted: bool = False
    upstream: Target | None = None
    repairs: tuple[Repair, ...] = ()
    client_versions: dict[str, str] = field(default_factory=dict)
    next_command: str = ""  # how to go further, after a run without inference
    stopped: str = ""  # why the run ended before its plan did
    planned_runs: int | None = None  # from --repeat; Settings.repeat counts the runs that started
    adaptations: tuple[str, ...] = ()  # sentences on what the run changed to suit the endpoint
    remarks: tuple[str, ...] = ()  # sentences on saved replies, such as that one is a fragment
    selection: tuple[str, ...] = ()  # the probes and groups that were asked for
    for_clients: tuple[str, ...] = ()  # from --for; the report shows these clients alone

    @property
    def repeat_unit(self) -> str:
        """What `Settings.repeat` and `Finding.runs` count."""
        return "runs"

    @property
    def complete(self) -> bool:
        """An incomplete run passes no gate, has no grade and cannot be a baseline."""
        return not self.why_incomplete

    @property
    def why_incomplete(self) -> str:
        return "interrupted" if self.interrupted else self.stopped


def refused_step(step: str) -> str:
    """The name of a request's refused form, when another form of it was answered."""
    return f"{step}-refused"


def status_of(findings: Iterable[Finding]) -> Status:
    """A probe's status is its worst finding; a note does not lower it."""
    severities = {finding.severity for finding in findings}
    if "fail" in severities:
        return "fail"
    if "warn" in severities:
        return "warn"
    return "pass"


def is_worse(finding: Finding, other: Finding) -> bool:
    order = ("note", "warn", "fail")
    return order.index(finding.severity) > order.index(other.severity)


def identity(finding: Finding) -> tuple[str, str]:
    """What makes two findings the same fault: the code, and the path without array positions."""
    return finding.code, re.sub(r"\[\d+]", "[]", finding.path)
