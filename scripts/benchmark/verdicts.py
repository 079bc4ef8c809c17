"""Time to a verdict: on the mock beside the peers, on a thinking mock, and on llama-server."""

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
    target = "under 3.7 s, with at most 130 requests"
    yield Row(_ALL, target, f"{ours:.2f} s for {requests} requests", ours < 3.7 and requests <= 130)

    target = "at least 12x sooner than llmprobe"
    llmprobe = lab.options.llmprobe
    if llmprobe:
        version = run([llmprobe, "--version"], home=lab.folder).output.split()[-1]
        lab.notes.append(f"llmprobe {version} ran once, with `--full --no-bench --no-save`.")
        command = [llmprobe, *"{base_url} --model {model} --full --no-bench --no-save".split()]
        theirs, said = _peer(lab, command)
        yield Row(_ALL, target, f"{theirs / ours:.1f}x (llmprobe: {said})", theirs / ours >= 12)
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


def thinking(lab: Lab) -> Iterator[Row]:
    lab.notes.append(
        "The thinking mock is `--thinking 400 --token-delay-ms 16 --delay-ms 300`. "
        "Each of its rows was measured once."
    )
    for group, most in (("all", 60), ("app", 30)):
        with MockServer(thinking=400, token_delay=0.016, delay=0.3) as mock:
            yield _first_run(lab, "a thinking mock", aimed_at(mock.base_url), group, most)


def llama(lab: Lab) -> Iterator[Row]:
    name = "llama-server, 135M model"
    server = json.loads(os.environ.get("LLM_HANDSHAKE_LIVE") or "{}").get("llama-tools")
    if not server:
        yield Row(name, "", "`LLM_HANDSHAKE_LIVE` has no `llama-tools`", None)
        return
    version = server.get("version", "llama-server")
    lab.notes.append(f"The real server, {version}, was checked once with each group, `app` first.")
    for group, most in (("app", 25), ("all", 90)):
        yield _first_run(lab, name, aimed_at(server["base_url"], server["model"]), group, most)


def _first_run(lab: Lab, server: str, aim: list[str], group: str, most: int) -> Row:
    """One check with no tuning option. It must lose no probe to be timed."""
    command = [*lab.zipapp, "check", *aim, "--probes", group, "--format", "json"]
    seconds, output = run(command, VERDICT)
    report = json.loads(output)
    if not report["complete"]:
        raise Failed(f"the run is incomplete: {report['stopped']}")
    for result in report["results"]:
        for finding in result["findings"]:
            if finding["cause"] == "setup" and finding["severity"] == "fail":
                raise Failed(f"{result['probe']} was lost to {finding['code']}")
    result = f"{seconds:.1f} s for {report['totals']['requests']} requests"
    return Row(f"`--probes {group}` on {server}", f"under {most} s", result, seconds < most)
