"""The model list and a model's entry, as shared code sees them."""

from __future__ import annotations

from ...findings.rule import Findings
from ...wire.api import Api
from ...wire.marks import Marks, says
from ...wire.reply import Reply
from . import rules


class Models(Api):
    name = "models"
    method = "GET"
    route = "/models"
    area = "models"
    marks = Marks(last_resort=says("object", "list") + rb'|\A\s*\{\s*"data"\s*:\s*\[\s*\{\s*"id"')
    takes_model = False

    def check(self, reply: Reply) -> Findings:
        return rules.check_list(reply)


class Model(Api):
    name = "model"
    method = "GET"
    route = "/models/"
    area = "models"
    marks = Marks(last_resort=says("object", "model"))

    def check(self, reply: Reply) -> Findings:
        return rules.MODEL.check(reply.value)


MODELS = Models()
MODEL = Model()
APIS = (MODELS, MODEL)
