"""The legacy completions API, as shared code sees it."""

from __future__ import annotations

from ...dialects.chat.api import CHAT
from ...findings.rule import Findings
from ...http.exchange import Event
from ...rules.errors.absence import COMPLETIONS_ABSENT
from ...wire.api import Api
from ...wire.reply import Reply
from . import features, rules


class Completions(Api):
    name = "completions"
    route = "/completions"
    features = features.NAMEABLE
    absent = COMPLETIONS_ABSENT
    sampling_members = ("temperature", "seed")
    limit_members = ("max_tokens",)

    def ends_stream(self, event: Event) -> bool:
        return CHAT.ends_stream(event)

    def check(self, reply: Reply) -> Findings:
        return rules.check(reply)


COMPLETIONS = Completions()
APIS = (COMPLETIONS,)
