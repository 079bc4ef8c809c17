"""Secrets in options, where the default key may go, and which endpoint a command names."""

import json
import os
import random
import shutil
import string
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from llm_handshake import Config, InputError, build_plan, reporting, run_checks
from llm_handshake.config.keys import read_default_key
from llm_handshake.engine.commands import check_command, curl
from llm_handshake.http.exchange import Request
from tests import ROOT
from tests.servers import Server, reply
from tests.support import cli

URL = "http://127.0.0.1:9/v1"
OPENAI_KEY = "sk-proj-Zq81LmNw02KxVb73TyHd"
RELAY = "Bearer sk-proj-Relay5Gh6Jk7Lz8Xc9Vb"
CODE = "Fn+c0de/Q7w8E9r0T1y2=="
PASSWORD = "it's Zebra $HOME"
BODY = {"top_k": 5, "routes": [{"provider": {"password": PASSWORD}}]}
OPTIONS = (
    f"--header=X-Relay-Auth: {RELAY}",
    f"--query=code={CODE}",
    "--query=api-version=2024-10-21",
    f"--extra-body={json.dumps(BODY)}",
)
SETTINGS = {
    "headers": {"X-Relay-Auth": RELAY},
    "query": {"api-version": "2024-10-21", "code": CODE},
    "extra_body": BODY,
}
VARIABLES = {"HEADER_X_RELAY_AUTH": RELAY, "QUERY_CODE": CODE, "BODY_PASSWORD": PASSWORD}
LEAK = "Relay5Gh|Q7w8E9r0|Zebra"
MODELS = reply(b'{"object":"list","data":[]}', "Content-Type: application/json")


def environment(**variables):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    return mock.patch.dict(os.environ, kept | variables, clear=True)


def repeat_the_request(peer):
    body = json.dumps({"error": {"message": peer.request.raw.decode()}}).encode()
    peer.send(reply(body, "Content-Type: application/json", status=400))


