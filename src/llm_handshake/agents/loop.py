"""An agent's two-turn tool loop, as a probe."""

from __future__ import annotations

import json
from collections.abc import Callable, Generator
from functools import partial
from importlib import import_module

from ..http.exchange import Request
from ..probes.probe import Probe, Run, Stage, script
from ..probes.prompts import FEW_TOKENS, GREETING
from ..probes.step import Step, Tuning
from ..probes.tool_loop import PLACEHOLDER_CALL
from ..report.model import Json
from ..wire.ask import Ask, Message, Tool, ToolCall, user
from ..wire.expectation import Expectation
from ..wire.jsontext import as_object, as_objects, dumps, merged
from ..wire.reply import Reply
from . import counts, task
from .effects import as_the_agent_meets
from .filler import closed_object, prose, strings
from .profile import Profile
from .setup import describe

# An agent lets the model write 32,000 tokens, or sets no limit. We leave the stream long before.
MOST_EVENTS = 1024
_FORCED_LIMIT = 512
_SHORT_TEXT = 2000  # characters; so many that the token count shows whether they arrive


def profile_named(name: str) -> Profile:
    profile: Profile = import_module(f".{name.replace('-', '_')}", __package__).PROFILE
    return profile


def probe_of(name: str) -> Probe:
    profile = profile_named(name)
    steps = _steps(profile)
    return Probe(
        name,
        "agents",
        f"a tool loop in the shape and size of {profile.title} {profile.version}",
        tuple(steps),
        script=script(
            partial(_tool_loop, profile, {one.name: one for one in steps}), first=steps[0]
        ),
        opt_in=True,
        stage=Stage.LATE,
        exercises=(name,),
        interpret=partial(as_the_agent_meets, profile),
        describe=partial(describe, profile),
    )


def _steps(profile: Profile) -> list[Step]:
    first = Step(
        profile.name,
        profile.dialect,
        partial(_first_request, profile),
        model="chat",
        inference=True,
        asks_to_think=True,  # the agent does not turn thinking off, so neither may the run
        shrink=True,
        least_context=profile.prompt_tokens,
    )

    def following(suffix: str, change: Callable[[Profile, Request], Request]) -> Step:
        return first._replace(
            name=first.name + suffix,
            build=lambda tuning: change(profile, first.build(tuning)),
            completed_from=(first.name,),
        )

    second = following(task.RESULT_STEP, partial(_with_made_up_call, PLACEHOLDER_CALL.calls[0]))
    sample = following(task.SAMPLE_STEP, _sample_request)
    forced = following(task.FORCED_STEP, _forced_request)
    short = following(task.SHORT_STEP, _short_request)
    condition = "the agent would send a request again"
    second_tries = [
        one._replace(name=one.name + task.AGAIN, only_if=condition, completed_from=(one.name,))
        for one in (first, second)
    ]
    return [
        first,
        second,
        sample._replace(expect=Expectation(any_answer=True), shrink=False),
        forced._replace(only_if="the agent does not get the call that was asked for", shrink=False),
        short._replace(only_if="the agent's prompt has too few tokens", shrink=False),
        *second_tries,
    ]


def _tool_loop(profile: Profile, steps: dict[str, Step], first: Step) -> Run:
    """Sends what the agent would send. `effects` judges the replies when all are in."""
    called = yield from _turn(profile, steps, first)
    # Each request continues the form that was accepted, which the shrinker may have changed.
    form = called.exchange.request
    if form is None or not task.has_the_task(profile, called):
        return []
    if not called.ask.stream:  # the agent tries a stream again in each turn
        form = (yield first).exchange.request or form
    forced = steps[first.name + task.FORCED_STEP].sending(_forced_request(profile, form))
    if task.is_turned_away(called):
        yield forced  # shows whether the server is there
    seen = task.seen_by(profile, called)
    if seen is None or not (called.answered or task.can_go_on(profile, seen)):
        return []  # more requests would only fail in the same way
    if task.can_go_on(profile, seen):
        second = _continued(profile, form, seen.reading.sent_back, seen.reading.calls)
    else:  # a made-up call still tests the second turn
        second = _with_made_up_call(task.wanted_call(profile), profile, form)
    yield from _turn(profile, steps, steps[first.name + task.RESULT_STEP].sending(second))
    sample = yield steps[first.name + task.SAMPLE_STEP].sending(_sample_request(profile, form))
    if counts.lacks_text(called) or counts.lacks_text(sample):
        yield steps[first.name + task.SHORT_STEP].sending(_short_request(profile, form))
    if not (task.is_as_asked(profile, seen) or called.exchange.hung_up):
        yield forced
    return []


