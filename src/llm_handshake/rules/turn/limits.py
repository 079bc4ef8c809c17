"""Whether token limits, stop, n and logprobs take effect, and whether the ending is true."""

from __future__ import annotations

import math
import re
import unicodedata
from itertools import islice, pairwise

from ...common.words import counted
from ...findings.describe import keyword
from ...findings.rule import Findings, Topic, openapi
from ...report.model import Json
from ...wire import asked
from ...wire.chat import Choice
from ...wire.jsontext import as_count, as_objects, as_text
from ...wire.reply import LIMIT_FIELDS, Reply
from ...wire.text import count_words
from ..errors.complaints import wants_higher_limit, was_accepted
from ..shapes import Limited, may, need
from .usage import IMPLAUSIBLE

TOPIC = Topic("Parameters", needs_content=True)

_REQUEST = "CreateChatCompletionRequest"

LIMIT_IGNORED = TOPIC.rule(
    "token_limit_ignored",
    "fail",
    "server",
    "The token limit is accepted and ignored.",
    why="Output, time and cost are unbounded for every caller that relies on this field.",
    fix="Honour both max_tokens and max_completion_tokens. Until then, send the one that works.",
    bad='"max_completion_tokens": 5 gets 200 tokens',
    good="5 tokens, and finish_reason length",
    source=openapi(f"{_REQUEST}.max_completion_tokens"),
    any_client=True,
    hides=("limit_unproven", "truncation_unproven"),
)
FIELD_UNSUPPORTED = TOPIC.rule(
    "token_field_unsupported",
    "warn",
    "rejected",
    "The server refuses the other token-limit field.",
    why="Clients differ in which field they send, so some of them will fail on every request.",
    fix="Accept both fields, or set the client to send the one that works.",
    bad="400 for max_completion_tokens",
    good="200 for either field",
    source=openapi(f"{_REQUEST}.max_completion_tokens"),
    hides=("token_field_rejected", "request_rejected"),
)
SMALL_LIMIT_REJECTED = TOPIC.rule(
    "small_limit_rejected",
    "warn",
    "rejected",
    "The server refuses a token limit of a few tokens.",
    why="Health checks and classifiers ask for one token or a few, and get an error.",
    fix="Accept any limit from 1. Until then, ask for 16 or more.",
    bad='400 for "max_tokens": 1',
    good="200 OK",
    source=openapi(f"{_REQUEST}.max_completion_tokens"),
    hides=("token_field_rejected", "request_rejected"),
)
SMALL_LIMIT_RAISED = TOPIC.rule(
    "small_limit_raised",
    "warn",
    "server",
    "A token limit below 16 is treated as 16.",
    why="Health checks and classifiers that ask for one token or a few get more.",
    fix="Honour any limit from 1. Until then, cut the answer in the client.",
    bad='"max_tokens": 1 gets 16 tokens, and finish_reason length',
    good="1 token",
    source=openapi(f"{_REQUEST}.max_completion_tokens"),
    any_client=True,
)
UNREPORTED = TOPIC.rule(
    "truncation_unreported",
    "fail",
    "server",
    "An answer that the token limit cut off is reported as finished.",
    why="Callers take half an answer, or half a tool call, for a whole one.",
    fix="Say that the limit ended it: finish_reason length, or status incomplete in Responses.",
    bad='the limit reached mid-sentence, "finish_reason": "stop"',
    good='"finish_reason": "length"',
    source=openapi("CreateChatCompletionResponse.finish_reason"),
    any_client=True,
    hides=(
        "limit_unproven",
        "tool_arguments",
        "tool_arguments_empty",
        "json_invalid",
        "tool_choice_ignored",
        "tool_finish_reason",
        "truncation_unproven",
    ),
)
FALSE_LENGTH = TOPIC.rule(
    "length_without_truncation",
    "fail",
    "server",
    "An answer far below the token limit is reported as cut off.",
    why="Callers discard a whole answer or ask for more; structured-output helpers throw.",
    fix="Send finish_reason length only when a limit ended the answer.",
    bad='9 of 128 tokens, "finish_reason": "length"',
    good='"finish_reason": "stop"',
    source=openapi("CreateChatCompletionResponse.finish_reason"),
    any_client=True,
    hides=("reply_truncated", "stop_unproven", "reasoning_budget"),
)
LIMIT_UNPROVEN = TOPIC.rule(
    "limit_unproven",
    "warn",
    "model",
    "The answer ended by itself before the token limit could show.",
    why="The model was asked for a long answer and gave a short one.",
    fix="Run the probe again.",
    bad="3 tokens under a limit of 5",
    good="5 tokens, and finish_reason length",
    source=openapi(_REQUEST),
)
REASONING_AS_CONTENT = TOPIC.rule(
    "reasoning_as_content",
    "fail",
    "server",
    "Reasoning that the token limit cut off is returned as the answer.",
    why="Users see the model's thinking as its answer. "
    "The same request, streamed, labels it as reasoning.",
    fix="Treat an unclosed thinking block as reasoning.",
    bad='"content": "Okay, the user wants"',
    good='"content": null, "reasoning_content": "Okay, the user wants"',
    source="https://github.com/kekzl/imp/pull/509",
    any_client=True,
)
STOP_IGNORED = TOPIC.rule(
    "stop_ignored",
    "fail",
    "server",
    "A stop sequence is accepted and ignored.",
    why="Agents that rely on it get text past the point where the model should have stopped.",
    fix="End generation at the first stop sequence, also when it spans tokens.",
    bad='"stop": ["fox"] gives "the fox jumps"',
    good='"the "',
    source=openapi("StopConfiguration"),
    any_client=True,
    hides=("stop_unproven",),
)
STOP_LEAKED = TOPIC.rule(
    "stop_leaked",
    "fail",
    "server",
    "The answer includes the stop sequence, or its beginning.",
    why="The returned text must not contain it; callers parse or display the stray marker.",
    fix="Hold text back while it could be the start of a stop sequence.",
    bad='"stop": ["fox jumps"] gives "the fox"',
    good='"the "',
    source=openapi("StopConfiguration"),
    any_client=True,
    hides=("stop_unproven",),
)
STOP_DELETED = TOPIC.rule(
    "stop_deleted",
    "fail",
    "server",
    "The stop sequence is deleted from the answer, and generation goes on.",
    why="Callers get text past the point where the model should have stopped, with a hole in it.",
    fix="End generation at the first stop sequence. Removing it from the text is not enough.",
    bad='"stop": ["fox"] gives "the  jumps"',
    good='"the "',
    source=openapi("StopConfiguration"),
    any_client=True,
    hides=("stop_unproven",),
)
STOP_UNPROVEN = TOPIC.rule(
    "stop_unproven",
    "warn",
    "model",
    "The model never wrote its way to the stop sequence.",
    why="It did not repeat the sentence it was given, or met the sequence in its reasoning.",
    fix="Run the probe again, with thinking off if the model has it.",
    bad="an answer about something else",
    good="the sentence up to the stop sequence",
    source=openapi("StopConfiguration"),
)
N_IGNORED = TOPIC.rule(
    "n_ignored",
    "fail",
    "server",
    "n is accepted, and fewer choices come back.",
    why="Callers silently get fewer samples than they asked for.",
    fix="Return n choices, or refuse n above 1 with a 400.",
    bad='"n": 2 gives one choice',
    good="two choices",
    source=openapi(f"{_REQUEST}.n"),
    any_client=True,
)
LOGPROBS_IGNORED = TOPIC.rule(
    "logprobs_ignored",
    "fail",
    "server",
    "Log probabilities are asked for and do not come.",
    why="Classifiers and evaluations that read them crash, or score at chance.",
    fix="Return them for every token, with the alternatives asked for, or refuse with a 400.",
    bad='"logprobs": null',
    good='"logprobs": {"content": [{"token": "Hi", "logprob": -0.1, ...}]}',
    source=openapi(f"{_REQUEST}.logprobs"),
    any_client=True,
)
LOGPROBS_MISMATCH = TOPIC.rule(
    "logprobs_mismatch",
    "fail",
    "server",
    "The log probabilities do not match the answer or the request.",
    why="Scores that are summed or compared by position come out wrong.",
    fix="Send one entry for each token of the answer, with at most top_logprobs alternatives.",
    bad="one entry for a sentence",
    good="an entry for each token",
    source=openapi("ChatCompletionTokenLogprob"),
    any_client=True,
)
TOP_UNSORTED = TOPIC.rule(
    "top_logprobs_unsorted",
    "warn",
    "server",
    "A token's alternatives are not in order of likelihood.",
    why="No order is promised, but OpenAI puts the likeliest first and some code relies on it.",
    fix="Sort top_logprobs by descending logprob. Until then, sort them in the client.",
    bad="-2.3, then -0.1",
    good="-0.1, then -2.3",
    source=openapi("ChatCompletionTokenLogprob.top_logprobs"),
    any_client=True,
)
LOGPROB_POSITIVE = TOPIC.rule(
    "logprob_positive",
    "fail",
    "server",
    "A log probability is above zero.",
    why="It is a probability or a raw logit, so every calculation made from it is wrong.",
    fix="Send the natural logarithm of the probability.",
    bad='"logprob": 0.93',
    good='"logprob": -0.07',
    source=openapi("ChatCompletionTokenLogprob"),
    any_client=True,
)

