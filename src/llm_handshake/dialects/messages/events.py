"""The rules about the order of a stream's events. assembly.py applies them."""

from __future__ import annotations

from ...findings.rule import Topic
from ...rules.turn import answer, tools
from . import contract, members

TOPIC = Topic("Messages: events", order=3)

EVENT_LINE = TOPIC.rule(
    "messages_event_line",
    "fail",
    "server",
    "An event has no event line that matches its type.",
    why="Anthropic's SDKs choose by that line, so they skip the event. Claude Code then sends "
    "each request again, unstreamed.",
    fix="Write an event: line with the data's type before each data: line.",
    bad='data: {"type": "message_stop"}',
    good='event: message_stop\ndata: {"type": "message_stop"}',
    source=contract.STREAMING,
)
TYPE_MISSING = TOPIC.rule(
    "messages_event_type_missing",
    "fail",
    "server",
    "An event's data has no type.",
    why="Clients that read only the data cannot tell what the event is.",
    fix="Repeat the event's name as the type member of its data.",
    bad='event: content_block_stop\ndata: {"index": 0}',
    good='event: content_block_stop\ndata: {"type": "content_block_stop", "index": 0}',
    source=contract.STREAMING,
)
START_MISSING = TOPIC.rule(
    "messages_start_missing",
    "fail",
    "server",
    "The stream does not begin with one message_start.",
    why="The SDKs' stream helpers throw, and Claude Code sends the request again, unstreamed.",
    fix="Send message_start once, before every event but ping.",
    bad="content_block_start, ...",
    good="message_start, content_block_start, ...",
    source=contract.STREAMING,
)
NOT_STARTED = TOPIC.rule(
    "messages_block_not_started",
    "fail",
    "server",
    "An event refers to a content block that was not started.",
    why="The SDKs' stream helpers and OpenCode throw.",
    fix="Send content_block_start first, and its index in each of the block's events.",
    bad="message_start, content_block_delta",
    good="message_start, content_block_start, content_block_delta",
    source=contract.STREAMING,
    loses_content=True,
)
INDEX_WRONG = TOPIC.rule(
    "messages_block_index",
    "fail",
    "server",
    "Content blocks are not numbered 0, 1, 2 and so on.",
    why="The Python SDK's stream helper throws, or returns empty text and input.",
    fix="Give each block its place in the final content as its index.",
    bad="text with index 0, tool_use with index 0",
    good="text with index 0, tool_use with index 1",
    source=contract.STREAMING,
)
DELTA_TYPE = TOPIC.rule(
    "messages_delta_type",
    "fail",
    "server",
    "A delta is of a type that its block does not take.",
    why="The Python SDK discards it without an error, and OpenCode throws.",
    fix="Stop the block and start one of the right type when the kind of output changes.",
    bad="a text block, then thinking_delta",
    good="a thinking block, then thinking_delta",
    source=contract.STREAMING,
    loses_content=True,
)
AFTER_BLOCK_STOP = TOPIC.rule(
    "messages_delta_after_block_stop",
    "fail",
    "server",
    "A block gets a delta after its content_block_stop.",
    why="Agents act on a block when it stops, so they run a tool with a part of its input.",
    fix="Hold back the fragments of a later call until the earlier one is whole.",
    bad="content_block_stop 0, content_block_delta 0",
    good="content_block_delta 0, content_block_stop 0",
    source=contract.STREAMING,
)
STOPPED_TWICE = TOPIC.rule(
    "messages_block_stopped_twice",
    "fail",
    "server",
    "A block gets more than one content_block_stop.",
    why="Claude Code keeps the block twice, or fails.",
    fix="Send content_block_stop once for each block.",
    bad="content_block_stop 0, content_block_stop 0",
    good="content_block_stop 0",
    source=contract.STREAMING,
)
OVERLAP = TOPIC.rule(
    "messages_blocks_overlap",
    "warn",
    "server",
    "A block starts while the previous one is still open.",
    why="Clients that follow only the latest block report the wrong block as finished.",
    fix="Stop each block before the next one starts.",
    bad="start 0, start 1, stop 0, stop 1",
    good="start 0, stop 0, start 1, stop 1",
    source=contract.STREAMING,
)
UNCLOSED = TOPIC.rule(
    "messages_block_unclosed",
    "fail",
    "server",
    "A block never gets its content_block_stop.",
    why="Claude Code fails, and OpenCode does not run the tool.",
    fix="Stop every block before message_delta, also at the token limit.",
    bad="content_block_delta, message_delta",
    good="content_block_delta, content_block_stop, message_delta",
    source=contract.STREAMING,
    hides=(OVERLAP,),
)
AFTER_ENDING = TOPIC.rule(
    "messages_event_after_ending",
    "fail",
    "server",
    "The message goes on after its stop reason, or after message_stop.",
    why="Clients that finish at the ending lose the rest, and others finish twice.",
    fix="Send the blocks, then message_delta, and then message_stop once.",
    bad="message_delta, content_block_delta, message_stop",
    good="content_block_delta, content_block_stop, message_delta, message_stop",
    source=contract.STREAMING,
)
REASON_CHANGES = TOPIC.rule(
    "messages_stop_reason_changes",
    "fail",
    "server",
    "A later message_delta changes or removes the stop reason.",
    why="Clients keep the last one, so an agent may not run the tool that was called.",
    fix="Send one message_delta, or repeat the same stop_reason in each.",
    bad='"tool_use", then "end_turn"',
    good='"tool_use"',
    source=contract.STREAMING,
    hides=(tools.FINISH,),
)
STOP_MISSING = TOPIC.rule(
    "messages_stop_missing",
    "fail",
    "server",
    "The stream closes with no message_stop.",
    why="Clients cannot tell it from a cut stream. OpenCode retries at once, in an endless loop.",
    fix="End with message_delta and message_stop, also when the upstream only closes.",
    bad="content_block_delta, and the end of the body",
    good="content_block_stop, message_delta, message_stop",
    source=contract.STREAMING,
    hides=(UNCLOSED, members.STOP_REASON_MISSING, answer.EMPTY_REPLY),
)
DONE_SENT = TOPIC.rule(
    "messages_done_sent",
    "note",
    "server",
    "The stream has data: [DONE], which Messages does not use.",
    why="The SDKs and agents ignore it. A client that parses every data line throws.",
    fix="End the stream with message_stop.",
    bad="message_stop, [DONE]",
    good="message_stop",
    source=contract.STREAMING,
)
LATE_INPUT_COUNT = TOPIC.rule(
    "messages_input_count_late",
    "warn",
    "server",
    "message_start counts no input, and the true count comes only in message_delta.",
    why="Clients that read the count from message_start show an empty context, and never compact.",
    fix="Count the prompt before the stream starts.",
    bad='message_start with "input_tokens": 0',
    good='message_start with "input_tokens": 45',
    source=contract.STREAMING,
    about="usage",
)
