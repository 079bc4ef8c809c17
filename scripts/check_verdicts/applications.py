"""Runs the applications in apps/, and says whether each did its job."""

from __future__ import annotations

import json
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from sdks import NODE, RUNTIME

from llm_handshake.report.model import Json

APPS = Path(__file__).parent / "apps"
FILES = {
    "openai-python": "openai_python.py",
    "openai-node": "openai_node.mjs",
    "vercel-ai": "vercel_ai.mjs",
}

SENTENCE = "The ferry leaves at nine and returns before dark."
MOCK_ANSWER = "Hello from the mock server."  # to a tool's result
PLACE = {"city": "Paris"}


def _order(place: Json) -> str:
    return f"Call the get_weather function with arguments {json.dumps(place)}."


# A tiny model calls a tool only after worked examples.
EXAMPLES = tuple(
    {"order": _order({"city": city}), "id": f"call0000{number}", "place": {"city": city}}
    for number, city in enumerate(("Rome", "Lima", "Cairo"))
)
TASK = {
    "chat": f"Repeat this sentence exactly: {SENTENCE}",
    "tools": _order(PLACE),
    "object": "What is the weather like in Oslo in May?",
    "max_tokens": 100,
    "turns": 3,
}


class Endpoint(NamedTuple):
    url: str
    model: str
    key: str = "sk-applications"
    examples: tuple[Json, ...] = ()
    retries: int = 0  # a fault of the mock always comes back, so retries would only take time


class Applications:
    """Those of one SDK, in one long-lived process."""

    def __init__(self, client: str, folder: Path) -> None:
        runtime = "python" if FILES[client].endswith(".py") else "node"
        self._client = client
        self._process = subprocess.Popen(
            [RUNTIME / "bin" / runtime, folder / FILES[client]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Nothing else, so that none of the user's keys or proxies reaches an SDK.
            env={"HOME": str(folder), "PYTHONWARNINGS": "ignore", "OPENAI_LOG": "off"},
            encoding="utf-8",
        )

    def run(self, endpoint: Endpoint) -> dict[str, dict[str, Json]]:
        """What each application saw, by capability and by style ("plain" or "helper")."""
        print(json.dumps(TASK | endpoint._asdict()), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        if not line:
            raise SystemExit(f"the applications of {self._client} have died")
        return json.loads(line)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


def copy_to(folder: Path) -> None:
    """Node looks for packages beside the file that imports them."""
    if not (NODE / "node_modules").is_dir():
        raise SystemExit(f"no SDKs in {NODE.parent}; scripts/measure_clients installs them")
    shutil.copytree(APPS, folder, dirs_exist_ok=True)
    (folder / "node_modules").symlink_to(NODE / "node_modules")


def failure(capability: str, seen: Json, exact: bool) -> str:
    """Why the application did not do its job, or "".

    With `exact`, the model's answer is known, as the mock's is.
    """
    if "error" in seen:
        return " ".join(seen["error"].split())[:160]
    if exact and seen.get("finish") != "stop":
        return "a whole answer is not reported as finished"
    if capability == "structured-output":
        return "" if seen.get("object") else "no object"
    text = seen.get("text")
    if capability.endswith("tool-loop"):
        if not seen["calls"]:
            return "the tool was not run"
        if exact and seen["calls"] != [PLACE]:
            return "the tool was not run once with the model's arguments"
    if not isinstance(text, str) or not text:
        return "no answer"
    if seen.get("shown", text) != text:
        return "the text that was shown is not the answer"
    if seen.get("role", "assistant") != "assistant":
        return "the message cannot go into the history, because of its role"
    answer = SENTENCE if capability == "streaming" else MOCK_ANSWER
    if exact and text != answer:
        return "the text is not what the model wrote"
    return ""
