import unittest

from llm_handshake.formats.matrix import build_matrix, render_matrix
from llm_handshake.reporting import render
from tests import samples
from tests.browser.chromium import PROGRAM, Browser

PAGE = render(samples.varied(), "html")
MATRIX = render_matrix(build_matrix([("a", samples.varied()), ("b", samples.awkward())]), "html")
CODES = "article h3 code"


@unittest.skipUnless(PROGRAM, "needs chromium on PATH, or its path in CHROMIUM")
class InChromium(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def test_loads_nothing_and_logs_nothing(self):
        for html in (PAGE, MATRIX, render(samples.awkward(), "html")):
            self.browser.show(html)
            self.assertIsNone(self.browser.evaluate("window.x"))
            self.assertEqual(
                self.browser.evaluate("[document.images.length, document.scripts.length]"), [0, 1]
            )
            self.assertEqual(len(self.browser.seen("Network.requestWillBeSent")), 1)
            self.assertEqual(
                self.browser.seen("Log.entryAdded") + self.browser.seen("Runtime.exceptionThrown"),
                [],
            )

    def test_follows_the_colour_scheme(self):
        for scheme, background in (("light", "rgb(245, 246, 248)"), ("dark", "rgb(14, 17, 22)")):
            self.browser.show(PAGE, scheme=scheme)
            self.assertEqual(
                self.browser.evaluate("getComputedStyle(document.body).backgroundColor"), background
            )

    def test_fits_a_phone(self):
        for html in (PAGE, MATRIX, render(samples.awkward("w" * 300), "html")):
            self.browser.show(html, width=360)
            self.browser.evaluate(
                "document.querySelectorAll('details').forEach(e => e.open = true)"
            )
            self.assertEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 360)

    def test_filters_and_evidence_work_without_scripts(self):
        self.browser.show(PAGE, scripts=False)
        self.assertEqual(
            self.browser.visible(CODES),
            ["role_missing", "tool_arguments", "truncated", "field_absent"],
        )
        self.browser.click("#show-fail")
        self.browser.click("#show-note")
        self.assertEqual(self.browser.visible(CODES), ["role_missing", "truncated"])
        self.browser.click("article.warn details:last-of-type summary")
        self.assertEqual(self.browser.visible("mark"), ['{"content":"Hi"}'] * 2)
        self.assertEqual(self.browser.visible("button, input[type=search]"), [])

    def test_search_finds_what_breaks_a_client(self):
        self.browser.show(PAGE)
        self.browser.click("input[type=search]")
        self.browser.call("Input.insertText", text="OpenAI-node")
        self.assertEqual(self.browser.visible(CODES), ["role_missing"])

    def test_copy_button_copies_the_command(self):
        self.browser.show(PAGE)
        self.browser.click("article summary")
        self.browser.click("article button")
        self.assertEqual(self.browser.evaluate("navigator.clipboard.readText()"), samples.CURL)

    def test_a_buffered_stream_is_a_cliff(self):
        def filled_halfway(timeline):
            stream = samples.result("stream", requests=(samples.request(timeline=timeline),))
            self.browser.show(render(samples.report(stream), "html"))
            return self.browser.evaluate(
                "document.querySelector('.area').isPointInFill(new DOMPoint(150, 50))"
            )

        self.assertTrue(filled_halfway(tuple((ms, 1) for ms in range(5, 90, 5))))
        self.assertFalse(filled_halfway(((89.0, 17),)))
