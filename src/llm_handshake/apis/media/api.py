"""The media routes, as shared code sees them."""

from __future__ import annotations

from ...config import TOKEN_LIMIT_FIELDS
from ...dialects.chat.parsing import ChatParsing
from ...findings.rule import Findings, Rule
from ...http.exchange import Request
from ...wire.api import Api
from ...wire.reply import Reply
from ...wire.usage import INPUT_AND_OUTPUT, PROMPT_AND_COMPLETION, UsageNames
from ..routes.rules import absent_from_profile
from . import rules

_COUNTED_LIKE_RESPONSES = ("/audio/", "/images/", "/responses/")


class Media(Api):
    name = "media"
    absent = rules.ABSENT

    def usage_names(self, reply: Reply) -> UsageNames:
        request = reply.exchange.request
        if request and request.route.startswith(_COUNTED_LIKE_RESPONSES):
            return INPUT_AND_OUTPUT
        return PROMPT_AND_COMPLETION

    def check(self, reply: Reply) -> Findings:
        return rules.check(reply)

    def returns_json(self, request: Request) -> bool:
        return request.route != "/audio/speech" and not request.websocket

    def rule_if_absent(self, reply: Reply) -> Rule | None:
        return absent_from_profile(reply) or self.absent


class MediaChat(ChatParsing, Media):
    """A chat completion that sees or speaks."""

    limit_members = TOKEN_LIMIT_FIELDS


MEDIA = Media()
MEDIA_CHAT = MediaChat()
APIS = (MEDIA,)
