"""Text, Markdown, HTML and JUnit."""

import io
import os
import re
import unittest
from dataclasses import replace
from html.parser import HTMLParser
from unittest import mock
from xml.etree import ElementTree

from llm_handshake.common.errors import InputError
from llm_handshake.formats import markup, text
from llm_handshake.formats.changes import render_comparison
from llm_handshake.formats.matrix import build_matrix, render_matrix
from llm_handshake.formats.terminal import Style, excerpt_lines, style_for
from llm_handshake.report.model import Excerpt, Totals
from llm_handshake.reporting import FORMATS, compare, render
from tests.samples import (
    CURL,
    ROLE_MISSING,
    UNHARMED,
    awkward,
    finding,
    report,
    request,
    result,
    skipped,
    varied,
)

READABLE = ("text", "markdown", "html", "junit")


class Text(unittest.TestCase):
    def test_whole_page(self):
        found = replace(ROLE_MISSING, excerpt=None)
        timed = {"duration_ms": 90, "first_delta_ms": 40}
        run = report(
            result("chat", finding("extra", "note", path="id")),
            result(
                "stream",
                found,
                feature="streaming",
                metrics=timed,
                requests=(request(evidence=None),),
            ),
            skipped("a", "stream failed", "tools"),
            skipped("b", "stream failed", "tools"),
            totals=Totals(2, 2, 130.0),
            next_command="llm-handshake check --probes all",
        )
        self.assertEqual(
            re.sub(r"Capabilities\n(.+\n)+\n", "", render(run)),  # test_one_screen has those
            """\
llm-handshake  small-chat at https://llm.example.com

PASS  chat
WARN  stream  90 ms, first delta 40 ms  role_missing

WARN  role_missing
      No chunk names the role.
      probe       stream
      where       choices[0].delta.role, event 0
      expected    "assistant"
      seen        absent
      clients     openai-node throws `missing role for choice 0`
                  with langchain, the message has no role
                  unharmed: openai-python; unknown: vercel-ai, litellm
      origin      gateway (the upstream does not do this)
      fix         Send the role in the first chunk.

NOTE  extra  The message of extra.

SKIP  a, b: stream failed

1 pass / 1 warn / 0 fail / 2 skip
2 requests (2 inference) in 130 ms

Next:
  llm-handshake check --probes all
""",
        )

    def test_commands_only_when_verbose(self):
        for command in (CURL, "llm-handshake check --probes stream"):
            self.assertNotIn(command, render(varied()))
            self.assertIn(command, render(varied(), verbose=True))

    def test_a_runnable_command_is_preferred_to_a_template(self):
        template = result("a", finding(), requests=(request(curl="curl <id>", template=True),))
        self.assertIn("Fill in the <placeholders>", render(report(template), verbose=True))
        both = render(report(template, result("b", finding(), requests=(request(),))), verbose=True)
        self.assertEqual((CURL in both, "curl <id>" in both), (True, False))

    def test_each_exchange_is_shown_once(self):
        self.assertEqual(render(varied(), verbose=True).count("data: [DONE]"), 1)
        passed = report(result("a", requests=(request(),)))
        self.assertEqual(
            [render(passed, verbose=on).count("data: [DONE]") for on in (False, True)], [0, 1]
        )

    def test_a_long_reply_keeps_its_ends(self):
        evidence = replace(request().evidence, body="\n".join(f"event {n}" for n in range(100)))
        run = report(result("a", finding(), requests=(request(evidence=evidence),)))
        self.assertRegex(
            render(run), r"event 10\n +\.\.\. 84 more lines with --verbose\n +\| event 95\n"
        )
        self.assertIn("event 50", render(run, verbose=True))

    def test_many_probes_stay_short(self):
        run = report(
            *(result(f"probe-{n}", ROLE_MISSING, feature=f"feature-{n % 5}") for n in range(65))
        )
        page = render(run)
        self.assertEqual(page.count("WARN  role_missing"), 1)
        self.assertIn("probe-2 and 62 more", page)
        self.assertLess(page.count("\n"), 45)
        self.assertLessEqual(max(map(len, page.splitlines())), 100)
        self.assertIn("probe-64", render(run, verbose=True))

    def test_one_code_over_many_paths(self):
        findings = [
            finding(path=f"field{n}", expected=f"type{n}", seen="null", occurrences=n)
            for n in range(1, 9)
        ]
        page = render(report(result("a", *findings)))
        self.assertIn("field2, 2 times: expected type2\n", page)
        self.assertIn("and 5 more\n      seen        null\n", page)

    def test_origins_are_kept_apart(self):
        page = render(
            report(result("a", finding(origin="gateway")), result("b", finding(origin="upstream")))
        )
        self.assertEqual(page.count("FAIL  broken\n"), 2)

    def test_a_client_is_unharmed_only_if_it_always_was(self):
        page = render(
            report(
                result("a", finding(clients=UNHARMED)),
                result("b", finding(clients={"litellm": "ok"})),
            )
        )
        self.assertIn("unharmed: litellm; unknown: openai-python", page)

    def test_any_client_is_said_unless_each_is_named(self):
        for clients, said in (
            ({"litellm": "wrong"}, True),
            (dict.fromkeys(UNHARMED, "wrong"), False),
        ):
            page = render(report(result("a", finding(clients=clients, any_client=True))))
            self.assertEqual("affects every client" in page, said)

    def test_a_setup_failure_is_one_line_and_a_stop(self):
        refused = finding(
            "bad_key", cause="setup", seen="HTTP 401", hint="Set the key.", any_client=True
        )
        page = render(
            report(
                result("models", refused), skipped("chat", "stopped"), skipped("json", "stopped")
            )
        )
        self.assertEqual(
            page.split("\n\n")[1:3],
            [
                "STOP  bad_key  The message of bad_key. (HTTP 401)\n      fix         Set the key.",
                "SKIP  chat, json: stopped",
            ],
        )
        self.assertNotRegex(page, "Score|works")

    def test_colour_only_on_a_willing_terminal(self):
        terminal = mock.Mock(isatty=lambda: True)
        for stream, variables, colour in (
            (terminal, {"TERM": "xterm"}, True),
            (terminal, {"TERM": "xterm", "NO_COLOR": ""}, True),
            (terminal, {"TERM": "xterm", "NO_COLOR": "1"}, False),
            (terminal, {"TERM": "dumb"}, False),
            (io.StringIO(), {"TERM": "xterm"}, False),
        ):
            with mock.patch.dict(os.environ, variables, clear=True):
                self.assertEqual(style_for(stream).colour, colour)

    def test_colour_changes_nothing_else(self):
        coloured = text.render(varied(), False, Style(colour=True))
        self.assertIn("\x1b[1;31mFAIL\x1b[0m", coloured)
        self.assertEqual(re.sub(r"\x1b\[[\d;]+m", "", coloured), render(varied()))

    def test_carets_allow_for_wide_and_escaped_characters(self):
        self.assertEqual(excerpt_lines(Excerpt("\u4e2de\u0301\n", "ab", ""))[1], "     ^^")


