"""Whether the first reply gives the agent one call to run. See `outcome` for the evidence."""

from __future__ import annotations

import re
from dataclasses import replace

from ..findings.rule import Found
from ..rules.turn import agent_loop, arguments, tool_choice, tools
from ..rules.turn.copying import lacks_pieces, spaces_changed
from ..wire.reply import Reply
from . import counts, task
from .problems import Problem, Problems, met, shown_by, unproven
from .profile import Profile
from .reading import Obstacle
from .task import COMMAND, Seen

# The rules that show damage to a call, whoever reads it.
_DAMAGE = (
    tools.NAME_MISSING,
    arguments.ARGUMENTS,
    arguments.ARGUMENTS_EMPTY,
    tools.CALLS_LOST,
    tool_choice.IN_CONTENT,
    tool_choice.IN_REASONING,
)
_NO_CALL = "gets no call that it can run"
_FORCED_TOO = ", also when the call is forced"
_CALL_MISSED = Obstacle(
    "does not find the call in the events that it reads",
    "response_item_unclosed response_item_not_streamed response_event_after_ending "
    "messages_block_unclosed messages_event_line message_instead_of_delta",
)
_CALL_GARBLED = Obstacle(
    "puts the pieces of the call together wrongly",
    "tool_name_late tool_name_split tool_arguments_resent tool_index_shared "
    "response_deltas_differ response_output_differs",
)
_RUN_TWICE = Obstacle(
    "runs the command more than once", "response_event_after_done tool_id_repeated"
)
_MARKS_IN_A_CALL = 3  # tokens: before a name, between it and a value, and after that
_LAST_THOUGHT = 200  # characters


def has_runnable_call(profile: Profile, reply: Reply) -> bool:
    """As our own forgiving parser reads the reply."""
    calls = reply.turns[0].calls_to_send_back() if reply.turns else ()
    return any(task.is_runnable(profile, call) for call in calls)


def check_calls(profile: Profile, called: Seen, forced: Seen | None) -> Problems:
    if task.is_as_asked(profile, called):
        return
    if not task.can_go_on(profile, called):
        yield _why_no_call(profile, called, forced)
    elif len(called.reading.calls) > 1:
        yield _why_several(profile, called, forced)
    else:
        yield from _check_command(profile, called, forced)


def _check_command(profile: Profile, called: Seen, forced: Seen | None) -> Problems:
    """A model may choose another command. One that is nearly ours may have been damaged."""
    command = task.command_of(profile, called.reading.calls[0]).strip()
    if spaces_changed(COMMAND, command):
        seen = "its words with other spaces, or none"
    elif not (
        COMMAND.startswith(command) or lacks_pieces(COMMAND, command) or _has_debris(command)
    ):
        return
    elif forced and _calls_of(forced) == _calls_of(called):
        seen = f"a damaged copy of it{_FORCED_TOO}"
    else:
        yield unproven("the command", "nearly that command", called.reply)
        return
    found = agent_loop.TEXT_DAMAGED.at("arguments", "the command", seen)
    yield shown_by(found, called.reply, "runs a damaged command")


def _has_debris(command: str) -> bool:
    """Whether it is our command with more around it, and not a longer command."""
    return COMMAND in command and not command.startswith((f"{COMMAND} ", f"{COMMAND};"))


def _calls_of(seen: Seen) -> list[tuple[str, str]]:
    return [(call.name, call.arguments) for call in seen.reading.calls]


def _why_several(profile: Profile, called: Seen, forced: Seen | None) -> Problem:
    calls = called.reading.calls
    if _has_copied_call(profile, called, forced):
        obstacle = _RUN_TWICE.at("", "one call", f"{len(calls)} copies of it")
        return met(obstacle, called.reply)
    return unproven("one call", f"{len(calls)} calls", called.reply)


def _has_copied_call(profile: Profile, called: Seen, forced: Seen | None) -> bool:
    """Whether the agent runs a command again, and the model did not ask for that."""
    calls = called.reading.calls
    commands = {task.command_of(profile, call) for call in calls}
    if len(commands) == len(calls):
        return False
    if len({call.id for call in calls}) < len(calls):
        return True
    if forced and _calls_of(forced) == _calls_of(called):
        return True
    # The model may have written enough tokens for one call, and too few for all of them.
    least = sum(counts.least_tokens(call.name + " " + call.arguments) for call in calls)
    least += _MARKS_IN_A_CALL * len(calls)
    return least / len(calls) <= counts.written_tokens(called.reply) < least


