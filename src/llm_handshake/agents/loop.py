"""An agent's two-turn tool loop, as a probe."""

from __future__ import annotations

import json
from functools import partial
from importlib import import_module

from ..http.exchange import Request
from ..probes.probe import Probe, Run, Stage, script
from ..probes.prompts import FILLER
from ..probes.step import Step, Tuning
from ..probes.tool_loop import PLACEHOLDER_CALL, can_be_sent_back
from ..report.model import Json
from ..rules.turn import agent_loop, lost_input
from ..rules.turn.usage import IMPLAUSIBLE
from ..wire.ask import Message, ToolCall
from ..wire.expectation import Expectation
from ..wire.jsontext import as_objects, dumps, merged
from ..wire.reply import Reply
from .effects import for_the_agent
from .profile import Profile

# An agent lets the model write 32,000 tokens, or sets no limit. We leave the stream long before.
MOST_EVENTS = 1024
_BARE_PROMPT = "Reply with the single word OK."


def profile_named(name: str) -> Profile:
    profile: Profile = import_module(f".{name.replace('-', '_')}", __package__).PROFILE
    return profile


def probe_of(name: str) -> Probe:
    profile = profile_named(name)
    first = Step(
        name,
        profile.dialect,
        partial(_first_request, profile),
        model="chat",
        inference=True,
        asks_to_think=True,  # the agent does not turn thinking off, so neither may the run
        shrink=True,
        least_context=profile.prompt_tokens,
    )

    second = first._replace(
        name=f"{name}-result",
        build=lambda tuning: _continued(profile, first.build(tuning), None, PLACEHOLDER_CALL.calls),
        completed_from=(name,),
    )
    third = second._replace(
        name=f"{name}-instructions",
        build=lambda tuning: _bare_request(profile, first.build(tuning)),
        expect=Expectation(any_answer=True),
        shrink=False,
    )
    return Probe(
        name,
        "agents",
        f"a tool loop in the shape and size of {profile.title} {profile.version}",
        (first, second, third),
        script=script(partial(_tool_loop, profile, second, third), first=first),
        opt_in=True,
        stage=Stage.LATE,
        exercises=(name,),
        interpret=partial(for_the_agent, profile),
    )


def _made_up_call(profile: Profile) -> ToolCall:
    arguments = json.dumps({profile.shell_argument: "cat notes.txt"})
    return ToolCall("call00000", profile.shell_tool, arguments)


def _prompt(profile: Profile) -> str:
    call = _made_up_call(profile)
    return f"Call {call.name} {call.arguments} once. Then repeat exactly: {agent_loop.SENTENCE}"


def _first_request(profile: Profile, tuning: Tuning) -> Request:
    config, dialect = tuning.config, profile.dialect
    body: Json = {"model": config.models["chat"]} | profile.first_turn(_prompt(profile))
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


def _second_request(profile: Profile, first: Request, called: Reply | None) -> Request:
    """It continues the form that was accepted, which the shrinker may have changed."""
    calls = profile.calls_in(called) if called and not called.exchange.hung_up else ()
    if not can_be_sent_back(Message("assistant", None, calls)):
        called, calls = None, (_made_up_call(profile),)  # that still tests the second turn
    return _continued(profile, first, called, calls)


def _continued(
    profile: Profile, first: Request, called: Reply | None, calls: tuple[ToolCall, ...]
) -> Request:
    body = json.loads(first.body or b"")
    member = profile.dialect.messages_member
    body[member] = as_objects(body.get(member)) + profile.replay(called, calls, FILLER)
    return first._replace(body=dumps(body), hang_up_after=MOST_EVENTS)


def _bare_request(profile: Profile, first: Request) -> Request:
    """The instructions alone. Among the tools, the token count would not show that they are cut."""
    text = (first.body or b"").replace(dumps(_prompt(profile)), dumps(_BARE_PROMPT))
    body = {name: value for name, value in json.loads(text).items() if "tool" not in name}
    return first._replace(body=dumps(body))


def _tool_loop(profile: Profile, second: Step, third: Step, first: Step) -> Run:
    called = yield first
    accepted = called.exchange.request
    # Once the shrinker has taken out the prompt or the tool, it is not the agent's loop any more.
    if accepted is None or not called.answered or not _has_the_task(profile, called):
        return []
    lost = lost_input.check(called) if called.turn else ()
    if any(finding.rule is not IMPLAUSIBLE for finding in lost):
        return []  # the first prompt did not fit, and its own reply says so
    answered = yield second.sending(_second_request(profile, accepted, called))
    bare = yield third.sending(_bare_request(profile, accepted))
    return agent_loop.check(called, answered, bare, FILLER, bool(profile.calls_in(called)))


def _has_the_task(profile: Profile, reply: Reply) -> bool:
    return profile.shell_tool in reply.ask.tool_names and _prompt(profile) in reply.ask.prompt_text
