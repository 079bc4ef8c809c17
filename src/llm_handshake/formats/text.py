"""The report for a terminal: short by default, in ASCII, coloured when asked."""

from __future__ import annotations

from ..common.words import listed
from ..report.model import Report, RequestRecord, Result
from ..verdicts.client_verdicts import client_verdicts
from ..verdicts.folding import Entry, fold, repairs, skips
from ..verdicts.scoring import by_area, tally, worst_status
from . import wording
from .terminal import PLAIN, Style, columns, excerpt_lines, inert_lines, paragraphs

_MOST_PROBE_ROWS = 16  # a longer list is shown by area
_HEAD_LINES, _TAIL_LINES = 14, 5  # of a long request or reply
_MARGIN = " " * 6
_LABEL_WIDTH = 10


def render(report: Report, verbose: bool = False, style: Style = PLAIN) -> str:
    page = Page(report, verbose, style)
    return paragraphs(
        [
            page.heading(),
            page.overview(),
            *page.findings(),
            page.repairs(),
            page.adaptations(),
            page.skips(),
            page.other_exchanges(),
            page.totals(),
            page.clients(),
            _next_step(report.next_command),
        ]
    )


def _next_step(command: str) -> list[str]:
    if not command:
        return []
    title = "Next:"
    if "$OPENAI_BASE_URL" in command:
        title = "Next, with the base URL in OPENAI_BASE_URL:"
    return [title, *_verbatim("  ", command)]


def finding_lines(report: Report, entry: Entry) -> list[str]:
    """One finding in full, for formats that embed plain text."""
    return Page(report, True, PLAIN).entry(entry)


