import unittest

from llm_handshake import Config, InputError, compare_text
from llm_handshake.config import Prices
from llm_handshake.config.endpoint import fingerprint, origin
from tests.support import cli

URL = "http://127.0.0.1:9/v1"
SECRET = "sk-Canary-7f3a9"


class UrlTest(unittest.TestCase):
    def test_one_endpoint_has_one_normal_form(self):
        for typed in (
            "https://API.example.com/v1",
            "HTTPS://api.example.com:443/v1/",
            " https://api.example.com/v1//\n",
        ):
            self.assertEqual(Config(base_url=typed).base_url, "https://api.example.com/v1")

    def test_origin_has_no_path_and_the_fingerprint_depends_on_it(self):
        self.assertEqual(origin("http://[::1]:8080/tenant/v1"), "http://[::1]:8080")
        self.assertNotEqual(fingerprint("https://h/a/v1", "m"), fingerprint("https://h/b/v1", "m"))
        self.assertNotEqual(fingerprint("https://h/v1", "m"), fingerprint("https://h/v1", "n"))

    def test_plain_http_needs_consent_off_loopback_only(self):
        for host in ("localhost", "127.0.0.2", "[::1]"):
            self.assertEqual(Config(base_url=f"http://{host}/v1").base_url, f"http://{host}/v1")
        for host in ("example.com", "localhost.example.com", "127.0.0.1.example.com"):
            self.assertRaisesRegex(InputError, "--allow-http", Config, base_url=f"http://{host}/v1")
            self.assertTrue(Config(base_url=f"http://{host}/v1", allow_http=True))

    def test_a_bad_url_is_refused_and_never_repeated(self):
        cases = {
            f"https://user:{SECRET}@example.com/v1": "credentials",
            f"https://user:{SECRET}/x@example.com/v1": "credentials",
            f"https://example.com/v1?key={SECRET}": "--query",
            f"https://example.com:{SECRET}/v1": "host and port",
            f"https://[{SECRET}/v1": "host and port",
            f"https://{SECRET}..com/v1": "host and port",
            f"ftp://{SECRET}/v1": "http://",
            f"https://example.com/{SECRET} x": "space",
            "https:///v1": "host and port",
            "": "empty",
        }
        for url, cause in cases.items():
            with self.subTest(url), self.assertRaisesRegex(InputError, cause) as caught:
                Config(base_url=url)
            self.assertNotIn(SECRET.lower(), str(caught.exception).lower())

    def test_an_at_sign_in_the_path_is_no_credential(self):
        self.assertEqual(
            Config(base_url="https://h:8443/run/@cf/v1").base_url, "https://h:8443/run/@cf/v1"
        )


class SettingsTest(unittest.TestCase):
    def test_each_mistake_names_its_flag_and_no_secret(self):
        cases = [
            ("--timeout", {"timeout": float("nan")}),
            ("--timeout", {"timeout": 0}),
            ("--max-output-tokens", {"max_output_tokens": 1_000_001}),
            ("--max-output-tokens", {"max_output_tokens": True}),
            ("--max-requests", {"max_requests": -1}),
            ("--token-limit-field", {"token_limit_field": "limit"}),
            ("--output-price", {"prices": Prices(1, -1)}),
            ("--input-price", {"max_cost": 1}),
            ("--model", {"model": "a\nb"}),
            ("did you mean 'speech'", {"media_models": {"speach": "m"}}),
            ("OPENAI_API_KEY", {"api_key": SECRET + "\n"}),
            ("OPENAI_API_KEY", {"api_key": f"“{SECRET}”"}),
            ("--api-key-env", {"api_key_env": SECRET}),
            ("--upstream-url", {"upstream_model": "m"}),
            ("--header-env", {"headers": {"X-Api-Key": SECRET}}),
            ("--header-env", {"header_env": {"X-Token": SECRET}}),
            ("line break", {"headers": {"X-A": "1\r\nX-B: 2"}}),
            ("header name", {"headers": {"X A": "1"}}),
            ("cannot be replaced", {"headers": {"Host": "h"}}),
            ("twice", {"api_key": SECRET, "header_env": {"authorization": "V"}}),
            ("--auth-header", {"query": {"key": SECRET}}),
            ("--query", {"query": {"": "x"}}),
            ("max_tokens", {"extra_body": {"max_tokens": 10**6}}),
            ("JSON object", {"extra_body": [1]}),
            ("cannot carry", {"extra_body": {"x": float("inf")}}),
            ("--proxy", {"proxy": "https://127.0.0.1:3128"}),
            ("--allow-http", {"proxy": "http://proxy.example.com:3128"}),
        ]
        for cause, settings in cases:
            with self.subTest(settings), self.assertRaisesRegex(InputError, cause) as caught:
                Config(base_url=URL, **settings)
            self.assertNotIn(SECRET, str(caught.exception))

    def test_repr_hides_both_keys(self):
        self.assertNotIn(
            SECRET,
            repr(Config(base_url=URL, api_key=SECRET, upstream_url=URL, upstream_api_key=SECRET)),
        )

    def test_the_upstream_gets_nothing_of_the_gateways(self):
        gateway = Config(
            base_url=URL,
            model="m",
            api_key=SECRET,
            auth_header="api-key",
            query={"v": "1"},
            headers={"X-A": "1"},
            header_env={"X-B": "B"},
            upstream_url="http://127.0.0.1:10/v1",
        )
        self.assertEqual(
            gateway.upstream(),
            Config(base_url="http://127.0.0.1:10/v1", model="m", api_key_env="UPSTREAM_API_KEY"),
        )


