"""Runs the user's command. It keeps the terminal, and it decides what a signal does."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from ...common.errors import InputError
from ...http.listener import HOST

# A terminal sends these to the command too. Windows has only some of the signals.
_FROM_TERMINAL = ("SIGINT", "SIGQUIT", "SIGBREAK")
_FROM_OTHERS = ("SIGTERM", "SIGHUP")


def environment_for(base_url: str) -> dict[str, str]:
    environment = dict(os.environ)
    environment["OPENAI_BASE_URL"] = environment["OPENAI_API_BASE"] = base_url
    environment["ANTHROPIC_BASE_URL"] = base_url.removesuffix("/v1")  # its SDKs add that
    # A proxy on another machine could not reach us.
    if any(name.lower() in ("http_proxy", "all_proxy") for name in environment):
        exempt = environment.get("no_proxy") or environment.get("NO_PROXY")
        if exempt != "*":
            exempt = f"{exempt},{HOST}" if exempt else HOST
        environment["no_proxy"] = environment["NO_PROXY"] = exempt
    return environment


def run_application(command: Sequence[str], base_url: str) -> int:
    """The command's exit status, or minus the signal that ended it."""
    try:
        process = subprocess.Popen(command, env=environment_for(base_url), close_fds=False)
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None

    def pass_on(number: int) -> None:
        if signal.Signals(number).name in _FROM_OTHERS or not _has_terminal():
            process.send_signal(number)

    with handling((*_FROM_TERMINAL, *_FROM_OTHERS), pass_on):
        return process.wait()


def describe_failure(status: int) -> str:
    """Ends a sentence about the command. Empty if it succeeded."""
    if status < 0:
        return f"was ended by signal {-status}"
    return f"exited with status {status}" if status else ""


@contextmanager
def handling(names: Iterable[str], handler: Callable[[int], object]) -> Iterator[None]:
    """Sends the signals of these names to `handler`, while the block runs."""
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    earlier = [signal.signal(number, lambda got, _: handler(got)) for number in numbers]
    try:
        yield
    finally:
        for number, its_handler in zip(numbers, earlier, strict=True):
            signal.signal(number, its_handler)


def _has_terminal() -> bool:
    """Whether we are in a terminal's foreground, where Ctrl-C goes to the whole process group."""
    if os.name == "nt":
        return True
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
