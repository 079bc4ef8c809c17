"""Every planned request to one of OpenAI's routes is valid there, unless it departs on purpose."""

import json
import re
import unittest

from llm_handshake.catalogue.registry import all_probes
from llm_handshake.engine.plan import build_plan

from ..support import config_for
from .openapi import document, needs_document, operation, problems

OUTSIDE_THE_DOCUMENT = {
    "malformed-json": "wrong on purpose",
    "invalid-request": "wrong on purpose",
    "responses-malformed-json": "wrong on purpose",
    "responses-invalid-request": "wrong on purpose",
    "responses-history": "a message as coding agents replay it; OpenAI is reported to accept it",
    "video": "HT-compat's request, on a path that OpenAI also uses",
}


def resolved(schema):
    return (
        document()["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        if "$ref" in schema
        else schema
    )


@needs_document
class PlannedRequestTests(unittest.TestCase):
    def check(self, request, content):
        if dict(request.headers).get("Content-Type", "").startswith("multipart/"):
            schema = resolved(content["multipart/form-data"]["schema"])
            names = {name.decode() for name in re.findall(rb'form-data; name="(\w+)', request.body)}
            self.assertLessEqual(set(schema["required"]), names)
            self.assertLessEqual(names, set(schema["properties"]))
        else:
            self.assertEqual(
                problems(json.loads(request.body), content["application/json"]["schema"]), []
            )

    def test_requests(self):
        names = [probe.name for probe in all_probes()]  # the opt-in ones and `limits` too
        checked = 0
        for field in ("max_tokens", "max_completion_tokens"):
            for step, _, request in build_plan(
                config_for("http://127.0.0.1/v1", names, token_limit_field=field)
            ).planned:
                described = operation(request.method, request.route) or {}
                if request.body and "requestBody" in described and not request.status_only:
                    with self.subTest(step.name, field=field):
                        if step.name not in OUTSIDE_THE_DOCUMENT:
                            self.check(request, described["requestBody"]["content"])
                            checked += 1
        self.assertGreater(checked, 80)