NOT_POSITIVE = Limited((int, float), "a number, 0 or less", lambda value: value <= 1e-3)
LOGPROB = need(NOT_POSITIVE, invalid=LOGPROB_POSITIVE)
_TOKEN = {"token": need(str), "logprob": LOGPROB, "bytes": may([int])}
LOGPROBS = may(
    {"content": may([{**_TOKEN, "top_logprobs": need([_TOKEN])}]), "refusal": may([_TOKEN])}
)

_USUAL_MINIMUM = 16  # the Responses API's, which gateways to it pass on
_LABEL_TOKENS = 3  # a limit this small is for an answer that is no sentence
_ROUNDING = 1e-4  # of a log probability
_SENTENCE_ENDS = tuple(".!?\"')]}`*>…。！？”")


def check(reply: Reply) -> Findings:
    wanted = as_count(reply.asked.get("n")) or 1
    if 0 < len(reply.choices) < wanted and not reply.exchange.hung_up:
        yield N_IGNORED.at("choices", counted(wanted, "choice"), str(len(reply.choices)))
    for choice in reply.choices:
        output = choice.text + "".join(call.arguments for call in choice.calls)
        ended = {"length": True, "stop": False, "tool_calls": False}.get(choice.finish)
        yield from check_limit(
            reply, output, ended, f"{choice.path}.finish_reason", keyword(choice.finish)
        )
        yield from _check_deltas_at_limit(reply, choice)
        yield from _check_stop(reply, choice)
        if reply.api.name == "chat" and reply.asked.get("logprobs") is True and choice.text:
            yield from _check_logprobs(reply, choice)


