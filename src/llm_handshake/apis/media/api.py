"""The media routes, as shared code sees them."""

from __future__ import annotations

import re

from ...config import TOKEN_LIMIT_FIELDS
from ...dialects.chat.parsing import ChatParsing
from ...findings.rule import Findings, Rule
from ...http.exchange import Request
from ...wire.api import Api
from ...wire.reply import Reply
from ...wire.usage import INPUT_AND_OUTPUT, PROMPT_AND_COMPLETION, UsageNames
from ..routes.rules import absent_from_profile
from . import rules
from .shapes import BY_ROUTE

_COUNTED_LIKE_RESPONSES = ("/audio/", "/images/", "/responses/")
# In JSON or in a form: a request for events, or for a transcript that is not JSON.
_ASKS_FOR_ANOTHER_FORM = re.compile(
    rb'"(stream|stream_format|response_format)"(\s*:\s*"?|\r\n(?:[^\r]{1,200}\r\n){0,4}\r\n)'
    rb"([Tt]rue|sse|text|srt|vtt|lrc)\b"
)


class Media(Api):
    name = "media"
    area = "media"
    other_routes = ("/audio/speech", *BY_ROUTE)
    absent = rules.ABSENT

    def can_judge(self, body: bytes) -> bool:
        # A site may have its own /uploads or /videos, which takes no model.
        return b'"model"' in body and _ASKS_FOR_ANOTHER_FORM.search(body) is None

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
