"""The rules for the items of a Responses stream. assembly.py detects them."""

from __future__ import annotations

from ...findings.rule import Topic, openapi
from ...rules.turn import answer, tool_choice

TOPIC = Topic("Responses: streamed items", order=4)

_SOURCE = openapi("ResponseStreamEvent")

PART_UNCLOSED = TOPIC.rule(
    "response_part_unclosed",
    "warn",
    "server",
    "Text or arguments are streamed and never marked as done.",
    why="Code that waits for the done event of the text, the part or the arguments never runs.",
    fix="Send output_text.done and content_part.done, or function_call_arguments.done, "
    "before the item's done event.",
    bad="the last delta, then output_item.done",
    good="output_text.done and content_part.done first",
    source=_SOURCE,
)
OUTPUT_DIFFERS = TOPIC.rule(
    "response_output_differs",
    "fail",
    "server",
    "The final output is not what was streamed.",
    why="Stream helpers return the terminal event's response, "
    "so callers lose or change what they saw arrive.",
    fix="Repeat every finished item in the terminal event's output.",
    bad='"output": [] after a streamed message',
    good='"output": [{"type": "message", ...}]',
    source=openapi("ResponseCompletedEvent"),
    hides=(answer.TEXT_LOST, answer.EMPTY_REPLY, answer.REASONING_BUDGET, tool_choice.IGNORED),
)
DELTAS_DIFFER = TOPIC.rule(
    "response_deltas_differ",
    "fail",
    "server",
    "The deltas do not add up to the finished text or arguments.",
    why="What the user watched arrive is not what the application keeps.",
    fix="Send every piece exactly once as a delta, and their concatenation in the done events.",
    bad='"He", "llo" for "Hello!"',
    good='"He", "llo", "!"',
    source=_SOURCE,
    any_client=True,
    hides=(OUTPUT_DIFFERS,),
)
PART_UNANNOUNCED = TOPIC.rule(
    "response_part_unannounced",
    "fail",
    "server",
    "Text arrives for a content part that was never added.",
    why="Stream helpers index the item's content, and throw or lose the text.",
    fix="Send response.content_part.added before the part's first delta.",
    bad="output_item.added, then output_text.delta",
    good="content_part.added between them",
    source=_SOURCE,
    hides=(PART_UNCLOSED, DELTAS_DIFFER, OUTPUT_DIFFERS),
)
ITEM_UNCLOSED = TOPIC.rule(
    "response_item_unclosed",
    "fail",
    "server",
    "An item is added and never finished.",
    why="Coding agents act on response.output_item.done alone, "
    "so they lose the message or never run the call.",
    fix="Send response.output_item.done, with the whole item, before the terminal event.",
    bad="the last delta, then response.completed",
    good="response.output_item.done between them",
    source=_SOURCE,
    hides=(PART_UNCLOSED,),
)
INDEX_WRONG = TOPIC.rule(
    "response_index_wrong",
    "fail",
    "server",
    "An index is not the position of its item or part.",
    why="Clients attach content to the wrong item, or index past the end of the output.",
    fix="Number the items from 0 in the order that they are added, and each item's parts likewise.",
    bad='"output_index": 0 for two items',
    good='"output_index": 0, then 1',
    source=_SOURCE,
    hides=(DELTAS_DIFFER, OUTPUT_DIFFERS),
)
NOT_STREAMED = TOPIC.rule(
    "response_item_not_streamed",
    "fail",
    "server",
    "The final output has an item that had no events.",
    why="Clients that follow item events never see it.",
    fix="Send the added and done events for every item, even one with no deltas.",
    bad="a call only in response.completed",
    good="output_item.added and .done for it",
    source=_SOURCE,
)
ITEM_UNANNOUNCED = TOPIC.rule(
    "response_item_unannounced",
    "fail",
    "server",
    "Events arrive for an item that was never added.",
    why="Stream helpers have nowhere to put them, so they drop the text or throw.",
    fix="Send response.output_item.added before any other event of the item.",
    bad="response.output_text.delta first",
    good="response.output_item.added, then its deltas",
    source=_SOURCE,
    hides=(
        PART_UNANNOUNCED,
        ITEM_UNCLOSED,
        PART_UNCLOSED,
        INDEX_WRONG,
        NOT_STREAMED,
        DELTAS_DIFFER,
        OUTPUT_DIFFERS,
    ),
)
ITEM_ID_CHANGES = TOPIC.rule(
    "response_item_id_changes",
    "fail",
    "server",
    "An item's id differs between its events.",
    why="Clients that key on item_id or call_id cannot find the item, "
    "or answer a call that does not exist.",
    fix="Make each id once, and use it in every event and in the final output.",
    bad='"item_id": "msg_1", then "msg_2"',
    good='"item_id": "msg_1" throughout',
    source=_SOURCE,
)
AFTER_DONE = TOPIC.rule(
    "response_event_after_done",
    "fail",
    "server",
    "An item or its text goes on after it was finished.",
    why="Clients have acted on it by then, so they lose the rest or run a call twice.",
    fix="Send each done event once, after all that belongs to it.",
    bad="output_item.done, then a delta",
    good="every delta, then output_item.done",
    source=_SOURCE,
    hides=(PART_UNCLOSED, DELTAS_DIFFER, OUTPUT_DIFFERS),
)
