"""A batch of the size that indexers send. If it is refused, smaller ones find the limit."""

from __future__ import annotations

from dataclasses import replace

from ...findings.rule import Findings, Topic, openapi
from ...probes.probe import Probe, Run, script
from ...probes.rich.building import words
from ...probes.rich.limits import limits_probe
from ...probes.step import Step, model_step
from ...rules.errors import refusal_rules, status
from ...wire.reply import Reply
from .api import EMBEDDINGS

TOPIC = Topic("Embeddings: large batches")

BATCH_LIMITED = TOPIC.rule(
    "embeddings_batch_limited",
    "warn",
    "rejected",
    "The server refuses a large batch of texts, and accepts a smaller one.",
    why="OpenAI takes 2,048 texts in a request, so indexers send hundreds by default.",
    fix="Split a large batch inside the server, or document the limit.",
    bad="400 for 64 texts, and 200 for 32",
    good="200 OK",
    source=openapi("CreateEmbeddingRequest.input"),
    hides=(refusal_rules.REQUEST_REJECTED, status.PROMPT_TOO_LONG, status.SERVER_ERROR),
)

_SIZES = (256, 128, 64, 32, 16, 10, 4)  # the limits that servers commonly have
_TOKENS_EACH = 50
_REFUSALS = (400, 413, 422, 500)


def _step(size: int) -> Step:
    texts = [f"Page {number}: {words(_TOKENS_EACH)}" for number in range(size)]
    name = f"embeddings-batch-of-{size}"
    return model_step(name, EMBEDDINGS, "embedding", EMBEDDINGS.route, {"input": texts})


def _size(reply: Reply) -> int:
    return len(reply.asked["input"])


def _limit_between(refused: Reply, accepted: Reply) -> Findings:
    seen = f"HTTP {refused.status} for a batch of {_size(refused)}; {_size(accepted)} was accepted"
    finding = BATCH_LIMITED.at("input", "HTTP 200", seen, step=refused.step, against=accepted.step)
    yield replace(finding, workaround=f"Send at most {_size(accepted)} texts in a request.")


def probe(single: Step) -> Probe:
    first = _step(_SIZES[0])
    smaller = [_step(size)._replace(completed_from=(first.name,)) for size in _SIZES[1:]]

    def find_limit(largest: Step) -> Run:
        refused = yield largest
        for step in smaller:
            if refused.status not in _REFUSALS:
                break
            reply = yield step
            if reply.answered:
                return _limit_between(refused, reply)
            refused = reply
        return []

    return limits_probe(
        "embeddings-large-batch",
        "a batch of 256 texts is accepted; if not, smaller ones find the limit",
        (first, *smaller),
        capability="embeddings.large-batch",
        needs=(single.name,),
        measure=lambda reply: {"texts_embedded_at_once": _size(reply)},
        script=script(find_limit, largest=first),
    )
