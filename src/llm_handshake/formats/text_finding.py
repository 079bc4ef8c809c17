"""A finding for a terminal: in full, or on one line."""

from __future__ import annotations

from ..common.words import listed
from ..report.completeness import cost_only_its_probe
from ..report.model import Report, RequestRecord
from ..verdicts.folding import Entry
from . import finding_wording, reproduction, wording
from .terminal import Style, columns, excerpt_lines, inert_lines, verbatim

# Of a long request or reply, so many lines are shown from the start and from the end.
_HEAD_LINES = 14
_TAIL_LINES = 5
_MARGIN = " " * 6
_LABEL_WIDTH = 12
_MOST_LISTED = 3  # probes or places of one finding, without --verbose


class FindingWriter:
    def __init__(self, report: Report, verbose: bool, style: Style) -> None:
        self.report = report
        self.verbose = verbose
        self.style = style
        # The exchanges shown so far. Several findings may share one.
        self._shown: set[tuple[wording.Row, ...]] = set()

    def one_line(self, entry: Entry) -> str:
        origin = entry.finding.origin
        tags = finding_wording.tags(entry, self.report, brief=True)
        marks = "".join(f"[{tag}] " for tag in filter(None, (origin, *tags)))
        used = columns(f"{self._word(entry)}  {entry.finding.code}  ")
        return f"{self._lead(entry)}  {self.style.cut(marks + entry.finding.message, used)}"

    def in_full(self, entry: Entry) -> list[str]:
        """With the request, the reply and the commands, as far as they were asked for."""
        lines = self.described(entry)
        if entry.example.request:
            lines += self.exchange(entry.example.request)
        if not self.verbose:
            return lines
        for label, command in reproduction.commands(entry):
            # Later lines are not indented: they may be inside a quoted string.
            first, *rest = inert_lines(command)
            lines += [self._label(label) + first, *rest]
        return lines

    def described(self, entry: Entry) -> list[str]:
        """The title, the details and the excerpt."""
        most = None if self.verbose else _MOST_LISTED
        rows = finding_wording.details(entry, most, self.report.for_clients)
        if entry.label == "setup":
            lines = [self._stop(entry)]
            if not self.verbose:
                rows = [(label, text) for label, text in rows if label in ("fix", "origin", "")]
        else:
            lines = self.title(entry)
            label = "probes" if len(entry.probes) > 1 else "probe"
            rows = [(label, listed(entry.probes, most)), *rows]
        return lines + self.rows(rows) + self.excerpt(entry)

    def title(self, entry: Entry) -> list[str]:
        tags = "".join(f"  [{tag}]" for tag in finding_wording.tags(entry, self.report))
        return [
            self._lead(entry) + self.style.paint(tags, "dim"),
            *self.style.hang(_MARGIN, len(_MARGIN), entry.finding.message),
        ]

    def rows(self, rows: list[wording.Row]) -> list[str]:
        lines = []
        for label, text in rows:
            if text.startswith("`") and label in ("where", "also", ""):
                text = text.replace("`", "")
            lines += self.style.hang(self._label(label), len(_MARGIN) + _LABEL_WIDTH, text, "  ")
        return lines

    def excerpt(self, entry: Entry) -> list[str]:
        excerpt = entry.example.finding.excerpt
        if not excerpt:
            return []
        quoted, carets = excerpt_lines(excerpt)
        return [self._label("at") + quoted, self._label("") + self.style.paint(carets, entry.label)]

    def exchange(self, request: RequestRecord) -> list[str]:
        """Nothing without --evidence, or if it has been shown."""
        messages = tuple(reproduction.exchange(request))
        if messages in self._shown:
            return []
        self._shown.add(messages)
        lines = []
        for label, message in messages:
            quoted = verbatim(_MARGIN + "  | ", message)
            hidden = len(quoted) - _HEAD_LINES - _TAIL_LINES
            if hidden > 1 and not self.verbose:
                gap = f"{_MARGIN}  ... {hidden} more lines with --verbose"
                quoted[_HEAD_LINES:-_TAIL_LINES] = [gap]
            lines += [_MARGIN + self.style.paint(label, "dim"), *quoted]
        return lines

    def _stop(self, entry: Entry) -> str:
        message = entry.finding.message
        if entry.finding.seen:
            message += f" ({entry.finding.seen})"
        return f"{self._lead(entry)}  {self.style.paint(message, '')}"

    def _lead(self, entry: Entry) -> str:
        word = self.style.paint(self._word(entry), entry.label)
        return f"{word}  {self.style.paint(entry.finding.code, 'bold')}"

    def _label(self, label: str) -> str:
        return _MARGIN + self.style.paint(label, "dim") + " " * (_LABEL_WIDTH - len(label))

    def _word(self, entry: Entry) -> str:
        if entry.label != "setup":
            return entry.label.upper()
        return "FAIL" if cost_only_its_probe(entry.finding, self.report) else "STOP"