class Page:
    def __init__(self, report: Report, verbose: bool, style: Style) -> None:
        self.report = report
        self.verbose = verbose
        self.style = style
        self.most = None if verbose else 5
        # The exchanges shown so far. Several findings may share one.
        self.shown: set[tuple[wording.Row, ...]] = set()

    def heading(self) -> list[str]:
        facts = wording.facts(self.report)
        if self.verbose:
            facts += wording.provenance(self.report)
        heading = "llm-handshake  " + self.style.paint(wording.address(self.report.target), "bold")
        return [heading, *(self.style.paint(f"  {label}: {text}", "dim") for label, text in facts)]

    def overview(self) -> list[str]:
        results = self.report.results
        ran = [result for result in results if result.status != "skip"]
        if not self.verbose and all(_only_setup(result) for result in ran):
            return []  # the setup finding is shown instead
        if self.verbose or len(results) <= _MOST_PROBE_ROWS:
            return self._columns(
                [(r.status, r.probe, wording.metrics(r), wording.codes(r)) for r in ran]
            )
        return self._columns([_area_row(name, group) for name, group in by_area(results).items()])

    def _columns(self, rows: list[tuple[str, str, str, list[str]]]) -> list[str]:
        names = max((columns(row[1]) for row in rows), default=0)
        middles = max((columns(row[2]) for row in rows), default=0)
        lines = []
        for status, name, middle, problems in rows:
            lead = f"{self.style.paint(status.upper(), status)}  {self.style.paint(name, '')}"
            lead += " " * (names - columns(name) + 2) + self.style.paint(middle, "dim")
            lead += " " * (middles - columns(middle) + 2)
            lines += self.style.hang(
                lead,
                len(_MARGIN) + names + middles + 4,
                listed(problems, None if self.verbose else 2),
            )
        return lines

    def findings(self) -> list[list[str]]:
        """A block for each finding, and then one for the notes that harm nobody."""
        entries = fold(self.report.results)
        blocks, notes = [], []
        for entry in entries:
            if self.verbose or entry.label != "note" or entry.harms():
                blocks.append(self.entry(entry))
            else:
                notes += self.note(entry)
        return [*blocks, notes]

    def entry(self, entry: Entry) -> list[str]:
        finding, style = entry.finding, self.style
        word = "STOP" if entry.label == "setup" else entry.label.upper()
        lead = f"{style.paint(word, entry.label)}  {style.paint(finding.code, 'bold')}"
        rows = wording.details(entry, self.most)
        if entry.label == "setup":
            seen = f" ({finding.seen})" if finding.seen else ""
            lines = [f"{lead}  {style.paint(finding.message + seen, '')}"]
            if not self.verbose:
                rows = [(label, text) for label, text in rows if label in ("fix", "origin", "")]
        else:
            tags = "".join(f"  [{tag}]" for tag in wording.tags(entry, self.report))
            lines = [
                lead + style.paint(tags, "dim"),
                *style.hang(_MARGIN, len(_MARGIN), finding.message),
            ]
            rows = [
                ("probes" if len(entry.probes) > 1 else "probe", listed(entry.probes, self.most)),
                *rows,
            ]
        for label, text in rows:
            if text.startswith("`") and label in ("where", ""):
                text = text.replace("`", "")
            lines += style.hang(self._label(label), len(_MARGIN) + _LABEL_WIDTH, text, "  ")
        return lines + self._evidence(entry)

    def _evidence(self, entry: Entry) -> list[str]:
        lines = []
        excerpt = entry.example.finding.excerpt
        if excerpt:
            quoted, carets = excerpt_lines(excerpt.before, excerpt.mark, excerpt.after)
            lines += [
                self._label("at") + quoted,
                self._label("") + self.style.paint(carets, entry.label),
            ]
        if entry.example.request:
            lines += self._exchange(entry.example.request)
        if not self.verbose:
            return lines
        for label, command in wording.commands(entry):
            # Later lines are not indented: they may be inside a quoted string.
            first, *rest = inert_lines(command)
            lines += [self._label(label) + first, *rest]
        return lines

    def _exchange(self, request: RequestRecord) -> list[str]:
        messages = tuple(wording.exchange(request))
        if messages in self.shown:
            return []
        self.shown.add(messages)
        lines = []
        for label, message in messages:
            quoted = _verbatim(_MARGIN + "  | ", message)
            hidden = len(quoted) - _HEAD_LINES - _TAIL_LINES
            if hidden > 1 and not self.verbose:
                quoted[_HEAD_LINES:-_TAIL_LINES] = [
                    f"{_MARGIN}  ... {hidden} more lines with --verbose"
                ]
            lines += [_MARGIN + self.style.paint(label, "dim"), *quoted]
        return lines

    def _titled(self, title: str, lines: list[str]) -> list[str]:
        if not lines:
            return []
        return [self.style.paint(title, "bold"), *lines]

    def _label(self, label: str) -> str:
        return _MARGIN + self.style.paint(label, "dim") + " " * (_LABEL_WIDTH - len(label))

    def _line(self, word: str, tone: str, text: str) -> list[str]:
        return self.style.hang(self.style.paint(word, tone) + "  ", len(word) + 2, text)

    def note(self, entry: Entry) -> list[str]:
        finding = entry.finding
        tags = [*filter(None, [finding.origin]), *wording.tags(entry, self.report)]
        where = listed([path for path in entry.places if path], 2) or listed(entry.probes, 2)
        return self._line(
            "NOTE", "note", f"{finding.code}  {finding.message} ({'; '.join([where, *tags])})"
        )

    def repairs(self) -> list[str]:
        lines = []
        for (code, message), probes in repairs(self.report).items():
            lines += self.style.hang("  ", 2, f"{code}  {message} ({listed(probes, self.most)})")
        return self._titled("Repaired by the gateway", lines)

    def adaptations(self) -> list[str]:
        lines = []
        for sentence in self.report.adaptations:
            lines += self.style.hang("  ", 2, sentence)
        return self._titled(wording.ADAPTATIONS, lines)

    def skips(self) -> list[str]:
        lines = []
        for reason, probes in skips(self.report).items():
            lines += self._line("SKIP", "skip", f"{listed(probes, self.most)}: {reason}")
        return lines

    def other_exchanges(self) -> list[str]:
        if not self.verbose:
            return []
        lines = []
        for result in self.report.results:
            for request in result.requests:
                exchange = self._exchange(request)
                if exchange:
                    lines += [self.style.paint(result.probe, "bold"), *exchange]
        return lines

    def totals(self) -> list[str]:
        report = self.report
        # Painted as a whole, so that the line can be found as it stands.
        tone = worst_status(report.results) if report.results else ""
        lines = []
        if not report.complete:
            tone = "warn" if report.interrupted else "fail"
            lines.append(self.style.paint(wording.incomplete(report), tone))
        counts, *others = wording.totals(report)
        return [*lines, self.style.paint(counts, tone), *others]

    def clients(self) -> list[str]:
        verdicts = client_verdicts(self.report)
        stopped = not self.report.complete or any(map(_only_setup, self.report.results))
        if (
            stopped
            and not self.verbose
            and all(client.verdict == "works" for client in verdicts.values())
        ):
            return []  # "works" would be said of the little that came before the stop
        width = max(map(len, verdicts), default=0)
        indent = width + 13
        longest = max(
            (len(wording.verdict_line(client)) for client in verdicts.values()), default=0
        )
        brief = not self.verbose and indent + longest > self.style.width
        lines = []
        for name, client in verdicts.items():
            lead = f"  {name:<{width}}  " + self.style.paint(f"{client.verdict:<9}", client.verdict)
            lines += self.style.hang(lead, indent, wording.verdict_line(client, brief))
        return self._titled("Clients, on the features probed", lines)


def _area_row(area: str, results: list[Result]) -> tuple[str, str, str, list[str]]:
    counts = ", ".join(f"{count} {status}" for status, count in tally(results).items() if count)
    problems = [
        result.probe for status in ("fail", "warn") for result in results if result.status == status
    ]
    return worst_status(results), area, counts, problems


def _only_setup(result: Result) -> bool:
    return result.status == "fail" and {finding.cause for finding in result.findings} == {"setup"}


def _verbatim(margin: str, text: str) -> list[str]:
    return [(margin + line).rstrip() for line in inert_lines(text)]
