"""init and --config."""

import json
import os
import re
from pathlib import Path
from unittest import mock

from llm_handshake.cli import bench, check
from llm_handshake.cli.options import config_from
from llm_handshake.cli.parser import Parser
from llm_handshake.mock import MockServer
from tests.terminal import TerminalCase

CLEAN = "[local]\nbase-url = http://localhost:1/v1\nmodel = org/m:7b\nno-auth = yes\ntimeout = 5\n"


class ConfigFileTests(TerminalCase):
    def parsed(self, text, *flags, command=check, name="c.ini"):
        parser = Parser()
        command.add_arguments(parser)
        return parser.read(["--config", self.write(name, text), *flags])

    def config(self, text, *flags):
        return config_from(self.parsed(text, *flags), sending=False)

    def test_a_file_as_people_type_it_means_the_same(self):
        clean = self.config(CLEAN)
        self.assertEqual((clean.model, clean.timeout, clean.api_key), ("org/m:7b", 5, None))
        for text in (
            CLEAN.replace("\n", "\r\n"),
            CLEAN.replace("\n", "\r"),
            CLEAN.encode("utf-8-sig"),
            CLEAN.encode("utf-16"),
            CLEAN.rstrip(),
            CLEAN.replace("\n", "  # a comment\n"),
            CLEAN.replace("\n", "\t; it's a \"comment\n\n"),
            CLEAN.replace("\n", "\n    "),
            CLEAN.replace(" = ", ": "),
            CLEAN.replace(" = ", "="),
            CLEAN.replace("-", "_").replace("model", "Model"),
            CLEAN.replace("[local]\n", ""),
            CLEAN.replace("[local]", "[DEFAULT]"),
            CLEAN.replace("no-auth = yes", "--no-auth"),
            CLEAN.replace("yes", "True"),
            *(re.sub(r"= (.*)", rf"= {a}\1{b} # quoted", CLEAN) for a, b in ('""', "''", "“”")),
        ):
            with self.subTest(text):
                self.assertEqual(self.config(text), clean)

    def test_values_are_kept_as_written(self):
        for written, meant in (
            ("100%", "100%"),
            ("a#b;c", "a#b;c"),
            ('"build #1"', "build #1"),
            ('7" a', '7" a'),
        ):
            self.assertEqual(self.config(f"{CLEAN}name = {written}").name, meant)
        config = self.config(CLEAN + 'extra-body = {\n  "stop": "a # b", # why\n  "seed": 1\n  }')
        self.assertEqual(config.extra_body, {"stop": "a # b", "seed": 1})

    def test_repeatable_options_take_a_value_on_each_line(self):
        text = (
            CLEAN
            + "header =\n  A: 1, 2\n  # not this\n  B: 3\nprobes = chat,\n  stream\nignore = a, b\n"
        )
        config = self.config(text)
        self.assertEqual(config.headers, {"A": "1, 2", "B": "3"})
        self.assertEqual((config.probes, config.ignore), (("chat", "stream"), ("a", "b")))
        self.assertEqual(self.config(text, "--header", "C: 4").headers, {"C": "4"})
        self.assertEqual(self.config(f"header = A: 1\n{CLEAN}header =").headers, {})

    def test_flags_beat_the_section_then_the_defaults_then_the_environment(self):
        os.environ.update(OPENAI_MODEL="environment", OPENAI_BASE_URL="http://localhost:2")
        text = "[a]\nmodel = section\n[defaults]\nmodel = shared\n[b]\n"
        self.assertEqual(self.config(text, "--endpoint", "a", "--model", "flag").model, "flag")
        self.assertEqual(self.config(text, "--endpoint", "a").model, "section")
        self.assertEqual(self.config(text, "--endpoint", "b").model, "shared")
        self.assertEqual(self.config("[a]").model, "environment")

    def test_naming_a_key_undoes_no_auth_from_further_away(self):
        self.assertIsNotNone(self.config(CLEAN, "--api-key-env", "K").api_key)
        self.assertIsNone(self.config(f"api-key-env = K\n{CLEAN}").api_key)
        self.assertIsNotNone(
            self.config("no-auth\n" + CLEAN.replace("no-auth = yes", "api-key-env = K")).api_key
        )

    def test_paths_are_relative_to_the_file(self):
        args = self.parsed(
            "baseline = b.json\nca-file = ~/ca.pem\nformat = json\noutput = -", name="ci/c.ini"
        )
        self.assertEqual(
            (Path(args.baseline), Path(args.ca_file)), (Path("ci/b.json"), Path.home() / "ca.pem")
        )
        self.assertEqual(args.outputs, [("format", "json"), ("output", "-")])

    def test_each_command_takes_its_own_keys_from_one_file(self):
        text = CLEAN + "requests = 7\nconcurrency = 3\nmin-score = 80\nformat = junit\n"
        self.assertEqual(self.parsed(text).min_score, 80)
        args = self.parsed(text, command=bench)
        self.assertEqual((args.requests, args.concurrency), (7, 3))
        self.assertEqual(self.main("plan", "--config", "c.ini"), 0)

    def test_the_gate_and_consent(self):
        with MockServer(["include-usage-ignored"]) as server:
            self.write(
                "c.ini",
                f"base-url = {server.base_url}\nmodel = mock-chat\n"
                "no-auth\nprobes = stream-usage\nstrict",
            )
            self.assert_refused("--allow-inference", "check", "--config", "c.ini")
            self.assertFalse(server.requests)
            self.assertEqual(self.main("check", "--config", "c.ini", "--allow-inference"), 1)

    def test_mistakes_name_their_line_and_never_a_value(self):
        for line, cause in (
            ("allow-inference = yes", "line 6: a config file cannot consent"),
            ("api_key = hush1234", "holds no key"),
            ("sk-hush1234", "line 6: unknown key"),
            ("base url hush1234", "line 6: expected KEY = VALUE"),
            ("timout = 5", "did you mean 'timeout'"),
            ("[other]\nmodle = x", "line 7: unknown key 'modle'"),
            ("[other]", "pick one with --endpoint: local, other"),
            ("[local]", "has the same name"),
            ("Model = hush1234", "line 6: repeats the key of line 3"),
            ("  repeat = 2", "line 5: timeout takes one value"),
            ("repeat = hush1234", "repeat takes a whole number"),
            ("min-score = 0,5", "takes a number"),
            ("evidence = hush1234", "takes yes or no"),
            ("token-limit-field = hush1234", "takes max_tokens or"),
            ("extra-body = hush1234", "extra-body is not JSON"),
            ("name =", "name has no value"),
            ("name = build #1", "needs quotes"),
            ("api-key-env = K", "contradicts"),
            ("name = caf\udce9", "save it as UTF-8"),
            ("#" * 2**20, "limit of 1 MiB"),
        ):
            with self.subTest(line[:40]):
                name = self.write("c.ini", (CLEAN + line).encode(errors="surrogateescape"))
                self.assert_refused(cause, "check", "--config", name)
                self.assertNotIn("hush", self.err)
        path = self.write("c.ini", CLEAN)
        self.assert_refused("did you mean 'local'", "plan", "--config", path, "--endpoint", "loc")
        self.assert_refused("--config FILE", "plan", "--endpoint", "local")
        self.assert_refused("cannot read none.ini", "plan", "--config", "none.ini")


