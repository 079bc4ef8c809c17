"""The manual's links and request counts. `tests/shell/test_docs.py` runs its commands."""

import re
import unittest

from llm_handshake import Config, build_plan
from llm_handshake.catalogue.group_summaries import GROUP_SUMMARIES
from tests import ROOT

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "PROTOCOL.md", *MANUAL]
URL = "http://127.0.0.1:9/v1"  # only plans are made for it
OWN_MODELS = {"embeddings": {"embedding_model": "e"}, "rerank": {"rerank_model": "r"}}


def prose(page):
    text = page.read_text(encoding="utf-8")
    return re.sub(r"^```.*?^```$", "", text, flags=re.MULTILINE | re.DOTALL)


def links(page):
    """The file and the anchor of each link inside the repository."""
    for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / (path or page.name)).resolve(), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_each_leads_to_a_file_and_a_heading(self):
        for page in PAGES:
            for target, anchor in links(page):
                with self.subTest(f"{page.name} to {target.name}#{anchor}"):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_readme_leads_to_every_page(self):
        linked = {target for target, _ in links(ROOT / "README.md")}
        self.assertEqual([page.name for page in MANUAL if page.resolve() not in linked], [])


class Groups(unittest.TestCase):
    def test_each_has_a_row_with_its_request_count(self):
        table = prose(ROOT / "docs" / "probes.md")
        stated = dict(re.findall(r"^\| `([\w-]+)` \| (\d+) \|", table, re.MULTILINE))
        planned = {}
        for name in GROUP_SUMMARIES.keys() - {"media"}:  # its count depends on the models
            models = OWN_MODELS.get(name, {})
            config = Config(base_url=URL, model="m", api_key="key", probes=(name,), **models)
            planned[name] = str(build_plan(config).requests)
        self.assertEqual(stated, planned)
