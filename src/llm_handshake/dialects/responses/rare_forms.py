"""How an agent reaches MCP tools in Responses. These probes are in the group limits."""

from __future__ import annotations

from ...probes.probe import Probe, compare
from ...probes.prompts import CLOCK, GREETING, RECORD, RECORD_ORDER, closed_object
from ...probes.rich.building import rich_probe
from ...probes.rich.limits import in_group
from ...probes.suite import Suite
from ...probes.tools import tool_probe
from ...rules.turn import tool_choice
from ...wire.ask import Ask, Message, user
from .write import write_tool


def _tool_search(suite: Suite) -> Probe:
    search = {
        "type": "tool_search",
        "execution": "client",
        "description": "Find more tools",
        "parameters": closed_object(query={"type": "string"}),
    }
    done = {"call_id": "call00001", "execution": "client", "status": "completed"}
    items = (
        {"type": "tool_search_call", **done, "arguments": {"query": "time"}},
        {"type": "tool_search_output", **done, "tools": [write_tool(CLOCK)]},
    )
    messages = (
        *user("Find a clock."),
        Message("assistant", None, verbatim=items),
        Message("assistant", "I found one."),
        *user(GREETING),
    )
    return rich_probe(
        suite,
        "tool-search",
        Ask(messages, members={"tools": [write_tool(RECORD), search]}),
        "a tool search that the client ran, and its result",
        capability="tool-search",
        unless=("tool-result",),
    )


def _namespaced_call(suite: Suite) -> Probe:
    namespace = {
        "type": "namespace",
        "name": "mcp__ledger",
        "description": "A ledger of numbers",
        "tools": [write_tool(RECORD)],
    }
    ask = Ask(user(RECORD_ORDER), limit=64, members={"tools": [namespace]})
    step = suite.step("namespaced-call", ask, shrink=True, size_matters=False)
    return tool_probe(
        suite,
        step,
        "a call to a function in a namespace names that namespace",
        capability="namespaced-calls",
        script=compare(tool_choice.check_called, reply=step),
    )


def probes(suite: Suite) -> list[Probe]:
    return [in_group(_tool_search(suite)), in_group(_namespaced_call(suite))]
