"""What a newcomer reads first: `--help`, `plan` and `explain`."""

import json
import re
import unittest

from llm_handshake.catalogue.group_summaries import GROUP_SUMMARIES
from llm_handshake.catalogue.registry import all_probes
from llm_handshake.catalogue.selection import groups
from llm_handshake.cli import COMMANDS
from llm_handshake.config import MEDIA_KINDS, model_flag
from tests.support import cli

ENDPOINT = ("--base-url", "http://127.0.0.1:9/v1", "--model", "m")  # only plans are made for it


def listed_options(text):
    return re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE)


class Help(unittest.TestCase):
    def test_the_everyday_options_come_first(self):
        for command in ("check", "plan"):
            with self.subTest(command):
                first = cli(command, "--help").out.partition("groups for --probes")[0]
                needed = {"--base-url", "--model", "--probes", "--for", "--allow-inference"}
                self.assertLessEqual(needed, set(listed_options(first)))
                self.assertLessEqual(len(listed_options(first)), 12)

    def test_no_option_is_listed_twice(self):
        for command in COMMANDS:
            with self.subTest(command):
                options = listed_options(cli(command, "--help").out)
                self.assertCountEqual(options, set(options))

    def test_every_group_is_named_on_a_line_of_its_own(self):
        text = cli("check", "--help").out
        self.assertCountEqual(GROUP_SUMMARIES, groups(all_probes()))
        for name in GROUP_SUMMARIES:
            self.assertRegex(text, rf"\n  {name}  +\w")

    def test_a_group_says_whether_it_is_in_all(self):
        for name, probes in groups(all_probes()).items():
            with self.subTest(name):
                says_no = GROUP_SUMMARIES[name].endswith("(not in all)")
                opt_in = [probe for probe in probes if probe.opt_in]
                self.assertEqual(says_no, len(opt_in) > len(probes) / 2)


class MediaKinds(unittest.TestCase):
    def test_help_and_plan_point_to_them_and_do_not_list_them(self):
        plan = cli("plan", *ENDPOINT, "--probes", "all").out
        for text in (cli("check", "--help").out, plan):
            self.assertIn("llm-handshake explain media", text)
            self.assertNotIn("segmentation", text)

    def test_explain_gives_each_flag(self):
        text = cli("explain", "media").out
        for kind in MEDIA_KINDS:
            self.assertIn(f"needs {model_flag(kind)}", text)

    def test_their_flags_still_work(self):
        for kind in MEDIA_KINDS:
            ran = cli("plan", *ENDPOINT, "--probes", kind, model_flag(kind), "other")
            self.assertEqual(ran.code, 0, kind)


class PlanText(unittest.TestCase):
    def test_headers_are_shown_once_and_are_still_exact(self):
        words = ("plan", *ENDPOINT, "--probes", "app,messages")
        requests = json.loads(cli(*words, "--format", "json").out)["requests"]
        blocks = cli(*words).out.split("\n\n")[: len(requests)]
        self.assertIn("(the headers of request 1)", blocks[1])
        for request, block in zip(requests, blocks, strict=True):
            earlier = re.search(r"\(the headers of request (\d+)\)", block)
            shown = blocks[int(earlier[1]) - 1] if earlier else block
            headers = dict(re.findall(r"^   ([\w-]+): (.*)", shown, re.MULTILINE))
            self.assertEqual(headers, request["headers"])