class EveryFormat(unittest.TestCase):
    def test_says_what_matters(self):
        for format in READABLE:
            page = render(varied(), format)
            self.assertTrue(page.isascii())
            for phrase in (
                "2 pass / 2 warn / 1 fail / 2 skip",
                "openai-node throws",
                "missing role for choice 0",
                "2 of 5",
                "not held against the server",
                "supplied by the user",
                "1,200 in (200 cached), 80 out (16 reasoning); unknown for 1 request",
                "at least 0.00042 at your prices (an estimate, not a bill)",
            ):
                with self.subTest(format=format, phrase=phrase):
                    self.assertIn(phrase, page)

    def test_empty_interrupted_and_inspected_reports(self):
        for format in READABLE:
            page = render(report(interrupted=True, kind="inspect"), format)
            self.assertIn("Interrupted", page)
            self.assertIn("nothing was sent", page)

    def test_unknown_format(self):
        with self.assertRaisesRegex(InputError, "did you mean 'markdown'"):
            render(varied(), "markdwn")


def awkward_pages(format):
    pages = [render(awkward(), format, verbose=verbose) for verbose in (False, True)]
    if format != "junit":
        matrix = build_matrix([("a", awkward()), ("b", varied())])
        pages.append(render_matrix(matrix, format, verbose=True))
    if format in ("text", "json", "markdown"):
        comparison = compare(replace(awkward(), results=()), awkward())
        pages.append(render_comparison(comparison, format))
    return pages


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


