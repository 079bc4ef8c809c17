"""The pinned SDKs: their throw-away installation, and a long-lived driver process for each."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from queue import Empty, SimpleQueue

from pins import ANTHROPIC_PYPI, NPM, PYPI, RUNTIMES, SDKS
from real_servers.install import Failure, call, say, tail

from llm_handshake.report.model import ANTHROPIC_SDKS, Json

CACHE = (
    Path(os.environ.get("LLM_HANDSHAKE_CLIENTS") or "~/.cache/llm-handshake/clients")
    .expanduser()
    .resolve()
)
RUNTIME, NODE = CACHE / "runtime", CACHE / "node"
ANTHROPIC = CACHE / "anthropic"
DRIVERS = Path(__file__).parent / "drivers"

_PINS = json.dumps([RUNTIMES, PYPI, NPM])
_ANTHROPIC_PINS = json.dumps([RUNTIMES, ANTHROPIC_PYPI])
_PATH = f"{RUNTIME / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
# A driver's whole environment, so that none of the user's keys or proxies reaches an SDK.
_ENVIRONMENT = {
    "PATH": _PATH,
    "HOME": str(CACHE),
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONWARNINGS": "ignore",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # or it reads any .env file that it can find
    "LITELLM_LOG": "CRITICAL",
    "LANGSMITH_TRACING": "false",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
}


def install() -> None:
    """Installs the SDKs, unless these pins have been installed before."""
    _install_once(CACHE / "installed", _PINS, _install_afresh)
    _install_once(ANTHROPIC / "installed", _ANTHROPIC_PINS, _install_anthropic)
    for driver in DRIVERS.glob("*.mjs"):
        shutil.copy(driver, NODE)  # Node looks for packages beside the file that imports them


def _install_once(stamp: Path, pins: str, installer: Callable[[], None]) -> None:
    if not stamp.exists() or stamp.read_text() != pins:
        say(f"installing SDKs in {stamp.parent}")
        stamp.unlink(missing_ok=True)
        installer()
        stamp.write_text(pins)


def _install_anthropic() -> None:
    call(RUNTIME / "bin/python", "-m", "venv", "--clear", ANTHROPIC)
    call(ANTHROPIC / "bin/python", "-m", "pip", "install", *map("==".join, ANTHROPIC_PYPI.items()))


def _install_afresh() -> None:
    for folder in (RUNTIME, NODE):
        shutil.rmtree(folder, ignore_errors=True)
    NODE.mkdir(parents=True)
    channel = ("--override-channels", "-c", "conda-forge")
    runtimes = map("=".join, RUNTIMES.items())
    call("micromamba", "create", "-y", "-p", RUNTIME, *channel, "pip", *runtimes)
    call(RUNTIME / "bin/python", "-m", "pip", "install", *map("==".join, PYPI.items()))
    options = ("--prefix", NODE, "--no-audit", "--no-fund", "--ignore-scripts")
    packages = map("@".join, NPM.items())
    call(RUNTIME / "bin/npm", "install", *options, *packages, env={**os.environ, "PATH": _PATH})


def setup_digest(client: str) -> str:
    """Changes with the pins and with the code of the client's driver."""
    own = DRIVERS / SDKS[client][0]
    files = [own, DRIVERS / f"serve{own.suffix}", DRIVERS / f"by_hand{own.suffix}"]
    source = b"".join(file.read_bytes() for file in files)
    pins = _ANTHROPIC_PINS if client in ANTHROPIC_SDKS else _PINS
    return hashlib.sha256(pins.encode() + source).hexdigest()[:12]


class Driver:
    """One SDK, started at its first job. drivers/serve.py describes the protocol."""

    def __init__(self, client: str) -> None:
        self.client = client
        self._log = CACHE / f"{client}.log"
        self._lines: SimpleQueue[str] = SimpleQueue()
        self._process: subprocess.Popen[str] | None = None

    def _start(self) -> None:
        file = SDKS[self.client][0]
        if self.client in ANTHROPIC_SDKS:
            command = [ANTHROPIC / "bin/python", DRIVERS / file]
        elif file.endswith(".py"):
            command = [RUNTIME / "bin/python", DRIVERS / file]
        else:
            command = [RUNTIME / "bin/node", NODE / file]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=_ENVIRONMENT,
                cwd=CACHE,
                encoding="utf-8",
            )
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for line in self._process.stdout:
            self._lines.put(line)
        self._lines.put("")

    def send(self, job: Json) -> None:
        if self._process is None:
            self._start()
        print(json.dumps(job), file=self._process.stdin, flush=True)

    def receive(self, seconds: float) -> Json | None:
        try:
            line = self._lines.get(timeout=seconds)
        except Empty:
            return None
        if not line:
            log = tail(self._log.read_text(errors="replace"))
            raise Failure(f"the driver of {self.client} has died:\n{log}")
        return json.loads(line)

    def is_asleep(self) -> bool:
        """Whether it waits for input, and not for the CPU."""
        command = ["ps", "-o", "state=", "-p", str(self._process.pid)]
        state = subprocess.run(command, capture_output=True, text=True).stdout
        return state.strip().startswith(("S", "I"))

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
