"""Runs the curl command of a finding in a shell, and pipes what it prints into inspect."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from llm_handshake import build_plan, run_checks
from llm_handshake.engine.plan_view import plan_as_json
from llm_handshake.mock import MockServer
from tests import ROOT
from tests.support import config_for
from tests.test_fault_matrix import WAITS

HAS_TOOLS = os.name == "posix" and bool(shutil.which("curl"))


def replay(fault, passed_over=()):
    """For each code that check finds, the codes that inspect finds in the reply to its command.

    The command of a code in `passed_over` is not run, and its value is None.
    """
    # Run apart: beside a real request, the route map sends none of its own and prints no command.
    routes = [probe for probe in fault.probes if probe.startswith("route-")]
    others = [probe for probe in fault.probes if probe not in routes]
    return {
        code: seen
        for probes in (routes, others)
        if probes
        for code, seen in _replay(fault, probes, passed_over).items()
    }


def _replay(fault, probes, passed_over):
    timeout = 2 if fault.codes & WAITS else 20
    with MockServer([fault]) as mock:
        # With evidence, a second turn's command has no placeholders.
        config = config_for(mock.base_url, probes, evidence=True, timeout=timeout)
        results = run_checks(config).results
    entries = {
        entry["name"]: entry for entry in json.loads(plan_as_json(build_plan(config)))["requests"]
    }
    records = {}
    for result in results:
        for finding in result.findings:
            records.setdefault(finding.code, result.requests[finding.request])
    seen = dict.fromkeys(records)
    for code, record in records.items():
        if code in passed_over:
            continue
        with MockServer([fault]) as mock:  # a new one, since a fault may have wedged the first
            seen[code] = _inspected(record, entries[record.name], mock.base_url, timeout)
    return seen


def _as_sent(entry, curl):
    """The plan's entry with the command's body, which the run may have completed or adapted."""
    # A chained command completes its body in the shell, so there the plan's template stands in.
    if "=$(curl " in curl or "body" not in entry:
        return entry
    body = shlex.split(curl)[-1]
    return {**entry, "body": body} if body.startswith("{") else entry


def _inspected(record, entry, base_url, timeout):
    entry = _as_sent(entry, record.curl)
    model = ["--model", "mock-chat"] if record.route.startswith("/models") else []
    inspect = [sys.executable, *"-m llm_handshake inspect - --request request.json".split(), *model]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "request.json").write_text(json.dumps(entry))
        Path(folder, ".curlrc").write_text(f"max-time = {timeout}\n")
        environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(ROOT / "src"),
            "CURL_HOME": folder,
            "OPENAI_BASE_URL": base_url,
            "OPENAI_API_KEY": "sk-mock",
        }
        script = f"{record.curl} 2>&1 | {shlex.join(inspect)} --format json"
        done = subprocess.run(
            ["sh", "-s"], input=script.encode(), cwd=folder, env=environment, capture_output=True
        )
    if done.returncode not in (0, 1):
        return {done.stderr.decode()}
    return {
        finding["code"]
        for result in json.loads(done.stdout)["results"]
        for finding in result["findings"]
    }
