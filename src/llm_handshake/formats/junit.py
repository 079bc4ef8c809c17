"""JUnit XML as GitLab and Jenkins read it: a test case for each probe."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..common.redact import printable
from ..report.model import Report, Result
from ..verdicts.folding import fold
from ..verdicts.scoring import score, tally, without_ignored
from . import answer, wording
from .text import finding_lines


def render(report: Report, verbose: bool = False) -> str:
    counts = tally(map(without_ignored, report.results))
    errors = 0 if report.complete else 1
    totals = {
        "tests": str(len(report.results) + errors),
        "failures": str(counts["fail"]),
        "errors": str(errors),
        "time": _seconds(report.totals.duration_ms),
    }
    root = Element("testsuites", name="llm-handshake", attrib=totals)
    suite = _add(
        root, "testsuite", name=wording.title(report.target), skipped=str(counts["skip"]), **totals
    )
    if report.created:
        # The JUnit schema allows no time zone.
        suite.set("timestamp", printable(report.created[:19]))
    properties = _add(suite, "properties")
    if report.complete:
        _add(properties, "property", name="score", value=str(score(report).value))
    for name, value in wording.facts(report) + wording.provenance(report):
        _add(properties, "property", name=name, value=value)
    for result in report.results:
        _add_case(suite, result, report)
    closing = _capabilities(report) + wording.totals(report)
    if not report.complete:
        _add_incomplete(suite, report)
        closing.insert(0, wording.incomplete(report))
    _add(suite, "system-out").text = "\n".join(map(printable, closing))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}\n'


def _capabilities(report: Report) -> list[str]:
    table = answer.table_of(report)
    lines = [f"{line.verdict}: {line.text}" for line in table.lines]
    return [table.title, *lines] if lines else []


def _add_case(suite: Element, result: Result, report: Report) -> None:
    time = _seconds(result.metrics.get("duration_ms", 0))
    case = _add(
        suite,
        "testcase",
        classname=f"llm-handshake.{result.area}",
        name=result.probe,
        time=time,
    )
    details = "\n\n".join("\n".join(finding_lines(report, entry)) for entry in fold((result,)))
    # A probe whose failures are all ignored must not fail the build.
    gated = without_ignored(result)
    if gated.status == "fail":
        failures = [finding for finding in gated.findings if finding.severity == "fail"]
        message = " ".join(dict.fromkeys(finding.message for finding in failures))
        kind = ",".join(dict.fromkeys(finding.code for finding in failures))
        _add(case, "failure", message=message, type=kind).text = details
    elif gated.status == "skip":
        _add(case, "skipped", message=result.reason)
    elif details:
        _add(case, "system-out").text = details


def _add_incomplete(suite: Element, report: Report) -> None:
    """Skipped cases and ignored failures alone would leave the build green."""
    case = _add(suite, "testcase", classname="llm-handshake.run", name="complete", time="0.000")
    _add(case, "error", message=wording.incomplete(report), type="incomplete")


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    # ElementTree escapes markup, but lets through control characters that XML forbids.
    return SubElement(parent, tag, {name: printable(value) for name, value in attributes.items()})


def _seconds(ms: float) -> str:
    return f"{ms / 1000:.3f}"