class InitTests(TerminalCase):
    def test_the_file_works_only_when_named_and_is_never_replaced(self):
        self.assertEqual(self.main("init"), 0)
        self.assert_refused("no endpoint", "plan")
        self.assertEqual(self.main("plan", "--config", "llm-handshake.ini"), 0)
        self.assert_refused("exists", "init", self.write("mine.ini", "mine"))
        self.assertEqual(Path("mine.ini").read_text(), "mine")
        self.assert_refused("cannot write", "init", "no/such/folder.ini")

    def test_every_commented_example_works(self):
        self.main("init", "-")
        self.write("c.ini", re.sub(r"(?m)^# (?=[a-z-]+ =|\[|    X)", "", self.out))
        for endpoint in ("local", "azure"):
            self.assertEqual(
                self.main("plan", "--config", "c.ini", "--endpoint", endpoint, "--format", "json"),
                0,
            )
        self.assertEqual(json.loads(self.out)["requests"][0]["headers"]["X-Stage"], "ci")

    def test_a_failed_write_leaves_no_file(self):
        def full_disk(path, *args, **options):
            Path(path).touch()
            file = mock.MagicMock()
            file.__enter__().write.side_effect = OSError(28, "No space left on device")
            return file

        with mock.patch("llm_handshake.cli.init.open", full_disk, create=True):
            self.assert_refused("No space", "init")
        self.assertEqual(os.listdir(), [])
