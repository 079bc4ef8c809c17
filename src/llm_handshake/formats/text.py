"""The report for a terminal, in ASCII, coloured when asked.

By default it is one screen, however much the run found. The capabilities are printed last, so
that they stay in view, but they get their lines first. The findings get the lines that are left:
the most important in full, and the others one line each. --verbose has no such limit.
"""

from __future__ import annotations

from ..common.redact import printable
from ..common.words import counted, listed
from ..report.model import Report, Result
from ..verdicts.folding import LABELS, Entry, fold, repairs, skips
from ..verdicts.scoring import worst_status
from . import answer, wording
from .terminal import PLAIN, Style, columns, paragraphs, verbatim
from .text_answer import table_lines
from .text_finding import FindingWriter

SCREEN = 60  # lines

_ANSWER_LINES = 28  # for the capabilities, at most
_MOST_IN_FULL = 3  # findings
_LEAST_ONE_LINERS = 8  # a second or third finding in full must leave room for so many others
_MOST_PROBE_ROWS = 16
_MOST_SIDE_LINES = 3  # for the skipped probes, and for a gateway's repairs
_MOST_MODELS = 3
_MOST_ABSENT = 4  # APIs and routes that are named
_VERDICT_WIDTH = len("limited  ")

Blocks = list[list[str]]


def render(report: Report, verbose: bool = False, style: Style = PLAIN) -> str:
    page = Page(report, verbose, style)
    top = [page.heading()]
    middle = [page.repairs(), page.adaptations(), page.skips(), page.totals(), page.clients()]
    end = [*page.agents(), page.remarks(), page.incomplete(), _next_step(report.next_command)]
    room = SCREEN - _height(top + middle + end)
    capabilities = page.capabilities(min(_ANSWER_LINES, room - page.least_for_findings()))
    room -= _height([capabilities])
    findings = page.findings(room)
    probes = page.probes(room - _height(findings))
    return paragraphs(
        [*top, probes, *findings, page.other_exchanges(), *middle, capabilities, *end]
    )


def finding_lines(report: Report, entry: Entry) -> list[str]:
    """One finding in full, for formats that embed plain text."""
    return FindingWriter(report, True, PLAIN).in_full(entry)


def _height(blocks: Blocks) -> int:
    """With the blank line after each block."""
    return sum(len(block) + 1 for block in blocks if block)


def _next_step(command: str) -> list[str]:
    if not command:
        return []
    title = "Next:"
    if "$OPENAI_BASE_URL" in command:
        title = "Next, with the base URL in OPENAI_BASE_URL:"
    return [title, *verbatim("  ", command)]


