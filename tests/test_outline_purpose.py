"""In no dialect is it a workaround to leave out what the request is for."""

import unittest

from llm_handshake.dialects.chat.api import CHAT
from llm_handshake.dialects.messages.api import MESSAGES
from llm_handshake.dialects.responses.api import RESPONSES
from llm_handshake.engine.shrinking.trials import ACCEPTED
from llm_handshake.probes.prompts import RECORD
from llm_handshake.wire.ask import Ask, user
from tests.planted_refusals import SILENT, run_shrinker

ASK = Ask(
    user("Hi"),
    model="m",
    limit=16,
    limit_member="max_tokens",
    tools=(RECORD,),
    stream=True,
    members={"top_p": 0.9},
)


def cause_when_refused(dialect, member):
    def server(body):
        return SILENT if member in body else ACCEPTED

    shrunk, _ = run_shrinker(dialect, dialect.write_body(ASK), server)
    (cause,) = shrunk.causes
    return cause


class PurposeTest(unittest.TestCase):
    def test_tools_and_the_stream_are_the_purpose_and_sampling_is_not(self):
        for dialect in (CHAT, RESPONSES, MESSAGES):
            for member, is_purpose in (("tools", True), ("stream", True), ("top_p", False)):
                with self.subTest(dialect=dialect.name, member=member):
                    cause = cause_when_refused(dialect, member)
                    self.assertEqual(cause.change.loses_purpose, is_purpose)
