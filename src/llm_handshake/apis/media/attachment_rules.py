"""Whether an image or a file reached the model.

A control request has one word in the attachment's place. A lost attachment counts less than that.
"""

from __future__ import annotations

import re
from dataclasses import replace

from ...findings.rule import Findings, Found, Rule, Topic, openapi
from ...rules.errors.variants import is_left_to_the_script
from ...rules.turn.lost_input import PART_DROPPED, UNPROVEN
from ...rules.turn.thinking import refusal
from ...wire.reply import Reply

TOPIC = Topic("Attachments", order=3)

IMAGE_DROPPED = TOPIC.rule(
    "image_dropped",
    "fail",
    "server",
    "An image is accepted, and never shown to the model.",
    why="The answer is to a different question. "
    "The prompt's token count does not change with the image.",
    fix="Pass image parts to the model, or refuse them with a 400.",
    bad="20 prompt tokens with it, and 20 without",
    good="105 with it, and 20 without",
    source=openapi("ChatCompletionRequestMessageContentPartImage"),
    any_client=True,
)
FILE_NOT_OFFERED = TOPIC.rule(
    "file_not_offered",
    "note",
    "rejected",
    "The server takes no PDF file here.",
    why="Most servers read none. It matters only to an application that attaches one.",
    fix="Nothing, unless the model can read files.",
    workaround="Send the file's text, or its pages as images.",
    bad="400 for a part that holds a PDF file",
    good="200 OK",
    source=openapi("ChatCompletionRequestMessageContentPartFile"),
    any_client=True,
)

_COLOUR = re.compile(r"\bgreen\b", re.IGNORECASE)  # of the samples


def check_image_seen(with_image: Reply, without: Reply) -> Findings:
    return _check_seen(IMAGE_DROPPED, "the image", with_image, without)


def check_file_seen(where: str, with_file: Reply, without: Reply) -> Findings:
    what = f"a PDF file in {where}"
    if is_left_to_the_script(with_file) and without.answered:
        yield refusal(FILE_NOT_OFFERED, "status", with_file, without, f"for {what}")
    for finding in _check_seen(PART_DROPPED, what, with_file, without):
        if finding.rule is PART_DROPPED:
            finding = replace(finding, workaround=FILE_NOT_OFFERED.workaround)
        yield finding


def _check_seen(dropped: Rule, what: str, attached: Reply, without: Reply) -> Findings:
    """Naming the colour is better evidence than counts, which some gateways only estimate."""
    named = any(_COLOUR.search(turn.text) for turn in attached.turns)
    if named or not (attached.answered and without.answered):
        return
    tokens, tokens_with_word = _tokens(attached), _tokens(without)
    # Equal counts cannot be real ones.
    if not (tokens and tokens_with_word) or tokens == tokens_with_word:
        yield _unproven()
    elif tokens < tokens_with_word:
        seen = f"{tokens} with {what}, {tokens_with_word} with a word in its place"
        yield dropped.at(attached.usage_names.input_path, f"more tokens with {what}", seen)


def check_each_image_seen(whole: Reply, one_less: dict[str, Reply], no_images: Reply) -> Findings:
    """`one_less` has a reply for each image that was replaced, by what that image is."""
    tokens = _tokens(whole)
    if not 0 < _tokens(no_images) < tokens or not all(map(_tokens, one_less.values())):
        yield _unproven()  # no image is counted, so the counts cannot show the loss of one
        return
    lost = [what for what, control in one_less.items() if _tokens(control) >= tokens]
    if lost:
        seen = f"{tokens} with three images, and no fewer without {' or without '.join(lost)}"
        finding = PART_DROPPED.at(whole.usage_names.input_path, "more tokens for each image", seen)
        yield replace(finding, workaround="Send one image in a request.")


def _tokens(reply: Reply) -> int:
    return reply.usage.input_tokens if reply.usage else 0


def _unproven() -> Found:
    return UNPROVEN.at("usage", "token counts that follow the prompt", "none")
