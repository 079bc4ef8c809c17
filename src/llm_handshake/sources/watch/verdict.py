"""What the judge says of one call. It holds no text of the call, unless that was asked for."""

from __future__ import annotations

from typing import NamedTuple

from ...report.model import Finding, Json, Result
from .call import Unjudged

# By a finding's cause. If a call has several causes, the first in this order is blamed.
WHOSE = {
    "request": "the request's fault",
    "server": "the server's fault",
    "rejected": "refused by the server",
    "setup": "a problem of the setup",
    "model": "the model's fault",
}


class Verdict(NamedTuple):
    """It has a result, or says why it has none."""

    result: Result | None = None
    unjudged: Unjudged | None = None
    detail: str = ""  # on why it is unjudged
    route: str = ""  # with the method, and safe to show
    server: str = ""
    model: str = ""
    answered_model: str = ""
    asked: bytes = b""  # a digest of the request
    answer: bytes = b""  # a digest of the text and the tool calls
    calls_tools: bool = False
    can_shrink: bool = False  # it was refused, and `check --request` can send it
    key_variable: str = ""  # the variable that holds the application's key; empty for no key
    key_header: str | None = None  # only if `check` would not use it by itself
    query: tuple[tuple[str, str], ...] = ()  # as a command may show it
    subpath: str = ""  # between --base-url and the route, such as Azure's /deployments/NAME
    har_entry: Json | None = None

    @property
    def faults(self) -> list[Finding]:
        findings = self.result.findings if self.result else ()
        return [finding for finding in findings if finding.severity != "note"]

    @property
    def failed(self) -> bool:
        return self.result is not None and self.result.status == "fail"

    @property
    def whose(self) -> str:
        """Empty when nothing is wrong. A failure counts before a warning."""
        failures = [finding for finding in self.faults if finding.severity == "fail"]
        causes = {finding.cause for finding in failures or self.faults}
        return next((words for cause, words in WHOSE.items() if cause in causes), "")
