"""What agents and SDKs send now and then in Responses. These probes are in the group limits."""

from __future__ import annotations

from dataclasses import replace

from ...findings.rule import Findings, Found
from ...probes.probe import Probe, compare
from ...probes.prompts import CLOCK, GREETING, ORDER_TOKENS, RECORD, RECORD_ORDER, closed_object
from ...probes.rich.building import rich_probe
from ...probes.rich.limits import in_group
from ...probes.suite import Suite
from ...probes.tools import tool_probe
from ...rules.turn import tool_choice
from ...rules.turn.lost_input import PART_DROPPED, check_delivered
from ...wire.ask import Ask, Message, user
from ...wire.reply import Reply
from .. import call_text
from . import recalled
from .agent_forms import AS_FUNCTIONS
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


def _check_namespaced(namespaced: Reply, plain: Reply, short: Reply) -> Findings:
    """No call says nothing of a model that never saw the tool. `plain` has it as a function."""
    if tool_choice.calls_in(namespaced):
        return
    dropped = _tools_unseen(namespaced, short, plain)
    if dropped and plain.usage and not _tools_unseen(plain, short, namespaced):
        yield replace(dropped, workaround=AS_FUNCTIONS)
    else:
        yield from tool_choice.check_called(namespaced)


def _tools_unseen(offered: Reply, short: Reply, long: Reply) -> Found | None:
    found = check_delivered(PART_DROPPED, offered, short, short, long, ORDER_TOKENS)
    return next((finding for finding in found if finding.rule is PART_DROPPED), None)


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
        script=compare(
            _check_namespaced, namespaced=step, plain=suite.forced_call, short=suite.greeting
        ),
    )


def probes(suite: Suite) -> list[Probe]:
    mcp = [in_group(_tool_search(suite)), in_group(_namespaced_call(suite))]
    return [*mcp, call_text.probe(suite), *recalled.probes(suite)]
