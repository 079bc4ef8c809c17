"""A reply's body as one text, any part of which can be quoted without a secret.

A server that echoes a key may spread it over many deltas. So secrets are also looked for in
every series of pieces that a reader could join, and each piece of one is hidden.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise

from ...common.redact import Redactor, Span, merged, without
from ...http.exchange import Event
from ...http.footprint import raw_size
from ...wire.reply import Reply

_REACH = 128 * 1024  # how far around a quotation the other pieces of a key are looked for
# In a larger reply, a byte that is not UTF-8 is shown as U+FFFD, because escapes are slow.
_SPELT_OUT = 1024 * 1024
_STRING = r'"((?:[^"\\\n]+|\\.)*)'  # not closed, since an event may be cut short
_MEMBER = re.compile(r'"(\w{1,40})"\s{0,8}:\s{0,8}' + _STRING)
_POSITION = re.compile(r'index"\s{0,8}:\s{0,8}(\d{1,9})')
_DATA_LINE = re.compile(r"^data: (.+)", re.MULTILINE)
_TOKEN = re.compile(r'"(?:token"\s{0,8}:\s{0,8}' + _STRING + r'|bytes"\s{0,8}:\s{0,8}\[([\d\s,]*))')
_OUTPUT = {"content", "reasoning", "reasoning_content", "refusal", "arguments", "text", "delta"}
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


class Transcript:
    def __init__(self, reply: Reply, redact: Redactor) -> None:
        self.reply = reply
        self.redact = redact
        exchange = reply.exchange
        errors = "backslashreplace" if raw_size(exchange) <= _SPELT_OUT else "replace"
        blocks = [_written(event, errors) for event in exchange.events or ()]
        if blocks and "unterminated" in exchange.stream_flaws:
            blocks[-1] = blocks[-1].rstrip("\n")
        self._starts = [0, *accumulate(map(len, blocks))]
        self.description = _description(reply)  # stands in for a body that is not to be quoted
        self.text = ""
        if not self.description:
            self.text = "".join(blocks) or exchange.body.decode(errors=errors)

    def event(self, number: int) -> Span:
        """Where an event is, without the blank line after it."""
        start, end = self._starts[number : number + 2]
        if self.text.endswith("\n\n", start, end):
            end -= 2
        return start, end

    def quote(self, *cuts: int) -> list[str]:
        """The text between each two neighbouring positions."""
        return quote(self.text, self.redact, *cuts)


def quote(text: str, redact: Redactor, *cuts: int) -> list[str]:
    """Secrets are found before the text is cut, so that no cut leaves a part of one."""
    start = max(0, cuts[0] - _REACH)
    around = text[start : cuts[-1] + _REACH]
    spans = _secrets(around, redact) if redact else []
    return [without(around, spans, first - start, last - start) for first, last in pairwise(cuts)]


def is_binary(body: bytes) -> bool:
    """Text with a few damaged characters is still text."""
    start = body[:1024]
    odd = len(_CONTROLS.findall(start)) + start.decode(errors="replace").count("\ufffd")
    return odd > max(3, len(start) / 10) or start.startswith((b"\x89PNG", b"RIFF", b"\x1f\x8b"))


def _description(reply: Reply) -> str:
    body = reply.exchange.body
    if body and 300 <= (reply.status or 0) < 400:
        return f"[{len(body):,} bytes, left out since a redirect's body repeats its address]"
    return f"[{len(body):,} bytes of binary data]" if is_binary(body) else ""


def _written(event: Event, errors: str) -> str:
    lines = [f"event: {event.name}"] if event.name else []
    if event.data is not None:
        lines.append("data: " + event.data.decode(errors=errors).replace("\n", "\ndata: "))
    return "\n".join(lines or ["[an event with only an id or retry field]"]) + "\n\n"


def _secrets(text: str, redact: Redactor) -> list[Span]:
    spans = redact.spans(text, cut=True)
    for pieces in set(map(tuple, _series(text))):
        spans += _across(text, pieces, redact)
    if spans:  # log probabilities spell the same text again, among alternatives and as numbers
        spans += [found.span(found.lastindex or 0) for found in _TOKEN.finditer(text)]
    return merged(spans)


def _series(text: str) -> list[list[Span]]:
    """The ways to join pieces: by member, by member and index, all output, and all data.

    This reads the text and not its JSON, so it holds for any API and for events that do not parse.
    """
    series: dict[object, list[Span]] = defaultdict(list)
    start = 0
    for block in text.split("\n\n"):
        position = tuple(_POSITION.findall(block)[:4])
        for member in _MEMBER.finditer(text, start, start + len(block)):
            name, value = member[1], member.span(2)
            series[name].append(value)
            series[name, position].append(value)
            if name in _OUTPUT:
                series[None].append(value)
        start += len(block) + 2
    return [*series.values(), [line.span(1) for line in _DATA_LINE.finditer(text)]]


def _across(text: str, pieces: tuple[Span, ...], redact: Redactor) -> Iterator[Span]:
    """Finds secrets in the joined pieces, and gives the place of each part of one in the text."""
    joined = "".join(text[start:end] for start, end in pieces)
    offsets = [0, *accumulate(end - start for start, end in pieces)]  # of the pieces, in `joined`
    for first, last in redact.spans(joined, cut=True):
        first_piece = bisect_right(offsets, first) - 1
        last_piece = bisect_right(offsets, last - 1) - 1
        for number in range(first_piece, last_piece + 1):
            start, end = pieces[number]
            shift = start - offsets[number]
            yield max(start, first + shift), min(end, last + shift)
