"""Refusals to plant in a server, and a measure of how well the shrinker finds them.

    python -m tests.planted_refusals FIRST_SEED CASES

The refusals and the check of validity read the JSON themselves, and share nothing with the
shrinker's outlines.
"""

import json
import random
import re
import statistics
import sys
from collections.abc import Callable
from typing import NamedTuple

from llm_handshake.dialects.chat.api import CHAT
from llm_handshake.dialects.messages.api import MESSAGES
from llm_handshake.dialects.responses.api import RESPONSES
from llm_handshake.engine.explaining import FOR_ONE_REFUSAL
from llm_handshake.engine.shrinking.cause import written
from llm_handshake.engine.shrinking.shrinker import End, shrink
from llm_handshake.engine.shrinking.trials import ACCEPTED, Answer
from llm_handshake.wire.jsontext import every_object
from tests.agent_requests import chat_request, messages_request, responses_request

REQUESTS = {CHAT: chat_request, RESPONSES: responses_request, MESSAGES: messages_request}
SILENT = Answer("400")


class Plant(NamedTuple):
    refuses: Callable[[dict], bool]
    named: str  # a pattern for the cause's paths, which are sorted and joined by " + "
    limit: int | None = None


def tools(body):
    return [tool.get("function", tool) for tool in body.get("tools", [])]


def parameters(tool):
    return tool.get("parameters") or tool.get("input_schema") or {}


def schemas(body):
    return list(every_object([parameters(tool) for tool in tools(body)]))


def history(body):
    return body.get("messages") or body["input"]


def roles(body):
    return [entry.get("role") or entry["type"] for entry in history(body)]


def blocks(body, kind):
    return [one for one in every_object(history(body)) if one.get("type") == kind]


def call_ids(body):
    calls = [call["id"] for entry in history(body) for call in entry.get("tool_calls", [])]
    calls += [one["id"] for one in blocks(body, "tool_use")]
    return calls + [one["call_id"] for one in blocks(body, "function_call")]


def result_ids(body):
    results = [one for one in history(body) if one.get("role") == "tool" or "output" in one]
    ids = [one.get("tool_call_id") or one["call_id"] for one in results]
    return ids + [one["tool_use_id"] for one in blocks(body, "tool_result")]


def token_limit(body):
    return body.get("max_tokens") or body.get("max_output_tokens") or 0


def size(body):
    return len(json.dumps(body, separators=(",", ":")))


def in_schema(test):
    return lambda body: any(map(test, schemas(body)))


def in_tool(test):
    return lambda body: any(map(test, tools(body)))


def in_history(test):
    return lambda body: any(map(test, history(body)))


def user_after_result(body):
    pairs = zip(roles(body), roles(body)[1:], strict=False)
    return any(one in ("tool", "function_call_output") and two == "user" for one, two in pairs)


def is_text_in_parts(content):
    """A list with a call or a result has no other form, so it is not the list that is refused."""
    return isinstance(content, list) and all("text" in part for part in content)


ENTRY = r"(messages|input)\[\d+\]"
KEYWORDS = "pattern format anyOf oneOf const enum default minLength minItems exclusiveMinimum"
MEMBERS = "parallel_tool_calls temperature top_p reasoning_effort store stream_options user"


def member_plants(rng):
    names = f"{MEMBERS} metadata include prompt_cache_key client_metadata tool_choice".split()
    for name in (*names, "thinking", "output_config"):
        yield Plant(lambda body, name=name: name in body, name)
    yield Plant(lambda body: "summary" in body.get("reasoning", {}), r"reasoning\.summary")
    yield Plant(lambda body: body.get("stop", 1) is None, "stop")
    yield Plant(lambda body: isinstance(body.get("tool_choice"), dict), "tool_choice")


