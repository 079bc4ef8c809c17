"""Reads the recorded traffic: a folder of HAR files for each provider, or a tar archive of them."""

import functools
import os
import tarfile
import unittest
from pathlib import Path, PurePosixPath

from llm_handshake import inspect_capture

needs_traffic = unittest.skipUnless(os.environ.get("RECORDED_TRAFFIC"), "needs RECORDED_TRAFFIC")


@functools.cache
def _all_files():
    """The content of each HAR file, by its path."""
    root = Path(os.environ["RECORDED_TRAFFIC"])
    if root.is_dir():
        return {path: path.read_bytes() for path in root.glob("*/*.har")}
    with tarfile.open(root) as archive:
        return {
            PurePosixPath(member.name): archive.extractfile(member).read()
            for member in archive
            if member.isfile() and member.name.endswith(".har")
        }


def files(provider):
    """The content of each of a provider's HAR files, by its name."""
    found = {path.name: data for path, data in _all_files().items() if path.parent.name == provider}
    if not found:
        raise FileNotFoundError(f"RECORDED_TRAFFIC has no HAR file in a folder named {provider}")
    return dict(sorted(found.items()))


@functools.cache
def results(provider):
    """The result of each of a provider's exchanges. Its `probe` is the file's name and #entry."""
    reports = (inspect_capture(data, name=name) for name, data in files(provider).items())
    return [result for report in reports for result in report.results]


def server_findings(provider):
    """(exchange's name, finding) for each finding that blames the server."""
    return [
        (result.probe, finding)
        for result in results(provider)
        for finding in result.findings
        if finding.cause == "server"
    ]
