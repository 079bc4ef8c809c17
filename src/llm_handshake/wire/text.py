"""Comparison and measurement of text that has been through a server."""

from __future__ import annotations

import unicodedata
from typing import Literal

_SLICE = 64 * 1024


def count_words(text: str) -> int:
    """`len(text.split())`, without holding millions of words at once."""
    words = 0
    for start in range(0, len(text), _SLICE):
        words += len(text[start : start + _SLICE].split())
        if start and not (text[start - 1].isspace() or text[start].isspace()):
            words -= 1  # a word across two slices was counted in both
    return words


def compare_text(a: str, b: str, policy: Literal["exact", "nfc"] = "exact") -> bool:
    """Whether two texts are the same: exactly, or after Unicode NFC normalisation."""
    if policy == "exact":
        return a == b
    if policy == "nfc":
        return unicodedata.normalize("NFC", a) == unicodedata.normalize("NFC", b)
    raise ValueError(f"policy must be 'exact' or 'nfc', not {policy!r}")
