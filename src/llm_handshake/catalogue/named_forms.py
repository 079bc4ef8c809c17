"""Refused forms of a request that `check` proves by experiment, and that an error can also name.

They are for other people's traffic, where no experiment can be made.
"""

from __future__ import annotations

import re

from ..apis.embeddings.features import TOKENS
from ..apis.embeddings.large_batch import BATCH_LIMITED
from ..findings.rule import Found
from ..rules.errors.complaints import complaint
from ..rules.errors.variants import FORCED_CHOICE_REJECTED, REFUSED_WHILE_THINKING
from ..rules.turn.thinking import EFFORT_WITH_TOOLS
from ..wire.ask import Ask
from ..wire.expectation import Feature
from ..wire.jsontext import as_object
from ..wire.reply import Reply


def _near(first: str, second: str) -> str:
    return rf"{first}.{{0,80}}{second}|{second}.{{0,80}}{first}"


def _has_effort_and_tools(ask: Ask) -> bool:
    effort = ask.members.get("reasoning_effort")
    effort = effort or as_object(ask.members.get("reasoning")).get("effort")
    return bool(effort and ask.tools)


def _listed_inputs(ask: Ask) -> list[object]:
    inputs = ask.members.get("input")
    return inputs if isinstance(inputs, list) else []


def _has_token_ids(ask: Ask) -> bool:
    return any(isinstance(item, (int, list)) for item in _listed_inputs(ask))


def _is_batch_of_texts(ask: Ask) -> bool:
    return sum(isinstance(item, str) for item in _listed_inputs(ask)) > 1


# The wording of these is clear even without the request.
CLEAR_FORMS = (
    Feature(
        REFUSED_WHILE_THINKING,
        "a forced tool call while the model thinks",
        ("tool_choice",),
        wording=_near("tool.choice", "thinking"),
        is_in=lambda ask: ask.must_call,
    ),
    Feature(
        EFFORT_WITH_TOOLS,
        "an effort setting together with tools",
        ("tools",),
        wording=r"tools.{0,30} with reasoning.effort|reasoning.effort.{0,40} with .{0,20}tools",
        is_in=_has_effort_and_tools,
    ),
)
_FORMS = (
    *CLEAR_FORMS,
    Feature(
        FORCED_CHOICE_REJECTED,
        "a tool_choice that is not a string",
        ("tool_choice",),
        wording=_near("tool.choice", r"\bstring\b"),
        is_in=lambda ask: ask.forced_tool,
    ),
    TOKENS._replace(
        label="an input that is not text",
        wording=r"(be|expected)( an?)?( valid)? (string|text)|input type",
        is_in=_has_token_ids,
    ),
    Feature(
        BATCH_LIMITED,
        "the size of the batch",
        ("input",),
        # "Increase the physical batch size", from llama.cpp, is about the length of one text.
        wording=r"\bbatch\b.{0,40}(too large|larger than|exceed|maximum)|too many inputs",
        is_in=_is_batch_of_texts,
    ),
)


def named_form(reply: Reply) -> Found | None:
    """The finding for a form that the error names and that the request has."""
    text = complaint(reply, ("param", "message"))
    for form in _FORMS:
        if re.search(form.wording, text) and form.is_in(reply.ask):
            seen = f"HTTP {reply.status}, and its error names {form.label}"
            return form.rule.at(form.members[0], "HTTP 200", seen)
    return None
