"""The probe of count_tokens. We have no tokenizer, but a word is at least a token."""

from __future__ import annotations

from ...findings.rule import Findings
from ...http.exchange import Request
from ...probes.probe import Probe, compare
from ...probes.prompts import FILLER, RECORD, RECORD_ORDER, record_call
from ...probes.step import Step, Tuning
from ...wire.ask import Ask, Message, user
from ...wire.jsontext import as_count, dumps
from ...wire.reply import Reply
from ...wire.text import count_words
from . import counts
from .api import COUNT_TOKENS
from .suite import SUITE
from .write import write_body

# The request has this text three times. It is long, so that the tokens which a chat template adds
# cannot hide a missing copy.
_PART = " ".join([FILLER] * 10)
_WORDS = 3 * count_words(_PART)
_CALL_ID = "call00000"
_ASK = Ask(
    (
        Message("system", _PART),
        *user(RECORD_ORDER),
        record_call(7, _CALL_ID),
        Message("tool", _PART, call_id=_CALL_ID),
    ),
    tools=(RECORD._replace(description=_PART),),
)
_LEAST_TOOL_TOKENS = 25  # that a tool adds to a prompt, if the chat template renders it


def _build(tuning: Tuning) -> Request:
    body = write_body(_ASK._replace(model=tuning.config.models["chat"]))
    del body["max_tokens"]
    return COUNT_TOKENS.post(dumps(body))


def _check(counted: Reply, with_tool: Reply, without: Reply) -> Findings:
    tokens = as_count(counted.body.get("input_tokens"))
    if tokens is None:
        return
    least = _WORDS
    if not _renders_tools(with_tool, without):
        least = count_words(_PART)  # a true count may then have only the system prompt
    if tokens < least:
        expected = f"at least {least}, a token for each word"
        yield counts.COUNT_TOO_LOW.at("input_tokens", expected, str(tokens))


def _renders_tools(with_tool: Reply, without: Reply) -> bool:
    if not (with_tool.usage and without.usage):
        return False
    return with_tool.usage.input_tokens - without.usage.input_tokens >= _LEAST_TOOL_TOKENS


# A gateway may count by calling a model, so this needs consent too.
_STEP = Step(COUNT_TOKENS.name, COUNT_TOKENS, _build, model="chat", inference=True)
PROBE = Probe(
    _STEP.name,
    COUNT_TOKENS.area,
    "count_tokens counts the system prompt, the tools and a tool's result",
    (_STEP,),
    ("messages",),
    script=compare(_check, counted=_STEP, with_tool=SUITE.forced_call, without=SUITE.greeting),
    needs=SUITE.names("chat", "tool-result"),
    exercises=(COUNT_TOKENS.name,),
)
