"""The media routes, as shared code sees them."""

from __future__ import annotations

from ...config import TOKEN_LIMIT_FIELDS
from ...findings.rule import Findings
from ...rules.errors.absence import MEDIA_ABSENT
from ...wire.api import Api
from ...wire.reply import Reply
from . import rules


class Media(Api):
    name = "media"
    absent = MEDIA_ABSENT

    def check(self, reply: Reply) -> Findings:
        return rules.check(reply)


class MediaChat(Media):
    """A chat completion that sees or speaks."""

    limit_members = TOKEN_LIMIT_FIELDS


MEDIA = Media()
MEDIA_CHAT = MediaChat()
APIS = (MEDIA,)
