"""What an error says about an account's limits and a server's load: whether waiting can help."""

from __future__ import annotations

import re

from ...wire.reply import Reply
from .complaints import complaint

NO_CREDIT = re.compile(
    r"insufficient.(quota|balance|credit|funds)|credit balance is too low|余额不足"
    r"|(spending|credit) limit.{0,20}(reached|exceeded)|used all available credits"
)
_NO_ALLOWANCE = re.compile(r"\blimit: 0\b")  # a model that the account's tier does not include
_LONG_PERIOD = re.compile(r"(per|/).?(day|month)|daily|monthly")
_SHORT_PERIOD = re.compile(r"(per|/).?(min|sec)|\b[rt]pm\b|(try again|retry) (in|after)")
_PARALLEL = re.compile(r"concurren|parallel|simultaneous|并发")
_BUSY = re.compile(r"overload|busy|capacity|high demand|too many|queue|try again|retry|slow down")
_STARTING = re.compile(
    r"loading|(scal|start|warm|wak|spinn)ing up|scaled to zero|cold.start|initiali[sz]ing|not ready"
)


def is_out_of_quota(reply: Reply) -> bool:
    """Whether the account stays blocked for longer than a run would wait."""
    text = complaint(reply)
    if reply.status == 402 or (reply.status in (400, 403, 429, 500) and NO_CREDIT.search(text)):
        return True
    if reply.status != 429:
        return False
    # A daily limit may be a rolling one. Then the server says when there is room again.
    may_pass_soon = "retry-after" in reply.headers or _SHORT_PERIOD.search(text)
    return bool(_NO_ALLOWANCE.search(text) or (_LONG_PERIOD.search(text) and not may_pass_soon))


def limits_parallel_requests(reply: Reply) -> bool:
    return reply.status == 429 and bool(_PARALLEL.search(complaint(reply)))


def limits_tokens(reply: Reply) -> bool:
    return reply.status == 429 and "token" in complaint(reply)


def is_starting(reply: Reply) -> bool:
    """Whether the model is being loaded, or its machine started."""
    return reply.status == 503 and bool(_STARTING.search(complaint(reply)))


def is_busy(reply: Reply) -> bool:
    """Whether the server turned the request away, and expects to take it later."""
    if reply.status != 503:
        return reply.status == 529
    if "retry-after" in reply.headers:
        return True
    return is_starting(reply) or bool(_BUSY.search(complaint(reply)))
