"""Parts of chat requests, as JSON, for tests that write their own."""

from llm_handshake.dialects.chat.write import write_body, write_function, write_message
from llm_handshake.probes import prompts
from llm_handshake.wire.ask import Ask

RECORD = {"type": "function", "function": write_function(prompts.RECORD)}
CLOCK = {"type": "function", "function": write_function(prompts.CLOCK)}
TALLY_FORMAT = write_body(Ask(format=prompts.TALLY_FORMAT))["response_format"]


def named(tool):
    return {"type": "function", "function": {"name": tool["function"]["name"]}}


def primed():
    return [write_message(message) for message in prompts.PRIMED.messages]


def call_message(call_id, name, arguments, **members):
    call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", **members, "tool_calls": [call]}


def tool_result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}
