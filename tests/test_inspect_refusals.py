"""A saved refusal of a probe's request, when the probe's other replies are missing."""

import json
import unittest

from llm_handshake import build_plan, inspect_capture
from llm_handshake.engine.plan_view import plan_as_json
from tests.support import codes, config_for

URL = "http://127.0.0.1:9/v1"  # only a plan is made for it
REFUSAL = (
    "HTTP/1.1 400 Bad Request\r\nContent-Type: application/json\r\n\r\n"
    '{"error": {"message": "No.", "type": "invalid_request_error", "param": null, "code": null}}'
)


class SavedRefusal(unittest.TestCase):
    def test_it_does_not_pass(self):
        plan = build_plan(config_for(URL, ["effort"]))
        for request in json.loads(plan_as_json(plan))["requests"]:
            with self.subTest(request["name"]):
                report = inspect_capture(REFUSAL, request=json.dumps(request))
                self.assertIn("request_rejected", codes(report))
