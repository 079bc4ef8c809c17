"""Keeps secrets out of text, and control characters out of terminals.

A server may repeat a key in part, in another case, or escaped. So a Redactor looks for more than
the exact value:

- A key is hidden wherever any 16 of its characters stand in a row, in its own, lower or upper case.
- A key that could be an ordinary word, such as "ollama", is hidden only after a label such as
  "Bearer". Hiding it everywhere would damage the text, and would show what the word is.
- A private text, such as a URL's path, is hidden only as a whole.

Each search runs on the text as it is, and again with its JSON, URL and HTML escapes decoded. The
result is a list of spans in the original text, so that a caller can quote any part of it safely.
The time is linear in the text's size, because the server chooses the text.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

REDACTED = "[redacted]"

Span = tuple[int, int]  # start and end, as in a slice

_SHORTEST_PIECE = 16  # this much of a key is hidden even without the rest
_SHORTEST_START = 6  # and this much of its start, at the end of a text that was cut off
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token) +")
# What stands before a key, as in `Bearer x`, `"api_key": "x"` or `key provided: x`.
_LABEL = (
    r"""(?i:bearer|key(?: provided)?(?:\\?["']? ?[:=])?"""
    r"""|(?:password|passwd|passphrase|secret|token|cookie|authorization)\\?["']? ?[:=])"""
    r""" ?\\?["'`]?(?<![\w-])"""
)
# Keys that are known by their prefix, and JSON Web Tokens.
_KNOWN_KEY = (
    r"(?<![A-Za-z0-9])(?:"
    r"(?:sk-|gsk_|hf_|xai-|nvapi-|pplx-|csk-|r8_|gh[pousr]_|github_pat_)(?=[a-z_-]*[A-Z0-9])"
    r"[\w-]{12,}|AIza[\w-]{30,}|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
)
# One escaped character. JSON that is nested in JSON has several backslashes.
_ESCAPE = (
    r"(?:\\{1,8}u00|%(?:25)?|(?P<html>&#[xX]0{0,2}))(?P<hex>[2-7][0-9A-Fa-f])(?(html);)"
    r"|&#0?(?P<decimal>[0-9]{2,3});"
    r"|&(?P<entity>amp|lt|gt|quot|apos);"
    r"""|\\{1,8}(?P<plain>[/"'\\])"""
)
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
# C0 and C1 controls, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class Redactor:
    """Call it with a text, and it replaces each secret and each private text."""

    def __init__(self, secrets: Iterable[str], private: Iterable[str] = ()) -> None:
        self._secrets: set[str] = set()
        for secret in secrets:
            without_scheme = _SCHEME.sub("", secret, count=1)
            self._secrets.update((secret, without_scheme))
        self._secrets.discard("")
        self._private = {text for text in private if text}
        self._words = {secret for secret in self._secrets if is_ordinary_word(secret)}
        self._keys: set[str] = set()
        for key in self._secrets - self._words:
            # Header values and media types often come back in one case.
            self._keys.update((key, key.lower(), key.upper()))

    def __bool__(self) -> bool:
        return bool(self._secrets or self._private)

    def __call__(self, text: str) -> str:
        return without(text, self.spans(text), 0, len(text))

    def also(self, private: Iterable[str]) -> Redactor:
        """A Redactor that hides these private texts too."""
        return Redactor(self._secrets, (*self._private, *private))

    def spans(self, text: str, cut: bool = False) -> list[Span]:
        """Where the secrets are, in order. With `cut`, the text may stop in the middle of one."""
        found = list(self._find(text, cut))
        if self and ("\\" in text or "%" in text or "&" in text):
            decoded = _Decoded(text)
            for start, end in self._find(decoded.text, cut):
                found.append((decoded.original_position(start), decoded.original_position(end)))
        return merged(found)

    def _find(self, text: str, cut: bool) -> Iterator[Span]:
        for private in self._private:
            yield from _whole_matches(private, text)
        for key in self._keys:
            yield from _pieces(key, text)
            if cut:
                yield from _starts_at_end(key, text)
        for word in self._words:
            yield from _labelled_matches(word, text)


class _Decoded:
    """A text with its escapes decoded, and the way back to positions in the original."""

    def __init__(self, original: str) -> None:
        # From _positions[n] on, the original is _shifts[n] characters ahead.
        self._positions = [0]
        self._shifts = [0]
        self.text = re.sub(_ESCAPE, self._decode, original)

    def original_position(self, position: int) -> int:
        return position + self._shifts[bisect_right(self._positions, position) - 1]

    def _decode(self, escape: re.Match[str]) -> str:
        shift = self._shifts[-1] + len(escape[0]) - 1
        self._shifts.append(shift)
        self._positions.append(escape.end() - shift)
        if escape["hex"]:
            return chr(int(escape["hex"], 16))
        if escape["decimal"]:
            return chr(int(escape["decimal"]))
        if escape["entity"]:
            return _ENTITIES[escape["entity"]]
        return escape["plain"]


def looks_like_key(word: str) -> bool:
    """Whether a word that was given as a name or a number may be a key, and must not be shown."""
    return len(word) >= 20 and sum(map(str.isdigit, word)) >= 3


def has_known_key(text: str) -> bool:
    """Whether the text holds a key in a form that a well-known provider issues."""
    return re.search(_KNOWN_KEY, text) is not None


def without_known_keys(text: str) -> str:
    return re.sub(_KNOWN_KEY, REDACTED, text)


def is_ordinary_word(secret: str) -> bool:
    """Whether a secret is short enough to be ordinary text, as "x" and "ollama" are."""
    has_digits_and_letters = any(map(str.isdigit, secret)) and any(map(str.isalpha, secret))
    if has_digits_and_letters:
        return len(secret) < 6
    return len(secret) < 8


def _whole_matches(private: str, text: str) -> Iterator[Span]:
    """Each place where the private text is not just the start of a longer word."""
    start = text.find(private)
    while start >= 0:
        end = start + len(private)
        if not text[end : end + 1].isalnum():
            yield start, end
        start = text.find(private, start + 1)


def _labelled_matches(word: str, text: str) -> Iterator[Span]:
    if word in text:
        for match in re.finditer(rf"{_LABEL}({re.escape(word)})(?![\w-])", text):
            yield match.span(1)


def _starts_at_end(key: str, text: str) -> Iterator[Span]:
    for length in range(_SHORTEST_START, _SHORTEST_PIECE):
        if text.endswith(key[:length]):
            yield len(text) - length, len(text)


def _pieces(key: str, text: str) -> Iterator[Span]:
    """Each place where the text has a long enough piece of the key."""
    size = min(len(key), _SHORTEST_PIECE)
    regions = _regions_to_search(key, text, size)
    if not regions:
        return
    pieces = {key[at : at + size] for at in range(len(key) - size + 1)}
    for start, end in regions:
        # One byte for each position: 1 where a piece starts.
        starts = bytes(text[at : at + size] in pieces for at in range(start, end))
        for run in re.finditer(b"\1+", starts):
            yield start + run.start(), start + run.end() + size - 1


def _regions_to_search(key: str, text: str, size: int) -> list[Span]:
    """Where a piece of this size could start. For nearly every text, nowhere.

    Cut the key into blocks of half that size, and every piece holds a whole block. Looking for the
    blocks is fast. The regions are merged, so that each position is tried only once.
    """
    half = size // 2
    blocks = {key[at : at + half] for at in range(0, len(key) - half + 1, half)}
    regions = []
    for block in blocks:
        if block in text:
            for match in re.finditer(f"(?:{re.escape(block)})+", text):
                regions.append((max(match.start() - size, 0), match.end() + half))
    return merged(regions)


def merged(spans: Iterable[Span]) -> list[Span]:
    """The spans in order. Those that overlap or touch are joined."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            last_start, last_end = joined[-1]
            joined[-1] = last_start, max(end, last_end)
        else:
            joined.append((start, end))
    return joined


def without(text: str, spans: Iterable[Span], start: int, end: int) -> str:
    """`text[start:end]`, with each part that the ordered spans cover replaced."""
    parts = []
    for span_start, span_end in spans:
        if max(span_start, start) < min(span_end, end):
            parts += [text[start:span_start], REDACTED]
            start = span_end
    parts.append(text[start:end])
    return "".join(parts)


def printable(text: str) -> str:
    """The text as one harmless line: every control character is written as its escape."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
