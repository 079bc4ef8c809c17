"""The embeddings API, as shared code sees it."""

from __future__ import annotations

from ...findings.rule import Findings
from ...wire.api import Api
from ...wire.marks import Marks, says
from ...wire.reply import Reply
from ...wire.usage import INPUT_ONLY, UsageNames
from . import features, rules


class Embeddings(Api):
    name = "embeddings"
    route = "/embeddings"
    area = "embeddings"
    model_kind = "embedding"
    marks = Marks(
        names=says("object", "embedding"),
        members=rb'"embedding"\s*:\s*["\[]',
        request=("encoding_format",),
    )
    absent = features.ABSENT
    features = features.NAMEABLE

    def usage_names(self, reply: Reply) -> UsageNames:
        return INPUT_ONLY

    def check(self, reply: Reply) -> Findings:
        return rules.check(reply)


EMBEDDINGS = Embeddings()
APIS = (EMBEDDINGS,)
