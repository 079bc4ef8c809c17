"""The shrinker's forms of a valid request are valid too, or their refusal would prove nothing."""

import json
import unittest
from copy import deepcopy

from llm_handshake.catalogue.registry import all_probes
from llm_handshake.engine.plan import build_plan
from llm_handshake.engine.shrinking.candidates import Candidates
from llm_handshake.wire.api import Dialect
from llm_handshake.wire.jsontext import every_object

from ..support import config_for
from .openapi import needs_document, operation, problems


def completed(body):
    """With the members of Responses that the document requires and coding agents leave out.

    The shrinker must be able to take these out, because some servers refuse them.
    """
    filled = deepcopy(body)
    for value in every_object(filled):
        if value.get("type") == "function" and "parameters" in value:
            value.setdefault("strict", None)
        elif value.get("type") == "output_text":
            value.update(annotations=[], logprobs=[])
        elif value.get("role") == "assistant" and "type" in value:
            value.update(id="msg_1", status="completed")
    return filled


def invalid_forms(dialect, body):
    """For one piece of each kind, the request with only that piece, and the one without it."""
    described = operation("POST", dialect.route)
    if not described:
        return {}
    schema = described["requestBody"]["content"]["application/json"]["schema"]
    if problems(body, schema):
        return {}
    candidates = Candidates(dialect.outline(body))
    by_kind = {(piece.sort, piece.kind): at for at, piece in enumerate(candidates.pieces)}
    invalid = {}
    for (_, kind), number in by_kind.items():
        alone = candidates.only([number])
        # What is needed around the piece stays, so the second form is small too.
        for kept in (alone, candidates.without([number], alone)):
            form = candidates.build(kept)
            if problems(completed(form), schema):
                invalid[kind] = form
    return invalid


@needs_document
class ShrunkRequestTests(unittest.TestCase):
    def test_forms_of_the_planned_requests(self):
        names = [probe.name for probe in all_probes()]
        planned = build_plan(config_for("http://127.0.0.1/v1", names)).planned
        checked = 0
        for step, _, request in planned:
            if isinstance(step.api, Dialect) and "malformed" not in step.name and request.body:
                with self.subTest(step.name):
                    self.assertEqual(invalid_forms(step.api, json.loads(request.body)), {})
                    checked += 1
        self.assertGreater(checked, 60)
