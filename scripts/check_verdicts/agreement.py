"""Whether a verdict agrees with what the applications did.

A case is one capability on one SDK. It has a plain application, and may have a second one that
uses the SDK's helper. No application follows a workaround.

    works     agrees if every application did its job
    breaks    agrees if the plain one failed
    limited   to the plain calls: agrees if the helper failed and the plain one did not
              by a workaround: agrees if one failed
    unknown   never agrees, unless the run stopped on a problem of setup and the plain one failed
"""

from __future__ import annotations

from typing import NamedTuple

from llm_handshake.report.model import Report
from llm_handshake.verdicts.capabilities import Capability

AGREES = "agrees"
STOPPED = "agrees: the run stopped, and the application failed"
FALSE_WORKS = "says works, and an application failed"
TOO_HOPEFUL = "blames only a helper, and the plain application failed"
TOO_CAUTIOUS = "claims a harm that no application met"
WRONG_DEGREE = "says breaks, and only the helper failed"
UNKNOWN = "says unknown"


class Case(NamedTuple):
    subject: str  # the fault, or the server
    client: str
    name: str  # of the capability
    capability: Capability
    failures: dict[str, str]  # by style; only of the applications that failed
    outcome: str

    def __str__(self) -> str:
        met = "; ".join(f"{style}: {why}" for style, why in self.failures.items())
        verdict = f"{self.capability.verdict} {list(self.capability.codes)}"
        return f"{self.subject}, {self.client}, {self.name}: {verdict}; {met or 'all succeeded'}"


def outcome(report: Report, capability: Capability, failures: dict[str, str]) -> str:
    if capability.verdict == "unknown":
        return STOPPED if not report.complete and "plain" in failures else UNKNOWN
    if capability.verdict == "works":
        return FALSE_WORKS if failures else AGREES
    if not failures:
        return TOO_CAUTIOUS
    if capability.verdict == "breaks":
        return AGREES if "plain" in failures else WRONG_DEGREE
    if "plain" in failures and not _names_a_workaround(report, capability):
        return TOO_HOPEFUL
    return AGREES


def _names_a_workaround(report: Report, capability: Capability) -> bool:
    return any(
        finding.workaround and finding.workaround.removesuffix(".") in capability.condition
        for result in report.results
        for finding in result.findings
    )
