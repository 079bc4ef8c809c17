"""Input that never reaches the model. Token counts show it, whatever the model's skill.

A probe sends a request with the input and without it. If the prompt's token count does not grow,
the input was dropped. Some servers report a constant count, so two plain prompts of different
lengths are the control.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ...common.words import counted
from ...findings.rule import Effect, Findings, Found, Rule, Topic, openapi
from ...report.model import Usage
from ...wire.ask import Ask
from ...wire.reply import Reply
from ...wire.text import count_words
from ..errors.complaints import was_accepted
from . import answer
from .consistency import USAGE_DIFFERS, shows_unreliable_input_count
from .usage import IMPLAUSIBLE, MISSING

TOPIC = Topic("Lost input")

_SOURCE = openapi("CompletionUsage.prompt_tokens")
_NOISE = 2  # tokens; a probe always adds dozens
LONG_PROMPT_WORDS = 400
MOST_PLACEHOLDER = 1  # no context is this small, so such a count is not a real one
_LEAST_TOKENS_A_WORD = 0.9  # a word is at least a token; the rest is a margin
_CONTEXT_SIZES = [2**power for power in range(11, 22)]
_TEMPLATE_TOKENS = 8  # a server may add or reserve a few tokens when it cuts
_CUT_OR_CACHED = (
    "Either the server cut the prompt, or its count leaves out cached tokens. "
    "The probes long-prompt and prompt-cache of check tell them apart."
)


def dropped_rule(
    code: str,
    what: str,
    fix: str,
    effect: Effect = "none",
    source: str = _SOURCE,
    workaround: str = "",
    topic: Topic = TOPIC,
    about: str | None = None,
) -> Rule:
    return topic.rule(
        code,
        "fail",
        "server",
        f"{what} accepted, and never shown to the model.",
        why="The answer looks normal, but the model saw a different prompt. "
        "The prompt's token count is the same with this input and without it.",
        fix=fix,
        workaround=workaround,
        about=about,
        bad="45 prompt tokens with it, and 45 without",
        good="120 with it, and 45 without",
        source=source,
        any_client=True,
        effect=effect,
    )


SYSTEM_DROPPED = dropped_rule(
    "system_message_dropped",
    "A system or developer message is",
    "Use a chat template that renders the role.",
    workaround="Put the instructions in the first user message.",
    effect="blocks",
)
SYSTEM_MESSAGES_DROPPED = dropped_rule(
    "system_messages_dropped",
    "One of several system messages is",
    "Join all the system messages, in order.",
    workaround="Send one system message.",
)
HISTORY_DROPPED = dropped_rule(
    "history_dropped", "Earlier messages are", "Render every message, not only the last."
)
PARTS_DROPPED = dropped_rule(
    "content_parts_dropped",
    "Parts of a message's content are",
    "Join all the text parts.",
    workaround="Send content as one string.",
)
TOOLS_DROPPED = dropped_rule(
    "tools_dropped",
    "Tools are",
    "Use a chat template that renders tools, or refuse them with a 400.",
    effect="blocks",
)
TOOL_RESULT_DROPPED = dropped_rule(
    "tool_result_dropped", "A tool's result is", "Use a chat template that renders the tool role."
)
PREVIOUS_IGNORED = dropped_rule(
    "previous_response_ignored",
    "The conversation behind previous_response_id is",
    "Put the stored turns before the input, or refuse the parameter with a 400.",
    workaround="Send the whole conversation as input on every turn.",
    source=openapi("CreateResponse"),
)
INSTRUCTIONS_DROPPED = dropped_rule(
    "instructions_dropped",
    "The instructions member is",
    "Pass instructions to the model as a system message.",
    workaround="Put the instructions in the first user message.",
    source=openapi("CreateResponse"),
)
PART_DROPPED = TOPIC.rule(
    "request_part_dropped",
    "warn",
    "server",
    "A part of the request is accepted, and never shown to the model.",
    why="The model works without a tool, a schema or a message that the application gave it. "
    "The prompt's token count grows with the other parts, and not with this one.",
    fix="Pass this part to the chat template and render it, or refuse it with a 400.",
    bad="34 more words in a namespaced tool, and no more tokens",
    good="34 more tokens",
    source=_SOURCE,
    any_client=True,
)
UNPROVEN = TOPIC.rule(
    "input_unproven",
    "note",
    "server",
    "The request is accepted; without reliable token counts, its effect cannot be shown.",
    why="Only a change in the prompt's token count proves that a message or "
    "tool reached the model.",
    fix="Have the server report the model's own token counts.",
    bad='"usage": null',
    good='"usage": {"prompt_tokens": 120, ...}',
    source=_SOURCE,
    inconclusive=True,
    symptom_of=(IMPLAUSIBLE,),
)
PROMPT_TRUNCATED = TOPIC.rule(
    "prompt_truncated",
    "fail",
    "server",
    "A long prompt is silently cut, and answered.",
    why="The model never sees part of its instructions or documents, and nothing tells the caller.",
    fix="Refuse a prompt that does not fit with a 400, and raise the server's context size.",
    bad="9,000 words get 200 and 4,096 prompt tokens",
    good="400 context_length_exceeded",
    source="https://github.com/ollama/ollama/issues/4967",
    any_client=True,
)
OVERFLOW_EMPTY = TOPIC.rule(
    "overflow_answered_empty",
    "fail",
    "server",
    "A long prompt gets an empty answer for which nothing was generated.",
    why="Agents stop with no explanation when their history is too long for the context.",
    fix="Refuse a prompt that does not fit with a 400.",
    bad='200 with "content": ""',
    good="400 context_length_exceeded",
    source="https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/2339",
    any_client=True,
    hides=(answer.EMPTY_REPLY, answer.REASONING_BUDGET, IMPLAUSIBLE, MISSING),
)


def _is_shown_by_counts(finding: Found) -> bool:
    """Whether its only evidence is the prompt's token count."""
    return finding.rule in (PREVIOUS_IGNORED, PROMPT_TRUNCATED) or finding.code.endswith("_dropped")


