"""No rule crashes, whatever type a member has.

tests/hostile tries more, and tests/spec checks what is found.
"""

import unittest

from tests.hostile.mutations import mutations


class MutationTests(unittest.TestCase):
    def test_every_member_may_be_null_absent_or_of_another_type(self):
        mistyped = set()
        for mutation in mutations(each_place_once=True):
            try:
                codes = {finding.code for finding in mutation.findings()}
            except Exception as error:
                raise AssertionError(
                    f"{mutation.place} {mutation.change}, in {mutation.step}"
                ) from error
            mistyped |= {mutation.place} if "field_type" in codes else set()
        # That the edits reach the rules of each API.
        places = {
            "chat: id",
            "chat stream: created",
            "error: error.param",
            "responses: model",
            "embeddings: model",
        }
        self.assertLessEqual(places | {"/moderations: results[].category_scores.hate"}, mistyped)