def check_limit(
    reply: Reply, output: str, says_cut: bool | None, path: str, ending: str
) -> Findings:
    """Judges one answer against the limit. `says_cut` is None if its ending is unknown or wrong."""
    limit, usage = reply.limit, reply.usage
    if limit is None or reply.asked.get("echo"):
        return
    field = next(name for name in LIMIT_FIELDS if name in reply.asked)
    alone = len(reply.choices) <= 1  # usage covers all the choices together
    # Some servers do not count reasoning against the limit.
    visible = usage.output_tokens - usage.reasoning_tokens if usage and alone else 0
    words = count_words(output)
    if says_cut and _was_raised_to_minimum(reply, limit, words):
        seen = f"cut off at {_USUAL_MINIMUM}"
        yield SMALL_LIMIT_RAISED.at(field, f"at most {counted(limit, 'token')}", seen)
    elif words > limit * 1.5 + 1:
        yield LIMIT_IGNORED.at(field, f"at most {counted(limit, 'token')}", counted(words, "word"))
    elif visible > limit + 1 and len(output) >= visible and (not says_cut or words > limit + 1):
        yield LIMIT_IGNORED.at(field, f"at most {counted(limit, 'token')}", str(visible))
    elif (
        visible > limit + 1
        and output
        and len(output) < visible / 2
        and not any(c.reasoning for c in reply.choices)
    ):
        yield IMPLAUSIBLE.at("usage", f"at most {counted(limit, 'output token')}", str(visible))
    elif usage and alone and says_cut is not None:
        used = f"{ending} after {usage.output_tokens} of {counted(limit, 'token')}"
        # A model may end on the last token by itself, but then it ends its sentence.
        if not says_cut and limit <= visible and not _could_be_whole(reply, output):
            yield UNREPORTED.at(path, "an ending that says it was cut off", used)
        elif says_cut and words <= usage.output_tokens < min(limit / 2, limit - 4, 100) and output:
            yield FALSE_LENGTH.at(path, "a normal ending", used)


def _was_raised_to_minimum(reply: Reply, limit: int, words: int) -> bool:
    if reply.api.name == "completions":  # 16 is its default, so there the limit was ignored
        return False
    made = reply.usage.output_tokens if reply.usage else len(reply.delta_times)
    return made == _USUAL_MINIMUM and limit + 1 < words <= made


