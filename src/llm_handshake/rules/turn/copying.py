"""Tells a model's poor copy of a text from the damage that a server does to a good one.

A weak model adds words, leaves some out, or writes something else. It does not drop the spaces,
stop inside a word, or stutter. A server that loses, repeats or reorders pieces does.
"""

from __future__ import annotations

import re

_SPACE = re.compile(r"[\sĠ▁]")  # with the signs that tokenizers have for a space


def spaces_changed(wanted: str, text: str) -> bool:
    text = text.strip()
    return text != wanted and _SPACE.sub("", text) == _SPACE.sub("", wanted)


def damage_to(sentence: str, text: str) -> str:
    """What a server did to the sentence, or "". It must have no word twice and no full stop."""
    text = text.strip()
    copy = text.removesuffix(".")
    if copy == sentence:
        return ""
    if spaces_changed(sentence, copy) and copy.replace("\n", " ", 1) != sentence:
        return "its words with other spaces, or none"
    if 2 * len(copy) >= len(sentence):
        if sentence.endswith(copy):
            return "the sentence without its beginning"
        if sentence.startswith(text) and not sentence.startswith(f"{text} "):
            return "the sentence, cut in the middle of a word"
    if _has_pieces_mixed(sentence, copy):
        return "pieces of the sentence repeated or out of order"
    whole = re.escape(sentence)
    plain = text.replace("_", " ")  # a model may put emphasis or tags around it
    if re.search(rf"\w\.?{whole}|{whole}\w", plain):
        return "other text joined to the sentence, with no space"
    return ""


def _has_pieces_mixed(sentence: str, text: str) -> bool:
    """Whether it has all the words and nothing else, and is not only the sentence said again."""
    words = sentence.split()
    word = re.compile("|".join(map(re.escape, sorted(words, key=len, reverse=True))))
    if word.sub("", text).strip() or set(word.findall(text)) != set(words):
        return False
    return text.split() != words * (len(text.split()) // len(words))


def lacks_pieces(wanted: str, text: str) -> bool:
    """Whether it is only a part of the wanted text. One such copy may be the model's."""
    text = text.strip().removesuffix(".")
    return 0 < len(text) < len(wanted) and _is_spread_over(text, wanted)


def has_additions(wanted: str, text: str) -> bool:
    """Whether it is the wanted text with a few more characters inside it."""
    is_near = len(text.strip()) < 1.5 * len(wanted)
    return is_near and wanted not in text and _is_spread_over(wanted, text)


def _is_spread_over(short: str, long: str) -> bool:
    remaining = iter(long)
    return all(character in remaining for character in short)
