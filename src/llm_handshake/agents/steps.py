"""The requests of an agent's loop."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..http.exchange import Request
from ..probes.prompts import FEW_TOKENS, GREETING
from ..probes.step import Step, Tuning
from ..probes.tool_loop import PLACEHOLDER_CALL
from ..report.model import Json
from ..wire.ask import Ask, Message, Tool, ToolCall, user
from ..wire.expectation import Expectation
from ..wire.jsontext import as_object, as_objects, dumps, merged
from . import task
from .filler import closed_object, prose, strings, value
from .profile import Profile

# An agent lets the model write 32,000 tokens, or sets no limit. We leave the stream long before.
MOST_EVENTS = 1024
_FORCED_LIMIT = 512
_SHORT_TEXT = 2000  # characters; so many that the token count shows whether they arrive
_MANY_ARGUMENTS = 20  # their descriptions outweigh what a chat template adds to a prompt


class Tries(NamedTuple):
    """One turn of the loop."""

    first: Step
    again: Step


class Steps(NamedTuple):
    call: Tries  # the turn that asks for a call
    result: Tries  # the turn that brings its result
    # The agent does not send the others. They only give us evidence.
    sample: Step
    arguments: Step
    forced: Step
    short: Step

    @property
    def turns(self) -> tuple[Tries, Tries]:
        return self.call, self.result

    @property
    def for_evidence(self) -> tuple[Step, ...]:
        return self.sample, self.arguments, self.forced, self.short

    @property
    def in_order(self) -> tuple[Step, ...]:
        call, result = self.turns
        return call.first, result.first, *self.for_evidence, call.again, result.again


def steps_of(profile: Profile) -> Steps:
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

    def following(name: str, change: Callable[[Profile, Request], Request]) -> Step:
        return first._replace(
            name=f"{first.name}-{name}",
            build=lambda tuning: change(profile, first.build(tuning)),
            completed_from=(first.name,),
        )

    second = following("result", partial(with_made_up_call, PLACEHOLDER_CALL.calls[0]))
    sample = following("instructions", sample_request)
    sample = sample._replace(shrink=False, expect=Expectation(any_answer=True))
    arguments = sample._replace(
        name=f"{first.name}-arguments",
        build=lambda tuning: arguments_request(profile, first.build(tuning), tuning),
    )
    forced = following("forced", forced_request)
    short = following("short", short_request)
    no_call = "the agent does not get the call that was asked for"
    return Steps(
        call=_tries(first),
        result=_tries(second),
        sample=sample,
        arguments=arguments,
        forced=forced._replace(shrink=False, only_if=no_call),
        short=short._replace(shrink=False, only_if="the agent's prompt has too few tokens"),
    )


def _tries(step: Step) -> Tries:
    again = step._replace(
        name=f"{step.name}-again",
        only_if="the agent would send a request again",
        completed_from=(step.name,),
    )
    return Tries(step, again)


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


def with_made_up_call(call: ToolCall, profile: Profile, first: Request) -> Request:
    return continued(profile, first, profile.made_up_turn(call), [call])


def continued(profile: Profile, first: Request, turn: list[Json], calls: list[ToolCall]) -> Request:
    body = json.loads(first.body or b"")
    member = profile.dialect.messages_member
    body[member] = as_objects(body.get(member)) + turn + profile.results(calls, task.RESULT)
    return first._replace(body=dumps(body), hang_up_after=MOST_EVENTS)


def sample_request(profile: Profile, first: Request) -> Request:
    """The instructions and the shell tool alone, and another sentence to repeat.

    Among all the tools, the token count would not show that they are cut.
    """
    text = (first.body or b"").replace(dumps(task.prompt_for(profile)), dumps(task.SAMPLE_PROMPT))
    body = json.loads(text)
    body["tools"] = [tool for tool in body["tools"] if _name_of(tool) == profile.shell_tool]
    return first._replace(body=dumps(body))


def _name_of(tool: Json) -> object:
    return tool.get("name") or as_object(tool.get("function")).get("name")


def arguments_request(profile: Profile, first: Request, tuning: Tuning) -> Request:
    """A greeting, and one tool whose text is nearly all in its schema.

    In an agent's own tools, the schemas are too small a part for the token count to show a loss.
    """
    arguments = {f"option_{number}": value("string", 200) for number in range(_MANY_ARGUMENTS)}
    tool = Tool("configure", prose(30), closed_object(arguments))
    ask = Ask(user(GREETING), limit=tuning.token_limit(FEW_TOKENS), tools=(tool,))
    return _in_place_of(profile, first, ask)


def forced_request(profile: Profile, first: Request) -> Request:
    """The task alone, with a strict call forced, so that even a weak model gets it right."""
    schema = closed_object(strings(profile.shell_argument), profile.shell_argument)
    tool = Tool(profile.shell_tool, prose(_SHORT_TEXT), schema, strict=True)
    messages = user(task.prompt_for(profile))
    ask = Ask(messages, limit=_FORCED_LIMIT, tools=(tool,), forced_tool=tool.name)
    return _in_place_of(profile, first, ask)


def short_request(profile: Profile, first: Request) -> Request:
    """Short messages in the agent's roles. They tell a dropped message from a small context."""
    roles = profile.dialect.read_ask(json.loads(first.body or b"")).roles
    messages = [Message(role, GREETING if role == "user" else prose(_SHORT_TEXT)) for role in roles]
    return _in_place_of(profile, first, Ask(tuple(messages), limit=FEW_TOKENS))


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
