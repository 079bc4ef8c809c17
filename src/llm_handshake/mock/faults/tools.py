"""Faults in a tool call as a whole, plain or streamed."""

from __future__ import annotations

import json

from ..generation import Output, tokenize
from ..messages import Json, Request, to_json
from . import fault
from .edits import choices, messages, objects, openings, rewrite_arguments
from .rows import ABSENT, Rows

_rows = Rows(__name__)
_BOTH = ("tools", "tool-stream")
_PARALLEL = ("tool-parallel", "tool-parallel-stream")
_CALL = "choices.message.tool_calls"


def _parsed(arguments: str) -> object:
    return json.loads(arguments) if arguments.endswith("}") else {}


_rows.both(
    "tool-id-empty",
    "tool_id_missing",
    _BOTH,
    f"{_CALL}.id",
    lambda old: "",
    "A call's id is an empty string.",
)
_rows.both("tool-id-missing", "tool_id_missing", _BOTH, f"{_CALL}.id", ABSENT, "A call has no id.")
_rows.both(
    "tool-name-missing",
    "tool_name_missing",
    _BOTH,
    f"{_CALL}.function.name",
    ABSENT,
    "A call has no name.",
)
_rows.both(
    "tool-name-prefixed",
    "tool_name_altered",
    _BOTH,
    f"{_CALL}.function.name",
    "functions.{}".format,
    "A function's name keeps the chat template's prefix.",
)
_rows.both(
    "tool-finish-reason-stop",
    "tool_finish_reason",
    _PARALLEL,
    "choices.finish_reason",
    lambda reason: "stop" if reason == "tool_calls" else reason,
    'A turn with calls ends with "stop".',
)
_rows.plain(
    "plain-tool-type-missing",
    "tool_type_missing",
    "tools",
    f"{_CALL}.type",
    ABSENT,
    "A call in a plain reply has no type.",
)
_rows.plain(
    "tool-calls-lost",
    "tool_calls_lost",
    "tools",
    _CALL,
    ABSENT,
    "A plain reply ends as a tool call, and has none.",
)
_rows.plain(
    "arguments-as-object",
    "tool_arguments_not_string",
    "tools",
    f"{_CALL}.function.arguments",
    _parsed,
    "The arguments are an object, not a string of JSON.",
)
_rows.plain(
    "arguments-encoded-twice",
    "tool_arguments",
    "tools",
    f"{_CALL}.function.arguments",
    to_json,
    "The arguments are JSON for a string that holds JSON.",
)
_rows.plain(
    "arguments-single-quoted",
    "tool_arguments",
    "tools",
    f"{_CALL}.function.arguments",
    lambda text: text.replace('"', "'"),
    "The arguments are written as a Python dict.",
)


@fault("body", "tool_id_repeated", "tool-parallel")
@fault("events", "tool_id_repeated", "tool-parallel-stream", name="stream-tool-id-repeated")
def tool_id_repeated(reply: Json, request: Request) -> None:
    """Every call of a turn has the same id."""
    calls = openings(reply)
    for call in calls:
        call["id"] = calls[0]["id"]


@fault("output", "tool_arguments_empty", "tool-no-arguments tool-parallel-stream")
def no_arg_arguments_empty(output: Output, request: Request) -> None:
    """A call without arguments has an empty string for them, not {}."""
    rewrite_arguments(output, lambda text: "" if text == "{}" else text)


@fault("output", "truncation_unreported", "tool-truncated")
def truncated_tool_call_not_length(output: Output, request: Request) -> None:
    """A call that the token limit cut off ends with "tool_calls"."""
    if output.calls:
        output.finish = "tool_calls"


@fault("output", "tool_arguments", "tool-stream")
def forced_call_arguments_are_prose(output: Output, request: Request) -> None:
    """With a named tool_choice, prose is streamed as the arguments."""
    if request.body.get("stream") and isinstance(request.body.get("tool_choice"), dict):
        rewrite_arguments(output, lambda text: "Certainly, I will do that now.")


