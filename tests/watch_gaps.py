"""The codes of the mock's faults that `check` gives and `watch` may not, by the reason.

A new fault must get its code from `watch`, or its code must be added here. Add it only if no
single exchange can show the fault. `watch` gives some of these codes when an exchange does show
them, as when the error names the cause; see test_watch_codes.py.
"""

# The application's own limits end these, so to `watch` the call is abandoned or too large.
APPLICATIONS_LIMITS = {"timeout", "reply_too_large"}
REASONS = {
    "it takes the token counts of two requests": """
        content_parts_dropped functions_dropped history_dropped image_dropped instructions_dropped
        messages_count_too_low messages_input_counts_overlap messages_system_dropped
        messages_system_turn_dropped messages_thinking_dropped previous_instructions_kept
        previous_response_ignored
        reasoning_name_unread replayed_reasoning_dropped request_part_dropped
        system_message_dropped system_messages_dropped tool_result_dropped tools_dropped
        usage_differs_when_streamed usage_implausible usage_omits_cached_tokens
    """,
    "it takes a second reply to compare with": """
        call_needs_examples completion_id_reused dimensions_unrelated embedding_differs
        embedding_misplaced embeddings_identical model_mismatch model_not_listed
        reasoning_as_content rerank_index_misleads rerank_top_n_wrong stream_buffered
        stream_buffered_by_gzip stream_text_differs tool_id_reused tools_disable_streaming
    """,
    "it takes a later request, to see what the first did": """
        down_after_hang_up stopped_answering upload_not_cancelled
    """,
    "the code says that another form, route or key is accepted; `watch` reports the refusal": """
        chat_absent effort_not_offered effort_rejected file_not_offered forced_choice_rejected
        messages_bearer_rejected
        messages_x_api_key_rejected model_lookup_missing models_refused models_unavailable
        own_reply_rejected sdk_blocked source_code_blocked string_input_rejected
        stream_required thinking_switch_rejected
        token_field_unsupported
    """,
    "only smaller requests prove the cause; `watch` reports the refusal": """
        combination_rejected feature_rejected limit_exceeded
        messages_thinking_replay_rejected messages_version_rejected
        part_causes_server_error part_rejected responses_format_rejected
        responses_history_rejected responses_previous_rejected responses_tool_history_rejected
    """,
    "it shows only on the connection, after the reply": "keep_alive_not_kept",
    "it takes a request that is known to be wrong": """
        error_message_missing error_not_json unknown_model_answered wrong_key_accepted
    """,
    "it takes a prompt whose right answer is known": """
        messages_stop_sequence_unreported model_ran_on rerank_implausible streamed_text_damaged
    """,
    "it takes a coding agent's own loop": "agent_gives_up agent_loop_broken agent_loop_unproven",
    "it comes from the survey of routes, which sends empty and impossible requests": """
        core_route_absent extension_route_absent optional_route_absent route_switched_off
        route_unknown route_unproven unknown_route_answered
    """,
    "it says that a probe proved nothing, and `watch` has no probes": """
        input_unproven limit_unproven no_tool_call parallel_unproven stop_unproven
        tool_choice_unproven tools_with_schema_unproven truncation_unproven
    """,
    "the application decides the deadline and the largest reply": " ".join(APPLICATIONS_LIMITS),
    "`watch` gives a more exact code": "request_rejected",
}
GAPS = {code for codes in REASONS.values() for code in codes.split()}
