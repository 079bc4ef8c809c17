"""Faults in whether tools are called at all."""

from __future__ import annotations

from ...messages import Request
from ...task import Task
from . import common


@common("task", "tools_dropped tool_choice_ignored", "tools tools-offered")
def tools_silently_dropped(task: Task, request: Request) -> None:
    """Tools are accepted, and never shown to the model."""
    task.tools = []
    task.choose_tool(None)


@common("task", "tool_choice_ignored", "tool-choice-required tool-choice-named")
def tool_choice_not_enforced(task: Task, request: Request) -> None:
    """Every tool_choice is treated as auto."""
    task.choose_tool(None)


@common("task", "tool_choice_ignored", "tool-choice-none")
def tool_choice_none_ignored(task: Task, request: Request) -> None:
    """tool_choice "none" is treated as auto."""
    if task.tool_choice == "none":
        task.choose_tool(None)


@common("task", "parallel_calls_ignored", "tool-parallel-off")
def parallel_tool_calls_ignored(task: Task, request: Request) -> None:
    """parallel_tool_calls: false still allows two calls."""
    task.parallel = True


@common("task", "tools_with_schema_unproven", "tool-with-schema")
def schema_suppresses_tools(task: Task, request: Request) -> None:
    """With a response format, no tool can be called."""
    if task.format != "text":
        task.choose_tool("none")


@common(
    "task",
    "no_tool_call parallel_unproven tool_choice_unproven",
    "tool-auto tool-parallel tool-choice-none",
)
def model_declines_optional_tool(task: Task, request: Request) -> None:
    """With automatic choice, the model answers in words."""
    if task.tool_choice is None:
        task.choose_tool("none")


@common("task", "call_needs_examples", "tool-auto-stream")
def model_needs_examples(task: Task, request: Request) -> None:
    """With automatic choice, the model calls a tool only if an earlier turn did."""
    if task.tool_choice is None and not task.messages_of("tool"):
        task.choose_tool("none")


@common("task", "parallel_unproven", "tool-parallel")
def model_makes_one_call(task: Task, request: Request) -> None:
    """The model makes one call where two were asked for."""
    task.parallel = False