@fault("output", "tool_markup_leaked", "tools")
def tool_markup_leaked(output: Output, request: Request) -> None:
    """A call is parsed, and its opening tag is left in the content."""
    if output.calls:
        output.text = ["<tool_call>"]


def _is_strict(body: Json) -> bool:
    return any(tool["function"].get("strict") for tool in objects(body.get("tools")))


def _misfit(output: Output) -> None:
    if output.finish == "tool_calls":
        rewrite_arguments(output, lambda text: text if text == "{}" else '{"other":1}')


@fault("output", "tool_strict_ignored", "tool-parallel-off")
def strict_tool_not_enforced(output: Output, request: Request) -> None:
    """The arguments for a strict tool do not fit its schema."""
    if _is_strict(request.body):
        _misfit(output)


@fault("output", "tool_arguments_mismatch", "tools")
def model_invents_arguments(output: Output, request: Request) -> None:
    """The model's arguments do not fit the schema of a tool that is not strict."""
    if not _is_strict(request.body):
        _misfit(output)


@fault("output", "tool_arguments_mismatch", "tools tool-stream")
def model_writes_array_arguments(output: Output, request: Request) -> None:
    """The model's arguments for a tool that is not strict are an array."""
    if output.finish == "tool_calls" and not _is_strict(request.body):
        rewrite_arguments(output, lambda text: "[1, 2, 3]")


@fault("output", "output_discarded", "tool-choice-required")
def unparsed_call_discarded(output: Output, request: Request) -> None:
    """A required call that the server cannot parse is left out, and the turn ends as a call."""
    if request.body.get("tool_choice") == "required":
        output.calls = []


@fault("output", "tool_id_reused", "tool-result")
def tool_ids_restart_each_turn(output: Output, request: Request) -> None:
    """The calls of every turn are call_0, call_1 and so on."""
    for position, call in enumerate(output.calls):
        call.id = f"call_{position}"


@fault("output", "tool_unknown", "tool-auto")
def model_invents_tool(output: Output, request: Request) -> None:
    """With automatic choice, the model calls a function that was not offered."""
    for call in output.calls if "tool_choice" not in request.body else ():
        call.name = "search_web"


@fault("output", "", "tools tool-stream")
def named_call_ends_with_stop(output: Output, request: Request) -> None:
    """A call to a named function ends with "stop", as it does at OpenAI."""
    if output.finish == "tool_calls" and isinstance(request.body.get("tool_choice"), dict):
        output.finish = "stop"


@fault("output", "", "tools tool-stream")
def text_alongside_tool_calls(output: Output, request: Request) -> None:
    """A turn has both narration and calls."""
    if output.calls:
        output.text = tokenize("Let me see.")


@fault("output", "", "tool-parallel tool-typed")
def escaped_non_ascii_arguments(output: Output, request: Request) -> None:
    """Arguments spell non-ASCII characters as JSON escapes."""
    rewrite_arguments(
        output, lambda text: "".join(c if c.isascii() else json.dumps(c)[1:-1] for c in text)
    )


@fault("body", "", "chat")
@fault("event", "", "stream", name="stream-empty-tool-calls-array")
def empty_tool_calls_array(reply: Json, request: Request) -> None:
    """Text comes with an empty tool_calls array."""
    for message in messages(reply):
        message.setdefault("tool_calls", [])


@fault("body", "", "tools tool-result")
@fault("event", "", "tool-stream", name="stream-extra-content-on-tool-call")
def extra_content_on_tool_call(reply: Json, request: Request) -> None:
    """A call carries a vendor's extra_content."""
    for call in openings(reply):
        call["extra_content"] = {"vendor": {"thought_signature": "c2lnbmVk"}}


@fault("body", "tool_finish_reason", "tools")
def tool_finish_reason_legacy(body: Json, request: Request) -> None:
    """A turn with tool calls ends with the old function_call."""
    for choice in choices(body):
        if choice.get("finish_reason") == "tool_calls":
            choice["finish_reason"] = "function_call"
