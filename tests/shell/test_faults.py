"""For every fault, the printed curl command shows it and inspect gives the same code."""

import unittest
from concurrent.futures import ThreadPoolExecutor

from llm_handshake.mock import faults
from tests.shell.replay import HAS_TOOLS, replay

# Codes that one saved reply cannot show.
TIMING = {"stream_buffered", "stream_buffered_by_gzip"}
TWO_REPLIES = {
    # input tokens with and without something
    "content_parts_dropped",
    "functions_dropped",
    "history_dropped",
    "image_dropped",
    "instructions_dropped",
    "previous_response_ignored",
    "system_message_dropped",
    "system_messages_dropped",
    "tool_result_dropped",
    "tools_dropped",
    "usage_implausible",
    # one form of a request is refused while another is answered
    "models_unavailable",
    "null_content_rejected",
    "omitted_content_rejected",
    "own_reply_rejected",
    "sdk_blocked",
    "token_field_unsupported",
    "tool_id_format_rejected",
    "vendor_fields_required",
    # what follows an earlier request
    "down_after_hang_up",
    "response_not_deleted",
    "upload_not_cancelled",
    # two answers that should agree, or differ
    "completion_id_reused",
    "dimensions_unrelated",
    "embedding_differs",
    "embedding_misplaced",
    "model_mismatch",
    "reasoning_as_content",
    "rerank_index_misleads",
    "rerank_top_n_wrong",
    "route_unknown",
    "stream_text_differs",
    "tool_id_reused",
    "tools_disable_streaming",
    "usage_differs_when_streamed",
}


@unittest.skipUnless(HAS_TOOLS, "needs curl and a POSIX shell")
class FaultTests(unittest.TestCase):
    def test_inspect_gives_the_code_that_check_gave(self):
        listed = [fault for fault in faults.catalogue().values() if fault.codes]
        with ThreadPoolExecutor(3) as pool:
            runs = [pool.submit(replay, fault) for fault in listed]
        for fault, run in zip(listed, runs, strict=True):
            with self.subTest(fault.name):
                seen = run.result()
                self.assertTrue(seen)
                # Inconclusive findings say that a comparison could not be made.
                for code in seen.keys() - TIMING - TWO_REPLIES:
                    if not code.endswith("_unproven"):
                        self.assertIn(code, seen[code])
                        self.assertLessEqual(seen[code], seen.keys())
