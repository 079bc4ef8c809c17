"""Parameters and messages as SDKs and agents spell them in Chat Completions."""

from __future__ import annotations

from ...probes.prompts import CLOCK, GREETING, RECORD
from ...probes.rich.building import rich_probe
from ...report.model import Json
from ...wire.ask import Ask, Message, user
from .suite import SUITE
from .write import write_function, write_tool

_UNSET_STRICT = {"type": "function", "function": write_function(CLOCK) | {"strict": None}}
_AGENT_MEMBERS = {
    "tools": [write_tool(RECORD), _UNSET_STRICT],
    "parallel_tool_calls": True,
    "store": False,
    "n": 1,
    "stop": "<END>",
    "logprobs": False,
    "modalities": ["text"],
    "service_tier": "auto",
    "safety_identifier": "llm-handshake",
    "prompt_cache_key": "llm-handshake",
    "user": "llm-handshake",
    "verbosity": "medium",
}
_NULL_MEMBERS = (
    *("temperature", "top_p", "frequency_penalty", "presence_penalty", "seed", "stop", "n"),
    *("logprobs", "stream", "stream_options", "store", "metadata"),
)
_EMPTY_MEMBERS: Json = {"tools": [], "logit_bias": {}}


def _exactly(**message: object) -> Message:
    return Message(str(message["role"]), None, verbatim=(message,))


# An SDK's message object, written out with all of its members.
_DUMPED = (
    _exactly(role="user", name="ann", content="Hi!"),
    _exactly(role="assistant", content="Hello!", refusal=None, audio=None, function_call=None),
    Message("user", "Go on."),
    _exactly(role="assistant", name="helper", content=[{"type": "text", "text": "Ready."}]),
    *user(GREETING),
)

PROBES = [
    rich_probe(
        SUITE,
        "agent-parameters",
        Ask(
            user(GREETING),
            tools=(RECORD, CLOCK),
            tool_choice="auto",
            stream=True,
            stream_usage=True,
            members=_AGENT_MEMBERS,
        ),
        "tools on a stream, with the parameters that agents and SDKs add",
        capability="agent-parameters",
    ),
    rich_probe(
        SUITE,
        "null-parameters",
        Ask(_DUMPED, members=dict.fromkeys(_NULL_MEMBERS) | _EMPTY_MEMBERS),
        "explicit nulls, empty lists, and messages with all their optional members",
        capability="null-parameters",
    ),
]
