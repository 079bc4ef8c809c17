"""A report saved by release 0.1.0 has no capabilities or workarounds. This adds them."""

from __future__ import annotations

from dataclasses import replace

from ..config.names import TOKEN_LIMIT_FIELDS
from ..report.model import Finding, Report, Result
from ..verdicts.workarounds import with_workarounds
from .registry import all_probes, all_rules


def with_capabilities(report: Report) -> Report:
    """Each probe's capabilities and each finding's workaround. Nothing saved is changed."""
    exercised = {probe.name: probe.exercises for probe in all_probes()}
    results = [
        replace(
            result,
            exercises=exercised.get(result.probe, ()),
            findings=tuple(map(_with_declared_workaround, result.findings)),
        )
        for result in report.results
    ]
    field = report.settings.token_limit_field
    other = next(name for name in TOKEN_LIMIT_FIELDS if name != field)
    proven = with_workarounds(results, field, other)
    return replace(report, results=tuple(map(_with_workarounds_of, results, proven)))


def _with_declared_workaround(finding: Finding) -> Finding:
    rule = all_rules().get(finding.code)
    if rule is None:
        return finding
    return replace(finding, workaround=rule.workaround)


def _with_workarounds_of(saved: Result, proven: Result) -> Result:
    """Takes only the workarounds. `proven` may have lower severities, and the saved ones stay."""
    findings = [
        replace(finding, workaround=other.workaround)
        for finding, other in zip(saved.findings, proven.findings, strict=True)
    ]
    return replace(saved, findings=tuple(findings))
