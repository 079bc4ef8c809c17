"""The embeddings API, as shared code sees it."""

from __future__ import annotations

from ...findings.rule import Findings
from ...rules.errors.absence import EMBEDDINGS_ABSENT
from ...wire.api import Api
from ...wire.reply import Reply
from . import features, rules


class Embeddings(Api):
    name = "embeddings"
    route = "/embeddings"
    features = features.NAMEABLE
    absent = EMBEDDINGS_ABSENT

    def check(self, reply: Reply) -> Findings:
        return rules.check(reply)


EMBEDDINGS = Embeddings()
APIS = (EMBEDDINGS,)
