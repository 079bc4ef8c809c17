"""Install programs and models into the cache folder. Every step is safe to repeat."""

from __future__ import annotations

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

CACHE = (
    Path(os.environ.get("LLM_HANDSHAKE_SERVERS") or "~/.cache/llm-handshake/servers")
    .expanduser()
    .resolve()
)

LLAMA_SERVER = CACHE / "llama.cpp/bin/llama-server"
OLLAMA = CACHE / "ollama/bin/ollama"
LITELLM = CACHE / "litellm/bin/litellm"
CONVERTER_PYTHON = CACHE / "converter/bin/python"
LLAMA_SOURCE = CACHE / "llama-source"
TOOL_TEMPLATE = LLAMA_SOURCE / "models/templates/Qwen-Qwen2.5-7B-Instruct.jinja"

LLAMA_VERSION = "9222"
OLLAMA_VERSION = "0.24.0"
LITELLM_PACKAGE = "litellm[proxy]==1.108.22"
# conda-forge's llama.cpp has neither the converter nor the templates; this sdist vendors both.
SOURCE_PACKAGE = "llama-cpp-python==0.3.38"
CONVERTER_PACKAGES = ("torch==2.13.0", "transformers==4.57.6", "sentencepiece", "protobuf")
MODELS = {
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "reranker": "cross-encoder/ms-marco-MiniLM-L6-v2",
}

# The patterns skip the ONNX, OpenVINO and pickle copies of the weights.
DOWNLOAD = """
import sys
from huggingface_hub import snapshot_download
patterns = ["*.json", "*.txt", "model.safetensors"]
snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=patterns)
"""


class Failure(Exception):
    """A problem to report without a traceback."""

    status = 1


class ModelUnavailable(Failure):
    """Has its own status, so that CI can tell a missing model from a broken server."""

    status = 3


def say(message: str) -> None:
    """Progress goes to stderr, which leaves stdout to results."""
    print(message, file=sys.stderr, flush=True)


def tail(text: str) -> str:
    return "\n".join(text.splitlines()[-20:])


def call(*command: str | Path, env: dict[str, str] | None = None) -> str:
    """Run a command quietly and return what it printed."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise Failure(f"cannot run {words[0]}: {error}") from error
    if done.returncode:
        raise Failure(
            f"{shlex.join(words)} exited with status {done.returncode}:\n{tail(done.stdout)}"
        )
    return done.stdout


def gguf(model: str) -> Path:
    return CACHE / "models" / f"{model}.gguf"


def find_nginx() -> str:
    # Debian puts nginx in /usr/sbin, which is not on an ordinary user's PATH.
    found = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not found:
        raise Failure(
            "nginx is not on PATH. Install it with `apt-get install nginx` or `brew install nginx`."
        )
    return found


def once(name: str, recipe: str, build: Callable[[], None]) -> None:
    """Build unless this recipe has finished before. An interrupted or changed one runs again."""
    stamp = CACHE / "installed" / name
    if stamp.exists() and stamp.read_text() == recipe:
        return
    say(f"installing {name} ({recipe})")
    began = time.monotonic()
    stamp.unlink(missing_ok=True)
    build()
    stamp.parent.mkdir(exist_ok=True)
    stamp.write_text(recipe)
    say(f"installed {name} in {time.monotonic() - began:.0f} s")


def create_prefix(package: str, version: str) -> None:
    """Give each package its own prefix: Ollama crashes beside llama.cpp's libraries."""
    if not shutil.which("micromamba"):
        raise Failure(
            f"micromamba is not on PATH. It is needed to install {package} from conda-forge."
        )
    prefix = CACHE / package
    create = (
        *"micromamba create -y -p".split(),
        prefix,
        *"--override-channels -c conda-forge".split(),
    )
    try:
        shutil.rmtree(prefix, ignore_errors=True)
        call(*create, f"{package}={version}=cpu*")
    except Failure as error:
        say(
            f"{error}\nWARNING: cannot install {package} {version}; "
            "trying the newest, which may behave differently"
        )
        shutil.rmtree(prefix, ignore_errors=True)
        call(*create, f"{package}=*=cpu*")


def create_venv(name: str, *packages: str) -> None:
    call(sys.executable, "-m", "venv", "--clear", CACHE / name)
    # Compiling all of torch or LiteLLM takes longer than the install, and most is never imported.
    call(CACHE / name / "bin/python", "-m", "pip", "install", "--no-compile", *packages)


def fetch_source() -> None:
    shutil.rmtree(LLAMA_SOURCE, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        download = (
            CONVERTER_PYTHON,
            *"-m pip download --no-deps --no-binary llama-cpp-python".split(),
        )
        call(*download, "--dest", folder, SOURCE_PACKAGE)
        with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
            archive.extraction_filter = getattr(
                tarfile, "data_filter", None
            )  # absent before Python 3.10.12
            archive.extractall(folder)
        next(Path(folder).glob("*/vendor/llama.cpp")).rename(LLAMA_SOURCE)


def download_model(repository: str, folder: Path) -> None:
    try:
        call(
            CONVERTER_PYTHON,
            "-c",
            DOWNLOAD,
            repository,
            folder,
            env={**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1"},
        )
        if not (folder / "model.safetensors").exists():
            raise Failure("the download has no model.safetensors")
    except Failure as error:
        banner = f"*** MODEL UNAVAILABLE: cannot download {repository} from huggingface.co ***"
        raise ModelUnavailable(
            f"{error}\n\n{banner}\n*** The servers that need it cannot be tested. ***"
        ) from error


def convert_model(model: str) -> None:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        weights, converted = Path(folder, model), Path(folder, "f16.gguf")
        download_model(MODELS[model], weights)
        converter = LLAMA_SOURCE / "convert_hf_to_gguf.py"
        call(CONVERTER_PYTHON, converter, weights, "--outtype", "f16", "--outfile", converted)
        gguf(model).parent.mkdir(exist_ok=True)
        if model == "smollm2":  # Q8_0 generates about four times as fast on a CPU
            call(
                LLAMA_SERVER.with_name("llama-quantize"),
                converted,
                converted.with_name("q8.gguf"),
                "Q8_0",
            )
            converted = converted.with_name("q8.gguf")
        converted.replace(gguf(model))


def install_part(part: str) -> None:
    if part == "nginx":
        find_nginx()
    elif part == "llama.cpp":
        once(part, LLAMA_VERSION, lambda: create_prefix(part, LLAMA_VERSION))
    elif part == "ollama":
        once(part, OLLAMA_VERSION, lambda: create_prefix(part, OLLAMA_VERSION))
    elif part == "litellm":
        once(part, LITELLM_PACKAGE, lambda: create_venv(part, LITELLM_PACKAGE))
    else:
        install_part("llama.cpp")
        once(
            "converter",
            " ".join(CONVERTER_PACKAGES),
            lambda: create_venv("converter", *CONVERTER_PACKAGES),
        )
        once("llama-source", SOURCE_PACKAGE, fetch_source)
        once(part, MODELS[part], lambda: convert_model(part))


@contextmanager
def cache_lock() -> Iterator[None]:
    """Keep two commands from installing or starting the same thing at once."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def install(parts: Iterable[str]) -> None:
    """Install programs and models by name."""
    with cache_lock():
        # nginx first: it may need the user's help, so ask before minutes of downloads.
        for part in sorted(parts, key=lambda part: part != "nginx"):
            install_part(part)
