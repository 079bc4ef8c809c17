"""Ids that OpenAI refuses when a conversation moves there, as after a gateway's fallback."""

from __future__ import annotations

from ...findings.rule import Findings, Topic, openapi
from ...wire.jsontext import as_text
from ...wire.reply import Reply
from .output import final_response, items_of

TOPIC = Topic("Responses: ids on replay")

NOT_PORTABLE = TOPIC.rule(
    "response_id_not_portable",
    "warn",
    "server",
    "An item has an id that OpenAI refuses on replay.",
    why="A conversation that began here fails when it goes on at OpenAI or Azure.",
    fix="Keep each id and call_id to 64 characters. Put a signature in a member of its own.",
    workaround="Replace long ids before you send the items to another provider.",
    bad="a call_id of 900 characters",
    good='"call_id": "call_8Qd2VxKp4mTn7LwYs3RbHc6J"',
    source=openapi("FunctionCallOutputItemParam.call_id"),
)

_LONGEST_ID = 64


def check(reply: Reply) -> Findings:
    event, response = final_response(reply)
    for position, item in enumerate(items_of(response)):
        for name in ("call_id", "id"):
            if len(as_text(item.get(name))) > _LONGEST_ID:
                expected = f"at most {_LONGEST_ID} characters"
                yield NOT_PORTABLE.at(f"output[{position}].{name}", expected, "a longer id", event)
                break
