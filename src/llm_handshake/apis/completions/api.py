"""The legacy completions API, as shared code sees it."""

from __future__ import annotations

from ...dialects.chat.api import CHAT
from ...findings.rule import Findings
from ...http.exchange import Event
from ...wire.api import Api
from ...wire.marks import Marks, has_both, says
from ...wire.reply import Reply
from . import features, rules


class Completions(Api):
    name = "completions"
    route = "/completions"
    area = "completions"
    marks = Marks(
        names=says("object", r"text_completion[\w.]*"),
        members=has_both("choices", "text"),
        request=("prompt",),
    )
    absent = features.ABSENT
    needs_own_models = True
    features = features.NAMEABLE
    sampling_members = ("temperature", "seed")
    limit_members = ("max_tokens",)

    def ends_stream(self, event: Event) -> bool:
        return CHAT.ends_stream(event)

    def check(self, reply: Reply) -> Findings:
        return rules.check(reply)


COMPLETIONS = Completions()
APIS = (COMPLETIONS,)