def _turn(profile: Profile, steps: dict[str, Step], step: Step) -> Generator[Step, Reply, Reply]:
    """The reply that the agent goes on from."""
    reply = yield step
    again = None
    if reply.status == 500 or task.is_turned_away(reply):
        again = reply.exchange.request
    elif profile.second_try:
        again = profile.second_try(reply)
    if again is None:
        return reply
    retry = steps[step.name + task.AGAIN]._replace(shrink=again != reply.exchange.request)
    return (yield retry.sending(again))


def _first_request(profile: Profile, tuning: Tuning) -> Request:
    config, dialect = tuning.config, profile.dialect
    body: Json = {"model": config.models["chat"]} | profile.first_turn(task.prompt_for(profile))
    if config.max_output_tokens:
        body[dialect.limit_members[0]] = config.max_output_tokens
    # The agents also accept encodings that we cannot read.
    headers = (*dialect.headers, *profile.headers.items(), ("Accept-Encoding", "gzip"))
    request = dialect.post(
        dumps(merged(body, dialect.extra_members(config.extra_body))),
        api_headers=headers,
        key_headers=(profile.key_header,),
        hang_up_after=MOST_EVENTS,
    )
    return request._replace(route=request.route + profile.query)


def _with_made_up_call(call: ToolCall, profile: Profile, first: Request) -> Request:
    return _continued(profile, first, profile.made_up_turn(call), [call])


def _continued(
    profile: Profile, first: Request, turn: list[Json], calls: list[ToolCall]
) -> Request:
    body = json.loads(first.body or b"")
    member = profile.dialect.messages_member
    body[member] = as_objects(body.get(member)) + turn + profile.results(calls, task.RESULT)
    return first._replace(body=dumps(body), hang_up_after=MOST_EVENTS)


def _sample_request(profile: Profile, first: Request) -> Request:
    """The instructions and the shell tool alone, and another sentence to repeat.

    Among all the tools, the token count would not show that they are cut.
    """
    text = (first.body or b"").replace(dumps(task.prompt_for(profile)), dumps(task.SAMPLE_PROMPT))
    body = json.loads(text)
    body["tools"] = [tool for tool in body["tools"] if _name_of(tool) == profile.shell_tool]
    return first._replace(body=dumps(body))


def _name_of(tool: Json) -> object:
    return tool.get("name") or as_object(tool.get("function")).get("name")


def _forced_request(profile: Profile, first: Request) -> Request:
    """The task alone, with a strict call forced, so that even a weak model gets it right."""
    schema = closed_object(strings(profile.shell_argument), profile.shell_argument)
    tool = Tool(profile.shell_tool, prose(_SHORT_TEXT), schema, strict=True)
    messages = user(task.prompt_for(profile))
    ask = Ask(messages, limit=_FORCED_LIMIT, tools=(tool,), forced_tool=tool.name)
    return _in_place_of(profile, first, ask)


def _short_request(profile: Profile, first: Request) -> Request:
    """Short instructions in the agent's role. They tell a dropped role from a small context."""
    role = profile.dialect.read_ask(json.loads(first.body or b"")).roles[0]
    messages = (Message(role, prose(_SHORT_TEXT)), *user(GREETING))
    return _in_place_of(profile, first, Ask(messages, limit=FEW_TOKENS))


def _in_place_of(profile: Profile, first: Request, ask: Ask) -> Request:
    """The ask as a stream, with the first request's headers, model and --extra-body."""
    body = json.loads(first.body or b"")
    agents_own = profile.first_turn("")
    extra = {name: value for name, value in body.items() if name not in agents_own}
    sent = profile.dialect.read_ask(body)
    ask = ask._replace(
        model=sent.model,
        limit=min(filter(None, (sent.limit, ask.limit))),
        limit_member=sent.limit_member or profile.dialect.limit_members[0],
        stream=True,
        stream_usage=True,
    )
    return first._replace(body=dumps(merged(profile.dialect.write_body(ask), extra)))
