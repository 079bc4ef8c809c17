"""One finding as a bug report for the server's authors, in text or Markdown."""

from __future__ import annotations

import re

from ..common.errors import InputError
from ..common.words import listed
from ..report.model import Report
from ..verdicts.folding import Entry, fold
from . import finding_wording, markup, reproduction, wording
from .terminal import PLAIN, Style, inert_lines, paragraphs, verbatim
from .text_finding import FindingWriter

FORMATS = ("text", "markdown")
MOST_LINES = 59

_MOST_OTHER_CASES = 3
_LEAST_REPLY_LINES = 3
_VARIABLE = re.compile(r"""(?:"|Bearer |: )\$\{?([A-Z][A-Z0-9_]+)""")
_NO_EVIDENCE = "To add the server's reply, run the check again with --evidence."


class BugReport:
    """It shows the case that is easiest to reproduce, and names the others."""

    def __init__(self, report: Report, code: str) -> None:
        self.report = report
        entries = [
            entry for entry in fold(report.results, skipped=True) if entry.finding.code == code
        ]
        if not entries:
            raise _not_found(report, code)
        self.entry = Entry([entries[0].example])
        cases = [case for entry in entries for case in entry.cases]
        self.other_cases = cases[1:]  # the first is the example

    def render(self, format: str, verbose: bool = False, style: Style = PLAIN) -> str:
        """Unless `verbose`, the reply is shortened until the page fits in MOST_LINES."""

        def page(reply: str) -> str:
            if format == "markdown":
                return self._markdown(reply)
            return self._text(reply, style)

        reply = self._reply()
        excess = page(reply).count("\n") - MOST_LINES
        if excess > 0 and not verbose:
            reply = _shortened(reply, excess)
        return page(reply)

    def _rows(self) -> list[wording.Row]:
        rows = [("probe", self.entry.probes[0]), *finding_wording.details(self.entry)]
        others = [finding_wording.other_case(case, self.entry.finding) for case in self.other_cases]
        if len(others) > _MOST_OTHER_CASES:
            others[_MOST_OTHER_CASES:] = [f"and {len(others) - _MOST_OTHER_CASES} more"]
        return rows + wording.labelled("also", others)

    def _environment(self) -> list[wording.Row]:
        rows = [("endpoint", wording.address(self.report.target)), *wording.facts(self.report)]
        rows += [row for row in wording.provenance(self.report) if row[0] in ("made", "tool")]
        return rows

    def _script(self) -> str:
        script = "\n".join(reproduction.titled_commands(self.entry))
        variables = list(dict.fromkeys(_VARIABLE.findall(script)))
        if variables:
            return f"# First set {', '.join(variables)}\n{script}"
        return script

    def _reply(self) -> str:
        request = self.entry.example.request
        if not request or not request.evidence:
            return ""
        _, reply = reproduction.exchange(request)[-1]
        return reply

    def _advice(self) -> list[str]:
        has_evidence = any(one.evidence for one in self.entry.example.result.requests)
        return [] if has_evidence else [_NO_EVIDENCE]

    def _text(self, reply: str, style: Style) -> str:
        writer = FindingWriter(self.report, False, style)
        script = self._script()
        environment = [style.paint(f"{label}: {text}", "") for label, text in self._environment()]
        return paragraphs(
            [
                writer.title(self.entry) + writer.rows(self._rows()) + writer.excerpt(self.entry),
                inert_lines(script) if script else [],
                ["The reply:", *verbatim("  | ", reply)] if reply else self._advice(),
                environment,
            ]
        )

    def _markdown(self, reply: str) -> str:
        finding = self.entry.finding
        blocks = [
            [f"## {markup.code(finding.code)}: {markup.prose(finding.message)}"],
            markup.bullets(self._rows()),
        ]
        if finding.excerpt:
            blocks.append(markup.excerpt_block(finding.excerpt))
        script = self._script()
        if script:
            blocks += [["### Reproduce"], markup.block(script, "sh")]
        if reply:
            blocks += [["### Reply"], markup.block(reply, "http")]
        else:
            blocks.append([markup.escape(line) for line in self._advice()])
        return paragraphs([*blocks, ["### Environment"], markup.facts(self._environment())])


def _shortened(text: str, excess: int) -> str:
    """Takes `excess` lines out of the middle. The excerpt still shows the offending place."""
    lines = inert_lines(text)
    kept = max(len(lines) - excess - 1, _LEAST_REPLY_LINES)
    if kept + 1 >= len(lines):
        return text
    tail = kept // 3
    gap = f"[{len(lines) - kept} lines left out]"
    return "\n".join([*lines[: kept - tail], gap, *lines[-tail:]])


def _not_found(report: Report, code: str) -> InputError:
    codes = list(dict.fromkeys(entry.finding.code for entry in fold(report.results, skipped=True)))
    if not codes:
        return InputError(f"the report has no findings, so none with the code {code!r}")
    return InputError(f"the report has no finding {code!r}; it has {listed(codes, 12)}")
