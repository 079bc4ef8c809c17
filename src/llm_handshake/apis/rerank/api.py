"""The rerank API, as shared code sees it."""

from __future__ import annotations

from ...findings.rule import Findings
from ...rules.errors.absence import RERANK_ABSENT
from ...wire.api import Api
from ...wire.reply import Reply
from . import features, rules


class Rerank(Api):
    name = "rerank"
    route = "/rerank"
    features = features.NAMEABLE
    absent = RERANK_ABSENT

    def check(self, reply: Reply) -> Findings:
        return rules.check(reply)


RERANK = Rerank()
APIS = (RERANK,)
