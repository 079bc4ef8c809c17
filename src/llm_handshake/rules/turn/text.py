"""Whether text arrives as the model wrote it, with nothing of the server's mixed in."""

from __future__ import annotations

import json
import re
import unicodedata
from dataclasses import replace
from typing import Any

from ...findings.rule import JSON, Findings, Topic, openapi
from ...wire.ask import Ask
from ...wire.jsontext import as_object, loads_or_none
from ...wire.reply import Reply
from ...wire.schema import Misfit
from ...wire.text import compare_text
from ...wire.turn import Turn
from . import usage

TOPIC = Topic("Text", needs_content=True, order=2)

_MESSAGE = openapi("ChatCompletionResponseMessage.content")

STREAM_DIFFERS = TOPIC.rule(
    "stream_text_differs",
    "fail",
    "server",
    "Text that arrives intact in a plain reply is damaged when streamed.",
    why="A schema or the token count shows the right text, so deltas were lost or changed.",
    fix="Check that every delta is sent, the first and last too, and that none is trimmed.",
    bad='"Hello", "!" for Hello world!',
    good='"Hello", " world", "!"',
    source=_MESSAGE,
    any_client=True,
)
REPLACED = TOPIC.rule(
    "replacement_character",
    "fail",
    "server",
    "Characters that take several bytes arrive as U+FFFD.",
    why="Emoji and non-Latin text are destroyed. "
    "A schema allows only one text, so the model is not the cause.",
    fix="Decode UTF-8 incrementally, "
    "holding back an unfinished character between tokens and between reads.",
    bad='"\\ufffd\\ufffd"',
    good='"\\u4f60"',
    source=JSON,
    any_client=True,
    hides=(STREAM_DIFFERS,),
)
REPLACED_AT_LIMIT = TOPIC.rule(
    "replacement_at_limit",
    "warn",
    "server",
    "An answer cut off inside a character ends in U+FFFD.",
    why="Users see a stray symbol, and the same answer differs when streamed.",
    fix="Drop the bytes of an unfinished character when the limit is reached.",
    bad='"Hello \\ufffd"',
    good='"Hello "',
    source="https://github.com/kekzl/imp/issues/1310",
    any_client=True,
)
REPLACEMENT_UNPROVEN = TOPIC.rule(
    "replacement_unproven",
    "warn",
    "model",
    "Text that the model chose has U+FFFD in it.",
    why="A weak model can write bytes that are not valid UTF-8, "
    "so this alone does not show a fault of the server.",
    fix="See the unicode and unicode-stream probes, where a schema allows only one text.",
    bad='"caf\\ufffd"',
    good='"caf\\u00e9"',
    source=JSON,
)
MOJIBAKE = TOPIC.rule(
    "mojibake",
    "fail",
    "server",
    "UTF-8 text was decoded as Latin-1 or Windows-1252 on the way.",
    why="Every non-ASCII character turns into two to four wrong ones, for every client.",
    fix="Decode as UTF-8 even when the upstream's Content-Type names no charset.",
    bad='"caf\\u00c3\\u00a9"',
    good='"caf\\u00e9"',
    source=JSON,
    any_client=True,
    hides=(STREAM_DIFFERS,),
)
UNESCAPED = TOPIC.rule(
    "text_unescaped_twice",
    "fail",
    "server",
    "Backslash escapes in the text were decoded twice.",
    why="Code, paths and JSON in answers are silently changed.",
    fix="Parse each payload as JSON once, and never unescape the resulting string again.",
    bad="C:\\new turns into C:, a line break and ew",
    good="C:\\new",
    source=JSON,
    any_client=True,
    hides=(STREAM_DIFFERS,),
)
ALTERED = TOPIC.rule(
    "text_altered",
    "fail",
    "server",
    "A strict schema's constant text arrives changed.",
    why="Characters are dropped, normalised or escaped on the way, "
    "or the constant is not enforced.",
    fix="Compare the two with --evidence, and pass the model's text on untouched.",
    bad="the constant without its emoji",
    good="the constant, code point for code point",
    source=JSON,
    any_client=True,
    hides=(STREAM_DIFFERS,),
)
SURROGATE = TOPIC.rule(
    "lone_surrogate",
    "fail",
    "server",
    "Text holds half of a surrogate pair.",
    why="It is not a character: Python fails when it encodes the text, "
    "and strict parsers refuse the reply.",
    fix="Cut text between code points, never between UTF-16 units.",
    bad='"\\ud83d", then "\\ude00"',
    good='"\\ud83d\\ude00"',
    source=JSON,
    any_client=True,
    hides=(ALTERED, STREAM_DIFFERS),
)
TEMPLATE_TOKEN = TOPIC.rule(
    "template_token_leaked",
    "fail",
    "server",
    "A chat template's control token is left in the answer.",
    why="Users see it, parsers fail on it, and it returns to the model in the history.",
    fix="Use the model's own chat template and stop tokens, and skip special tokens when decoding.",
    bad='"Hello!<|im_end|>"',
    good='"Hello!"',
    source=_MESSAGE,
    any_client=True,
)
THINK_TAGS = TOPIC.rule(
    "reasoning_in_content",
    "fail",
    "server",
    "Tagged reasoning is left in the answer's text.",
    why="Applications show the model's thinking as its answer, and JSON answers do not parse.",
    fix="Turn on the server's reasoning parser, so that it goes in a member of its own.",
    workaround="Remove the tagged reasoning from the text before you show or parse it.",
    bad='"content": "<think>...</think>Hello!"',
    good='"reasoning_content": "...", "content": "Hello!"',
    source=_MESSAGE,
    any_client=True,
    hides=(usage.IMPLAUSIBLE,),
)

