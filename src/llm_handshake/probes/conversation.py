"""The forms of a conversation: whether each is accepted, and whether it reaches the model."""

from __future__ import annotations

from functools import partial
from itertools import cycle, islice

from ..findings.rule import Findings, Rule
from ..http.exchange import Request
from ..rules.errors import features, overflow
from ..rules.errors.status import LONG_PROMPT
from ..rules.turn import lost_input
from ..rules.turn.consistency import check_agreement
from ..wire.ask import Ask, Message, user
from ..wire.reply import Reply
from .probe import Probe, compare
from .prompts import FILLER, GREETING
from .step import Step, Tuning
from .suite import Suite

_GREET = Message("user", GREETING)
_SYSTEM = (Message("system", FILLER), _GREET)
# The two are of one length, so that losing either gives the token count of _SYSTEM.
_TWO_SYSTEMS = (_SYSTEM[0], Message("system", FILLER.replace("village", "town")), _GREET)
_DEVELOPER = (Message("developer", FILLER), _GREET)
_TURNS = (
    Message("user", "Begin."),
    Message("assistant", FILLER),
    Message("user", "Wait."),
    Message("assistant", ""),
    _GREET,
)
_OTHER_TURN_TOKENS = 25  # at most, for all of _TURNS but its filler
_TWO_USERS = (Message("user", FILLER), _GREET)
# Keeping only the first part, or only the last, gives the plain prompt.
_PARTS = (Message("user", (GREETING, FILLER, GREETING)),)

# Each is one token in common vocabularies.
_COMMON_WORDS = (
    "the old red boat and a small dog went down to see one man at his new house by night"
)


def probes(suite: Suite) -> list[Probe]:
    system = suite.counted_step("system", Ask(_SYSTEM), tests=features.SYSTEM_ROLE)
    found = [
        _delivered(
            suite,
            system,
            "a system message reaches the model",
            "system-messages",
            lost_input.SYSTEM_DROPPED,
        ),
        _delivered(
            suite,
            suite.counted_step("system-many", Ask(_TWO_SYSTEMS), tests=features.SYSTEM_MESSAGES),
            "two system messages both reach the model",
            "system-messages",
            lost_input.SYSTEM_MESSAGES_DROPPED,
            less=system,
        ),
        _delivered(
            suite,
            suite.counted_step("developer", Ask(_DEVELOPER), tests=features.DEVELOPER_ROLE),
            "a developer message reaches the model",
            "developer-messages",
            lost_input.SYSTEM_DROPPED,
        ),
        _delivered(
            suite,
            suite.counted_step("turns", Ask(_TURNS), tests=features.EMPTY_ASSISTANT),
            "earlier turns, one of them empty, reach the model",
            "history",
            lost_input.HISTORY_DROPPED,
            besides=_OTHER_TURN_TOKENS,
        ),
        _delivered(
            suite,
            suite.counted_step(
                "consecutive-roles", Ask(_TWO_USERS), tests=features.CONSECUTIVE_ROLES
            ),
            "two user messages in a row reach the model",
            "history",
            lost_input.HISTORY_DROPPED,
        ),
        _delivered(
            suite,
            suite.counted_step("content-parts", Ask(_PARTS), tests=features.CONTENT_PARTS),
            "every text part of a message reaches the model",
            "content-parts",
            lost_input.PARTS_DROPPED,
        ),
        _consistency(suite),
        _long_prompt(suite),
    ]
    if "developer" in suite.dialect.can_ask:
        return found
    return [probe for probe in found if probe.name != suite.name("developer")]


def _delivered(
    suite: Suite,
    step: Step,
    summary: str,
    capability: str,
    dropped: Rule,
    less: Step | None = None,
    besides: int = 0,
) -> Probe:
    """A probe that adds the filler to the request of `less`, and expects more prompt tokens.

    `besides` is the most tokens that the request adds apart from the filler.
    """
    less = less or suite.greeting
    check = partial(lost_input.check_delivered, dropped, besides=besides)
    return Probe(
        step.name,
        "chat",
        summary,
        (step,),
        ("conversation", "lost-input"),
        script=compare(
            check, more=step, less=less, short=suite.greeting, long=suite.plain_cut_story
        ),
        needs=(suite.greeting.name, less.name),
        exercises=(capability,),
    )


def _consistency(suite: Suite) -> Probe:
    return Probe(
        suite.name("consistency"),
        "chat",
        "separate replies have their own ids, and agree on a prompt's token count",
        (),
        ("conversation",),
        script=compare(
            check_agreement,
            plain=suite.greeting,
            streamed=suite.greeting_with_usage,
            other=suite.cut_story,
        ),
        exercises=("usage",),
    )


def _long_prompt(suite: Suite) -> Probe:
    def step_of(word_count: int) -> Step:
        words = islice(cycle(_COMMON_WORDS.split()), word_count)
        ask = Ask(user(f"{' '.join(words)}\n\n{GREETING}"))
        return suite.counted_step("long-prompt", ask, tests=LONG_PROMPT, alone=True)

    def build(tuning: Tuning) -> Request:
        return step_of(tuning.config.long_prompt_tokens).build(tuning)

    step = step_of(0)._replace(build=build)
    return suite.probe(
        step,
        "chat",
        "a prompt of --long-prompt-tokens is read whole, or refused in words that clients know",
        ("limits",),
        ("chat",),
        script=compare(_check_long_prompt, reply=step),
        opt_in=True,
        measure=overflow.stated_context,
        exercises=("long-prompt",),
    )


def _check_long_prompt(reply: Reply) -> Findings:
    yield from lost_input.check_long_prompt(reply)
    yield from overflow.check_recognised(reply)