class WhatIsSecretTest(unittest.TestCase):
    def found(self, body):
        return Config(base_url=URL, extra_body=body).secrets()

    def test_secrets_are_found_by_name_or_by_shape(self):
        for name, value in (
            ("api_key", "x"),
            ("clientSecret", "open sesame"),
            ("aws_secret_access_key", "abc/def"),
            ("hf_token", "abcdefghij"),
            ("code", "abc123"),
            ("other", "Bearer abcdef"),
            ("other", "Basic dXNlcjpwYXNz"),
            ("other", f"use {OPENAI_KEY} here"),
            ("user_id", OPENAI_KEY),
            ("other", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"),
            ("other", "9f86d081884c7d659a2feaa0c55ad015"),
            ("other", "postgres://bob:pw@db.test/main"),
            ("other", "https://blob.test/a?sv=1&sig=abcdefghij"),
            ("other", '{"provider": "x", "api_key": "abc"}'),
        ):
            with self.subTest(name=name, value=value):
                self.assertEqual(self.found({name: value}), [value])
                self.assertEqual(self.found({"a": [{"b": {name: [value]}}]}), [value])
        self.assertEqual(self.found({"api_keys": {"acme": "abcdefghij"}}), ["abcdefghij"])

    def test_harmless_values_are_not_secrets(self):
        harmless = {
            "api-version": "2024-10-21-preview",
            "prompt_cache_key": "9f86d081884c7d659a2feaa0c55ad015",
            "session_id": "123e4567-e89b-12d3-a456-426614174000",
            "fallback": "meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP8",
            "other": "us.anthropic.claude-3-5-sonnet-20241022-v2:0",
            "eos_token": "<|endoftext|>",
            "language_code": "zh-Hans-CN",
            "plan": "Basic subscription",
            "thinking": {"max_tokens": 100, "budget_tokens": 50},
            "metadata": [{"key": "team", "value": "task-management-2024"}],
            "schema": {"password": {"type": "string", "description": "The user's password"}},
        }
        self.assertEqual(self.found(harmless), [])
        config = Config(base_url=URL, headers={"Idempotency-Key": "run-123456"})
        self.assertEqual(config.secrets(), [])

    def test_the_model_is_not_a_secret_under_a_doubtful_name(self):
        config = Config(base_url=URL, model="llama3.2-1b", query={"route_key": "llama3.2-1b"})
        self.assertEqual(config.secrets(), [])

    def test_random_keys_are_found_under_any_name(self):
        chance = random.Random(1)
        for _ in range(200):
            key = "".join(chance.choices(string.ascii_letters + string.digits, k=48))
            self.assertEqual(self.found({"other": key}), [key])

    def test_two_secrets_of_one_name_get_two_variables(self):
        config = Config(base_url=URL, extra_body={"a": {"secret": "1"}, "b": {"secret": "2"}})
        self.assertEqual(
            config.inline_secrets.variables, {"1": "BODY_SECRET", "2": "BODY_SECRET_2"}
        )

    def test_an_empty_key_is_no_key(self):
        with Server(MODELS) as server:
            run_checks(Config(base_url=server.url, api_key="", upstream_api_key=""))
        self.assertNotIn("Authorization", server.requests[0].headers)


class OutputTest(unittest.TestCase):
    def test_a_plan_names_variables(self):
        chat = ("--base-url", URL, "--model", "m", *OPTIONS)
        for command in (("plan", "--probes=all"), ("bench", "--plan")):
            for format in ("text", "json"):
                shown = cli(*command, *chat, "--format", format).out
                self.assertNotRegex(shown, LEAK)
                for text in ("$HEADER_X_RELAY_AUTH", "code=$QUERY_CODE", '"$BODY_PASSWORD"'):
                    self.assertIn(text, shown)
                self.assertIn("api-version=2024-10-21", shown)

    def test_secrets_are_sent_and_are_in_no_report(self):
        for command in (("check", "--probes=chat"), ("bench", "--requests=1")):
            for evidence in ((), ("--evidence",)):
                with Server(repeat_the_request) as server, tempfile.TemporaryDirectory() as folder:
                    saved = Path(folder, "report.json")
                    words = ("--base-url", server.url, "--model=m", "--no-auth", "--output", saved)
                    ran = cli(
                        *command, *words, *OPTIONS, *evidence, "--allow-inference", terminal=True
                    )
                    report = reporting.load(saved)
                self.assertEqual(server.requests[0].headers["X-Relay-Auth"], RELAY)
                self.assertEqual(json.loads(server.requests[0].body)["routes"], BODY["routes"])
                self.assertNotRegex(ran.out + ran.err + repr(report), LEAK)
                for format in reporting.formats_of(report):
                    self.assertNotRegex(reporting.render(report, format, verbose=True), LEAK)

    def test_a_short_password_is_not_in_evidence(self):
        with Server(repeat_the_request) as server:
            settings = {"model": "m", "probes": "chat", "allow_inference": True, "evidence": True}
            config = Config(base_url=server.url, extra_body={"password": "Zebra"}, **settings)
            self.assertNotIn("Zebra", repr(run_checks(config)))

    def test_reprs(self):
        config = Config(base_url=URL, model="m", probes="chat", **SETTINGS)
        self.assertNotRegex(repr(config) + repr(build_plan(config)), LEAK)
        self.assertIn("2024-10-21", repr(config))

    def test_values_from_a_config_file(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "a.ini")
            path.write_text("\n".join([f"base-url = {URL}", "model = m", *OPTIONS[:2], OPTIONS[3]]))
            ran = cli("plan", "--config", path, "--probes", "chat")
        self.assertIn("$BODY_PASSWORD", ran.out)
        self.assertNotRegex(ran.out, LEAK)

    def test_an_error_does_not_repeat_a_key_of_a_known_form(self):
        ran = cli("plan", "--config", OPENAI_KEY)
        self.assertIn("cannot read [redacted]", ran.err)


@unittest.skipUnless(os.name == "posix" and shutil.which("curl"), "needs sh and curl")
class CommandsRunTest(unittest.TestCase):
    def shell(self, command, **variables):
        command = command.replace("llm-handshake check", f"{sys.executable} -m llm_handshake check")
        paths = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT / "src")}
        return subprocess.run(
            ["sh", "-c", command], env=paths | variables, capture_output=True, text=True
        )

    def test_commands_send_the_same_request_once_the_variables_are_set(self):
        # A line separator cannot be typed, so that body is printed in base64.
        for body in (BODY, {**BODY, "note": "\u2028"}):
            with environment(), Server(reply(b"{}", status=400)) as server:
                settings = SETTINGS | {"extra_body": body, "allow_inference": True}
                config = Config(base_url=server.url, model="m", probes="chat", **settings)
                result = run_checks(config).results[0]
                original = server.requests[0]
                for command in (result.requests[0].curl, result.rerun):
                    server.requests.clear()
                    unset = self.shell(command, OPENAI_BASE_URL=server.url)
                    self.assertIn("QUERY_CODE", unset.stderr)
                    self.assertEqual(server.requests, [])
                    self.assertIn("BODY_PASSWORD", command)
                    self.shell(command, OPENAI_BASE_URL=server.url, **VARIABLES)
                    again = server.requests[0]
                    self.assertEqual(again.target.lower(), original.target.lower())
                    self.assertEqual(again.headers["X-Relay-Auth"], RELAY)
                    self.assertEqual(again.body, original.body)

    def test_commands_reach_the_checked_endpoint_and_not_the_one_in_the_environment(self):
        with Server(MODELS) as checked, Server(MODELS) as other:
            variables = {"OPENAI_BASE_URL": other.url, "OPENAI_API_KEY": OPENAI_KEY}
            words = ("--base-url", checked.url, "--api-key-env=OPENAI_API_KEY", "--format=json")
            result = cli("check", *words, env=variables).json()["results"][0]
            self.shell(result["requests"][0]["curl"], **variables)
            self.shell(result["rerun"], **variables)
        keys = [request.headers["Authorization"] for request in checked.requests]
        self.assertEqual(keys, [f"Bearer {OPENAI_KEY}"] * 3)
        self.assertEqual(other.connections, 0)


