"""The forms a conversation takes: whether each is accepted, and whether it reaches the model."""

from __future__ import annotations

from functools import partial
from itertools import cycle, islice
from urllib.parse import quote

from ..config import Config
from ..http.exchange import Request
from ..rules import lost_input as lost
from ..rules.consistency import check_agreement
from ..rules.features import chat as features
from ..rules.models import check_lookup, check_user_agent
from ..rules.rule import Rule
from ..rules.status import LONG_PROMPT
from ..wire.expectation import Expectation
from .core import CHAT, MODELS, STREAM_USAGE
from .parameters import LIMIT
from .probe import Probe, Step, post
from .prompts import CHAT_ROUTE, FEW_TOKENS, FILLER, GREETING, accepted, chat_body, say

_ASK = say("user", GREETING)
_SYSTEM = accepted(
    "system", [say("system", FILLER), _ASK], expect=Expectation(tests=features.SYSTEM_ROLE)
)
# Keeping only the first part, or only the last, gives the plain prompt.
_PARTS = [{"type": "text", "text": text} for text in (GREETING, FILLER, GREETING)]
_SDK_AGENT = (("User-Agent", "OpenAI/Python 2.0.0"),)
_SAMPLING = {
    "temperature": 0.5,
    "top_p": 1,
    "presence_penalty": 0.1,
    "frequency_penalty": 0.1,
    "seed": 7,
    "user": "llm-handshake",
    "prompt_cache_key": "llm-handshake",
    "response_format": {"type": "text"},
}
# Each is one token in common vocabularies.
_COMMON_WORDS = (
    "the old red boat and a small dog went down to see one man at his new house by night"
)


def _delivered(
    step: Step, summary: str, dropped: Rule, less: Step = CHAT, besides: int = 0
) -> Probe:
    """A probe whose request is that of `less` with the filler added somewhere."""
    return Probe(
        step.name,
        "chat",
        summary,
        (step,),
        ("conversation", "lost-input"),
        borrows=(less, CHAT, LIMIT),
        compare=partial(lost.check_delivered, dropped, besides=besides),
        needs=("chat", less.name),
    )


def _lookup(config: Config) -> Request:
    return Request("GET", f"/models/{quote(config.model or '', safe='')}")


LOOKUP = Step("model-lookup", "model", _lookup, model="chat")


def _long_prompt(config: Config) -> Request:
    words = islice(cycle(_COMMON_WORDS.split()), config.long_prompt_tokens)
    prompt = f"{' '.join(words)}\n\n{GREETING}"
    return post(
        config, CHAT_ROUTE, chat_body(config, prompt, config.max_output_tokens or FEW_TOKENS)
    )


PROBES = (
    Probe(
        "model-lookup",
        "models",
        "GET /models/{id} agrees with the list",
        (LOOKUP,),
        ("conversation",),
        borrows=(MODELS,),
        compare=check_lookup,
        needs=("models",),
    ),
    Probe(
        "user-agent",
        "models",
        "an SDK's User-Agent is not blocked",
        (
            Step(
                "user-agent",
                "status",
                lambda config: Request("GET", "/models", None, _SDK_AGENT, status_only=True),
            ),
        ),
        ("conversation",),
        borrows=(MODELS,),
        compare=check_user_agent,
        needs=("models",),
    ),
    _delivered(_SYSTEM, "a system message reaches the model", lost.SYSTEM_DROPPED),
    # The two are of one length, so that losing either gives the count of the probe above.
    _delivered(
        accepted(
            "system-many",
            [say("system", FILLER.replace("village", "town")), say("system", FILLER), _ASK],
            expect=Expectation(tests=features.SYSTEM_MESSAGES),
        ),
        "two system messages both reach the model",
        lost.SYSTEM_MESSAGES_DROPPED,
        less=_SYSTEM,
    ),
    _delivered(
        accepted(
            "developer",
            [say("developer", FILLER), _ASK],
            expect=Expectation(tests=features.DEVELOPER_ROLE),
        ),
        "a developer message reaches the model",
        lost.SYSTEM_DROPPED,
    ),
    # The filler is the assistant's here, and the user's in the next probe.
    _delivered(
        accepted(
            "turns",
            [
                say("user", "Begin."),
                say("assistant", FILLER),
                say("user", "Wait."),
                say("assistant", ""),
                _ASK,
            ],
            expect=Expectation(tests=features.EMPTY_ASSISTANT),
        ),
        "earlier turns, one of them empty, reach the model",
        lost.HISTORY_DROPPED,
        besides=25,
    ),
    _delivered(
        accepted(
            "consecutive-roles",
            [say("user", FILLER), _ASK],
            expect=Expectation(tests=features.CONSECUTIVE_ROLES),
        ),
        "two user messages in a row reach the model",
        lost.HISTORY_DROPPED,
    ),
    _delivered(
        accepted(
            "content-parts", [say("user", _PARTS)], expect=Expectation(tests=features.CONTENT_PARTS)
        ),
        "every text part of a message reaches the model",
        lost.PARTS_DROPPED,
    ),
    Probe(
        "sampling",
        "parameters",
        "common sampling parameters and spelled-out defaults are accepted",
        (
            accepted(
                "sampling",
                GREETING,
                expect=Expectation(tests=features.SAMPLING_AND_TEXT_FORMAT),
                **_SAMPLING,
            ),
        ),
        ("conversation",),
        needs=("chat",),
    ),
    Probe(
        "consistency",
        "chat",
        "separate replies have their own ids, and agree on a prompt's token count",
        (),
        ("conversation",),
        borrows=(CHAT, STREAM_USAGE, LIMIT),
        compare=check_agreement,
    ),
    Probe(
        "long-prompt",
        "chat",
        "a prompt of --long-prompt-tokens is read whole or refused",
        (
            Step(
                "long-prompt",
                "chat",
                _long_prompt,
                model="chat",
                inference=True,
                expect=Expectation(tests=LONG_PROMPT, any_answer=True),
                alone=True,
            ),
        ),
        compare=lost.check_long_prompt,
        needs=("chat",),
        opt_in=True,
    ),
)
