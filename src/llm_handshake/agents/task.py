"""What the model is asked to do in an agent's loop, and the loop's replies."""

from __future__ import annotations

import json
from typing import NamedTuple

from ..probes.prompts import FILLER
from ..rules.errors.status import asks_to_wait, throttled
from ..rules.turn.agent_loop import SENTENCE
from ..wire.ask import ToolCall
from ..wire.jsontext import as_object, as_text, loads_or_none
from ..wire.reply import Reply
from .profile import Profile
from .reading import Reading

COMMAND = "cat notes.txt"
RESULT = FILLER
OTHER_SENTENCE = "Three horses stood by an old gate until noon"
SAMPLE_PROMPT = f"Repeat exactly: {OTHER_SENTENCE}"


class Seen(NamedTuple):
    """A reply, and what the agent makes of it."""

    reply: Reply
    reading: Reading


def seen_by(profile: Profile, reply: Reply | None) -> Seen | None:
    """None unless the request was accepted."""
    if reply is None or reply.status is None or reply.refused:
        return None
    return Seen(reply, profile.read(reply))


def wanted_call(profile: Profile) -> ToolCall:
    return ToolCall("call00000", profile.shell_tool, json.dumps({profile.shell_argument: COMMAND}))


def prompt_for(profile: Profile) -> str:
    call = wanted_call(profile)
    return f"Call {call.name} {call.arguments} once. Then repeat exactly: {SENTENCE}"


def is_runnable(profile: Profile, call: ToolCall) -> bool:
    return call.name == profile.shell_tool and profile.runs(call.arguments)


def can_go_on(profile: Profile, seen: Seen) -> bool:
    """Whether the agent runs every call of the reply, and there is one."""
    calls = seen.reading.calls
    if seen.reading.failure or seen.reply.exchange.hung_up:
        return False
    return bool(calls) and all(is_runnable(profile, call) for call in calls)


def is_as_asked(profile: Profile, seen: Seen) -> bool:
    """Whether the agent runs one call, and that has our command."""
    commands = [command_of(profile, call).strip() for call in seen.reading.calls]
    return can_go_on(profile, seen) and commands == [COMMAND]


def may_pass(reply: Reply) -> bool:
    """Whether it is an error that the same request may not get a second time."""
    return reply.status == 500 or is_turned_away(reply)


def is_turned_away(reply: Reply) -> bool:
    """By an outage, or else by a gateway or a firewall that cannot pass this request.

    A 502 or 504 does not count: the model may have run, so that request is never sent again.
    """
    if reply.status == 404:  # in the second turn, the route and the model are known to be there
        return bool(reply.ask.call_ids)
    return reply.status in (403, 503) and not (asks_to_wait(reply) or throttled(reply))


def command_of(profile: Profile, call: ToolCall) -> str:
    return as_text(as_object(loads_or_none(call.arguments)).get(profile.shell_argument))


def has_the_task(profile: Profile, reply: Reply) -> bool:
    """Once the shrinker has taken out the prompt or the tool, it is not the agent's loop."""
    ask = reply.ask
    return profile.shell_tool in ask.tool_names and prompt_for(profile) in ask.prompt_text
