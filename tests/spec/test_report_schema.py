"""Real reports fit the committed JSON Schema."""

import io
import json
import unittest
from contextlib import redirect_stdout

from jsonschema import Draft202012Validator

from llm_handshake.cli import main
from llm_handshake.reporting import render
from tests import ROOT
from tests.samples import awkward, varied

SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_bytes())
VALIDATOR = Draft202012Validator(SCHEMA)


class ReportSchema(unittest.TestCase):
    def test_it_is_a_schema(self):
        Draft202012Validator.check_schema(SCHEMA)

    def test_real_output_fits(self):
        for options in (
            ["--broken", "--probes", "all", "--evidence"],
            ["--gateway", "--repeat", "2"],
        ):
            with redirect_stdout(io.StringIO()) as out:
                self.assertEqual(main(["demo", "--format", "json", *options]), 1)
            VALIDATOR.validate(json.loads(out.getvalue()))

    def test_samples_fit_and_a_mistake_does_not(self):
        for report in (varied(), awkward()):
            VALIDATOR.validate(json.loads(render(report, "json")))
        self.assertFalse(
            VALIDATOR.is_valid(json.loads(render(varied(), "json").replace('"note"', '"bad"')))
        )
