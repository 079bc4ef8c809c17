"""Whether an agent's loop finishes: one call that it can run, and then the whole answer.

The server is blamed only on evidence that a weak model cannot produce. There are four kinds:

- the agent's reader fails on the reply, or gets less from it than our own forgiving parser;
- the damage is mechanical, such as lost spaces;
- the token counts contradict the reply;
- the same thing happens to a second sample: the forced call, or the other sentence.
"""

from __future__ import annotations

from ..findings.rule import Rule
from ..rules.errors.complaints import output_was_discarded
from ..rules.errors.refusal_rules import REQUEST_REJECTED
from ..rules.http import connection
from ..rules.turn import agent_loop, lost_input
from ..rules.turn.agent_loop import SENTENCE
from ..wire.reply import Reply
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
_SCHEMAS_UNSEEN = "the model is not shown the whole schema of its tools"
_TURNED_AWAY = "is turned away each time that it sends this request"


def problems_of(profile: Profile, replies: Replies) -> Problems:
    """A request that was refused, or never sent, is left to the findings of the run."""
    steps = replies.steps
    for tries in steps.turns:
        yield from _check_fallback(replies, tries)
    yield from _check_giving_up(profile, replies)
    sample, forced = replies.seen(steps.sample), replies.seen(steps.forced)
    if sample or forced:
        yield from _check_turned_away(replies)
    called, answered = _used_reply(replies, steps.call), _used_reply(replies, steps.result)
    if called is None or not task.has_the_task(profile, called.reply):
        return
    lost = list(_check_input(called, answered, sample))
    dropped = counts.check_short(replies.to(steps.short))
    if dropped and _has(lost, lost_input.PROMPT_TRUNCATED):  # a larger context would not help
        lost = [Problem(dropped)]
    found = _check_ending(profile, called) or list(check_calls(profile, called, forced))
    if answered:
        found += _check_ending(profile, answered) or check_answer(profile, answered, sample)
    if not lost and not _has(found, lost_input.TOOLS_DROPPED):
        lost = list(_check_schemas(called, sample, replies.seen(steps.arguments)))
    if any(problem.found.severity == "fail" for problem in lost):
        # The model cannot be blamed for a prompt that it did not get.
        found = [problem for problem in found if problem.found.cause != "model"]
    yield from lost + found


def _has(problems: list[Problem], rule: Rule) -> bool:
    return any(problem.found.rule is rule for problem in problems)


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


def _check_giving_up(profile: Profile, replies: Replies) -> Problems:
    """The run gets past an error by asking again. An agent does not ask again after every one."""
    for name, reply in replies.passing_errors():
        error = profile.gives_up_at(reply)
        if error:
            found = agent_loop.GIVES_UP.at("status", "HTTP 200", f"HTTP {reply.status}", step=name)
            limit = f"it stops at {error}, which the server sent during this check"
            yield Problem(found, f"stops at {error}", limit=limit)


def _check_turned_away(replies: Replies) -> Problems:
    """For a server that has since answered another request, and so had no outage."""
    for tries in replies.steps.turns:
        first, reply = replies.to(tries.first), replies.to(tries.again)
        if first and reply and task.is_turned_away(reply):
            when = "twice" if first.status == reply.status else "on the second try"
            seen = f"HTTP {reply.status} {when}, though a smaller request is answered"
            found = REQUEST_REJECTED.at("status", "HTTP 200", seen)
            yield shown_by(found, reply, _TURNED_AWAY)


def _check_input(called: Seen, answered: Seen | None, sample: Seen | None) -> Problems:
    reply = called.reply
    if not reply.answered and not called.reading.calls:
        return
    overflow = _overflow_in(called)
    # After a result, a weak model may end its turn at once. It does not reach a limit by that.
    if not overflow and answered and _ends_at_limit(answered):
        overflow = _overflow_in(answered)
    if overflow:
        yield overflow
        return
    has_call = bool(called.reading.calls or (reply.turn and reply.turn.calls))
    for lost in counts.check(reply, _reply_of(answered), _reply_of(sample), has_call):
        yield Problem(lost, limit=_TOOLS_UNSEEN if lost.rule is lost_input.PART_DROPPED else "")


def _overflow_in(seen: Seen) -> Problem | None:
    """An empty answer in the place of an error, for a prompt that does not fit."""
    if seen.reply.turn is None:
        return None
    found = next(lost_input.check(seen.reply), None)
    if found and found.rule is lost_input.OVERFLOW_EMPTY:
        return shown_by(found, seen.reply)
    return None


def _ends_at_limit(seen: Seen) -> bool:
    turn = seen.reply.turn
    return turn is not None and turn.ending is Ending.LIMIT


def _reply_of(seen: Seen | None) -> Reply | None:
    return seen.reply if seen else None


def _check_schemas(called: Seen, sample: Seen | None, arguments: Seen | None) -> Problems:
    if sample and arguments:
        for lost in counts.check_arguments(called.reply, sample.reply, arguments.reply):
            yield Problem(lost, limit=_SCHEMAS_UNSEEN)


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
