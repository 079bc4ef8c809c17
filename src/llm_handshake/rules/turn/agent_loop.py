"""What the replies of an agent's tool loop show together."""

from __future__ import annotations

from ...findings.rule import Findings, Topic
from ...wire.reply import Reply
from ...wire.text import count_words
from ...wire.turn import Ending
from .limits import FALSE_LENGTH
from .lost_input import (
    MOST_PLACEHOLDER,
    PART_DROPPED,
    PROMPT_TRUNCATED,
    TOOL_RESULT_DROPPED,
    TOOLS_DROPPED,
    UNPROVEN,
)
from .tool_choice import NO_CALL

TOPIC = Topic("An agent's tool loop")

SENTENCE = "Seven boats lay in the harbour at dawn."  # the model is asked to end with it

RAN_ON = TOPIC.rule(
    "model_ran_on",
    "warn",
    "model",
    "The model wrote on for so long that its reply was cut off.",
    why="An agent sets a very high token limit, or none. The run leaves the stream to bound the "
    "cost, and so it does not see how the server ends a reply.",
    fix="Use a model that follows a short instruction, or make it think less with --extra-body.",
    bad="more than a thousand events for one short sentence",
    good="a reply that ends by itself",
    source="docs/agents.md",
)
TEXT_DAMAGED = TOPIC.rule(
    "streamed_text_damaged",
    "fail",
    "server",
    "A repeated sentence arrives without its spaces, or without its first word.",
    why="The application shows damaged text, and an agent writes it into files.",
    fix="Pass on every piece of a stream, and do not trim any.",
    bad='"Sevenboatslay"',
    good='"Seven boats lay"',
    source="docs/agents.md",
    any_client=True,
)


def check(called: Reply, answered: Reply, bare: Reply, result: str, has_call: bool) -> Findings:
    """`answered` adds a call and its `result` to the first request. `bare` takes out the tools."""
    yield from check_text(answered)
    lost = list(_check_input(called, answered, bare, result, has_call))
    yield from lost
    yield from _check_namespaces(called, bare)
    if any(finding.rule is not UNPROVEN for finding in lost):
        return  # the model cannot be blamed for a prompt that it did not get
    for reply in (called, answered):
        yield from _check_ending(reply)
    if not has_call and not called.exchange.hung_up:
        yield NO_CALL.at("", "a call", "none", step=called.step)


def check_text(reply: Reply) -> Findings:
    if reply.turn is None or reply.unreadable:  # unreadable events have their own finding
        return
    text, path = reply.turn.text, reply.turn.paths.text
    if text.strip() == SENTENCE.replace(" ", ""):
        yield TEXT_DAMAGED.at(path, "the sentence", "no spaces", step=reply.step)
    elif text.strip() == SENTENCE.partition(" ")[2] and text.startswith(" "):
        yield TEXT_DAMAGED.at(path, "the sentence", "no first word", step=reply.step)


def _check_ending(reply: Reply) -> Findings:
    turn = reply.turn
    is_at_limit = turn is not None and turn.ending is Ending.LIMIT
    if turn and is_at_limit and turn.text.strip() == SENTENCE:
        seen = "a whole answer that is said to be cut"
        yield FALSE_LENGTH.at(turn.paths.ending, "a usual ending", seen, step=reply.step)
    elif is_at_limit or reply.exchange.hung_up:
        yield RAN_ON.at("", "a short reply", "no end", step=reply.step)


def _check_input(
    called: Reply, answered: Reply, bare: Reply, result: str, has_call: bool
) -> Findings:
    counted = _input_tokens(called)
    if not counted:
        yield UNPROVEN.at("usage", "token counts", "none", step=called.step)
        return
    path = called.usage_names.input_path
    tool_words = _plain_tool_words(called)
    words = count_words(called.ask.prompt_text) + tool_words  # a word is at least a token
    with_result = _input_tokens(answered)
    lacks_result = 0 < with_result < counted + count_words(result) / 2
    has_no_other_evidence = not with_result and not has_call
    if counted < 0.9 * words and (lacks_result or has_no_other_evidence):
        yield PROMPT_TRUNCATED.at(path, f"about {words} or more", str(counted), step=called.step)
    elif with_result == counted:  # not even the call added a token, so the context is full
        seen = f"{counted} in both turns"
        yield PROMPT_TRUNCATED.at(path, "more in the second turn", seen, step=answered.step)
    elif lacks_result:
        expected = f"at least {count_words(result)} more than without it"
        seen = f"{with_result - counted} more"
        yield TOOL_RESULT_DROPPED.at(path, expected, seen, step=answered.step)
    # With a call, the tools did arrive: some gateways count only the messages.
    elif not has_call and counted < _input_tokens(bare) + tool_words / 2:
        seen = f"{counted} tokens with them, {_input_tokens(bare)} without"
        yield TOOLS_DROPPED.at(path, "more tokens", seen, step=called.step, against=bare.step)


def _check_namespaces(called: Reply, bare: Reply) -> Findings:
    """The tools add enough tokens for the plain ones, and too few for all."""
    if not (_input_tokens(called) and _input_tokens(bare)):
        return
    added = _input_tokens(called) - _input_tokens(bare)
    words = sum(count_words(tool.description) for tool in called.ask.tools)
    if _plain_tool_words(called) <= added < 0.9 * words:
        path = called.usage_names.input_path
        seen = f"{added} tokens for the tools, too few for those in a namespace"
        yield PART_DROPPED.at(path, f"about {words} or more", seen, step=called.step)


def _plain_tool_words(reply: Reply) -> int:
    return sum(count_words(tool.description) for tool in reply.ask.tools if not tool.namespace)


def _input_tokens(reply: Reply) -> int:
    """Zero when it is not known."""
    if reply.usage is None or reply.usage.input_tokens <= MOST_PLACEHOLDER:
        return 0
    return reply.usage.input_tokens
