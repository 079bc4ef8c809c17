"""Ways to change generated text that several faults share."""

from __future__ import annotations

from collections.abc import Callable

from ...generation import Output, tokenize


def rewrite_text(output: Output, change: Callable[[str], str]) -> None:
    if output.text:
        output.text = tokenize(change("".join(output.text)))


def rewrite_tokens(output: Output, change: Callable[[str], str]) -> None:
    output.text = [change(token) for token in output.text]


def rewrite_arguments(output: Output, change: Callable[[str], str]) -> None:
    for call in output.calls:
        call.arguments = tokenize(change("".join(call.arguments)))


def answer_instead(output: Output, text: list[str], finish: str) -> None:
    """Replaces the answer and any calls."""
    output.text = text
    output.calls = []
    output.finish = finish


def as_latin1(text: str) -> str:
    return text.encode(errors="replace").decode("latin-1")


def split_characters(text: str) -> str:
    """What is left when each byte is decoded alone."""
    return text.encode(errors="replace").decode("ascii", errors="replace")


def unescape(text: str) -> str:
    """Undoes JSON escapes that were meant as text."""
    # NUL stands for an escaped backslash meanwhile, so that it starts no other escape.
    return (
        text.replace("\\\\", "\0")
        .replace("\\n", "\n")
        .replace("\\t", "\t")
        .replace('\\"', '"')
        .replace("\0", "\\")
    )