def schema_plants(rng):
    for name in [*KEYWORDS.split(), "$ref", "$schema", "additionalProperties"]:
        yield Plant(in_schema(lambda one, name=name: name in one), rf"tools.*\.{re.escape(name)}")
    yield Plant(in_schema(lambda one: one.get("format") == "uri"), r"tools.*\.format")
    yield Plant(in_schema(lambda one: one.get("pattern", "^")[0] != "^"), r"tools.*\.pattern")
    yield Plant(in_schema(lambda one: isinstance(one.get("type"), list)), r"tools.*\.type")
    yield Plant(in_schema(lambda one: one.get("type") == "null"), r"tools.*anyOf\[1\]")
    yield Plant(in_schema(lambda one: one.get("required") == []), r"tools.*\.required")


def tool_plants(rng):
    yield Plant(in_tool(lambda tool: "strict" in tool), r"tools.*\.strict")
    yield Plant(in_tool(lambda tool: "-" in tool.get("name", "")), r"tools.*\.name")
    for kind in ("custom", "web_search"):
        yield Plant(in_tool(lambda tool, kind=kind: tool.get("type") == kind), r"tools\[\d+\]")


def history_plants(rng):
    yield Plant(lambda body: "developer" in roles(body), rf"{ENTRY}\.role")
    yield Plant(lambda body: "reasoning" in roles(body), ENTRY)
    yield Plant(user_after_result, ENTRY)
    yield Plant(lambda body: any("_" in one for one in call_ids(body)), rf"{ENTRY}.*id")
    for name in ("reasoning_content", "status", "encrypted_content"):
        yield Plant(in_history(lambda one, name=name: name in one), rf"{ENTRY}\.{name}")
    for test in (lambda c: c is None, lambda c: c == "", is_text_in_parts):
        refuses = in_history(lambda one, test=test: test(one.get("content", 1)))
        yield Plant(refuses, rf"{ENTRY}\.content")
    yield Plant(lambda body: bool(blocks(body, "thinking")), rf"{ENTRY}\.content\[\d+\]")
    for name in ("cache_control", "is_error"):
        in_block = in_history(
            lambda one, name=name: any(name in part for part in every_object(one))
        )
        yield Plant(in_block, rf"{ENTRY}\.content\[\d+\]\.{name}")
    yield Plant(
        in_history(lambda one: len(one.get("tool_calls", [])) > 1), rf"{ENTRY}\.tool_calls", 1
    )


def pair_plants(rng):
    for name in ("reasoning_effort", "reasoning", "temperature", "thinking"):
        yield Plant(lambda body, name=name: {name, "tools"} <= set(body), rf"{name} \+ tools")
    yield Plant(lambda body: {"temperature", "top_p"} <= set(body), r"temperature \+ top_p")
    has_format = in_schema(lambda one: "format" in one)
    yield Plant(lambda body: "store" in body and has_format(body), r"store \+ tools.*\.format")


def limit_plants(rng):
    tokens = rng.choice([4096, 8192, 16384, 10000, 12345])
    yield Plant(lambda body: token_limit(body) > tokens, r"max_\w*tokens", tokens)
    count = rng.randint(3, 9)
    yield Plant(lambda body: len(tools(body)) > count, "tools", count)
    length = rng.choice([1000, 1024, 2048])
    too_long = in_tool(lambda tool: len(tool.get("description", "")) > length)
    yield Plant(too_long, r"tools.*\.description", length)
    yield Plant(in_tool(lambda tool: len(tool.get("name", "")) > 40), r"tools.*\.name", 40)
    largest = 2**31 - 1
    yield Plant(in_schema(lambda one: one.get("maximum", 0) > largest), r"tools.*maximum", largest)
    total = rng.randint(8000, 30000)
    yield Plant(lambda body: size(body) > total, "", total)


FAMILIES = (member_plants, schema_plants, tool_plants, history_plants, pair_plants, limit_plants)


def plant(rng, body):
    """Each family is as likely as any other."""
    while True:
        fitting = [one for one in rng.choice(FAMILIES)(rng) if one.refuses(body)]
        if fitting:
            return rng.choice(fitting)