def _check_deltas_at_limit(reply: Reply, choice: Choice) -> Findings:
    """Without usage, a delta for each token allowed shows that a stream reached the limit."""
    at_limit = reply.streamed and not reply.usage and len(choice.pieces) == reply.limit
    says_whole = at_limit and choice.finish == "stop"
    if says_whole and count_words(choice.text) > 1 and not _could_be_whole(reply, choice.text):
        seen = f'"stop" after {reply.limit} deltas, the limit'
        yield UNREPORTED.at(
            f"{choice.path}.finish_reason", "an ending that says it was cut off", seen
        )


def _could_be_whole(reply: Reply, output: str) -> bool:
    text = output.strip()
    if count_words(text) < (reply.limit or 0) <= _LABEL_TOKENS:
        return True  # a label or nothing at all, and then the end token
    emoji = any(
        unicodedata.category(char) == "So" for char in text[-2:]
    )  # a modifier may follow it
    ended = text.endswith("}") if text.startswith("{") else emoji or text.endswith(_SENTENCE_ENDS)
    return ended or bool(asked.stop_strings(reply.asked))


def _check_small_limit(reply: Reply) -> Findings:
    """For a limit that the probe chose, so that a refusal is not the user's mistake."""
    if wants_higher_limit(reply) and (reply.limit or 0) < _USUAL_MINIMUM:
        yield SMALL_LIMIT_REJECTED.at("status", "HTTP 200", f"HTTP {reply.status}")


def check_limit_reached(reply: Reply) -> Findings:
    yield from _check_small_limit(reply)
    if (choice := reply.turn) and choice.finish != "length":
        yield LIMIT_UNPROVEN.at(
            f"{choice.path}.finish_reason", '"length"', keyword(choice.finish or None)
        )


def check_other_field(streamed: Reply, plain: Reply) -> Findings:
    """One prompt and limit: streamed with the other field, and plain with the configured one."""
    if streamed.status in (400, 422) and was_accepted(plain) and not was_accepted(streamed):
        field = next(name for name in LIMIT_FIELDS if name in streamed.asked)
        yield FIELD_UNSUPPORTED.at(field, "HTTP 200", f"HTTP {streamed.status}")
    yield from check_limit_reached(streamed)
    limit = as_count(streamed.asked.get("max_completion_tokens"))
    for delta, whole in zip(streamed.choices, plain.choices, strict=False):
        # This field counts reasoning by definition.
        # The plain reply shows that the server can cut reasoning off.
        thoughts = len(delta.reasoning_pieces)
        if (
            limit
            and min(thoughts, count_words(delta.reasoning)) > 2 * limit
            and not (whole.text or delta.finish)
        ):
            expected = f"at most {counted(limit, 'token')}"
            yield LIMIT_IGNORED.at(
                "max_completion_tokens", expected, f"{thoughts} deltas of reasoning"
            )
        only_thought = delta.reasoning and not delta.text and delta.finish == "length"
        if only_thought and whole.text.strip() and not whole.reasoning and whole.finish == "length":
            yield REASONING_AS_CONTENT.at(
                whole.text_path, "reasoning, as in the stream", "content", step=plain.step
            )


def _check_stop(reply: Reply, choice: Choice) -> Findings:
    text = choice.text.rstrip()
    for stop in [] if reply.asked.get("echo") else asked.stop_strings(reply.asked):
        _, found, after = choice.text.partition(stop)
        if found and after.strip():
            yield STOP_IGNORED.at(
                choice.text_path, "an end at the stop sequence", "the sequence, and more text"
            )
        elif found:
            yield STOP_LEAKED.at(
                choice.text_path, "text without the stop sequence", "text that ends with it"
            )
        elif choice.finish == "stop" and _ends_inside(text, stop, asked.prompt_text(reply.asked)):
            yield STOP_LEAKED.at(
                choice.text_path, "text without the stop sequence", "text that ends with part of it"
            )
        elif _has_hole(text, stop, asked.prompt_text(reply.asked)):
            seen = "the text on both sides of the sequence"
            yield STOP_DELETED.at(choice.text_path, "an end at the stop sequence", seen)


def _has_hole(text: str, stop: str, prompt: str) -> bool:
    """Whether the answer repeats the prompt with exactly the stop sequence taken out.

    A model can skip words too, but it does not keep the spaces on both sides of them.
    """
    for before, after in islice(pairwise(prompt.split(stop)), 20):
        seam = before[-6:] + after[:4]
        keeps_spaces = before.endswith(" ") and after.startswith(" ")
        between_words = before[-6:].strip() and after[:4].strip()
        if keeps_spaces and between_words and seam in text and seam not in prompt:
            return True
    return False


