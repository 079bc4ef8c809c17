"""Whether an agent's loop finishes: one call that it can run, and then the whole answer.

The server is blamed only on evidence that a weak model cannot produce. There are four kinds:

- the agent's reader fails on the reply, or gets less from it than our own forgiving parser;
- the damage is mechanical, such as lost spaces;
- the token counts contradict the reply;
- the same thing happens to a second sample: the forced call, or the other sentence.
"""

from __future__ import annotations

from ..rules.errors.complaints import output_was_discarded
from ..rules.errors.refusal_rules import REQUEST_REJECTED
from ..rules.http import connection
from ..rules.turn import agent_loop, lost_input
from ..rules.turn.agent_loop import SENTENCE
from ..wire.turn import Ending
from . import counts, task
from .answers import check_answer
from .calls import check_calls, has_runnable_call
from .problems import Problem, Problems, met, shown_by, unproven
from .profile import Profile
from .reading import Obstacle
from .replies import Replies
from .steps import Tries
from .task import Seen

_UNSTREAMED = "it has to send its requests again without streaming"
_TOOLS_UNSEEN = "the model is not shown all of its tools"
_TURNED_AWAY = "is turned away each time that it sends this request"


def problems_of(profile: Profile, replies: Replies) -> Problems:
    """A request that was refused, or never sent, is left to the findings of the run."""
    steps = replies.steps
    for tries in steps.turns:
        yield from _check_fallback(replies, tries)
    sample, forced = replies.seen(steps.sample), replies.seen(steps.forced)
    if sample or forced:
        yield from _check_turned_away(replies)
    called, answered = _used_reply(replies, steps.call), _used_reply(replies, steps.result)
    if called is None or not task.has_the_task(profile, called.reply):
        return
    lost = list(_check_input(called, answered, sample))
    dropped = counts.check_short(replies.to(steps.short))
    is_cut = any(problem.found.rule is lost_input.PROMPT_TRUNCATED for problem in lost)
    if is_cut and dropped:  # a larger context would not help
        lost = [Problem(dropped)]
    found = _check_ending(profile, called) or list(check_calls(profile, called, forced))
    if answered:
        found += _check_ending(profile, answered) or check_answer(profile, answered, sample)
    if any(problem.found.severity == "fail" for problem in lost):
        # The model cannot be blamed for a prompt that it did not get.
        found = [problem for problem in found if problem.found.cause != "model"]
    yield from lost + found


def _used_reply(replies: Replies, tries: Tries) -> Seen | None:
    """The reply that the agent goes on from, if it got one."""
    if replies.to(tries.again):
        return replies.seen(tries.again)
    first = replies.seen(tries.first)
    if first and _falls_back(first):
        return None
    return first


def _check_fallback(replies: Replies, tries: Tries) -> Problems:
    first = replies.seen(tries.first)
    if first and first.reading.failure and _falls_back(first):
        limit = _UNSTREAMED
        if not replies.to(tries.again):
            limit += ", which was not checked"
        yield met(first.reading.failure, first.reply)._replace(limit=limit)


def _falls_back(seen: Seen) -> bool:
    """A stream that we left has no end, and that is not the server's doing."""
    return seen.reading.falls_back and not seen.reply.exchange.hung_up


def _check_turned_away(replies: Replies) -> Problems:
    """For a server that has since answered another request, and so had no outage."""
    for tries in replies.steps.turns:
        reply = replies.to(tries.again)
        if reply and task.is_turned_away(reply):
            seen = f"HTTP {reply.status} twice, though a smaller request is answered"
            found = REQUEST_REJECTED.at("status", "HTTP 200", seen)
            yield shown_by(found, reply, _TURNED_AWAY)


def _check_input(called: Seen, answered: Seen | None, sample: Seen | None) -> Problems:
    reply = called.reply
    if not reply.answered and not called.reading.calls:
        return
    has_call = bool(called.reading.calls or (reply.turn and reply.turn.calls))
    # After a result, a weak model may end its turn at once. It does not reach a limit by that.
    is_cut = answered and answered.reply.turn and answered.reply.turn.ending is Ending.LIMIT
    for seen in (called, answered if is_cut else None):
        found = list(lost_input.check(seen.reply)) if seen and seen.reply.turn else []
        if seen and found and found[0].rule is lost_input.OVERFLOW_EMPTY:
            yield shown_by(found[0], seen.reply)
            return
    later = [seen.reply if seen else None for seen in (answered, sample)]
    for lost in counts.check(reply, later[0], later[1], has_call):
        yield Problem(lost, limit=_TOOLS_UNSEEN if lost.rule is lost_input.PART_DROPPED else "")


def _check_ending(profile: Profile, seen: Seen) -> list[Problem]:
    """What keeps the agent from reading the reply to a usual end."""
    reply, failure = seen.reply, seen.reading.failure
    if reply.exchange.hung_up:
        return [shown_by(agent_loop.RAN_ON.at("", "a short reply", "no end"), reply)]
    if failure and reply.exchange.failure:
        return [shown_by(found, reply, failure.effect) for found in connection.check(reply)]
    if _was_stopped_early(profile, seen):
        problem = unproven("a finished reply", "one that was cut, filtered or discarded", reply)
        return [problem._replace(codes="reasoning_budget model_declined output_discarded")]
    if failure is None or _is_call_without_call(seen, failure):
        return []
    return [met(failure, reply)]


def _was_stopped_early(profile: Profile, seen: Seen) -> bool:
    """By a limit, a filter or the server's parser. Each follows from what the model wrote."""
    reply = seen.reply
    if output_was_discarded(reply):
        return True
    turn = reply.turn
    if turn is None or SENTENCE in turn.text or has_runnable_call(profile, reply):
        return False
    return counts.reached_limit(reply) or turn.ending is Ending.FILTERED or turn.refusal


def _is_call_without_call(seen: Seen, failure: Obstacle) -> bool:
    """A server ends a turn in this way when it cannot parse the call that a weak model wrote."""
    turn = seen.reply.turn
    if turn is None or turn.ending is not Ending.CALLS or turn.calls:
        return False
    return SENTENCE not in turn.text and failure.path.endswith("_reason")
