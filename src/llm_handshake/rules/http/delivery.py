"""Whether a stream arrives as it is made, and whether the server works after a client leaves.

The evidence for buffering is the time at which each delta arrives. Deltas that arrive together are
a burst, and a long gap between two deltas is a hold. A buffered stream has few bursts, with a hold
between them. A stream that is one burst may come from a fast model, so it is compared with a short
reply. Time in which our own process stood still does not count as waiting.
"""

from __future__ import annotations

from itertools import pairwise

from ...common.words import counted
from ...findings.rule import HTTP1, SSE, Findings, Rule, Topic
from ...wire.reply import Reply
from ...wire.text import count_words
from ..errors import status
from . import connection

TOPIC = Topic("Delivery")

_SAME_BURST = 0.002  # seconds; no model makes tokens this close together for long
_HELD = 0.1  # seconds between bursts that scheduling noise does not explain
_STALL = 0.5  # seconds; a busy client can stop reading once, for less than this
_WAITED = 0.25  # seconds beyond a short reply that show generation taking time
_ENOUGH_DELTAS = 16  # with fewer, their times prove nothing
_DELTAS_IN_A_BURST = 6  # on average, at least, in a buffered stream

CLOSED_AFTER_STREAM = TOPIC.rule(
    "keep_alive_not_kept",
    "note",
    "server",
    "The server announces keep-alive, and closes the connection right after a stream.",
    why="A client may send its next request on the closing connection. SDKs retry that by "
    "default; with retries off, openai-node throws a connection error.",
    fix="Keep the connection open, or send Connection: close with the stream.",
    workaround="Leave the SDK's retries on.",
    bad="Keep-Alive: timeout=5, and a close after [DONE]",
    good="Connection: close",
    source=f"{HTTP1}#name-tear-down",
)
BUFFERED = TOPIC.rule(
    "stream_buffered",
    "warn",
    "server",
    "The stream is held back and delivered in bursts.",
    why="Users wait, then get the whole answer at once. The usual cause is a reverse proxy.",
    fix="In nginx set proxy_buffering off, or have the server send X-Accel-Buffering: no.",
    bad="48 tokens in 3 bursts",
    good="48 tokens, each as it is made",
    source=SSE,
)
BUFFERED_BY_GZIP = TOPIC.rule(
    "stream_buffered_by_gzip",
    "warn",
    "server",
    "Compression holds the stream back for clients that accept gzip.",
    why="SDKs send Accept-Encoding: gzip and curl does not, "
    "so it streams in a terminal and not in the application.",
    fix="Do not compress text/event-stream: in nginx, take it out of gzip_types.",
    workaround="Send Accept-Encoding: identity.",
    bad="Content-Encoding: gzip, and one burst",
    good="no Content-Encoding on a stream",
    source=SSE,
)
TOOLS_STOP_STREAMING = TOPIC.rule(
    "tools_disable_streaming",
    "warn",
    "server",
    "Offering tools makes a text answer arrive in one piece.",
    why="Agents always offer tools, so their users never see text as it is made.",
    fix="Stream text until it could be the start of a tool call.",
    bad="one delta with the whole answer",
    good="a delta for each token",
    source="https://github.com/ollama/ollama/issues/9092",
)
DOWN = TOPIC.rule(
    "down_after_hang_up",
    "fail",
    "server",
    "The server stops answering after a client leaves in mid-stream.",
    why="One user who cancels an answer stops the service for everyone.",
    fix="Cancel generation and free the slot when a write to the client fails.",
    bad="a timeout or 5xx for the next request",
    good="200 OK",
    source=HTTP1,
    any_client=True,
    hides=(
        status.UNAVAILABLE,
        status.SERVER_ERROR,
        connection.TIMEOUT,
        connection.CONNECT,
        connection.RESET,
        connection.CUT,
    ),
)


