"""For every fault, the printed curl command shows it and inspect gives the same code."""

import unittest
from concurrent.futures import ThreadPoolExecutor

from llm_handshake.mock import faults
from tests.shell.replay import HAS_TOOLS, replay

# Codes that one saved reply cannot show.
TIMING = {"stream_buffered", "stream_buffered_by_gzip"}
AFTER_THE_REPLY = {"keep_alive_not_kept"}
TWO_REPLIES = {
    # input tokens with and without something
    "content_parts_dropped",
    "functions_dropped",
    "history_dropped",
    "image_dropped",
    "instructions_dropped",
    "messages_count_too_low",
    "messages_input_counts_overlap",
    "messages_system_dropped",
    "messages_system_turn_dropped",
    "messages_thinking_dropped",
    "previous_instructions_kept",
    "previous_response_ignored",
    "replayed_reasoning_dropped",
    "request_part_dropped",
    "system_message_dropped",
    "system_messages_dropped",
    "tool_result_dropped",
    "tools_dropped",
    "usage_implausible",
    "usage_omits_cached_tokens",
    # one form of a request is refused while another is answered
    "chat_absent",
    "effort_not_offered",
    "effort_rejected",
    "effort_with_tools_rejected",
    "embeddings_batch_limited",
    "file_not_offered",
    "forced_choice_rejected",
    "models_refused",
    "models_unavailable",
    "null_content_rejected",
    "omitted_content_rejected",
    "own_reply_rejected",
    "refused_while_thinking",
    "sdk_blocked",
    "small_limit_rejected",
    "source_code_blocked",
    "stream_required",
    "string_input_rejected",
    "thinking_switch_rejected",
    "token_field_unsupported",
    "tool_id_format_rejected",
    "vendor_fields_required",
    # a refusal that was shrunk
    "combination_rejected",
    "limit_exceeded",
    "part_causes_server_error",
    "part_rejected",
    # what follows an earlier request
    "down_after_hang_up",
    "response_not_deleted",
    "stopped_answering",
    "upload_not_cancelled",
    # two answers that should agree, or differ
    "call_needs_examples",
    "completion_id_reused",
    "dimensions_unrelated",
    "embedding_differs",
    "embedding_misplaced",
    "model_mismatch",
    "reasoning_as_content",
    "reasoning_name_unread",
    "rerank_index_misleads",
    "rerank_top_n_wrong",
    "route_unknown",
    "stream_text_differs",
    "thinking_switch_ignored",
    "tool_id_reused",
    "tools_disable_streaming",
    "usage_differs_when_streamed",
}
# Only the loop of a coding agent judges these, and inspect does not know its requests.
AGENT_LOOP = {
    "model_ran_on",
    "streamed_text_damaged",
    "agent_loop_broken",
    "agent_loop_unproven",
    "agent_gives_up",
}
NOT_IN_ONE_REPLY = TIMING | AFTER_THE_REPLY | TWO_REPLIES | AGENT_LOOP


@unittest.skipUnless(HAS_TOOLS, "needs curl and a POSIX shell")
class FaultTests(unittest.TestCase):
    def test_inspect_gives_the_code_that_check_gave(self):
        listed = [fault for fault in faults.catalogue().values() if fault.codes]
        with ThreadPoolExecutor(3) as pool:
            runs = [pool.submit(replay, fault, NOT_IN_ONE_REPLY) for fault in listed]
        for fault, run in zip(listed, runs, strict=True):
            with self.subTest(fault.name):
                seen = run.result()
                self.assertTrue(seen)
                # Inconclusive findings say that a comparison could not be made.
                for code in seen.keys() - NOT_IN_ONE_REPLY:
                    if not code.endswith("_unproven"):
                        self.assertIn(code, seen[code])
                        self.assertLessEqual(seen[code], seen.keys())
