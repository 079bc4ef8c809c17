"""The Responses API as coding agents use it.

No reasoning item is made up, because OpenAI refuses one that it did not write. The tool loop
sends the model's own back.
"""

from __future__ import annotations

from ...probes.probe import Probe
from ...probes.prompts import AGENT_ROLE, AGENT_TOOLS, CLOCK, GREETING, closed_object
from ...probes.rich.building import padded_parts, rich_probe
from ...probes.suite import Suite
from ...report.model import Json
from ...rules.turn.lost_input import TOOL_RESULT_DROPPED, TOOLS_DROPPED
from ...rules.turn.lost_parts import Place
from ...wire.ask import Ask, Message, user

_AGENT_MEMBERS = {
    "instructions": AGENT_ROLE,
    "parallel_tool_calls": True,
    "max_tool_calls": 8,
    "service_tier": "auto",
    "safety_identifier": "llm-handshake",
    "include": ["reasoning.encrypted_content"],
    "reasoning": {"effort": "low", "summary": "auto"},
    "text": {"verbosity": "medium"},
    "truncation": "disabled",
    "prompt_cache_key": "llm-handshake",
    "metadata": {"client": "llm-handshake"},
    "previous_response_id": None,
}
AS_FUNCTIONS = "Offer each tool as a plain function."
_TOOL_PARTS = padded_parts(
    Place("a function tool", "Describe the tools in the prompt.", (TOOLS_DROPPED,)),
    Place("a function in a `namespace` tool", AS_FUNCTIONS),
    Place("a `custom` tool", AS_FUNCTIONS),
    Place("the output of a custom tool", AS_FUNCTIONS, (TOOL_RESULT_DROPPED,)),
)


def _items(*items: Json) -> Message:
    return Message("assistant", None, verbatim=items)


def _typed_items() -> Ask:
    said = {"type": "output_text", "text": "I will look.", "annotations": [], "logprobs": []}
    done = {"status": "completed"}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "phase": "commentary"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "call00001", "name": CLOCK.name}
    # A gateway to chat has to put calls that follow each other in one message.
    second_call = call | {"id": "fc_2", "call_id": "call00002"}
    calls = [one | done | {"arguments": "{}"} for one in (call, second_call)]
    messages = (
        Message("developer", ("Be brief.",)),
        Message("developer", ("Ask first.", "Change nothing.")),
        Message("user", ("The folder is empty.",)),
        Message("user", ("What time is it?",)),
        _items(message | done | {"content": [said]}, *calls),
        Message("tool", ("It is", "noon."), call_id="call00001"),
        Message("tool", "Noon.", call_id="call00002"),
        _items({"role": "assistant", "content": "It is noon."}),
        Message("developer", ("You may now change files.",)),
        *user(GREETING),
    )
    return Ask(messages, tools=AGENT_TOOLS, tool_choice="auto", stream=True, members=_AGENT_MEMBERS)


def _function(name: str, description: str) -> Json:
    described = {"type": "function", "name": name, "description": description}
    return described | {"parameters": closed_object(), "strict": False}


def _tool_kinds() -> Ask:
    plain, namespaced, custom, output = (part.text for part in _TOOL_PARTS)
    grammar = {"type": "grammar", "syntax": "lark", "definition": "start: /.+/"}
    inner = [_function("list_issues", namespaced)]
    tools = [
        _function("get_time", plain) | {"strict": None},  # as SDKs write an unset value
        {"type": "namespace", "name": "mcp__tracker", "description": "Issues", "tools": inner},
        {"type": "custom", "name": "apply_patch", "description": custom, "format": grammar},
        {"type": "web_search"},
    ]
    patch = {"call_id": "call00001"}
    listing = {"call_id": "call00002"}
    in_namespace = {"namespace": "mcp__tracker", "name": "list_issues", "arguments": "{}"}
    rounds = _items(
        {"type": "custom_tool_call", **patch, "name": "apply_patch", "input": "add a line"},
        {"type": "custom_tool_call_output", **patch, "output": output},
        {"type": "function_call", **listing, **in_namespace},
        {"type": "function_call_output", **listing, "output": "None."},
    )
    messages = (*user("Add a line."), rounds, Message("assistant", "Done."), *user(GREETING))
    return Ask(messages, members={"tools": tools, "include": []})


def probes(suite: Suite) -> list[Probe]:
    return [
        rich_probe(
            suite,
            "agent-items",
            _typed_items(),
            "typed items and parts, with include, reasoning and an agent's other parameters",
            capability="agent-parameters",
            unless=("tool-result",),
        ),
        rich_probe(
            suite,
            "tool-kinds",
            _tool_kinds(),
            "namespaced, custom and hosted tools are accepted, and reach the model",
            capability="tool-kinds",
            parts=_TOOL_PARTS,
            unless=("tool-result",),
        ),
    ]
