"""The legacy completions API, as shared code sees it."""

from __future__ import annotations

from ...dialects.chat.parsing import ChatParsing
from ...findings.rule import Findings
from ...report.model import Json
from ...wire.ask import Ask
from ...wire.marks import Marks, has_both, says
from ...wire.reply import Reply
from ...wire.turn import Turn
from . import features, rules


class Completions(ChatParsing):
    name = "completions"
    route = "/completions"
    area = "completions"
    model_kind = "chat"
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
    default_limit = 16
    chunk_table = rules.CHUNK

    def read_ask(self, body: Json) -> Ask:
        ask = super().read_ask(body)
        return ask._replace(may_echo=ask.may_echo or not ask.known)

    def read_turns(self, reply: Reply) -> list[Turn]:
        turns = super().read_turns(reply)
        for turn in turns:
            path = f"{turn.paths.turn}.text"
            turn.paths = turn.paths._replace(content=path, text=path)
        return turns

    def check(self, reply: Reply) -> Findings:
        return rules.check(reply)


COMPLETIONS = Completions()
APIS = (COMPLETIONS,)