class Page:
    def __init__(self, report: Report, verbose: bool, style: Style) -> None:
        self.report = report
        self.verbose = verbose
        self.style = style
        self.writer = FindingWriter(report, verbose, style)
        self.table = answer.table_of(report, None if verbose else _MOST_ABSENT)
        self.problems = answer.problems(report, self.table)

    def heading(self) -> list[str]:
        rows = wording.facts(self.report, None if self.verbose else _MOST_MODELS)
        facts = [f"{label}: {text}" for label, text in rows]
        if self.verbose:
            facts += [f"{label}: {text}" for label, text in wording.provenance(self.report)]
            lines = [f"  {fact}" for fact in facts]
        else:
            lines = self.style.hang("  ", 2, "; ".join(facts)) if facts else []
        heading = "llm-handshake  " + self.style.paint(wording.address(self.report.target), "bold")
        return [heading, *(self.style.paint(line, "dim") for line in lines)]

    def probes(self, room: int) -> list[str]:
        """A row for each probe that ran. By default only in a short run, and where they fit."""
        ran = [result for result in self.report.results if result.status != "skip"]
        if self.verbose:
            return self._probe_rows(ran)
        if len(ran) > _MOST_PROBE_ROWS or all(map(_only_setup, ran)):
            return []
        rows = self._probe_rows(ran)
        return rows if len(rows) < room else []

    def _probe_rows(self, results: list[Result]) -> list[str]:
        style = self.style
        name_width = max((columns(result.probe) for result in results), default=0)
        time_width = max((columns(wording.metrics(result)) for result in results), default=0)
        lines = []
        for result in results:
            name, times = result.probe, wording.metrics(result)
            lead = f"{style.paint(result.status.upper(), result.status)}  "
            lead += style.paint(name, "") + " " * (name_width - columns(name) + 2)
            lead += style.paint(times, "dim") + " " * (time_width - columns(times) + 2)
            codes = listed(wording.codes(result), None if self.verbose else 2)
            lines += style.hang(lead, len("PASS") + name_width + time_width + 6, codes)
        return lines

    def least_for_findings(self) -> int:
        """The lines that the findings need: the first in full, and one that counts the others."""
        return _height([self.writer.described(entry) for entry in self.problems[:1]]) + 2

    def findings(self, room: int = SCREEN) -> Blocks:
        entries = self.problems
        if self.verbose:
            absences = [entry for entry in fold(self.report.results) if entry.is_absence]
            return [self.writer.in_full(entry) for entry in entries + absences]
        in_full: Blocks = []
        for entry in entries[:_MOST_IN_FULL]:
            # The exchange that --evidence adds is not counted: the user asked for it.
            height = _height([self.writer.described(entry)])
            others = min(len(entries) - len(in_full) - 1, _LEAST_ONE_LINERS)
            fits = height + others + 1 <= room
            is_first = not in_full
            if entry.is_harmless_note or not (fits or is_first):
                break
            in_full.append(self.writer.in_full(entry))
            room -= height
        return [*in_full, self._one_liners(entries[len(in_full) :], room - 1)]

    def _one_liners(self, entries: list[Entry], room: int) -> list[str]:
        if len(entries) <= max(room, 1):
            return self._worst_first(entries)
        shown = max(room - 1, 0)
        rest = entries[shown:]
        more = f"and {counted(len(rest), 'more finding')} with --verbose: {wording.by_label(rest)}"
        return [*self._worst_first(entries[:shown]), self.style.cut(more, 0)]

    def _worst_first(self, entries: list[Entry]) -> list[str]:
        ordered = sorted(entries, key=lambda entry: LABELS.index(entry.label))
        return [self.writer.one_line(entry) for entry in ordered]

    def repairs(self) -> list[str]:
        sentences = [
            f"{code}  {message} ({self._listed(probes)})"
            for (code, message), probes in repairs(self.report).items()
        ]
        return self._titled("Repaired by the gateway", self._side_lines("  ", 2, sentences))

    def adaptations(self) -> list[str]:
        """Never shortened: the user's application must adapt in the same way."""
        lines = []
        for sentence in self.report.adaptations:
            lines += self.style.hang("  ", 2, sentence, "  ")
        return self._titled(wording.ADAPTATIONS, lines)

    def remarks(self) -> list[str]:
        lines = self._side_lines("  ", 2, list(self.report.remarks))
        return self._titled(wording.remarks_title(self.report), lines)

    def skips(self) -> list[str]:
        reasons = skips(self.report, with_absent=self.verbose)
        sentences = [f"{self._listed(probes)}: {reason}" for reason, probes in reasons.items()]
        return self._side_lines(self.style.paint("SKIP", "skip") + "  ", len("SKIP  "), sentences)

    def _listed(self, probes: list[str]) -> str:
        return listed(probes, None if self.verbose else 2)

    def _side_lines(self, lead: str, indent: int, sentences: list[str]) -> list[str]:
        if not self.verbose and len(sentences) > _MOST_SIDE_LINES:
            shown = sentences[: _MOST_SIDE_LINES - 1]
            sentences = [*shown, f"and {len(sentences) - len(shown)} more lines with --verbose"]
        return [line for text in sentences for line in self.style.hang(lead, indent, text)]

    def other_exchanges(self) -> list[str]:
        if not self.verbose:
            return []
        lines = []
        for result in self.report.results:
            for request in result.requests:
                exchange = self.writer.exchange(request)
                if exchange:
                    lines += [self.style.paint(result.probe, "bold"), *exchange]
        return lines

    def totals(self) -> list[str]:
        report = self.report
        tone: str = worst_status(report.results) if report.results else ""
        if not report.complete:
            tone = self._tone_of_stop()
        # One colour for the whole line: escape codes inside it would defeat a search for it.
        counts, *others = wording.totals(report, with_score=self.verbose)
        return [self.style.paint(counts, tone), *others]

    def clients(self) -> list[str]:
        rows = answer.client_rows(self.report) if self.verbose else []
        width = max((len(name) for name, _, _ in rows), default=0)
        lines = []
        for name, verdict, exceptions in rows:
            painted = self.style.paint(verdict.ljust(_VERDICT_WIDTH), answer.tone(verdict))
            lead = f"  {name:<{width}}  {painted}"
            lines += self.style.hang(lead, width + 4 + _VERDICT_WIDTH, exceptions)
        return self._titled("Clients", lines)

    def capabilities(self, room: int) -> list[str]:
        if not self.table.lines:
            return []
        title = self.style.hang("", 0, self.table.title)
        most = None if self.verbose else room - _height([title])
        lines = table_lines(self.table.lines, self.style, most)
        return [*(self.style.paint(line, "bold") for line in title), *lines]

    def agents(self) -> Blocks:
        return [
            [*self.style.hang("", 0, sentence), *(f"  {printable(line)}" for line in lines)]
            for sentence, lines in answer.agent_notes(self.report)
        ]

    def incomplete(self) -> list[str]:
        sentence = wording.incomplete(self.report)
        lines = self.style.hang("", 0, sentence) if sentence else []
        return [self.style.paint(line, self._tone_of_stop()) for line in lines]

    def _tone_of_stop(self) -> str:
        return "warn" if self.report.interrupted else "fail"

    def _titled(self, title: str, lines: list[str]) -> list[str]:
        if not lines:
            return []
        return [self.style.paint(title, "bold"), *lines]


def _only_setup(result: Result) -> bool:
    return result.status == "fail" and {finding.cause for finding in result.findings} == {"setup"}