_TEMPLATE_TOKEN = re.compile(
    r"<\|(im_(start|end|sep)|eo[tm]_id|end(oftext|_of_text)?|(start|end)_header_id|begin_of_text"
    r"|assistant|user|system|channel|message|start|return|END_OF_TURN_TOKEN)\|>"
    r"|<(start|end)_of_turn>|<eos>|\[/?INST]|<｜[^｜<]{1,30}｜>|</s>\s*$"
)
_THINK_TAG = re.compile(r"^\s*(<(think|thinking|thought|reasoning)>|\[THINK]|◁think▷)|</think>")
_SURROGATE = re.compile("[\ud800-\udfff]")


def check(reply: Reply) -> Findings:
    for turn in reply.turns:
        yield from _check_leaks(reply.ask, turn)
        yield from _check_characters(reply.ask, turn)
        yield from _check_reasoning(reply.ask, turn)


def has_template_token(text: str) -> bool:
    return bool(_TEMPLATE_TOKEN.search(text))


def _check_leaks(ask: Ask, turn: Turn) -> Findings:
    if _has_unprompted(_TEMPLATE_TOKEN, ask, turn.text):
        yield TEMPLATE_TOKEN.at(turn.paths.text, "only the answer", "a control token")
    if not ask.raw_reasoning and _has_unprompted(_THINK_TAG, ask, turn.text):
        yield THINK_TAGS.at(turn.paths.text, "only the answer", "think tags")


def _has_unprompted(pattern: re.Pattern[str], ask: Ask, text: str) -> bool:
    """A model may repeat any markup that its prompt has."""
    found = pattern.search(text)
    return found is not None and found[0].strip() not in ask.prompt_text


def _check_characters(ask: Ask, turn: Turn) -> Findings:
    yield from _check_whole(ask, turn.text, turn.paths.text, turn.cut)
    for call in turn.calls:
        if _SURROGATE.search(call.arguments):
            yield SURROGATE.at(call.paths.arguments, "whole characters", "half a pair")


def _check_whole(ask: Ask, text: str, path: str, is_cut: bool) -> Findings:
    expected = "whole characters"
    if _SURROGATE.search(text):
        yield SURROGATE.at(path, expected, "half a pair")
    if "\ufffd" in text and "\ufffd" not in ask.prompt_text:
        only_at_end = "\ufffd" not in text.rstrip("\ufffd")
        if is_cut and only_at_end:
            yield REPLACED_AT_LIMIT.at(path, expected, "U+FFFD")
        else:
            yield REPLACEMENT_UNPROVEN.at(path, expected, "U+FFFD")