class TextStaysText(unittest.TestCase):
    def test_no_control_character_or_surrogate_gets_through(self):
        for format in FORMATS:
            for page in awkward_pages(format):
                self.assertNotRegex(page, "[\x00-\x09\x0b-\x1f\u202e\ud800]", format)

    def test_html(self):
        for page in awkward_pages("html"):
            tags = Tags(page).found
            self.assertEqual([tag for tag, _ in tags if tag in ("script", "img")], ["script"])
            self.assertTrue(
                all(own.get("href", "#").startswith("#") and "src" not in own for _, own in tags)
            )

    def test_junit(self):
        case = ElementTree.fromstring(awkward_pages("junit")[0]).find(".//testcase")
        self.assertTrue(case.get("name").startswith("<script>x=1</script>"))

    def test_markdown(self):
        for page in awkward_pages("markdown"):
            outside = re.sub(r"(?ms)^(`{3,})\w*\n.*?^\1$", "", page)
            outside = re.sub(r"\\.|(`+)(?!`).*?(?<!`)\1(?!`)", "", outside)
            outside = re.sub(r"</?(details|summary|br)( open)?>", "", outside)
            self.assertNotRegex(outside, r"(?m)[<`\[]|@all|^# h")
            for table in re.findall(r"(?m)(?:^\|.*\n)+", outside):
                self.assertEqual(len({row.count("|") for row in table.splitlines()}), 1)

    def test_markdown_pieces(self):
        self.assertEqual(markup.escape("a_b _c_ www.x http://y"), r"a_b \_c\_ www\.x http\://y")
        self.assertEqual(markup.code("`a``"), "``` `a`` ```")
        self.assertEqual(markup.prose("use `a|b` or `"), r"use `a|b` or \`")


class Markdown(unittest.TestCase):
    def test_with_evidence_it_is_a_bug_report(self):
        page = render(varied(), "markdown")
        for part in (
            CURL,
            "POST /chat/completions",
            "^^^^",
            "**Expected:**",
            "llm-handshake 1.2.3",
            "usage_missing",
        ):
            self.assertIn(part, page)
        self.assertEqual(page.count("data: [DONE]"), 1)


class Html(unittest.TestCase):
    def test_the_place_is_marked_in_the_reply(self):
        def marks(excerpt):
            return render(
                report(result("a", finding(excerpt=excerpt), requests=(request(),))), "html"
            ).count("<mark>")

        self.assertEqual(
            [marks(Excerpt("data: ", "[DONE]", "")), marks(Excerpt("", "cut away", ""))], [2, 1]
        )

    def test_a_shared_stream_is_drawn_once(self):
        page = render(varied(), "html")
        self.assertEqual(page.count("<figure"), 1)
        self.assertIn("4 events in 3 arrivals, the first at 40 ms", page)


class Junit(unittest.TestCase):
    def test_one_case_for_each_probe_and_one_failure_for_each_that_failed(self):
        run = report(
            result("a", metrics={"duration_ms": 1500}),
            result("b", finding("x"), finding("y"), ROLE_MISSING),
            result("c", ROLE_MISSING),
            result("d", finding(ignored=True)),
            skipped("e"),
        )
        suite = ElementTree.fromstring(render(run, "junit")).find("testsuite")
        self.assertEqual(
            [suite.get(name) for name in ("tests", "failures", "skipped")], ["5", "1", "1"]
        )
        cases = suite.findall("testcase")
        self.assertEqual(
            [[child.tag for child in case] for case in cases],
            [[], ["failure"], ["system-out"], ["system-out"], ["skipped"]],
        )
        self.assertEqual(
            cases[0].attrib, {"classname": "llm-handshake.chat", "name": "a", "time": "1.500"}
        )
        self.assertEqual(cases[1][0].get("type"), "x,y")
