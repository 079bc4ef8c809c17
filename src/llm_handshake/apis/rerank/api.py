"""The rerank API, as shared code sees it."""

from __future__ import annotations

from ...findings.rule import Findings, Rule
from ...wire.api import Api
from ...wire.marks import Marks, has_both
from ...wire.reply import Reply
from ...wire.usage import INPUT_ONLY, UsageNames
from ..routes.rules import absent_from_profile
from . import features, rules


class Rerank(Api):
    name = "rerank"
    route = "/rerank"
    other_routes = ("/reranking",)
    area = "rerank"
    model_kind = "rerank"
    marks = Marks(
        members=b'"relevance_score"|' + has_both("index", "score"), request=("documents",)
    )
    absent = features.ABSENT
    features = features.NAMEABLE

    def usage_names(self, reply: Reply) -> UsageNames:
        return INPUT_ONLY

    def check(self, reply: Reply) -> Findings:
        return rules.check(reply)

    def rule_if_absent(self, reply: Reply) -> Rule | None:
        return absent_from_profile(reply) or self.absent


RERANK = Rerank()
APIS = (RERANK,)
