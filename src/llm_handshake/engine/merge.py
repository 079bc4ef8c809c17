"""One set of results from several: repeated passes, and a gateway beside its upstream."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..catalogue.registry import all_rules
from ..report.model import (
    Finding,
    Origin,
    Repair,
    RequestRecord,
    Result,
    identity,
    is_worse,
    status_of,
)
from ..rules.run import UPSTREAM_STOPPED


def merge_passes(passes: Sequence[Sequence[Result]]) -> tuple[Result, ...]:
    return tuple(_merge(results) for results in zip(*passes, strict=True))


def _merge(results: Sequence[Result]) -> Result:
    """Every finding of any pass, with the number of passes that had it.

    The requests are those of the first pass, and those that show a finding of a later one.
    """
    ran = [result for result in results if result.status != "skip"]
    if len(results) == 1 or not ran:
        return results[0]
    runs: Counter[tuple[str, str]] = Counter()
    for result in ran:
        runs.update(_identities([result]))
    findings: dict[tuple[str, str], Finding] = {}
    requests = list(ran[0].requests)
    for result in ran:
        for finding in result.findings:
            key = identity(finding)
            if key in findings and not is_worse(finding, findings[key]):
                continue
            position = _added_to(requests, result.requests[finding.request])
            other = None
            if finding.compared_with is not None:
                other = _added_to(requests, result.requests[finding.compared_with])
            findings[key] = replace(finding, runs=runs[key], request=position, compared_with=other)
    merged = tuple(findings.values())
    return replace(
        ran[0], status=status_of(merged), findings=merged, requests=tuple(requests), runs=len(ran)
    )


def _added_to(requests: list[RequestRecord], record: RequestRecord) -> int:
    """Its position in the list, where it is added if it is new."""
    if record not in requests:
        requests.append(record)
    return requests.index(record)


def assign_origins(
    gateway: Sequence[Result], upstream: Sequence[Result], upstream_stop: Finding | None
) -> tuple[Result, ...]:
    """The gateway's results with an origin on each finding that allows one."""
    behind = {result.probe: result for result in upstream}
    # A fault that depends on the model may show in another probe on the other side.
    inherited = _identities(upstream)

    def origin(result: Result, finding: Finding) -> Origin | None:
        if finding.cause == "model" or not upstream:
            return None
        if identity(finding) in inherited:
            return "upstream"
        if result.probe in behind:
            is_cleared = _conclusive(behind[result.probe])
        else:  # it tests the key, and the upstream takes none
            is_cleared = upstream_stop is None
        return "gateway" if is_cleared else None

    results = []
    for result in gateway:
        findings = [replace(one, origin=origin(result, one)) for one in result.findings]
        results.append(replace(result, findings=tuple(findings)))
    if upstream_stop and identity(upstream_stop) not in _identities(gateway):
        _add_upstream_stop(results, upstream_stop)
    return tuple(results)


def _add_upstream_stop(results: list[Result], stop: Finding) -> None:
    """Adds a warning that the upstream's run stopped, to the first probe that ran."""
    warning = UPSTREAM_STOPPED.at("upstream", "a whole run", stop.code).for_report()
    for position, result in enumerate(results):
        if result.status != "skip":
            findings = (*result.findings, warning)
            results[position] = replace(result, findings=findings, status=status_of(findings))
            return


def repairs_of(gateway: Sequence[Result], upstream: Sequence[Result]) -> tuple[Repair, ...]:
    """The upstream's faults that do not get through the gateway."""
    in_front = {result.probe: result for result in gateway}
    passed_on = _identities(gateway)
    repairs = []
    for result in upstream:
        # A conditional probe may have run only on the upstream.
        if result.probe not in in_front or not _conclusive(in_front[result.probe]):
            continue
        for finding in result.findings:
            is_fault = finding.cause in ("server", "rejected") and finding.severity != "note"
            if is_fault and identity(finding) not in passed_on:
                repairs.append(Repair(result.probe, finding.code, finding.message))
    return tuple(repairs)


def _identities(results: Sequence[Result]) -> set[tuple[str, str]]:
    return {identity(finding) for result in results for finding in result.findings}


def _conclusive(other_side: Result) -> bool:
    """Whether the other side's result would have shown a fault, had there been one."""
    for finding in other_side.findings:
        is_unjudged = finding.cause == "model" or finding.code == "input_unproven"
        if is_unjudged or all_rules()[finding.code].effect != "none":
            return False
    return other_side.status != "skip"
