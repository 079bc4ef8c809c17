"""One saved reply to a probe's request, without the probe's other replies."""

import json
import unittest

from llm_handshake import InputError, build_plan, inspect_capture
from llm_handshake.engine.plan_view import plan_as_json
from tests.support import codes, config_for

URL = "http://127.0.0.1:9/v1"  # only a plan is made for it
REFUSAL = (
    "HTTP/1.1 400 Bad Request\r\nContent-Type: application/json\r\n\r\n"
    '{"error": {"message": "No.", "type": "invalid_request_error", "param": null, "code": null}}'
)


def planned_requests(probe):
    return json.loads(plan_as_json(build_plan(config_for(URL, [probe]))))["requests"]


class StatusLineAlone(unittest.TestCase):
    def test_it_is_enough_for_the_route_map(self):
        request = planned_requests("route-impossible")[0]
        report = inspect_capture("HTTP/1.1 200\n", request=json.dumps(request))
        self.assertIn("unknown_route_answered", codes(report))

    def test_it_is_not_enough_for_chat(self):
        request = planned_requests("chat")[0]
        with self.assertRaisesRegex(InputError, "not the body"):
            inspect_capture("HTTP/1.1 200\n", request=json.dumps(request))


class SavedRefusal(unittest.TestCase):
    def test_it_does_not_pass(self):
        for request in planned_requests("effort"):
            with self.subTest(request["name"]):
                report = inspect_capture(REFUSAL, request=json.dumps(request))
                self.assertIn("request_rejected", codes(report))
