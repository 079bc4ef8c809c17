"""What a gateway loses when it translates a request: attachments, stored turns, text by a call."""

import json
import re
import unittest

from llm_handshake.mock import faults
from llm_handshake.verdicts.capabilities import capabilities, not_offered
from llm_handshake.wire.samples import GREEN_NOTE
from tests.test_rare_forms import codes, drop_images, holding
from tests.test_rich_probes import findings, own_fault, refusing, run

ROUTES = {"": faults.CHAT, "responses-": faults.RESPONSES, "messages-": "/messages"}
FILE_PROBES = [
    *((f"{prefix}user-file", route) for prefix, route in ROUTES.items()),
    *((f"{prefix}tool-file", route) for prefix, route in ROUTES.items() if prefix),
]


def drop_text_beside_calls(task, request):
    for message in task.messages_of("assistant"):
        message.texts = []


class AttachmentTests(unittest.TestCase):
    def test_a_users_image_that_one_route_drops(self):
        for prefix in ("responses-", "messages-"):
            lossy = own_fault("task", drop_images, ROUTES[prefix])
            report = run(["vision", f"{prefix}user-image"], lossy)
            self.assertEqual(codes(report), ["image_dropped"])
            self.assertEqual(capabilities(report)["vision"].verdict, "works")

    def test_a_dropped_file_is_named(self):
        for probe, route in FILE_PROBES:
            with self.subTest(probe):
                (finding,) = findings(run([probe], own_fault("task", drop_images, route)))
                self.assertEqual(finding.code, "request_part_dropped")
                self.assertIn("a PDF file", finding.seen)

    def test_a_refused_file_is_not_offered(self):
        for probe, route in FILE_PROBES:
            with self.subTest(probe):
                report = run([probe], holding("application/pdf", route))
                self.assertEqual(codes(report), ["file_not_offered"])
                self.assertTrue(not_offered(report)[0].endswith("-files"))

    def test_the_file_is_not_blamed_when_a_word_is_refused_too(self):
        self.assertNotIn("file_not_offered", codes(run(["user-file"], holding("attachment"))))

    def test_a_model_that_reads_the_file_outweighs_the_counts(self):
        def answer(output, request):
            output.text = ["Green", "."]

        uncounted = own_fault("task", drop_images)
        self.assertEqual(codes(run(["user-file"], uncounted, own_fault("output", answer))), [])

    def test_which_of_several_images_is_lost(self):
        def one_a_message(task, request):
            for message in task.messages:
                del message.media[1:]

        def latest_turn_only(task, request):
            for message in task.messages[:-1]:
                message.media = []

        cases = [(one_a_message, "two images in a message"), (latest_turn_only, "earlier turn")]
        for edit, words in cases:
            (finding,) = findings(run(["several-images"], own_fault("task", edit)))
            self.assertTrue(finding.seen.endswith(words), finding.seen)
            self.assertNotIn(" or ", finding.seen)

    def test_counts_that_leave_out_every_image_prove_nothing_about_one(self):
        report = run(["several-images"], own_fault("task", drop_images))
        self.assertEqual(codes(report), ["input_unproven"])

    def test_the_offsets_of_the_pdf_file_are_right(self):
        data = GREEN_NOTE.data
        offsets = re.findall(rb"(\d{10}) 00000 n", data)
        self.assertEqual(len(offsets), 5)
        for number, offset in enumerate(offsets, 1):
            self.assertTrue(data.startswith(b"%d 0 obj" % number, int(offset)))
        self.assertTrue(data.startswith(b"xref", int(data.split()[-2])))


class CallTextTests(unittest.TestCase):
    def test_a_route_that_loses_what_chat_keeps(self):
        for prefix in ("responses-", "messages-"):
            lossy = own_fault("task", drop_text_beside_calls, ROUTES[prefix])
            (finding,) = findings(run([f"{prefix}call-text"], lossy))
            self.assertEqual(finding.code, "request_part_dropped")
            self.assertIn("beside its call", finding.seen)

    def test_a_template_that_loses_it_everywhere_is_not_blamed(self):
        lossy = [own_fault("task", drop_text_beside_calls, route) for route in ROUTES.values()]
        self.assertEqual(codes(run(["messages-call-text"], *lossy)), ["input_unproven"])


class StoredTurnTests(unittest.TestCase):
    def test_what_is_lost_of_a_stored_turn(self):
        for kept, code in ((1, "request_part_dropped"), (0, "previous_response_ignored")):

            def forget(task, request, kept=kept):
                del task.recalled[kept:]

            report = run(["responses-stored-answer"], own_fault("task", forget, faults.RESPONSES))
            self.assertEqual(codes(report), [code])

    def test_a_reference_that_is_passed_over(self):
        def skip(body, request):
            if isinstance(body.get("input"), list):
                body["input"] = [one for one in body["input"] if "id" not in one]

        report = run(["responses-item-reference"], own_fault("request", skip, faults.RESPONSES))
        (finding,) = findings(report)
        self.assertIn("`item_reference`; the missing tokens", finding.seen)

    def test_a_refused_reference_is_named_and_the_turn_is_still_deleted(self):
        stores = []
        watch = own_fault("task", lambda _, request: stores.append(request.state), faults.RESPONSES)
        picky = holding("item_reference", faults.RESPONSES)
        (finding,) = findings(run(["responses-item-reference"], picky, watch))
        self.assertIn("`item_reference`", finding.seen)
        self.assertEqual(stores[0]["responses"], {})

    def test_a_short_answer_proves_nothing(self):
        def shorten(output, request):
            output.text = ["No", "."]
            output.finish = "stop"
            output.tokens = 2

        report = run(["responses-stored-answer"], own_fault("output", shorten, faults.RESPONSES))
        self.assertEqual(codes(report), ["input_unproven"])


class LegalShapeTests(unittest.TestCase):
    def test_each_refused_shape_has_its_path(self):
        cases = [
            ("agent-parameters", faults.CHAT, '"prompt_cache_key"', "prompt_cache_key"),
            ("agent-parameters", faults.CHAT, '"strict": null', "function.strict"),
            ("tool-definitions", faults.CHAT, '"items": {', "properties.items"),
            ("responses-tool-kinds", faults.RESPONSES, '"strict": null', "tools[0].strict"),
            ("responses-agent-items", faults.RESPONSES, "max_tool_calls", "max_tool_calls"),
        ]
        for probe, route, text, path in cases:
            with self.subTest(probe):
                picky = refusing("No", 400, lambda body, text=text: text in json.dumps(body), route)
                (finding,) = findings(run([probe], picky))
                self.assertTrue(finding.path.endswith(path), finding.path)

    def test_a_schema_keyword_that_never_reaches_the_model(self):
        def lose(task, request):
            for schema in task.tools[0].schema["properties"].values() if task.tools else ():
                schema.pop("default", None)

        (finding,) = findings(run(["tool-keywords"], own_fault("task", lose)))
        self.assertIn("the `default` of a parameter", finding.seen)