def _why_no_call(profile: Profile, called: Seen, forced: Seen | None) -> Problem:
    reply, reading = called
    has_call = any(turn.calls for turn in reply.turns)
    if not reading.calls and reading.skipped and (has_call or lacks_output(called)):
        return met(likeliest(reading.skipped), reply)
    if not reading.calls and has_call:
        return met(_CALL_MISSED, reply)
    damage = damage_to_call(reply)
    # In Messages, a model's own empty object is streamed as no fragment at all.
    if damage and all(call.arguments != "{}" for call in reading.calls):
        return shown_by(damage, reply, _NO_CALL)
    if has_runnable_call(profile, reply) and not _has_another_tool(called):
        return met(reading.skipped[0] if reading.skipped else _CALL_GARBLED, reply)
    if forced and not task.can_go_on(profile, forced):
        again = _when_forced(profile, called, forced)
        if again:
            return shown_by(again, reply, _NO_CALL)
    if reading.calls:
        problem = unproven("a call of the shell tool", "another call", reply)
        return problem._replace(codes="tool_unknown tool_arguments_mismatch")
    return Problem(tool_choice.NO_CALL.at("", "a call", "none", step=reply.step))


def lacks_output(seen: Seen) -> bool:
    """Whether the agent shows no text, though the model may have written some."""
    return not seen.reading.text.strip() and not counts.wrote_nothing(seen.reply)


def likeliest(skipped: list[Obstacle]) -> Obstacle:
    """An event that is not JSON is often only there to keep the connection open."""
    return next((one for one in skipped if one.path != "data"), skipped[0])


def _has_another_tool(called: Seen) -> bool:
    """Whether the model made several calls, which the agent reads as we do."""
    own = called.reply.turns[0].calls_to_send_back()
    return len(own) > 1 and list(own) == called.reading.calls


def damage_to_call(reply: Reply) -> Found | None:
    found = [*tool_choice.check(reply), *tools.check(reply)]
    return next((one for one in found if one.rule in _DAMAGE), None)


def _when_forced(profile: Profile, called: Seen, forced: Seen) -> Found | None:
    """The server's fault, if a forced call in a short request goes wrong in the same way."""
    if not (called.reading.calls or forced.reading.calls):
        for found in counts.check_forced(forced.reply):
            return found
    if counts.reached_limit(forced.reply):
        return None  # our own limit cut it off, perhaps before the call
    symptom = _symptom(profile, forced)
    if symptom is None or _symptom(profile, called) is None:
        return None
    if _calls_of(called) != _calls_of(forced):
        return None
    seen = symptom.seen + _FORCED_TOO
    return replace(symptom, seen=seen, against=forced.reply.step)


def _symptom(profile: Profile, seen: Seen) -> Found | None:
    """What a server's parser or a gateway does to every call."""
    reply, reading = seen
    if reading.calls:
        call = reading.calls[0]
        if call.name != profile.shell_tool:
            return tools.NAME_ALTERED.at("name", "the tool's name", "another name")
        if "".join(call.arguments.split()) in ("{}", "null"):
            return arguments.ARGUMENTS_EMPTY.at("arguments", "the command", "no arguments")
        if COMMAND in call.arguments:
            given = "the command, in arguments that the tool does not take"
            return agent_loop.BROKEN.at("arguments", "the tool's arguments", given)
        return None
    thought = reply.turns[0].reasoning if reply.turns else ""
    if _is_written_call(profile, reading.text):
        return tool_choice.IN_CONTENT.at("content", "a call", "the call as text")
    if not reading.text.strip() and _is_written_call(profile, thought[-_LAST_THOUGHT:]):
        return tool_choice.IN_REASONING.at("content", "a call", "the call as reasoning")
    if not reading.text.strip() and counts.written_tokens(reply) >= counts.LEAST_OUTPUT:
        return tools.CALLS_LOST.at("content", "a call", "tokens were written, and none arrived")
    return None


def _is_written_call(profile: Profile, text: str) -> bool:
    """In whatever markup. A model that repeats its prompt, or explains it, has made no call."""
    if COMMAND not in text or "repeat exactly" in text.lower():
        return False
    # In prose, as in "run the command", the argument's name follows a word and has no "=".
    name = re.escape(profile.shell_argument)
    return re.search(rf"(?<![A-Za-z] ){name}|{name} ?=", text) is not None