def _ends_inside(text: str, stop: str, prompt: str) -> bool:
    """Whether a repetition of the prompt breaks off partway through the stop sequence."""
    sizes = range(2, min(len(stop), 64))
    return any(
        text.endswith(stop[:n]) and len(text) > n + 5 and text[-n - 5 :] + stop[n:] in prompt
        for n in sizes
    )


def check_stop_reached(reply: Reply) -> Findings:
    """The probe asks for a sentence with the stop sequence in it. It must end just before that."""
    if not (choice := reply.turn):
        return
    prompt = asked.prompt_text(reply.asked)
    before = (prompt.partition(stop)[0].split()[-1] for stop in asked.stop_strings(reply.asked))
    if choice.finish != "stop" or not choice.text.rstrip().endswith(tuple(before)):
        yield STOP_UNPROVEN.at(
            choice.text_path, "text that ends where the sequence begins", "other text"
        )


def _check_logprobs(reply: Reply, choice: Choice) -> Findings:
    path, wanted = f"{choice.path}.logprobs.content", as_count(reply.asked.get("top_logprobs"))
    if not choice.logprobs:
        yield LOGPROBS_IGNORED.at(path, "an entry for each token", "none")
    elif wanted and all(entry.get("top_logprobs") == [] for entry in choice.logprobs):
        yield LOGPROBS_IGNORED.at(f"{path}[0].top_logprobs", f"up to {wanted} alternatives", "none")
    elif len(choice.logprobs) < (words := count_words(choice.text)) / 2:
        yield LOGPROBS_MISMATCH.at(
            path, "an entry for each token", f"{len(choice.logprobs)} for {words} words"
        )
    elif (
        wanted
        and (most := max(len(as_objects(entry.get("top_logprobs"))) for entry in choice.logprobs))
        > wanted + 1
    ):
        yield LOGPROBS_MISMATCH.at(
            f"{path}[].top_logprobs", f"up to {wanted} alternatives", str(most)
        )
    else:
        yield from _check_logprob_entries(choice, path)
        for position, entry in enumerate(choice.logprobs[:1000]):
            yield from _check_order(entry, f"{path}[{position}].top_logprobs")


def _check_order(entry: Json, path: str) -> Findings:
    alternatives = as_objects(entry.get("top_logprobs"))
    given = [other.get("logprob") for other in alternatives]
    scores = [score for score in given if isinstance(score, (int, float)) and abs(score) < 1e300]
    if any(later - earlier > _ROUNDING for earlier, later in pairwise(scores)):
        sampled_first = alternatives[0].get("token") == entry.get("token")
        seen = "another order"
        if sampled_first and scores[0] < max(scores):
            seen = "the sampled token first"
        yield TOP_UNSORTED.at(path, "the likeliest first", seen)


def _check_logprob_entries(choice: Choice, path: str) -> Findings:
    """Only plain words are compared: servers spell spaces and partial characters differently."""
    spelled = "".join(as_text(entry.get("token")) for entry in choice.logprobs)
    words = re.findall("[A-Za-z]{3,}", choice.text[:1000])
    if len(words) >= 3 and sum(word in spelled for word in words) < len(words) / 2:
        yield LOGPROBS_MISMATCH.at(f"{path}[].token", "the answer's own tokens", "other text")
    for position, entry in enumerate(choice.logprobs[:1000]):
        word, data = as_text(entry.get("token")).strip(), entry.get("bytes")
        if (
            word.isascii()
            and word.isalpha()
            and isinstance(data, list)
            and data
            and ord(word[0]) not in data
        ):
            yield LOGPROBS_MISMATCH.at(
                f"{path}[{position}].bytes", "the token's UTF-8 bytes", "other numbers"
            )
        rivals = {
            as_text(other.get("token")): other.get("logprob")
            for other in as_objects(entry.get("top_logprobs"))
        }
        total = sum(
            math.exp(p) for p in rivals.values() if isinstance(p, (int, float)) and -99 < p <= 0
        )
        if total > 1.1:
            seen = f"a sum of {total:.2f}"
            yield LOGPROBS_MISMATCH.at(
                f"{path}[{position}].top_logprobs", "probabilities that sum to 1 at most", seen
            )
