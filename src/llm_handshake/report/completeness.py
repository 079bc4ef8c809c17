"""What the results alone say about whether a run was complete."""

from __future__ import annotations

from collections.abc import Sequence

from .model import Finding, Report, Result

# The findings after which release 0.1.0 sent nothing more.
_STOPPING_CODES = (
    "connection_closed",
    "connection_failed",
    "cost_limit_reached",
    "dns_failed",
    "not_http",
    "proxy_failed",
    "quota_exhausted",
    "rate_limited",
    "server_unavailable",
    "timeout",
    "tls_failed",
    "tls_hostname",
    "tls_untrusted",
    "upstream_stopped",
)
_TRANSIENT_CODES = ("connection_closed", "rate_limited", "server_unavailable", "timeout")


def setup_failure(result: Result) -> Finding | None:
    """The problem with the address, key, model or quota that kept a probe from the server."""
    for finding in result.findings:
        if finding.cause == "setup" and finding.severity == "fail":
            return finding
    return None


def lost_probes(report: Report) -> list[str]:
    """Each probe that a temporary failure kept from being judged, with that failure's code."""
    if report.kind != "check":
        return []
    return [
        f"{result.probe} ({finding.code})"
        for result in report.results
        for finding in result.findings
        if finding.code in _TRANSIENT_CODES
    ]


def cost_only_its_probe(finding: Finding, report: Report) -> bool:
    """Whether it is a temporary failure, after which the run went on to its end."""
    return report.kind == "check" and report.complete and finding.code in _TRANSIENT_CODES


def nothing_reached(results: Sequence[Result]) -> str:
    """Why no probe got through to the server. Empty when one did."""
    ran = [result for result in results if result.status != "skip"]
    if not ran or not all(map(setup_failure, ran)):
        return ""
    return f"nothing could be judged, because of {_first_code(ran)}"


def nothing_answered(results: Sequence[Result]) -> str:
    """As `nothing_reached`, for a live endpoint, which has more ways to give no evidence."""
    failed = [result for result in results if result.status == "fail"]
    statuses = [request.status for result in results for request in result.requests]
    if failed and statuses and all(status and status >= 500 for status in statuses):
        return f"every request got a server error ({_first_code(failed)})"
    # A model list that answers says nothing of the model.
    inference = [
        result
        for result in results
        if result.status != "skip" and any(request.inference for request in result.requests)
    ]
    if inference and all(map(_only_thought, inference)):
        return "nothing could be judged, because of reasoning_budget"
    return nothing_reached(results) or nothing_reached(inference)


def _only_thought(result: Result) -> bool:
    return any(finding.code == "reasoning_budget" for finding in result.findings)


def stop_shown_by(report: Report) -> str:
    """Why a saved run stopped, for a report that does not say whether it is complete."""
    if report.kind != "check":
        return nothing_reached(report.results)
    for result in report.results:
        if result.reason.startswith("stopped after "):
            return result.reason
    # Nothing is skipped when the stop comes in the last probe, in a later run or on the upstream.
    for result in report.results:
        for finding in result.findings:
            if finding.code in _STOPPING_CODES:
                return f"stopped after {finding.code} in {result.probe}"
    return nothing_answered(report.results)


def _first_code(results: Sequence[Result]) -> str:
    codes = (finding.code for result in results for finding in result.findings)
    return next(codes, "a failure")