def _check_reasoning(ask: Ask, turn: Turn) -> Findings:
    path = turn.paths.message
    if _has_unprompted(_TEMPLATE_TOKEN, ask, turn.reasoning):
        yield replace(
            TEMPLATE_TOKEN.at(path, "only the reasoning", "a control token"),
            severity="warn",  # the answer is whole
            message="A chat template's control token is left in the reasoning.",
            workaround="Remove control tokens from reasoning before you show it or send it back.",
        )
    for found in _check_whole(ask, turn.reasoning, path, turn.cut and not turn.text):
        if not found.rule.inconclusive:  # the answer can still be judged
            yield replace(found, seen=f"{found.seen}, in the reasoning")


def check_constant(wrong: Misfit, path: str, enforced: bool) -> Findings:
    """Names the damage when a value should have been a fixed text.

    Unless the text was `enforced`, the model copied it. Then the server is blamed only for
    damage that a model cannot cause.
    """
    text = wrong.value
    if not wrong.constants or not isinstance(text, str):
        return
    wanted = "".join(wrong.constants)
    expected = f"the schema's constant at {wrong.path}"
    if _has_mojibake(wanted, text):
        yield MOJIBAKE.at(path, expected, "its UTF-8 bytes as separate characters")
    elif "\ufffd" in text:
        rule = REPLACED if enforced else REPLACEMENT_UNPROVEN
        yield rule.at(path, expected, "U+FFFD in it")
    elif not enforced or len(wrong.constants) > 1:
        return
    elif _lost_backslashes(wanted, text):
        yield UNESCAPED.at(path, expected, "control characters in place of its backslashes")
    elif compare_text(wanted, text, "nfc"):
        yield ALTERED.at(path, expected, "another Unicode normal form of it")
    elif _is_variant(wanted, text):
        seen = f"a changed copy, {len(text)} characters for {len(wanted)}"
        yield ALTERED.at(path, expected, seen)


def check_lost_escapes(text: str, schema: Any, path: str) -> Findings:
    """For JSON that does not parse: whether unescaping it twice is what broke it."""
    for constants in _constants_in(schema).values():
        written = (json.dumps(constant, ensure_ascii=False) for constant in constants)
        if any(_lost_backslashes(constant, text) for constant in written):
            yield UNESCAPED.at(path, "the schema's constant", "JSON that lost its backslashes")
            return


def check_same_when_streamed(streamed: Reply, plain: Reply) -> Findings:
    """Both answer under a schema that allows one value."""
    if not (streamed.turn and plain.turn and plain.ask.format):
        return
    constants = _constants_in(plain.ask.format.schema)
    only_value = {name: texts[0] for name, texts in constants.items()}
    is_intact = loads_or_none(plain.turn.text) == only_value
    if is_intact and loads_or_none(streamed.turn.text) != only_value:
        path = streamed.turn.paths.text
        yield STREAM_DIFFERS.at(path, "the text of the plain reply", "other text")


def _constants_in(schema: Any) -> dict[str, list[str]]:
    """For each property that lists its values, the texts among them."""
    constants = {}
    for name, part in as_object(as_object(schema).get("properties")).items():
        listed = as_object(part).get("enum")
        if isinstance(listed, list):
            constants[name] = [value for value in listed if isinstance(value, str)]
    return constants


def _has_mojibake(wanted: str, text: str) -> bool:
    """Whether the text has a wanted character whose UTF-8 bytes were decoded one by one."""
    for character in set(wanted):
        for codec in ("latin-1", "cp1252"):
            garbled = character.encode(errors="ignore").decode(codec, "replace")
            if len(garbled) > 1 and garbled in text and garbled not in wanted:
                return True
    return False


def _lost_backslashes(wanted: str, text: str) -> bool:
    before_backslash, _, _ = wanted.partition("\\")
    has_fewer = text.count("\\") < wanted.count("\\")
    return has_fewer and before_backslash[-3:] in text and _is_variant(wanted, text)


def _is_variant(wanted: str, text: str) -> bool:
    """Whether the text is clearly the constant, and not something that the model made up."""
    letters = _letters_in(wanted)
    shares_most = len(letters & _letters_in(text)) >= 0.75 * len(letters)
    return shares_most and len(text) < 8 * len(wanted) + 40


def _letters_in(text: str) -> set[str]:
    decomposed = unicodedata.normalize("NFKD", text[:2000])
    return {char for char in decomposed if char.isascii() and char.isalnum()}
