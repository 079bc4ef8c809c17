"""Start, find and stop detached server processes."""

from __future__ import annotations

import fcntl
import http.client
import os
import signal
import socket
import subprocess
import time
from contextlib import closing, suppress

from install import Failure, say, tail
from servers import HOST, Server, create_ollama_models, environment, prepare

START_SECONDS = 180
STOP_SECONDS = 10


def running_pid(server: Server) -> int | None:
    """A server locks its pid file while it runs, so a stale file never names another process."""
    with suppress(FileNotFoundError), open(server.folder / "pid") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(file.read() or 0) or None
    return None


def is_healthy(server: Server) -> bool:
    try:
        with closing(http.client.HTTPConnection(HOST, server.port, timeout=5)) as connection:
            connection.request("GET", server.health)
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False


def require_free_port(server: Server) -> None:
    """Without this, another program on the port could pass the health check."""
    try:
        socket.create_server((HOST, server.port)).close()
    except OSError as error:
        raise Failure(
            f"cannot start {server.name} on port {server.port}: {error.strerror}"
        ) from error


def spawn(server: Server) -> None:
    server.folder.mkdir(parents=True, exist_ok=True)
    command = prepare(server)
    with open(server.folder / "pid", "w") as pid_file, open(server.folder / "log", "w") as log:
        fcntl.flock(pid_file, fcntl.LOCK_EX)
        process = subprocess.Popen(
            command,
            cwd=server.folder,
            env=environment(server),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[pid_file.fileno()],
            start_new_session=True,
        )
        pid_file.write(str(process.pid))


def wait_until_healthy(server: Server) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not is_healthy(server):
        alive = running_pid(server)
        if not alive or time.monotonic() > deadline:
            problem = f"was not healthy after {START_SECONDS} s" if alive else "exited"
            log = server.folder / "log"
            ending = tail(log.read_text(errors="replace"))
            raise Failure(f"{server.name} {problem}. The end of {log}:\n{ending}")
        time.sleep(0.2)


def start(server: Server) -> None:
    """Start a stopped server and wait until it answers. A failed start leaves nothing running."""
    require_free_port(server)
    say(f"starting {server.name}")
    try:
        spawn(server)
        wait_until_healthy(server)
        if server.program == "ollama":
            create_ollama_models(server)
    except BaseException:
        stop(server)
        raise


def stop(server: Server) -> None:
    pid = running_pid(server)
    if not pid:
        return
    say(f"stopping {server.name}")
    for request in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.killpg(pid, request)  # the whole group: Ollama runs each model in a child process
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            if not running_pid(server):
                return
            time.sleep(0.1)
    raise Failure(f"{server.name} (process {pid}) did not stop")