def check(reply: Reply) -> Findings:
    words = _prompt_words(reply.ask)
    if words < LONG_PROMPT_WORDS:
        return
    usage = reply.usage
    has_output = any(turn.pieces or turn.calls or turn.reasoning for turn in reply.turns)
    if not has_output and not (usage and usage.output_tokens):
        path = reply.turns[0].paths.content
        yield OVERFLOW_EMPTY.at(path, "an answer or a 400", "no output at all")
    elif usage and usage.input_tokens < _LEAST_TOKENS_A_WORD * words and not reply.ask.may_shorten:
        yield _too_few_tokens(reply, usage, words)


def _too_few_tokens(reply: Reply, usage: Usage, words: int) -> Found:
    """The server may have seen someone else's prompt before, and count only its new part."""
    path = reply.usage_names.input_path
    expected = f"about {words} or more"
    if usage.input_tokens <= MOST_PLACEHOLDER:
        return IMPLAUSIBLE.at(path, expected, str(usage.input_tokens))
    is_our_prompt = bool(reply.step) and not reply.expected.may_be_invalid
    if is_our_prompt or _cache_cannot_explain(usage, words):
        return PROMPT_TRUNCATED.at(path, expected, str(usage.input_tokens))
    seen = f"{usage.input_tokens}: the prompt was cut, or cached tokens are not counted"
    return replace(IMPLAUSIBLE.at(path, expected, seen), hint=_CUT_OR_CACHED)


def is_context_size(tokens: int) -> bool:
    return any(abs(tokens - size) <= _TEMPLATE_TOKENS for size in _CONTEXT_SIZES)


def _cache_cannot_explain(usage: Usage, words: int) -> bool:
    if is_context_size(usage.input_tokens):
        return True
    # A zero shows nothing: servers send it as a placeholder.
    with_cached = usage.input_tokens + usage.cached_tokens
    return usage.cached_tokens > 0 and with_cached < _LEAST_TOKENS_A_WORD * words


