"""An agent's two-turn tool loop, as a probe."""

from __future__ import annotations

from collections.abc import Generator
from functools import partial
from importlib import import_module

from ..probes.probe import Probe, Run, Stage, script
from ..probes.step import Step
from ..wire.reply import Reply
from . import counts, task
from .effects import as_the_agent_meets
from .profile import Profile
from .setup import describe
from .steps import (
    Steps,
    Tries,
    arguments_request,
    continued,
    forced_request,
    sample_request,
    short_request,
    steps_of,
    with_made_up_call,
)


def profile_named(name: str) -> Profile:
    profile: Profile = import_module(f".{name.replace('-', '_')}", __package__).PROFILE
    return profile


def probe_of(name: str) -> Probe:
    profile = profile_named(name)
    steps = steps_of(profile)
    return Probe(
        name,
        "agents",
        f"a tool loop in the shape and size of {profile.title} {profile.version}",
        steps.in_order,
        script=script(partial(_tool_loop, profile, steps), first=steps.call.first),
        opt_in=True,
        stands_alone=True,
        stage=Stage.LATE,
        exercises=(name,),
        interpret=partial(as_the_agent_meets, profile, steps),
        describe=partial(describe, profile),
    )


def _tool_loop(profile: Profile, steps: Steps, first: Step) -> Run:
    """Sends what the agent would send. `effects` judges the replies when all are in."""
    called = yield from _turn(profile, steps.call)
    # Each request continues the form that was accepted, which the shrinker may have changed.
    form = called.exchange.request
    if form is None or not task.has_the_task(profile, called):
        return []
    if not called.ask.stream:  # the agent tries a stream again in each turn
        form = (yield first).exchange.request or form
    forced = steps.forced.sending(forced_request(profile, form))
    if task.is_turned_away(called):
        yield forced  # shows whether the server is there
    seen = task.seen_by(profile, called)
    if seen is None or not (called.answered or task.can_go_on(profile, seen)):
        return []  # more requests would only fail in the same way
    if task.can_go_on(profile, seen):
        second = continued(profile, form, seen.reading.sent_back, seen.reading.calls)
    else:  # a made-up call still tests the second turn
        second = with_made_up_call(task.wanted_call(profile), profile, form)
    yield from _turn(profile, Tries(steps.result.first.sending(second), steps.result.again))
    sample = yield steps.sample.sending(sample_request(profile, form))
    yield steps.arguments._replace(build=partial(arguments_request, profile, form))
    if counts.lacks_text(called) or counts.lacks_text(sample):
        yield steps.short.sending(short_request(profile, form))
    if not (task.is_as_asked(profile, seen) or called.exchange.hung_up):
        yield forced
    return []


def _turn(profile: Profile, tries: Tries) -> Generator[Step, Reply, Reply]:
    """The reply that the agent goes on from."""
    reply = yield tries.first
    again = None
    if task.may_pass(reply):
        again = reply.exchange.request
    elif profile.second_try:
        again = profile.second_try(reply)
    if again is None:
        return reply
    retry = tries.again._replace(shrink=again != reply.exchange.request)
    return (yield retry.sending(again))
