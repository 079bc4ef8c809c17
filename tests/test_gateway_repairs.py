"""Which of the upstream's findings a gateway is said to repair."""

import unittest

from llm_handshake.mock import MockServer
from tests.support import check, statuses


class RepairsTest(unittest.TestCase):
    def test_a_probe_that_ran_only_on_the_upstream_is_no_repair(self):
        # JSON mode is tried only where the schema is refused.
        faults = ["json-schema-rejected", "json-object-ignored"]
        with MockServer(faults) as upstream, MockServer() as gateway:
            report = check(gateway.base_url, "app", upstream_url=upstream.base_url)
        self.assertNotIn("json-object", statuses(report))
        self.assertEqual([repair.probe for repair in report.repairs], ["json"])
