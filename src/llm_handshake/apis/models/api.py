"""The model list and a model's entry, as shared code sees them."""

from __future__ import annotations

from ...findings.rule import Findings
from ...wire.api import Api
from ...wire.reply import Reply
from . import rules


class Models(Api):
    name = "models"
    route = "/models"

    def check(self, reply: Reply) -> Findings:
        return rules.check_list(reply)


class Model(Api):
    name = "model"
    route = "/models/"

    def check(self, reply: Reply) -> Findings:
        return rules.MODEL.check(reply.value)


MODELS = Models()
MODEL = Model()
APIS = (MODELS, MODEL)
