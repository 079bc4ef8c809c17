"""Whether a verdict agrees with what the applications did.

A case is one capability on one SDK. It has a plain application, and may have a second one that
uses the SDK's helper. No application follows a workaround.

    works     agrees if every application did its job
    breaks    agrees if the plain one failed
    limited   to the plain calls: agrees if the helper failed and the plain one did not
              by a workaround: agrees if one failed
    unknown   agrees only if an application failed, and either the run stopped or the verdict
              blames the model. These are counted apart, since the verdict made no claim.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from llm_handshake.catalogue.registry import all_rules
from llm_handshake.report.model import Report
from llm_handshake.verdicts.capabilities import Capability

AGREES = "agrees"
STOPPED = "agrees: the run stopped, and the application failed"
MODEL = "agrees: the model gave no evidence, and failed the application"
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
        return _when_unknown(report, capability, failures)
    if capability.verdict == "works":
        return FALSE_WORKS if failures else AGREES
    if not failures:
        return TOO_CAUTIOUS
    if capability.verdict == "breaks":
        return AGREES if "plain" in failures else WRONG_DEGREE
    if "plain" in failures and not _names_a_workaround(report, capability):
        return TOO_HOPEFUL
    return AGREES


def _when_unknown(report: Report, capability: Capability, failures: dict[str, str]) -> str:
    if failures and not report.complete:
        return STOPPED
    if failures and is_the_models_doing(capability.codes[:1]):
        return MODEL
    return UNKNOWN


def is_the_models_doing(codes: Iterable[str]) -> bool:
    return any(all_rules()[code].cause == "model" for code in codes)


def _names_a_workaround(report: Report, capability: Capability) -> bool:
    return any(
        finding.workaround and finding.workaround.removesuffix(".") in capability.condition
        for result in report.results
        for finding in result.findings
    )
