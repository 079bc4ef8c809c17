"""Time to a verdict: on the mock at 200 ms a request, beside the peers, and on llama-server."""

from __future__ import annotations

import json
import os
import shlex
import shutil
from collections.abc import Iterator

from harness import MODEL, VERDICT, Failed, Lab, MockServer, Row, aimed_at, medians, run

_DELAY = 0.2
_ALL = "`--probes all` at 200 ms a request"
_ANY_EXIT = range(256)  # a peer's exit codes are its own affair; the mock's log shows that it ran


def all_probes(lab: Lab) -> Iterator[Row]:
    others = ["--embedding-model", "mock-embedding", "--rerank-model", "mock-rerank"]
    with MockServer(delay=_DELAY) as mock:
        command = [*lab.zipapp, "check", *aimed_at(mock.base_url), *others, "--probes", "all"]
        (ours,) = medians([command], lab.options.runs)
        requests = len(mock.requests) // lab.options.runs
    yield Row(_ALL, "under 5.4 s", f"{ours:.2f} s for {requests} requests", ours < 5.4)

    target = "at least 7x sooner than llmprobe"
    if llmprobe := lab.options.llmprobe:
        version = run([llmprobe, "--version"], home=lab.folder).output.split()[-1]
        lab.notes.append(f"llmprobe {version} ran once, with `--full --no-bench --no-save`.")
        command = [llmprobe, *"{base_url} --model {model} --full --no-bench --no-save".split()]
        theirs, said = _peer(lab, command)
        yield Row(_ALL, target, f"{theirs / ours:.1f}x (llmprobe: {said})", theirs / ours >= 7)
    else:
        lab.notes.append("llmprobe was not found; see `--llmprobe`.")
        yield Row(_ALL, target, "llmprobe is not installed", None)

    if lab.options.octest:
        lab.notes.append("octest ran once.")
        theirs, said = _peer(lab, shlex.split(lab.options.octest))
        yield Row(_ALL, "none; beside octest", f"{theirs / ours:.1f}x (octest: {said})", None)
    else:
        lab.notes.append("octest was not measured; see `--octest`.")


def _peer(lab: Lab, template: list[str]) -> tuple[float, str]:
    with MockServer(delay=_DELAY) as mock:
        program, *words = (
            word.replace("{base_url}", mock.base_url).replace("{model}", MODEL) for word in template
        )
        seconds = run(
            [os.path.abspath(shutil.which(program) or program), *words], _ANY_EXIT, lab.folder
        ).seconds
    if not mock.requests:
        raise Failed(f"{os.path.basename(program)} sent the mock nothing")
    return seconds, f"{seconds:.1f} s for {len(mock.requests)} requests"


def core_probes(lab: Lab) -> Iterator[Row]:
    with MockServer(delay=_DELAY) as mock:
        command = [*lab.zipapp, "check", *aimed_at(mock.base_url), "--probes", "core"]
        wide, narrow = medians([command, [*command, "--concurrency", "1"]], lab.options.runs)
    result = f"{narrow / wide:.2f}x ({wide:.2f} s and {narrow:.2f} s)"
    target = "at least 1.5x sooner than with `--concurrency 1`"
    yield Row("`--probes core` at 200 ms a request", target, result, narrow / wide >= 1.5)


def llama(lab: Lab) -> Iterator[Row]:
    measure, target = "`--probes all` on llama-server, 135M model", "under 90 s"
    server = json.loads(os.environ.get("LLM_HANDSHAKE_LIVE") or "{}").get("llama-tools")
    if not server:
        yield Row(measure, target, "`LLM_HANDSHAKE_LIVE` has no `llama-tools`", None)
        return
    aim = aimed_at(server["base_url"], server["model"])
    seconds, output = run(
        [*lab.zipapp, "check", *aim, "--probes", "all", "--format", "json"], VERDICT
    )
    report = json.loads(output)
    findings = (finding for result in report["results"] for finding in result["findings"])
    if stop := next(
        (f["code"] for f in findings if f["cause"] == "setup" and f["severity"] == "fail"), None
    ):
        raise Failed(f"the run stopped early, after {stop}")
    lab.notes.append(f"The real server, {server.get('version', 'llama-server')}, was checked once.")
    yield Row(
        measure,
        target,
        f"{seconds:.1f} s for {report['totals']['requests']} requests",
        seconds < 90,
    )
