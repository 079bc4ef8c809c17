"""The targets of scripts/fuzz.py, on a few seeded edits of their seeds."""

import random
import unittest

from tests.hostile.targets import TARGETS, mutated

ROUNDS = {"sse": 300, "config": 50, "replies": 100, "pastes": 150, "captures": 60, "reports": 40}


class FuzzTests(unittest.TestCase):
    def test_no_edit_breaks_a_parser(self):
        for name, target in TARGETS.items():
            chance, seeds = random.Random(name), target.seeds()
            for number in range(ROUNDS[name]):
                data = chance.choice(seeds)
                for _ in range(chance.randint(1, 3)):
                    data = mutated(data, chance)
                with self.subTest(name, round=number):
                    target.run(data)
