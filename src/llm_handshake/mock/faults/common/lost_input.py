"""Input that is accepted, and never reaches the model."""

from __future__ import annotations

from ...generation import Output, count_tokens, tokenize
from ...messages import Request
from ...task import Message, Task
from . import common

SMALL_CONTEXT = 2048  # tokens


def long_messages(task: Task) -> list[Message]:
    return [message for message in task.messages if count_tokens(message.text) > SMALL_CONTEXT]


def _drop(task: Task, lost: list[Message]) -> None:
    lost_ids = set(map(id, lost))  # an equal message elsewhere stays
    task.messages = [message for message in task.messages if id(message) not in lost_ids]


@common("task", "system_message_dropped", "system")
def system_message_dropped(task: Task, request: Request) -> None:
    """System messages never reach the model."""
    _drop(task, task.messages_of("system"))


@common("task", "system_message_dropped", "developer")
def developer_message_dropped(task: Task, request: Request) -> None:
    """Developer messages never reach the model."""
    _drop(task, task.messages_of("developer"))


@common("task", "system_messages_dropped", "system-many")
def earlier_system_messages_dropped(task: Task, request: Request) -> None:
    """Of several system messages, only the last reaches the model."""
    _drop(task, task.messages_of("system")[:-1])


@common("task", "history_dropped", "turns")
def history_dropped(task: Task, request: Request) -> None:
    """Without tools, only the last turn reaches the model."""
    if not task.tools:
        _drop(task, task.messages_of("user", "assistant")[:-1])


@common("task", "history_dropped", "turns")
def assistant_turns_dropped(task: Task, request: Request) -> None:
    """Without tools, the assistant's earlier answers never reach the model."""
    if not task.tools:
        _drop(task, task.messages_of("assistant"))


@common("task", "content_parts_dropped", "content-parts")
def later_content_parts_dropped(task: Task, request: Request) -> None:
    """Only the first text part of a message reaches the model."""
    for message in task.messages:
        del message.texts[1:]


@common("task", "tool_result_dropped", "tool-result")
def tool_results_dropped(task: Task, request: Request) -> None:
    """What a tool returned never reaches the model."""
    for message in task.messages_of("tool"):
        message.texts = []


@common("task", "image_dropped", "vision")
def image_parts_silently_dropped(task: Task, request: Request) -> None:
    """Image parts are discarded, and the rest is answered."""
    for message in task.messages:
        message.media = [kind for kind in message.media if kind != "image"]


@common("task", "prompt_truncated", "long-prompt")
def prompt_silently_truncated(task: Task, request: Request) -> None:
    """A long message is cut to its last 2,048 tokens, and answered."""
    for message in long_messages(task):
        kept = tokenize(message.text)[-SMALL_CONTEXT:]
        message.texts = ["".join(kept)]


@common("output", "overflow_answered_empty", "long-prompt")
def overflow_gives_empty_200(output: Output, request: Request) -> None:
    """A message of over 2,048 tokens gets a well-formed reply with no text."""
    if long_messages(output.task):
        output.text = []
        output.tokens = 0
        output.finish = "length"
