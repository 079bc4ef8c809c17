"""Keeps secrets out of text, and control characters out of terminals."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

REDACTED = "[redacted]"

Span = tuple[int, int]

_STRETCH = 16  # this much of a key is hidden even without the rest
_OPENING = 6  # and this much of its start, where a text was cut off
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token) +")
_LABEL = r"""(?i:bearer|key(?: provided)?(?:\\?["']? ?[:=])?) ?\\?["'`]?(?<![\w-])"""
# One character as JSON (nested too), a URL or HTML spells it.
_ESCAPE = (
    r"(?:\\{1,8}u00|%(?:25)?|(?P<html>&#[xX]0{0,2}))(?P<hex>[2-7][0-9A-Fa-f])(?(html);)"
    r"""|&#0?(?P<decimal>[0-9]{2,3});|&(?P<name>amp|lt|gt|quot|apos);|\\{1,8}(?P<plain>[/"'\\])"""
)
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
# C0 and C1 controls, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class Redactor:
    """Replaces each secret, however it is escaped. `private` texts, such as a URL's path, match only as a whole."""

    def __init__(self, secrets: Iterable[str], private: Iterable[str] = ()) -> None:
        self._secrets = {
            form for secret in secrets for form in (secret, _SCHEME.sub("", secret, 1)) if form
        }
        self._private = set(filter(None, private))
        # Header values and media types are often folded to one case on their way back.
        self._keys = {
            form
            for key in self._secrets
            if not _is_word(key)
            for form in (key, key.lower(), key.upper())
        }
        self._words = [secret for secret in self._secrets if _is_word(secret)]

    def __bool__(self) -> bool:
        return bool(self._secrets or self._private)

    def __call__(self, text: str) -> str:
        return without(text, self.spans(text), 0, len(text))

    def also(self, private: Iterable[str]) -> Redactor:
        return Redactor(self._secrets, (*self._private, *private))

    def spans(self, text: str, cut: bool = False) -> list[Span]:
        """Where the secrets are, in order. With `cut`, the text may stop in the middle of one."""
        found = list(self._find(text, cut))
        if self and ("\\" in text or "%" in text or "&" in text):
            plain, places, shifts = _unescaped(text)
            for span in self._find(plain, cut):
                start, end = (at + shifts[bisect_right(places, at) - 1] for at in span)
                found.append((start, end))
        return merged(found)

    def _find(self, text: str, cut: bool) -> Iterator[Span]:
        for private in self._private:
            yield from (
                (start, end)
                for start, end in _occurrences(private, text)
                if not text[end : end + 1].isalnum()
            )
        for key in self._keys:
            yield from _stretches(key, text)
            if cut:
                yield from (
                    (len(text) - n, len(text))
                    for n in range(_OPENING, _STRETCH)
                    if text.endswith(key[:n])
                )
        for word in self._words:
            if word in text:
                yield from (
                    found.span(1)
                    for found in re.finditer(rf"{_LABEL}({re.escape(word)})(?![\w-])", text)
                )


def looks_like_key(word: str) -> bool:
    """For a word given in the place of a name or a number: whether it had better not be repeated."""
    return len(word) >= 20 and sum(map(str.isdigit, word)) >= 3


def _is_word(secret: str) -> bool:
    """Whether it could be ordinary text, as "x" and "ollama" are. Hiding those everywhere would also give them away."""
    mixed = any(map(str.isdigit, secret)) and any(map(str.isalpha, secret))
    return len(secret) < (6 if mixed else 8)


def _stretches(key: str, text: str) -> Iterator[Span]:
    size = min(len(key), _STRETCH)
    half = size // 2
    # Every stretch holds one of these blocks, and nearly every text holds none.
    blocks = {
        block
        for at in range(0, len(key) - half + 1, half)
        if (block := key[at : at + half]) in text
    }
    stretches = {key[at : at + size] for at in range(len(key) - size + 1)} if blocks else set()
    # Near them each position is tried once, however much of the text is made of the key.
    hits = (
        found.span() for block in blocks for found in re.finditer(f"(?:{re.escape(block)})+", text)
    )
    for start, end in merged((max(start - size, 0), end + half) for start, end in hits):
        matches = bytes(text[at : at + size] in stretches for at in range(start, end))
        yield from (
            (start + run.start(), start + run.end() + size - 1)
            for run in re.finditer(b"\1+", matches)
        )


def _occurrences(part: str, text: str) -> Iterator[Span]:
    at = text.find(part)
    while at >= 0:
        yield at, at + len(part)
        at = text.find(part, at + 1)


def _unescaped(text: str) -> tuple[str, list[int], list[int]]:
    """The text without escapes; and from each of some places in it on, how far ahead the original is."""
    places, shifts = [0], [0]

    def character(escape: re.Match[str]) -> str:
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        places.append(escape.end() - shifts[-1])
        if escape["plain"] or escape["name"]:
            return escape["plain"] or _ENTITIES[escape["name"]]
        return chr(int(escape["hex"], 16) if escape["hex"] else int(escape["decimal"]))

    return re.sub(_ESCAPE, character, text), places, shifts


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap or touch made one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def without(text: str, spans: Iterable[Span], start: int, end: int) -> str:
    """`text[start:end]`, with whatever the ordered spans cover of it replaced."""
    parts = []
    for first, last in spans:
        if max(first, start) < min(last, end):
            parts += [text[start:first], REDACTED]
            start = last
    return "".join([*parts, text[start:end]])


def printable(text: str) -> str:
    """One inert line: every control character is written as its escape."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
