"""Faults in the arguments of a tool call."""

from __future__ import annotations

import json

from ...generation import Output, tokenize
from ...messages import Request, to_json
from ...schemas import sample
from ...task import Task
from . import common
from .edits import as_latin1, rewrite_arguments


def _is_strict(task: Task) -> bool:
    return any(tool.strict for tool in task.tools)


def _break_schema(output: Output) -> None:
    """Replaces the arguments of each finished call with some that its schema does not allow."""
    if output.finish != "tool_calls":
        return
    for call in output.calls:
        if "".join(call.arguments) != "{}":
            call.arguments = tokenize('{"other":1}')


def _escaped(character: str) -> str:
    if character.isascii():
        return character
    return json.dumps(character)[1:-1]


@common("output", "tool_arguments", "tool-stream", "stream")
def arguments_incomplete_json(output: Output, request: Request) -> None:
    """Streamed arguments lose their closing brace."""
    for call in output.calls:
        del call.arguments[-1:]


@common("output", "tool_arguments", "tool-stream", "stream")
def arguments_after_empty_object(output: Output, request: Request) -> None:
    """Streamed arguments start with a placeholder {}."""
    for call in output.calls:
        if call.arguments != ["{", "}"]:
            call.arguments.insert(0, "{}")


@common("output", "tool_arguments", "tools tool-stream")
def arguments_with_extra_brace(output: Output, request: Request) -> None:
    """A call's arguments end with one closing brace too many."""
    rewrite_arguments(output, lambda text: text + "}")


@common("output", "tool_arguments", "tools tool-stream")
def arguments_cut_in_a_name(output: Output, request: Request) -> None:
    """A call's arguments stop after four characters."""
    rewrite_arguments(output, lambda text: text[:4])


@common("output", "tool_arguments", "tools tool-stream")
def arguments_without_opening_brace(output: Output, request: Request) -> None:
    """A call's arguments lose their opening brace."""
    rewrite_arguments(output, lambda text: text[1:])


@common("output", "tool_arguments", "tools", "plain")
def arguments_encoded_twice(output: Output, request: Request) -> None:
    """The arguments are JSON for a string that holds JSON."""
    rewrite_arguments(output, to_json)


@common("output", "tool_arguments", "tools", "plain")
def arguments_single_quoted(output: Output, request: Request) -> None:
    """The arguments are written as a Python dict."""
    rewrite_arguments(output, lambda text: text.replace('"', "'"))


@common("output", "tool_arguments", "tool-stream", "stream")
def forced_call_arguments_are_prose(output: Output, request: Request) -> None:
    """With a named tool_choice, prose is streamed as the arguments."""
    if output.task.named_tool:
        rewrite_arguments(output, lambda text: "Certainly, I will do that now.")


@common("output", "tool_arguments_empty", "tool-no-arguments tool-parallel-stream")
def no_arg_arguments_empty(output: Output, request: Request) -> None:
    """A call without arguments has an empty string for them, not {}."""
    for call in output.calls:
        if "".join(call.arguments) == "{}":
            call.arguments = []


@common("output", "mojibake", "tool-parallel", "plain")
def arguments_mojibake(output: Output, request: Request) -> None:
    """The UTF-8 of a call's arguments was read as Latin-1."""
    rewrite_arguments(output, as_latin1)


@common("output", "tool_strict_ignored", "tool-parallel-off")
def strict_tool_not_enforced(output: Output, request: Request) -> None:
    """The arguments for a strict tool do not fit its schema."""
    if _is_strict(output.task):
        _break_schema(output)


@common("output", "tool_arguments_mismatch", "tools")
def model_invents_arguments(output: Output, request: Request) -> None:
    """The model's arguments do not fit the schema of a tool that is not strict."""
    if not _is_strict(output.task):
        _break_schema(output)


@common("output", "tool_arguments_mismatch", "tools tool-stream")
def model_writes_array_arguments(output: Output, request: Request) -> None:
    """The model's arguments for a tool that is not strict are an array."""
    if output.finish == "tool_calls" and not _is_strict(output.task):
        rewrite_arguments(output, lambda text: "[1, 2, 3]")


@common("output", "truncation_unproven", "tool-truncated")
def model_shortens_arguments(output: Output, request: Request) -> None:
    """The model writes short arguments where the token limit would have cut them off."""
    if output.calls and output.finish == "length":
        call = output.calls[-1]
        schemas = {tool.name: tool.schema for tool in output.task.tools}
        call.arguments = tokenize(to_json(sample(schemas[call.name])))
        output.tokens = 1 + len(call.arguments)
        output.finish = "tool_calls"


@common("output", "", "tool-parallel tool-typed")
def escaped_non_ascii_arguments(output: Output, request: Request) -> None:
    """Arguments spell non-ASCII characters as JSON escapes."""
    rewrite_arguments(output, lambda text: "".join(map(_escaped, text)))
