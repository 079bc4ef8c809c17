"""What a long session of an agent comes to send in Chat Completions. It is in the group limits."""

from __future__ import annotations

from ...probes.probe import Probe, Stage, compare
from ...probes.prompts import CLOCK, GREETING, closed_object, order
from ...probes.rich.building import padded_parts, rich_probe
from ...probes.rich.limits import in_group
from ...probes.tools import tool_probe
from ...rules.errors import firewall
from ...rules.turn.lost_parts import Place
from ...wire.ask import Ask, Message, Tool, ToolCall, user
from .suite import SUITE

# Some templates leave out all text beside a call. Then both are lost, and that proves nothing.
_PARTS = padded_parts(
    Place("an assistant's text beside its call", "Send the text in a message of its own."),
    Place("an assistant's list of parts beside its call", "Send content as one string."),
)
# OpenAI does not promise to show a model bounds or patterns, so they are not here.
_IN_DESCRIPTION = "Say it in the parameter's description too."
_KEYWORD_PARTS = padded_parts(
    Place("the `description` of a parameter", "Describe the parameters in the tool's description."),
    Place("the `default` of a parameter", _IN_DESCRIPTION),
    Place("the `const` of a parameter", "Write it as an `enum` of one value."),
    Place("the `items` of an array", _IN_DESCRIPTION),
)
_SOURCE_CODE = "Review index.html:\n<script>start()</script>\nSELECT * FROM users WHERE id = 1;"
_INDENTED = "    return total "  # OpenAI refuses a newline in the constant of a strict tool
_EDIT = Tool(
    "edit_file",
    "Edit a file",
    closed_object(
        old={"type": "string", "enum": [_INDENTED]},
        line={"type": "integer"},
        every={"type": "boolean"},
        marks={"type": "array", "items": closed_object(at={"type": "integer"})},
    ),
    strict=True,
)


def _round(content: str | tuple[str, ...], call_id: str, arguments: str) -> tuple[Message, ...]:
    call = ToolCall(call_id, CLOCK.name, arguments)
    return Message("assistant", content, (call,)), Message("tool", "Noon.", call_id=call_id)


def _rough_history() -> Probe:
    as_string, as_parts = (part.text for part in _PARTS)
    messages = (
        *user("What time is it?"),
        *_round(as_string, "call00001", "{}"),
        *_round((as_parts,), "call00002", "{}"),
        *_round("", "call00003", '{"zone": "Eur'),  # the token limit cut this call off
        Message("assistant", "It is noon."),
        Message("user", ("", GREETING)),
    )
    return rich_probe(
        SUITE,
        "rough-history",
        Ask(messages, tools=(CLOCK,), tool_choice="none", parallel_calls=False),
        "a call with broken arguments, an empty text part, and parts beside a call",
        capability="rough-history",
        parts=_PARTS,
        unless=("tool-result",),
    )


def _schema_keywords() -> Probe:
    described, default, constant, item = (part.text for part in _KEYWORD_PARTS)
    properties = {
        "path": {"type": "string", "description": described},
        "title": {"type": "string", "default": default},
        "kind": {"type": "string", "const": constant},
        "tags": {"type": "array", "items": {"type": "string", "enum": [item]}},
    }
    tool = Tool("save_note", "Save a note", {"type": "object", "properties": properties})
    return rich_probe(
        SUITE,
        "tool-keywords",
        Ask(user(GREETING), tools=(tool,)),
        "a parameter's default, its const and an array's items reach the model",
        capability="tool-keywords",
        parts=_KEYWORD_PARTS,
    )


def _exact_arguments() -> Probe:
    """The tool is strict, so a changed type or a lost space cannot be the model's doing."""
    prompt = order(_EDIT, old=_INDENTED, line=12, every=True, marks=[{"at": 4}])
    ask = Ask(user(prompt), tools=(_EDIT,), forced_tool=_EDIT.name, limit=96)
    return tool_probe(
        SUITE,
        SUITE.step("tool-exact", ask, shrink=True, size_matters=False),
        "a strict tool's arguments keep their types and their indentation",
        "tools",
        capability="strict-tools",
    )


def _source_code() -> Probe:
    """It goes last, since a firewall may also block what follows."""
    step = SUITE.counted_step("source-code", Ask(user(_SOURCE_CODE)), alone=True)
    return SUITE.probe(
        step,
        "chat",
        "a prompt with HTML and SQL in it passes the server's firewall",
        (),
        ("chat",),
        script=compare(firewall.check_code_passes, with_code=step, plain=SUITE.greeting),
        stage=Stage.LAST,
        exercises=("source-code",),
    )


_PROBES = (_rough_history(), _schema_keywords(), _exact_arguments(), _source_code())
PROBES = [in_group(probe) for probe in _PROBES]
