"""A value that its schema allows is never a misfit, whichever keywords the schema uses."""

import unittest

from llm_handshake.wire.schema import misfit


class SchemaFitTest(unittest.TestCase):
    def test_pattern_properties_are_not_additional(self):
        schema = {
            "properties": {"n": {"type": "integer"}},
            "patternProperties": {"^x-": {"type": "string"}},
            "additionalProperties": False,
        }
        self.assertIsNone(misfit({"n": 1, "x-colour": "red"}, schema))
        self.assertEqual(misfit({"n": "one", "x-colour": "red"}, schema).path, "$.n")

    def test_items_applies_only_after_the_prefix_items(self):
        schema = {"prefixItems": [{"type": "string"}], "items": {"type": "number"}}
        self.assertIsNone(misfit(["sum", 1, 2], schema))
        self.assertEqual(misfit([0, 1], schema).path, "$[0]")
        self.assertEqual(misfit(["sum", "one"], schema).path, "$[1]")

    def test_a_reference_that_is_no_local_pointer_is_taken_as_met(self):
        for reference in ("#name", "Name", "name.json", "other.json#/$defs/flag"):
            with self.subTest(reference):
                schema = {
                    "type": "object",
                    "properties": {"name": {"$ref": reference}},
                    "$defs": {"flag": {"type": "boolean"}},
                }
                self.assertIsNone(misfit({"name": "Ada"}, schema))

    def test_a_reference_to_the_root_is_followed(self):
        schema = {"type": "object", "properties": {"child": {"$ref": "#"}}}
        self.assertIsNone(misfit({"child": {"child": {}}}, schema))
        self.assertEqual(misfit({"child": {"child": 1}}, schema).path, "$.child.child")
