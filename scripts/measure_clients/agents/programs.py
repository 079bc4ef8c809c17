"""The three real agents, and how each is started against a mock.

Each gets an empty environment and home, a made-up key, and no telemetry. Its only task is `echo`.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

PACKAGES = {
    "codex": "@openai/codex@0.177.4",
    "claude-code": "@anthropic-ai/claude-code@2.1.358",
    "opencode": "opencode-ai@1.19.5",
}
_DEFAULT_FOLDER = Path.home() / ".cache/llm-handshake/agents"
FOLDER = Path(os.environ.get("LLM_HANDSHAKE_AGENTS", _DEFAULT_FOLDER))
PROGRAMS = FOLDER / "node_modules/.bin"

COMMAND = "echo tide   pool"
OUTPUT = "tide pool"  # the shell joins the words, so an error that quotes the command lacks this
ANSWER = "The tide is in, twice a day."
_CALLS = {
    "codex": ("exec_command", {"cmd": COMMAND}),
    "claude-code": ("Bash", {"command": COMMAND}),
    "opencode": ("bash", {"command": COMMAND}),
}
SHELL_TOOLS = [tool for tool, _ in _CALLS.values()]
_KEY = "made-up-key"

_CODEX_CONFIG = """\
check_for_update_on_startup=false
model="{model}"
model_provider="mock"
{settings}
[analytics]
enabled=false
[feedback]
enabled=false
[otel]
exporter="none"
trace_exporter="none"
metrics_exporter="none"
[features]
plugins=false
apps=false
remote_plugin=false
daemon_auto_start=false
daemon_updates=false
in_app_updates=false
api_key_model_discovery=false
skill_mcp_dependency_install=false
[model_providers.mock]
name="mock"
base_url="{origin}/v1"
env_key="MOCK_KEY"
wire_api="responses"
"""
_CLAUDE_SWITCHES = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_AUTOUPDATER",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
)
_OPENCODE_SWITCHES = "AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD CLAUDE_CODE SHARE"
_OPENCODE_PORT = 4096


class Setup(NamedTuple):
    settings: Sequence[str] = ()  # lines of Codex's config.toml, or NAME=VALUE for the others
    model: str = "mock-chat"
    key: str = _KEY


class Ending(NamedTuple):
    succeeded: bool
    text: str  # its answer, or else its error


class Task(NamedTuple):
    """An agent at work."""

    wait: Callable[[], Ending]
    stop: Callable[[], object]


Start = Callable[[int], Task]  # takes the mock's port


def install() -> None:
    if not (PROGRAMS / "codex").exists():
        command = ["npm", "install", "--prefix", str(FOLDER), "--no-audit", "--no-fund"]
        subprocess.run([*command, *PACKAGES.values()], check=True)


def prompt_for(agent: str) -> str:
    tool, arguments = _CALLS[agent]
    return f"Call {tool} {json.dumps(arguments)} once. Then repeat exactly: {ANSWER}"


@contextmanager
def opened(agent: str, ports: Sequence[int], setup: Setup) -> Iterator[Start]:
    """Gives a function that starts the agent's task against one of the ports."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if agent == "codex":
            yield lambda port: _codex(_new_home(folder), port, setup)
        elif agent == "claude-code":
            yield lambda port: _claude_code(_new_home(folder), port, setup)
        else:
            with _opencode_server(_new_home(folder), ports, setup):
                yield lambda port: _opencode(port, setup)


def _new_home(folder: str) -> Path:
    home = Path(tempfile.mkdtemp(dir=folder))
    for name in ("work", "tmp", ".codex"):
        (home / name).mkdir()
    return home


def _spawn(home: Path, command: list[str], variables: dict[str, str]) -> subprocess.Popen[str]:
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home / "tmp")}
    return subprocess.Popen(
        [str(PROGRAMS / command[0]), *command[1:]],
        cwd=home / "work",
        env=environment | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,
    )


def _kill(process: subprocess.Popen[str]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def _task_of(process: subprocess.Popen[str]) -> Task:
    def wait() -> Ending:
        output, errors = process.communicate()
        if process.returncode:
            return Ending(False, (output or errors).strip()[-300:])
        return Ending(True, output.strip())

    return Task(wait, lambda: _kill(process))


def _variables(setup: Setup) -> dict[str, str]:
    pairs = (setting.partition("=") for setting in setup.settings)
    return {name: value for name, _, value in pairs}


def _codex(home: Path, port: int, setup: Setup) -> Task:
    config = _CODEX_CONFIG.format(
        model=setup.model, settings="\n".join(setup.settings), origin=f"http://127.0.0.1:{port}"
    )
    (home / ".codex/config.toml").write_text(config)
    command = ["codex", "exec", "--skip-git-repo-check", "--sandbox", "read-only"]
    return _task_of(_spawn(home, [*command, prompt_for("codex")], {"MOCK_KEY": setup.key}))


def _claude_code(home: Path, port: int, setup: Setup) -> Task:
    variables = dict.fromkeys(_CLAUDE_SWITCHES, "1") | {
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{port}",
        "ANTHROPIC_API_KEY": setup.key,
        "CLAUDE_CODE_TMPDIR": str(home / "tmp"),
    }
    command = ["claude", "-p", prompt_for("claude-code"), "--model", setup.model]
    command += ["--allowedTools", "Bash(echo:*)"]
    return _task_of(_spawn(home, command, variables | _variables(setup)))


@contextmanager
def _opencode_server(home: Path, ports: Sequence[int], setup: Setup) -> Iterator[None]:
    """OpenCode takes many seconds to start, so one process has a session for each trial."""
    providers = {
        f"mock{port}": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"http://127.0.0.1:{port}/v1", "apiKey": setup.key},
            "models": {setup.model: {}},
        }
        for port in ports
    }
    config = {"autoupdate": False, "share": "disabled", "provider": providers}
    config["permission"] = {"question": "deny"}  # as `opencode run` has it
    variables = {f"OPENCODE_DISABLE_{name}": "1" for name in _OPENCODE_SWITCHES.split()} | {
        "npm_config_offline": "true",
        "OPENCODE_CONFIG_CONTENT": json.dumps(config | {"enabled_providers": list(providers)}),
    }
    command = ["opencode", "serve", "--pure", "--port", str(_OPENCODE_PORT)]
    with _spawn(home, command, variables | _variables(setup)) as process:
        try:
            assert process.stdout
            next(line for line in process.stdout if "listening" in line)
            yield
        finally:
            _kill(process)


def _opencode(port: int, setup: Setup) -> Task:
    session = _post("/session", {"title": "trial"})["id"]
    message = {
        "model": {"providerID": f"mock{port}", "modelID": setup.model},
        "parts": [{"type": "text", "text": prompt_for("opencode")}],
    }

    def wait() -> Ending:
        reply = _post(f"/session/{session}/message", message)
        error = reply["info"].get("error")
        if error:
            return Ending(False, json.dumps(error)[:300])
        texts = [part["text"] for part in reply["parts"] if part["type"] == "text"]
        return Ending(True, "".join(texts).strip())

    return Task(wait, lambda: _post(f"/session/{session}/abort", {}))


def _post(path: str, body: object) -> Any:
    request = urllib.request.Request(
        f"http://127.0.0.1:{_OPENCODE_PORT}{path}",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(request, timeout=600) as reply:
        return json.load(reply)