class WhichEndpointTest(unittest.TestCase):
    def commands(self, base_url, **variables):
        config = Config(base_url=base_url, api_key="key-of-the-run")
        with environment(**variables):
            request = Request("GET", "/models")
            return curl(config, request), check_command(config, "models", set(), False)

    def test_the_usual_variable_when_it_is_unset_or_the_same(self):
        for variables in ({}, {"OPENAI_BASE_URL": ""}, {"OPENAI_BASE_URL": f"{URL}/"}):
            for command in self.commands(URL, **variables):
                self.assertIn('"$OPENAI_BASE_URL', command)

    def test_the_next_step_mentions_the_variable_only_when_it_uses_it(self):
        with Server(MODELS) as server:
            words = ("check", "--base-url", server.url, "--no-auth")
            self.assertIn("with the base URL in OPENAI_BASE_URL", cli(*words).out)
            shown = cli(*words, env={"OPENAI_BASE_URL": URL}).out
        self.assertIn(f"--base-url {server.url}", shown)
        self.assertNotIn("OPENAI_BASE_URL", shown)

    def test_a_private_path_stays_private(self):
        for command in self.commands("http://127.0.0.1:9/zebra/v1", OPENAI_BASE_URL=URL):
            self.assertIn("${ENDPOINT_BASE_URL:?}", command)
            self.assertNotRegex(command, "zebra|OPENAI_BASE_URL")

    def test_a_key_that_the_run_did_not_send_is_not_named(self):
        variables = {"OPENAI_BASE_URL": "http://127.0.0.1:10/v1", "OPENAI_API_KEY": OPENAI_KEY}
        for command in self.commands(URL, **variables):
            self.assertIn("ENDPOINT_API_KEY", command)
            self.assertNotIn("OPENAI_", command)

    def test_a_capture_from_another_endpoint(self):
        request = {"method": "GET", "url": "http://127.0.0.1:10/v1/models", "headers": []}
        response = {"status": 200, "headers": [], "content": {"text": "{}"}}
        har = {"log": {"entries": [{"request": request, "response": response}]}}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "a.har")
            path.write_text(json.dumps(har))
            shown = cli("inspect", path, "--format=json", env={"OPENAI_BASE_URL": URL}).out
        self.assertIn("${ENDPOINT_BASE_URL:?}/models", shown)


class DefaultKeyTest(unittest.TestCase):
    def test_it_is_refused_before_any_traffic(self):
        cases = (
            ({"OPENAI_API_KEY": OPENAI_KEY}, "key for OpenAI"),
            ({"OPENAI_API_KEY": "sk-svcacct-abc"}, "key for OpenAI"),
            ({"OPENAI_API_KEY": "sk-admin-abc"}, "key for OpenAI"),
            ({"OPENAI_API_KEY": "any", "OPENAI_BASE_URL": URL}, "another server"),
            ({"OPENAI_API_KEY": "any", "OPENAI_BASE_URL": "not a URL"}, "another server"),
        )
        with Server(MODELS) as server:
            for variables, reason in cases:
                for command in ("check", "bench"):
                    words = ("--base-url", server.url, "--model=m", "--allow-inference")
                    ran = cli(command, *words, env=variables)
                    self.assertEqual((ran.code, ran.out, ran.err.count("\n")), (2, "", 1))
                    self.assertRegex(ran.err, f"{reason}.*--api-key-env")
        self.assertEqual(server.connections, 0)

    def test_it_is_sent_with_consent_or_without_a_sign_of_a_mistake(self):
        with Server(MODELS) as server, tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "a.ini")
            path.write_text("api-key-env = OPENAI_API_KEY")
            for key, paired_url, options in (
                (OPENAI_KEY, URL, ["--api-key-env=OPENAI_API_KEY"]),
                (OPENAI_KEY, URL, ["--config", path]),
                (OPENAI_KEY, f"{server.origin}/another/path", []),
                ("sk-local-1234", "", []),
            ):
                variables = {"OPENAI_API_KEY": key, "OPENAI_BASE_URL": paired_url}
                cli("check", "--base-url", server.url, *options, env=variables)
                self.assertEqual(server.requests.pop().headers["Authorization"], f"Bearer {key}")

    def test_which_hosts_are_openai(self):
        """Only the policy is asked. Nothing is sent."""
        with environment(OPENAI_API_KEY=OPENAI_KEY):
            for host in ("api.openai.com", "eu.api.openai.com"):
                self.assertEqual(read_default_key(f"https://{host}/v1"), OPENAI_KEY)
            for host in ("api.openai.com.test", "notapi.openai.com", "a.openai.azure.com"):
                self.assertRaises(InputError, read_default_key, f"https://{host}/v1")

    def test_a_plan_needs_no_consent(self):
        self.assertEqual(cli("plan", "--base-url", URL, env={"OPENAI_API_KEY": OPENAI_KEY}).code, 0)