def invalid(body):
    """Why OpenAI would refuse it, or None."""
    names = [tool.get("name") for tool in tools(body)]
    choice = body.get("tool_choice")
    forced = isinstance(choice, dict) and choice.get("function", choice).get("name")
    problems = {
        "no user message": "user" not in roles(body),
        "ends with the assistant": roles(body)[-1] in ("assistant", "reasoning", "function_call"),
        "unpaired call": sorted(call_ids(body)) != sorted(result_ids(body)),
        "empty tools": body.get("tools") == [],
        "choice without tools": choice and not names,
        "forced tool is missing": forced and forced not in names,
        "options without stream": "stream_options" in body and not body.get("stream"),
        "empty list": any(
            [] in (one.get("tool_calls"), one.get("content")) for one in history(body)
        ),
    }
    for tool in tools(body):
        root = parameters(tool)
        for schema in every_object(root):
            required, properties = (
                set(schema.get("required", [])),
                set(schema.get("properties", [])),
            )
            is_closed = required == properties and schema.get("additionalProperties") is False
            if required - properties:
                return "a required property is missing"
            if "$ref" in schema and "Place" not in root.get("$defs", {}):
                return "a definition is missing"
            if tool.get("strict") and schema.get("type") == "object" and not is_closed:
                return "a strict schema is open"
    return next((problem for problem, found in problems.items() if found), None)


def run_shrinker(dialect, body, server, budget=FOR_ONE_REFUSAL, blamed=(), **options):
    """Returns what was found, and the bodies that were sent."""
    sent = []
    shrinking = shrink(dialect, body, server(body), budget, set(blamed), **options)
    try:
        sent.append(next(shrinking))
        while True:
            sent.append(shrinking.send(server(sent[-1])))
    except StopIteration as end:
        return end.value, sent


def names(cause, planted):
    paths = " + ".join(sorted(map(written, cause.paths)))
    if not planted.refuses(cause.minimal) or not re.fullmatch(planted.named, paths):
        return False
    if planted.limit is None or cause.limit is None:
        return planted.limit == cause.limit
    return cause.limit.accepted <= planted.limit < cause.limit.refused


class Case(NamedTuple):
    plants: list
    shrunk: object
    sent: list

    @property
    def wrong(self):
        return [c for c in self.shrunk.causes if not any(names(c, one) for one in self.plants)]

    @property
    def solved(self):
        """One change can end two refusals, as when both are about one member."""
        return self.shrunk.end is End.REPAIRED and not self.wrong

    @property
    def all_named(self):
        return all(any(names(c, one) for c in self.shrunk.causes) for one in self.plants)


def run_case(dialect, seed):
    rng = random.Random(seed)
    body = REQUESTS[dialect](rng)
    plants = [plant(rng, body) for _ in range(1 + seed % 2)]

    def server(candidate):
        return SILENT if any(one.refuses(candidate) for one in plants) else ACCEPTED

    return Case(plants, *run_shrinker(dialect, body, server))


def main(first, count):
    for dialect in REQUESTS:
        cases = {seed: run_case(dialect, seed) for seed in range(first, first + count)}
        for seed, case in cases.items():
            problems = set(filter(None, map(invalid, case.sent)))
            if problems or not case.solved:
                found = [(cause.what, *map(written, cause.paths)) for cause in case.shrunk.causes]
                planted = [one.named for one in case.plants]
                print(seed, case.shrunk.end.name, len(case.wrong), planted, found, problems)
        for plants in ((1,), (2,), (1, 2)):
            some = [case for case in cases.values() if len(case.plants) in plants]
            print(
                f"{dialect.name}, {plants} planted: {len(some)} cases,",
                f"{sum(case.solved for case in some)} repaired,",
                f"{sum(case.all_named for case in some)} with every cause named,",
                f"{sum(bool(case.wrong) for case in some)} with a wrong one,",
                f"median {statistics.median(len(case.sent) for case in some)} requests",
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
