"""Checks the four real servers, and writes the table of docs/compatibility.md.

    python scripts/compatibility.py FOLDER [--only SERVER] [--render]

The servers must be running: docs/compatibility.md says how. FOLDER gets two JSON reports for each.
With --render, the reports that are there already are used, and nothing is sent.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "src"))

from llm_handshake import Config, reporting, run_checks  # noqa: E402
from llm_handshake.formats import markup  # noqa: E402
from llm_handshake.formats.matrix import build_matrix, render_matrix  # noqa: E402
from llm_handshake.report.model import AGENTS, Report  # noqa: E402
from llm_handshake.verdicts.capabilities import capabilities  # noqa: E402

PAGE = ROOT / "docs" / "compatibility.md"
MARK = "<!-- scripts/compatibility.py writes everything below. -->"

SERVERS: dict[str, dict[str, Any]] = {
    "llama-server": {
        "base_url": "http://127.0.0.1:18081/v1",
        "server_version": "9222",
        "model": "smollm2",
    },
    "Ollama": {
        "base_url": "http://127.0.0.1:18084/v1",
        "server_version": "0.24.0",
        "model": "smollm2-tools",
        "embedding_model": "minilm",
    },
    "LiteLLM": {
        "base_url": "http://127.0.0.1:18085/v1",
        "server_version": "1.108.22",
        "api_key": "sk-local-test",
        "model": "smollm2",
        "embedding_model": "minilm",
        "rerank_model": "reranker",
    },
    "vLLM": {
        "base_url": "http://127.0.0.1:18090/v1",
        "server_version": "0.32.0",
        "model": "smol",
    },
}


# Each server has two runs. The agents' is apart, so that a small context does not lower a score.
USUAL_RUN: dict[str, Any] = {"probes": "all", "timeout": 120}
AGENTS_RUN: dict[str, Any] = {"probes": AGENTS, "timeout": 300}


def report_of(name: str, options: dict[str, Any], path: Path, is_kept: bool) -> Report:
    if not (is_kept and path.exists()):
        config = Config(name=name, allow_inference=True, **options, **SERVERS[name])
        reporting.save(run_checks(config), path)
    report = reporting.load(path)
    if not report.complete:
        sys.exit(f"{path.name} is incomplete ({report.why_incomplete}); check that server again")
    return report


def agents_table(reports: dict[str, Report]) -> str:
    rows = [["Agent", *reports]]
    for agent in AGENTS:
        found = [capabilities(report, agent)[agent] for report in reports.values()]
        rows.append([agent, *(f"{one.verdict}: {one.condition}".strip(": ") for one in found)])
    return "\n".join(markup.table(rows))


def write_page(usual: dict[str, Report], agents: dict[str, Report]) -> None:
    introduction, _, _ = PAGE.read_text(encoding="utf-8").partition(MARK)
    tables = render_matrix(build_matrix(list(usual.items())), "markdown").rstrip()
    page = f"{introduction}{MARK}\n\n{tables}\n\n## Coding agents\n\n{agents_table(agents)}\n"
    PAGE.write_text(page, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the table of docs/compatibility.md.")
    parser.add_argument("folder", type=Path, help="where the JSON reports are kept")
    parser.add_argument("--only", choices=SERVERS, help="check this server, and keep the others")
    parser.add_argument("--render", action="store_true", help="check none, and keep all")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    usual, agents = {}, {}
    for name in SERVERS:
        is_kept = args.render or args.only not in (None, name)
        path = args.folder / f"{name.lower()}.json"
        usual[name] = report_of(name, USUAL_RUN, path, is_kept)
        agents[name] = report_of(name, AGENTS_RUN, path.with_stem(f"{path.stem}-agents"), is_kept)
    write_page(usual, agents)


if __name__ == "__main__":
    main()
