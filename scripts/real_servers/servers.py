"""The servers: their ports, models, configuration and command lines."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from install import CACHE, LITELLM, LLAMA_SERVER, OLLAMA, TOOL_TEMPLATE, call, find_nginx, gguf

HOST = "127.0.0.1"
CONTEXT = 4096
# LiteLLM fetches these from GitHub unless told to use the copies that it ships with.
LITELLM_TABLES = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    program: str
    model: str
    weights: tuple[str, ...] = ()
    upstreams: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    health: str = "/health"
    api_key: str | None = None

    @property
    def origin(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def base_url(self) -> str:
        return f"{self.origin}/v1"

    @property
    def folder(self) -> Path:
        """Holds the configuration, log and process id, and is the server's home folder."""
        return CACHE / "run" / self.name


def llama(name: str, port: int, model: str, *options: str) -> Server:
    return Server(name, port, "llama.cpp", model, weights=(model,), options=options)


def nginx(name: str, port: int, *directives: str) -> Server:
    return Server(
        name, port, "nginx", "smollm2-tools", upstreams=("ollama",), options=directives, health="/"
    )


_WITH_TOOLS = ("--chat-template-file", str(TOOL_TEMPLATE))

# Upstreams come before the proxies in front of them, so this is also the order to start in.
SERVERS = {
    server.name: server
    for server in (
        llama("llama", 18080, "smollm2", "-c", str(CONTEXT)),
        llama("llama-tools", 18081, "smollm2", "-c", str(CONTEXT), *_WITH_TOOLS),
        llama("llama-embed", 18082, "minilm", "--embeddings"),
        llama("llama-rerank", 18083, "reranker", "--reranking"),
        Server(
            "ollama", 18084, "ollama", "smollm2-tools", weights=("smollm2", "minilm"), health="/"
        ),
        Server(
            "litellm",
            18085,
            "litellm",
            "smollm2",
            upstreams=("llama-tools", "llama-embed", "llama-rerank"),
            health="/health/liveliness",
            api_key="sk-local-test",
        ),
        nginx("nginx", 18086, "gzip on;", "gzip_types application/json text/event-stream;"),
        nginx("nginx-unbuffered", 18087, "proxy_buffering off;"),
    )
}

# One process that keeps its user. Under root, workers would become `nobody` and could not read
# the cache folder.
NGINX_CONFIG = """\
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {{
        listen {address};
        {directives}
        location / {{ proxy_pass {upstream}; }}
    }}
}}
"""

# Qwen's tool format as a Go template. The `if .ToolCalls` is not redundant: Ollama takes the tag
# that starts a call from the text after it, and otherwise returns calls as plain content.
OLLAMA_TOOL_TEMPLATE = """\
<|im_start|>system
{{ if .System }}{{ .System }}{{ else }}\
You are Qwen, created by Alibaba Cloud. You are a helpful assistant.{{ end }}
{{- if .Tools }}

# Tools

You may call one or more functions to assist with the user query.

You are provided with function signatures within <tools></tools> XML tags:
<tools>
{{- range .Tools }}
{"type": "function", "function": {{ json .Function }}}
{{- end }}
</tools>

For each function call, return a json object with function name and arguments within \
<tool_call></tool_call> XML tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>
{{- end }}<|im_end|>
{{ range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
<tool_response>
{{ .Content }}
</tool_response><|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
"""


def with_upstreams(servers: Iterable[Server]) -> list[Server]:
    names = {name for server in servers for name in (server.name, *server.upstreams)}
    return [server for server in SERVERS.values() if server.name in names]


def environment(server: Server) -> dict[str, str]:
    """Almost empty, so that the user's keys, proxies and settings cannot change the results."""
    env = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    env.update(
        HOME=str(server.folder),
        OMP_NUM_THREADS="1",
        MKL_NUM_THREADS="1",
        HF_HUB_OFFLINE="1",
        DO_NOT_TRACK="1",
    )
    if server.program == "ollama":
        env.update(
            OLLAMA_HOST=f"{HOST}:{server.port}",
            OLLAMA_NO_CLOUD="1",
            OLLAMA_CONTEXT_LENGTH=str(CONTEXT),
        )
        env.update(OLLAMA_KEEP_ALIVE="-1")  # reloading a model would distort timings
    if server.program == "litellm":
        env.update(LITELLM_MODE="PRODUCTION")  # otherwise it reads any .env file that it finds
        env.update({f"LITELLM_LOCAL_{table}": "True" for table in LITELLM_TABLES})
    return env


def write(server: Server, name: str, text: str) -> str:
    (server.folder / name).write_text(text)
    return str(server.folder / name)


def litellm_config(server: Server) -> str:
    routes = []
    for upstream in (SERVERS[name] for name in server.upstreams):
        # LiteLLM's OpenAI provider cannot rerank. vLLM's route has the shape of llama-server's.
        provider = "hosted_vllm" if upstream.model == "reranker" else "openai"
        target = {
            "model": f"{provider}/{upstream.model}",
            "api_base": upstream.base_url,
            "api_key": "unused",
        }
        routes.append({"model_name": upstream.model, "litellm_params": target})
    return json.dumps(
        {"model_list": routes, "general_settings": {"master_key": server.api_key}}, indent=2
    )


def nginx_config(server: Server) -> str:
    upstream = SERVERS[server.upstreams[0]].origin
    return NGINX_CONFIG.format(
        address=f"{HOST}:{server.port}", directives=" ".join(server.options), upstream=upstream
    )


def prepare(server: Server) -> list[str]:
    """Write the server's configuration and return its command line."""
    address = ["--host", HOST, "--port", str(server.port)]
    if server.program == "llama.cpp":
        model = ["-m", str(gguf(server.model)), "-a", server.model]
        return [str(LLAMA_SERVER), *address, *model, "--threads", "1", "--offline", *server.options]
    if server.program == "ollama":
        return [str(OLLAMA), "serve"]
    if server.program == "litellm":
        config = write(server, "config.yaml", litellm_config(server))  # JSON is YAML
        return [str(LITELLM), *address, "--config", config]
    config = write(server, "nginx.conf", nginx_config(server))
    return [find_nginx(), "-p", str(server.folder), "-e", "stderr", "-c", config]


def create_ollama_models(server: Server) -> None:
    """Import the local GGUF files, which needs a running server. Nothing is pulled."""
    chat = f'FROM "{gguf("smollm2")}"\nPARAMETER num_ctx {CONTEXT}\n'
    modelfiles = {
        "smollm2": chat,
        "minilm": f'FROM "{gguf("minilm")}"\n',
        "smollm2-tools": f'{chat}TEMPLATE """{OLLAMA_TOOL_TEMPLATE}"""\n',
    }
    for name, text in modelfiles.items():
        modelfile = write(server, f"{name}.modelfile", f"{text}PARAMETER num_thread 1\n")
        call(OLLAMA, "create", name, "-f", modelfile, env=environment(server))


def version(server: Server) -> str:
    """The installed program and its version, such as "ollama 0.24.0"."""
    if server.program == "nginx":
        found = re.findall(r"nginx/(\S+)", call(find_nginx(), "-v"))
    elif server.program == "litellm":
        found = [
            path.stem.split("-")[1]
            for path in CACHE.glob("litellm/lib/*/site-packages/litellm-*.dist-info")
        ]
    else:  # from the package record, because conda-forge's llama-server calls itself build 1
        records = (CACHE / server.program / "conda-meta").glob(f"{server.program}-[0-9]*.json")
        found = [json.loads(record.read_text())["version"] for record in records]
    return f"{server.program} {found[0] if found else 'unknown'}"
