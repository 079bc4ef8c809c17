"""Runs the wire rules of Messages on a successful reply, and then the rules about meaning."""

from __future__ import annotations

from ...findings.describe import ABSENT, kind_of
from ...findings.rule import Findings, bounded
from ...rules.turn import meaning
from ...wire.reply import Reply
from . import events, finished, members
from .assembly import Assembly
from .output import MessageTurn, is_cut_with_null_content, turn_of


def check(reply: Reply) -> Findings:
    turn = turn_of(reply)
    if turn is None:
        yield from _explain_no_turn(reply)
        return
    if turn.assembly:
        yield from _check_stream(reply, turn.assembly)
    else:
        yield from bounded(_check_plain(reply, turn))
    if reply.exchange.hung_up:
        yield from meaning.check(reply)
    elif _is_whole(turn):
        yield from bounded(finished.check(reply.ask, turn))
        yield from meaning.check(reply)


def _explain_no_turn(reply: Reply) -> Findings:
    """Such a reply is of some other API, so its other members are not worth listing."""
    if not reply.streamed:
        seen = kind_of(reply.body.get("content", ABSENT))
        yield members.CONTENT_MISSING.at("content", "an array", seen)
    elif reply.chunks:
        seen = "no event of Messages"
        yield members.CONTENT_MISSING.at("type", '"message_start"', seen, reply.chunks[0][0])


def _check_plain(reply: Reply, turn: MessageTurn) -> Findings:
    if is_cut_with_null_content(reply.body):
        seen = kind_of(reply.body.get("content", ABSENT))
        yield members.CUT_CONTENT_NULL.at("content", "an empty array", seen)
    yield from members.MESSAGE.check(turn.message)
    for position, block in enumerate(turn.message["content"]):
        yield from members.check_block(block, f"content[{position}]")


def _check_stream(reply: Reply, assembly: Assembly) -> Findings:
    yield from reply.counting_merged(assembly.findings)
    if reply.exchange.hung_up:
        return
    if reply.done:
        yield events.DONE_SENT.at("data", "a JSON object", "[DONE]", reply.done[0])
    if not assembly.has_stopped:
        last = max(reply.chunks_by_event)
        seen = "the end of the body"
        if not any(chunk.get("type") == "message_delta" for _, chunk in reply.chunks):
            seen += ", before any message_delta"
        yield events.STOP_MISSING.at("type", '"message_stop"', seen, last)
    unclosed = next((block for block in assembly.blocks if block.is_open), None)
    if unclosed:
        yield events.UNCLOSED.at("index", "content_block_stop", "none", unclosed.event)


def _is_whole(turn: MessageTurn) -> bool:
    """A stream that breaks off has no ending, no counts and only a part of the answer to judge."""
    return turn.assembly is None or turn.assembly.has_stopped or bool(turn.ending_word)