class CommandLineTest(unittest.TestCase):
    def test_each_mistake_is_one_line_and_exit_2(self):
        base = ("check", "--base-url", URL)
        cases = [
            (("chek",), "did you mean 'check'"),
            (("check",), "--base-url"),
            (base, "--no-auth"),
            ((*base, "--api-key-env", SECRET), "name of an environment variable"),
            ((*base, "--api-key-env", "hf_Canary7f3a9"), "the variable named by --api-key-env"),
            ((*base, "--api-key", SECRET), "--api-key-env"),
            ((*base, f"--api-key={SECRET}"), "--api-key-env"),
            ((*base, SECRET), "unexpected argument"),
            ((*base, "--timeout", "soon"), "--timeout"),
            ((*base, "--extra-body", "{"), "not JSON"),
            ((*base, "--extra-body", "[]"), "not a JSON object"),
            ((*base, "--query", "a"), "NAME=VALUE"),
            ((*base, "--input-price", "1"), "--output-price"),
            ((*base, "--no-auth", "--probes", "cor"), "did you mean 'core'"),
            ((*base, "--no-auth", "--probes", ""), "no probe"),
            ((*base, "--no-auth", "--probes", "core"), "--model"),
            ((*base, "--no-auth", "--ignore", "done_mising"), "did you mean 'done_missing'"),
            ((*base, "--no-auth", "--header-env", "X-A=UNSET_VARIABLE"), "UNSET_VARIABLE"),
            (
                (
                    *base,
                    *f"--no-auth --upstream-url {URL}".split(),
                    *"--upstream-api-key-env UNSET_VARIABLE".split(),
                ),
                "UNSET_VARIABLE",
            ),
            (("demo", "--fixed"), "--gateway"),
        ]
        for words, cause in cases:
            with self.subTest(words):
                ran = cli(*words)
                self.assertEqual((ran.code, ran.out, ran.err.count("\n")), (2, "", 1))
                self.assertIn(cause, ran.err)
                self.assertNotIn("Canary", ran.err)

    def test_help_and_version(self):
        self.assertIn("mock-server", cli("--help").out)
        self.assertRegex(cli("--version").out, r"^llm-handshake \d+\.\d+")
        self.assertEqual(cli().code, 2)


class CompareTextTest(unittest.TestCase):
    def test_policies(self):
        self.assertFalse(compare_text("caf\u00e9", "cafe\u0301"))
        self.assertTrue(compare_text("caf\u00e9", "cafe\u0301", policy="nfc"))
        self.assertFalse(compare_text("\ufb01", "fi", policy="nfc"))
        self.assertRaisesRegex(ValueError, "policy", compare_text, "a", "a", policy="nfkc")
