"""The rules of an agent's tool loop. agents/outcome.py applies most of them."""

from __future__ import annotations

from ...findings.rule import Findings, Topic
from ...wire.reply import Reply
from .copying import damage_to

TOPIC = Topic("An agent's tool loop")

SENTENCE = "Seven boats lay in the harbour at dawn"  # the model is asked to end with it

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
    "A repeated text arrives with pieces or spaces lost, repeated or added.",
    why="The application shows damaged text, and an agent writes it into files.",
    fix="Pass on every piece of a stream once and in order, and do not trim any.",
    bad='"Sevenboatslay"',
    good='"Seven boats lay"',
    source="docs/agents.md",
    any_client=True,
)
BROKEN = TOPIC.rule(
    "agent_loop_broken",
    "fail",
    "server",
    "The agent cannot use the reply.",
    why="The reply was read as that agent reads it, and it gave no call to run or no whole answer. "
    "No other rule names the cause, so the finding says what the agent does, and where.",
    fix="Send what is expected at the path shown.",
    bad='"role": "model" in the finished message',
    good='"role": "assistant"',
    source="docs/agents.md",
)
GIVES_UP = TOPIC.rule(
    "agent_gives_up",
    "warn",
    "server",
    "A request is turned away for a moment, with an error after which the agent does not retry.",
    why="The run sent the request again, and got its answer. The agent ends its work at this "
    "error, and its user has to start it again.",
    fix="For an error that will pass, answer 429 or 503, with a Retry-After of at most 60 whole "
    "seconds, and without x-should-retry: false.",
    bad="429, with no Retry-After",
    good="429, with Retry-After: 5",
    source="docs/agents.md",
)
UNPROVEN = TOPIC.rule(
    "agent_loop_unproven",
    "warn",
    "model",
    "The model did not do the task, so the agent's loop was not seen to finish.",
    why="It is asked for one call and then one sentence. A model can get that wrong, and a server "
    "can make it look so. The replies do not show which.",
    fix="Try a stronger model. If every model does this, look at the replies with --evidence.",
    bad="the same call again, after its result",
    good="one call, and then the sentence",
    source="docs/agents.md",
)


def check_text(reply: Reply) -> Findings:
    if reply.turn is None or reply.unreadable:  # unreadable events have their own finding
        return
    damage = damage_to(SENTENCE, reply.turn.text)
    if damage:
        yield TEXT_DAMAGED.at(reply.turn.paths.text, "the sentence", damage, step=reply.step)
