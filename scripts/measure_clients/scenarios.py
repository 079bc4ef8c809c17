"""What the SDKs are asked to do: the requests of `check`, which are known to provoke each fault."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from witness import ID, Traffic

from llm_handshake.report.model import ANTHROPIC_SDKS, Json
from llm_handshake.wire.jsontext import as_object, as_objects, loads_or_none

KEY = "sk-measure"
_APIS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/completions": "completions",
    "/embeddings": "embeddings",
    "/models": "models",
    "/messages": "messages",
    "/messages/count_tokens": "messages-count-tokens",
}


class Scenario(NamedTuple):
    api: str
    route: str
    body: str  # as JSON
    key: str = KEY
    follow: bool = False  # go on to a second turn even if no tool is called
    helper: str = ""  # empty for a plain call

    def job(self, url: str) -> Json:
        return {**self._asdict(), "url": url, "body": json.loads(self.body)}

    def changed(self, **members: object) -> Scenario:
        """With these members in its body; None removes one."""
        body = {**json.loads(self.body), **members}
        kept = {name: value for name, value in body.items() if value is not None}
        return self._replace(body=json.dumps(kept))


def scenarios_for(sent: Traffic, history: Sequence[Traffic]) -> list[Scenario]:
    """The scenarios that stand for one request of a run. There are none if no SDK could send it."""
    request = sent.request
    api = _api_of(request.method, request.route)
    body = loads_or_none(request.raw or b"{}")
    if not api or not isinstance(body, dict):
        return []
    first_turn = _quoted_turn(sent, history)
    if first_turn:
        return _second_turns(sent, scenarios_for(first_turn, history))
    key = request.headers.get("authorization", "").removeprefix("Bearer ")
    scenario = Scenario(api, request.route, json.dumps(body), key or KEY)
    if api != "embeddings":
        return [scenario]
    # By default most SDKs ask for base64 and decode it. Told to ask for it, they do not decode it.
    default = scenario.changed(encoding_format=None)
    return [default, scenario] if body.get("encoding_format") == "float" else [default]


def _api_of(method: str, route: str) -> str:
    if method == "GET" and re.fullmatch("/models/.+", route):
        return "model"
    return _APIS.get(route, "")


def _quoted_turn(sent: Traffic, history: Sequence[Traffic]) -> Traffic | None:
    """The earlier exchange that this request goes on from."""
    ids = ID.findall(sent.request.raw)
    earlier = history[: history.index(sent)]
    by_id = [one for one in earlier if any(identity in one.wire.data for identity in ids)]
    by_messages = [one for one in earlier if _answers_call(sent.request.sent, one)]
    return next(iter(by_id + by_messages), None)


def _answers_call(body: Json, earlier: Traffic) -> bool:
    """Whether the body has the earlier messages and then a tool call, whatever its id."""
    before = as_objects(earlier.request.sent.get("messages"))
    messages = as_objects(body.get("messages"))
    if not before or messages[: len(before)] != before or len(messages) == len(before):
        return False
    return "tool_calls" in messages[len(before)] and b'"tool_calls":[' in earlier.wire.data


def _second_turns(sent: Traffic, first_turns: list[Scenario]) -> list[Scenario]:
    """Each SDK writes its own second turn, so it makes the first one and goes on from there."""
    body = sent.request.sent
    starts = [start._replace(follow="previous_response_id" in body) for start in first_turns]
    if sent.wire.status < 400:
        return [start.changed(stream=body.get("stream") or None) for start in starts]
    # A message that was joined from a stream may be refused where a plain one is not.
    return [start.changed(stream=stream) for start in starts for stream in (None, True)]


def speaks(client: str, scenario: Scenario) -> bool:
    """Whether the request is for this client's family of SDKs."""
    return (client in ANTHROPIC_SDKS) == scenario.route.startswith("/messages")


def helpers_for(client: str, scenario: Scenario) -> list[str]:
    """The client's helpers that can make this request. The other SDKs have only one way to ask."""
    body = json.loads(scenario.body)
    if scenario.api == "messages":
        return _messages_helpers(body)
    if client == "litellm" and scenario.api == "chat" and body.get("stream"):
        return ["stream_chunk_builder()"]
    if not client.startswith("openai-") or scenario.api not in ("chat", "responses"):
        return []
    helpers = []
    wanted = body.get("response_format") or as_object(body.get("text")).get("format")
    if body.get("stream"):
        helpers.append(".stream()")
    elif as_object(wanted).get("type") == "json_schema" and "tools" not in body:
        helpers.append(".parse()")
    if client == "openai-node" and scenario.api == "chat" and body.get("tools"):
        helpers.append("runTools()")
    return helpers


def _messages_helpers(body: Json) -> list[str]:
    if body.get("stream"):
        return [".stream()"]
    if "format" in as_object(body.get("output_config")) and "tools" not in body:
        return [".parse()"]
    return []
