"""The pinned SDKs: their throw-away installation, and a long-lived driver process for each."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path
from queue import Empty, SimpleQueue

from pins import NPM, PYPI, RUNTIMES, SDKS
from real_servers.install import Failure, call, say, tail

from llm_handshake.report.model import Json

CACHE = (
    Path(os.environ.get("LLM_HANDSHAKE_CLIENTS") or "~/.cache/llm-handshake/clients")
    .expanduser()
    .resolve()
)
RUNTIME, NODE = CACHE / "runtime", CACHE / "node"
DRIVERS = Path(__file__).parent / "drivers"

_PATH = f"{RUNTIME / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
# A driver's whole environment, so that no key, proxy or tracing setting of the user's reaches an SDK.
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
    """Does nothing if these pins have been installed before."""
    stamp, pins = CACHE / "installed", json.dumps([RUNTIMES, PYPI, NPM])
    if not stamp.exists() or stamp.read_text() != pins:
        say(f"installing the SDKs in {CACHE}")
        stamp.unlink(missing_ok=True)
        for folder in (RUNTIME, NODE):
            shutil.rmtree(folder, ignore_errors=True)
        NODE.mkdir(parents=True)
        conda = (
            "micromamba",
            "create",
            "-y",
            "-p",
            RUNTIME,
            "--override-channels",
            "-c",
            "conda-forge",
        )
        call(*conda, "pip", *map("=".join, RUNTIMES.items()))
        call(RUNTIME / "bin/python", "-m", "pip", "install", *map("==".join, PYPI.items()))
        npm = (
            RUNTIME / "bin/npm",
            "install",
            "--prefix",
            NODE,
            "--no-audit",
            "--no-fund",
            "--ignore-scripts",
        )
        call(*npm, *map("@".join, NPM.items()), env={**os.environ, "PATH": _PATH})
        stamp.write_text(pins)
    for driver in DRIVERS.glob("*.mjs"):
        shutil.copy(driver, NODE)  # Node looks for packages beside the file that imports them


class Driver:
    """One SDK, waiting for jobs. drivers/serve.py describes the protocol."""

    def __init__(self, client: str) -> None:
        self.client = client
        file = SDKS[client][0]
        command = ("python", DRIVERS / file) if file.endswith(".py") else ("node", NODE / file)
        self._log = CACHE / f"{client}.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [RUNTIME / "bin" / command[0], command[1]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=_ENVIRONMENT,
                cwd=CACHE,
                encoding="utf-8",
            )
        self._lines: SimpleQueue[str] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for line in self._process.stdout:
            self._lines.put(line)
        self._lines.put("")

    def send(self, job: Json) -> None:
        print(json.dumps(job), file=self._process.stdin, flush=True)

    def receive(self, seconds: float) -> Json | None:
        try:
            line = self._lines.get(timeout=seconds)
        except Empty:
            return None
        if not line:
            raise Failure(
                f"the driver of {self.client} has died:\n{tail(self._log.read_text(errors='replace'))}"
            )
        return json.loads(line)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
