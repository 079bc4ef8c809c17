"""What separate replies must agree on, and what they must not share."""

from __future__ import annotations

from ..wire.jsontext import as_text
from ..wire.reply import Reply
from .rule import Findings, openapi, rule

ID_REUSED = rule(
    "completion_id_reused",
    "warn",
    "server",
    "Different completions have the same id.",
    why="Tracing, billing and chat frameworks key on the id, and merge or overwrite the replies.",
    fix="Make a new id for each request.",
    bad='"id": "chatcmpl-0" every time',
    good="a new id every time",
    source=openapi("CreateChatCompletionResponse.id"),
)
USAGE_DIFFERS = rule(
    "usage_differs_when_streamed",
    "warn",
    "server",
    "One prompt has very different token counts, plain and streamed.",
    why="At least one is an estimate or a placeholder, so cost tracking depends on how the call was made.",
    fix="Report the model's own count in both forms, cached tokens included.",
    bad="35 prompt tokens plain, 1 streamed",
    good="35 in both",
    source=openapi("CompletionUsage.prompt_tokens"),
    any_client=True,
)


def check_agreement(plain: Reply, streamed: Reply, other: Reply) -> Findings:
    """`plain` and `streamed` answer one prompt, and `other` a different one."""
    ids = {as_text(reply.body.get("id")) for reply in (plain, other)}
    # Some servers draw ids from a thousand values, so two alike may be chance.
    if (
        len(ids) == 1
        and "" not in ids
        and any(as_text(chunk.get("id")) in ids for _, chunk in streamed.chunks[-1:])
    ):
        yield ID_REUSED.at("id", "a new id for each reply", "one id for three replies")
    if plain.usage and streamed.usage:
        whole, joined = plain.usage.input_tokens, streamed.usage.input_tokens
        if abs(whole - joined) > max(3, whole / 4):
            yield USAGE_DIFFERS.at(
                "usage.prompt_tokens", f"{whole}, as in the plain reply", str(joined), request=1
            )