def check(reply: Reply) -> Findings:
    if reply.exchange.closed_unannounced:
        yield CLOSED_AFTER_STREAM.at("Keep-Alive", "an open connection", "a close after the body")
    times = reply.delta_times
    if len(times) < 2:
        return
    if "content-length" in reply.headers:
        seen = "a length, known only at the end"
        yield _buffered(reply).at("Content-Length", "a body of unknown length", seen)
    elif len(times) >= _ENOUGH_DELTAS and _comes_in_bursts(reply):
        seen = f"{len(times)} deltas in {_bursts(times)} bursts over {_ms(times[-1] - times[0])}"
        yield _buffered(reply).at("timing", "deltas as they are made", seen)


def _comes_in_bursts(stream: Reply) -> bool:
    """Whether the bursts are large, and nearly all of them follow a hold."""
    times = stream.delta_times
    bursts = _bursts(times)
    holds = len(_holds(stream))
    are_large = bursts <= len(times) / _DELTAS_IN_A_BURST
    return holds > 0 and are_large and bursts <= holds + 2


def check_buffering(stream: Reply, abandoned: Reply, short: Reply) -> Findings:
    """`abandoned` is a stream that the client left early, so it is short too."""
    if not stream.answered:
        return
    findings = list(check(stream))
    if findings:
        yield from findings
    else:
        yield from _check_one_burst(stream, [abandoned, short])


def _check_one_burst(stream: Reply, short_replies: list[Reply]) -> Findings:
    """One burst may be a fast model. It is buffering if it took much longer than a short reply."""
    times = stream.delta_times
    if len(times) < _ENOUGH_DELTAS or _bursts(times) > 2 or times[-1] - times[0] >= _HELD:
        return
    durations = [reply.exchange.duration for reply in short_replies if reply.answered]
    quickest = min((duration for duration in durations if duration is not None), default=None)
    waited = _waited(stream, 0.0, times[0])
    if quickest is not None and waited - quickest >= max(_WAITED, quickest / 2):
        seen = f"{len(times)} deltas at once after {_ms(times[0])}"
        seen += f"; a short reply took {_ms(quickest)}"
        yield _buffered(stream).at("timing", "deltas as they are made", seen)


def check_streams_with_tools(with_tools: Reply, without_tools: Reply) -> Findings:
    for turn, usual in zip(with_tools.turns, without_tools.turns, strict=False):
        words = count_words(turn.text)
        is_one_long_delta = len(turn.pieces) == 1 and words >= 8
        usually_streams = len(usual.pieces) >= 4
        if is_one_long_delta and usually_streams:
            seen = f"{counted(words, 'word')} in one"
            yield TOOLS_STOP_STREAMING.at(turn.paths.text, "many deltas", seen)


def check_survival(abandoned: Reply, following: Reply) -> Findings:
    failure = following.exchange.failure
    unreachable = failure and failure.kind in ("timeout", "connect", "reset", "cut")
    if abandoned.answered and (unreachable or (following.status or 0) >= 500):
        seen = f"no whole reply: {failure.kind}" if failure else f"HTTP {following.status}"
        yield DOWN.at("status", "HTTP 200", seen, step=following.step)


def _buffered(reply: Reply) -> Rule:
    return BUFFERED_BY_GZIP if "gzip" in reply.headers.get("content-encoding", "") else BUFFERED


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms"


def _bursts(times: list[float]) -> int:
    return 1 + sum(later - earlier > _SAME_BURST for earlier, later in pairwise(times))


def _waited(stream: Reply, start: float, end: float) -> float:
    """The seconds from `start` to `end`, without our own stalls."""
    waited = end - start
    for stall in stream.exchange.stalls:
        overlap = min(end, stall.end) - max(start, stall.start)
        waited -= max(overlap, 0.0)
    return waited


def _holds(stream: Reply) -> list[float]:
    """The long gaps between deltas; none if our own machine could have caused them.

    A client that stops reading for a moment finds a backlog, which looks like a second burst.
    """
    gaps = [
        _waited(stream, earlier, later)
        for earlier, later in pairwise(stream.delta_times)
        if later - earlier >= _HELD
    ]
    holds = [gap for gap in gaps if gap >= _HELD]
    needed = _STALL if len(holds) == 1 else _WAITED
    return holds if sum(holds) >= needed else []
