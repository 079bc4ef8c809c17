import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from llm_handshake.common.cached import cached_property
from tests import ROOT


class Meeting:
    def __init__(self, barrier):
        self.barrier = barrier

    @cached_property
    def value(self):
        self.barrier.wait()
        return object()


class CachedTest(unittest.TestCase):
    def test_two_instances_compute_at_once_and_each_only_once(self):
        barrier = threading.Barrier(2, timeout=20)
        both = [Meeting(barrier), Meeting(barrier)]
        with ThreadPoolExecutor(2) as pool:
            values = list(pool.map(lambda meeting: meeting.value, both))
        self.assertEqual([meeting.value for meeting in both], values)

    def test_the_source_does_not_use_the_one_with_a_lock(self):
        for path in (ROOT / "src").rglob("*.py"):
            self.assertNotRegex(path.read_text(encoding="utf-8"), "functools.*cached_property")
