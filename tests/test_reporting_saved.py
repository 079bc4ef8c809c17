"""The JSON report, its schema, and the files that hold it."""

import copy
import json
import os
import random
import stat
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from llm_handshake.common import files
from llm_handshake.common.errors import InputError
from llm_handshake.formats.schema import report_schema
from llm_handshake.reporting import FORMATS, compare, load, render, report_from, save
from tests import ROOT
from tests.samples import awkward, varied

SAVED = render(varied(), "json")
posix_only = unittest.skipUnless(os.name == "posix", "needs POSIX files")


def places(value):
    """Every (container, key) inside a JSON value."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.path = self.folder / "report.json"


class Document(unittest.TestCase):
    def test_public_fields(self):
        document = json.loads(SAVED)
        self.assertEqual(document["format"], "llm-handshake-report/1")
        self.assertEqual(document["summary"], {"pass": 2, "warn": 2, "fail": 1, "skip": 2})
        self.assertEqual(
            (document["score"]["value"], document["clients"]["langchain"]["verdict"]),
            (68, "breaks"),
        )
        role, arguments = document["results"][3]["findings"]
        self.assertEqual((role["origin"], role["clients"]["openai-node"]), ("gateway", "raises"))
        self.assertNotIn("origin", arguments)

    def test_mistakes_are_placed(self):
        for old, new, message in (
            (
                '"severity": "note"',
                '"severity": "bad"',
                r"results\[0\].findings\[0\].severity must be one of fail, ",
            ),
            ('"probe": "chat"', '"name": "chat"', r"results\[1\] lacks 'probe'"),
            ('"results"', '"outcomes"', "the report lacks 'results'"),
            ('"repeat": 5', '"repeat": true', "settings.repeat must be an integer"),
            ('"repeat": 5', '"repeat": 5.5', "settings.repeat must be an integer"),
            ('"timeout": 20.0', '"timeout": NaN', "settings.timeout must be a finite number"),
            ('"timeout": 20.0', '"timeout": 1e999', "settings.timeout must be a finite number"),
            ('"timeline": [', '"timeline": [[1], ', r"timeline\[0\] must be an array of 2"),
            ("report/1", "report/2", "its format is 'llm-handshake-report/2'"),
            ('"format"', '"shape"', 'it has no "format"'),
        ):
            with self.subTest(new), self.assertRaisesRegex(InputError, f"^r.json.*{message}"):
                report_from(json.loads(SAVED.replace(old, new, 1)), "r.json")

    def test_unknown_fields_and_whole_floats_are_taken(self):
        document = json.loads(SAVED.replace('"repeat": 5', '"repeat": 5.0, "later": [1]'))
        self.assertEqual(report_from(document, ""), varied())

    def test_whatever_loads_can_be_rendered_and_compared(self):
        dice, original, loaded = random.Random(7), json.loads(SAVED), 0
        for _ in range(250):
            document = copy.deepcopy(original)
            container, key = dice.choice(list(places(document)))
            container[key] = dice.choice(
                [None, "", "x", -1, 0, 2**62, 10**400, 1.5, True, [], [[]], {}]
            )
            try:
                report = report_from(document, "")
                compare(varied(), report, allow_target_change=True)
            except InputError:
                continue
            loaded += 1
            self.assertTrue(all(render(report, format, verbose=True) for format in FORMATS))
        self.assertGreater(loaded, 30)


class Schema(unittest.TestCase):
    def test_the_committed_schema_is_current(self):
        committed = json.loads((ROOT / "docs/report.schema.json").read_bytes())
        self.assertEqual(
            committed,
            report_schema(),
            "run python -m llm_handshake.formats.schema to print it anew",
        )


class Loading(InFolder):
    def test_round_trip(self):
        for report in (varied(), awkward()):
            save(report, self.path)
            self.assertEqual(load(self.path), report)

    def test_files_as_people_save_them(self):
        for encoding in ("utf-8-sig", "utf-16", "utf-16-be"):
            self.path.write_bytes(SAVED.replace("\n", "\r\n").encode(encoding))
            self.assertEqual(load(self.path), varied())

    def test_unusable_files(self):
        for data, message in (
            (b"", "is empty"),
            (b"llm-handshake  text", "is not JSON .*line 1, column 1.*--format json"),
            (b'{"a": "caf\xe9"}', "not valid UTF-8 at byte 10"),
            (b'{"a": 1, "a": 2}', "the key 'a' twice"),
            (b"[" * 100_000, "nested too deeply"),
            (b"[]", "is not a report"),
        ):
            self.path.write_bytes(data)
            with self.subTest(message), self.assertRaisesRegex(InputError, message):
                load(self.path)
        with self.assertRaisesRegex(InputError, "cannot read .*absent"):
            load(self.folder / "absent")

    def test_size_limit(self):
        save(varied(), self.path)
        with (
            mock.patch("llm_handshake.report.jsonfile.MAX_REPORT_BYTES", 100),
            self.assertRaisesRegex(InputError, "larger than"),
        ):
            load(self.path)


class Writing(InFolder):
    def test_a_failure_leaves_the_old_file_and_no_other(self):
        self.path.write_text("old")
        for trouble, raised in (
            (OSError(28, "No space left"), InputError),
            (KeyboardInterrupt(), KeyboardInterrupt),
        ):
            with mock.patch("os.fsync", side_effect=trouble), self.assertRaises(raised):
                save(varied(), self.path)
            self.assertEqual(
                (os.listdir(self.folder), self.path.read_text()), (["report.json"], "old")
            )

    def test_checking_a_place_leaves_nothing(self):
        files.check_writable(self.path)
        self.assertEqual(os.listdir(self.folder), [])
        for place in (
            self.folder,
            "",
            f"{self.path}/",
            self.folder / "absent/r.json",
            self.folder / ("n" * 300),
        ):
            with self.subTest(place), self.assertRaisesRegex(InputError, "cannot write"):
                files.check_writable(place)

    def test_a_read_only_file_is_refused(self):
        self.path.write_text("old")
        with (
            mock.patch("os.access", return_value=False),
            self.assertRaisesRegex(InputError, "read-only"),
        ):
            files.check_writable(self.path)

    @posix_only
    def test_owner_only_and_through_a_link(self):
        link = self.folder / "latest.json"
        link.symlink_to(self.path)
        save(varied(), link)
        self.assertTrue(link.is_symlink())
        self.assertEqual(stat.S_IMODE(self.path.stat().st_mode), 0o600)

    @posix_only
    def test_a_pipe_is_written_into(self):
        os.mkfifo(self.path)
        reader = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        files.check_writable(self.path)
        files.write_file(self.path, "text")
        self.assertEqual((os.read(reader, 10), self.path.is_fifo()), (b"text", True))

    @posix_only
    def test_an_open_descriptor_keeps_what_it_has(self):
        with self.path.open("w") as log:
            print("earlier", file=log, flush=True)
            files.write_file(f"/dev/fd/{log.fileno()}", "later")
        self.assertEqual(self.path.read_text(), "earlier\nlater")
