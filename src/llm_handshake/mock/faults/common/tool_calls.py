"""Faults in a tool call's id and name, and calls that the server fails to parse."""

from __future__ import annotations

from ...generation import Output, tokenize
from ...messages import ABSENT, Request, refusal
from . import common, pair
from .edits import answer_instead

_MARKUP = '<tool_call>{"name":"%(name)s","arguments":%(arguments)s}</tool_call>'


def _write_calls_as_text(output: Output, template: str) -> None:
    if output.finish != "tool_calls":
        return
    lines = [
        template % {"name": call.name, "arguments": "".join(call.arguments)}
        for call in output.calls
    ]
    answer_instead(output, tokenize("\n".join(lines)), "stop")


@pair("output", "tool_id_missing", "tools", "tool-stream")
def tool_id_empty(output: Output, request: Request) -> None:
    """A call's id is an empty string."""
    for call in output.calls:
        call.id = ""


@pair("output", "tool_id_missing", "tools", "tool-stream")
def tool_id_missing(output: Output, request: Request) -> None:
    """A call has no id."""
    for call in output.calls:
        call.id = ABSENT


@common("output", "tool_id_repeated", "tool-parallel-stream", "stream", "stream-tool-id-repeated")
@common("output", "tool_id_repeated", "tool-parallel", "plain")
def tool_id_repeated(output: Output, request: Request) -> None:
    """Every call of a turn has the same id."""
    for call in output.calls:
        call.id = output.calls[0].id


@common("output", "tool_id_reused", "tool-result")
def tool_ids_restart_each_turn(output: Output, request: Request) -> None:
    """The calls of every turn are call_0, call_1 and so on."""
    for position, call in enumerate(output.calls):
        call.id = f"call_{position}"


@pair("output", "tool_name_missing", "tools", "tool-stream")
def tool_name_missing(output: Output, request: Request) -> None:
    """A call has no name."""
    for call in output.calls:
        call.name = ABSENT


@pair("output", "tool_name_altered", "tools", "tool-stream")
def tool_name_prefixed(output: Output, request: Request) -> None:
    """A function's name keeps the chat template's prefix."""
    for call in output.calls:
        call.name = f"functions.{call.name}"


@common("output", "tool_unknown", "tool-auto")
def model_invents_tool(output: Output, request: Request) -> None:
    """With automatic choice, the model calls a function that was not offered."""
    if output.task.tool_choice is None:
        for call in output.calls:
            call.name = "search_web"


@common("output", "tool_call_in_content", "tools tool-auto")
def tool_call_left_in_content(output: Output, request: Request) -> None:
    """A call arrives as markup in the content."""
    _write_calls_as_text(output, _MARKUP)


@common("output", "tool_call_in_content", "tool-stream", "stream")
def stream_tool_call_left_in_content(output: Output, request: Request) -> None:
    """Only in a stream, a call arrives as markup in the content."""
    _write_calls_as_text(output, _MARKUP)


@common("output", "tool_call_in_reasoning", "tools tool-stream tool-auto")
def tool_call_left_in_reasoning(output: Output, request: Request) -> None:
    """A call arrives as markup at the end of the reasoning."""
    if output.finish == "tool_calls":
        _write_calls_as_text(output, _MARKUP)
        output.reasoning.append("".join(output.text))
        output.text = []


@common("output", "tool_call_in_content", "tool-stream", "stream")
def forced_call_streams_as_text(output: Output, request: Request) -> None:
    """A named call's arguments are streamed as content."""
    if output.task.named_tool:
        _write_calls_as_text(output, "%(arguments)s")


@common("output", "tool_markup_leaked", "tools")
def tool_markup_leaked(output: Output, request: Request) -> None:
    """A call is parsed, and its opening tag is left in the content."""
    if output.calls:
        output.text = ["<tool_call>"]


@common("output", "output_discarded", "tools")
def botched_call_as_error(output: Output, request: Request) -> None:
    """The model's call does not parse, and the server answers 400 for it."""
    if output.calls:
        raise refusal("Failed to call a function.", code="tool_use_failed")


@pair("output", "tool_finish_reason", "tool-parallel", "tool-parallel-stream")
def tool_finish_reason_stop(output: Output, request: Request) -> None:
    """A turn with calls ends with "stop"."""
    if output.finish == "tool_calls":
        output.finish = "stop"


@common("output", "tools_disable_streaming", "tools-offered")
def tools_disable_streaming(output: Output, request: Request) -> None:
    """When tools are offered, a text answer comes in one delta."""
    if output.task.tools and output.text:
        output.text = ["".join(output.text)]


@common("output", "", "tools tool-stream")
def named_call_ends_with_stop(output: Output, request: Request) -> None:
    """A call to a named function ends with "stop", as it does at OpenAI."""
    if output.finish == "tool_calls" and output.task.named_tool:
        output.finish = "stop"


@common("output", "", "tools tool-stream")
def text_alongside_tool_calls(output: Output, request: Request) -> None:
    """A turn has both narration and calls."""
    if output.calls:
        output.text = tokenize("Let me see.")