def _prompt_words(ask: Ask) -> int:
    """Without the thinking in earlier answers, which chat templates remove on purpose."""
    words = 0
    for message in ask.messages:
        text = message.text
        if message.role == "assistant":
            text = text.rpartition("</think>")[2]
        words += count_words(text)
    return words


def check_long_prompt(reply: Reply) -> Findings:
    if reply.answered and not reply.usage:
        yield UNPROVEN.at("usage", "token counts", "none")


def check_same_cut(reply: Reply, longer: Reply) -> Findings:
    """Counts do not show how long tools are, but they do show a cut at the size of another."""
    if not (reply.turns and longer.turns and reply.usage and longer.usage):
        return
    was_cut = any(finding.rule is PROMPT_TRUNCATED for finding in check(longer))
    if was_cut and reply.usage.input_tokens == longer.usage.input_tokens:
        seen = f"{reply.usage.input_tokens}, the size at which a longer prompt was cut"
        yield PROMPT_TRUNCATED.at(reply.usage_names.input_path, "the whole prompt", seen)


def check_delivered(
    dropped: Rule, more: Reply, less: Reply, short: Reply, long: Reply, besides: int = 0
) -> Findings:
    """`more` is `less` with dozens of words added, and at most `besides` tokens of other things.

    `short` and `long` are plain prompts whose counts must differ.
    """
    if not (was_accepted(more) and was_accepted(less)):
        return
    unproven = UNPROVEN.at("usage", "token counts", "none", step=more.step)
    if not (more.usage and less.usage):
        yield unproven
        return
    names = more.usage_names
    added = more.usage.input_tokens - less.usage.input_tokens
    if not (short.usage and long.usage):
        if added <= _NOISE + besides:  # counts that grew need no control
            yield unproven
    elif short.usage.input_tokens == long.usage.input_tokens:
        expected = "a count that follows the prompt"
        seen = f"{short.usage.input_tokens} for a short prompt and a long one"
        yield IMPLAUSIBLE.at(names.input_path, expected, seen, step=more.step)
    elif -_NOISE <= added <= _NOISE + besides:
        unit = names.input.replace("_tokens", " token")
        with_it = counted(more.usage.input_tokens, unit)
        seen = f"{with_it} with it, {less.usage.input_tokens} without"
        yield dropped.at(
            names.input_path, "dozens more tokens", seen, step=more.step, against=less.step
        )


def check_added(dropped: Rule, text: str, more: Reply, less: Reply, short: Reply) -> Findings:
    """`more` is `less` with `text` and a little else added, and each word is at least a token."""
    if not (more.answered and less.answered):
        return
    if not (more.usage and less.usage and short.usage):
        yield UNPROVEN.at("usage", "token counts", "none")
        return
    added = more.usage.input_tokens - less.usage.input_tokens
    words = count_words(text)
    is_placeholder = more.usage.input_tokens == short.usage.input_tokens
    # The margin is for a server that forces a call by adding to the prompt of `less`.
    if 0 <= added < words / 2 and not is_placeholder:
        expected = f"at least {words} more than without it"
        yield dropped.at(more.usage_names.input_path, expected, f"{added} more")


def check_tools_delivered(offered: Reply, called: Reply, short: Reply, long: Reply) -> Findings:
    """A real call is better evidence than counts: some gateways count only the messages."""
    if not any(turn.calls for turn in (*offered.turns, *called.turns)):
        yield from check_delivered(TOOLS_DROPPED, more=offered, less=long, short=short, long=long)


def discount_unreliable(findings: list[Found], whole_run: Iterable[Found]) -> list[Found]:
    """One probe's findings, with each claim of lost input made unproven if counts are unreliable.

    They are unreliable if the run saw two different counts for one prompt.
    """
    if not any(map(_is_shown_by_counts, findings)):
        return findings
    if not any(map(shows_unreliable_input_count, whole_run)):
        return findings
    return [_as_unproven(finding) for finding in findings]


def _as_unproven(finding: Found) -> Found:
    if not _is_shown_by_counts(finding):
        return finding
    seen = f"{finding.seen}; but this server's counts disagree ({USAGE_DIFFERS.code})"
    return UNPROVEN.at(finding.path, finding.expected, seen, step=finding.step)
