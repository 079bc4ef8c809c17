"""Set up and run real OpenAI-compatible servers on 127.0.0.1 for the live tests.

commands (no NAME means every server):
  setup [NAME...]           install programs and models
  start [NAME...]           set up, start detached with any upstreams, and print the base URLs
  stop [NAME...]            stop servers
  status [NAME...]          show states, base URLs and versions
  env [NAME...]             print the value of LLM_HANDSHAKE_LIVE for the servers now running
  run [NAME...] -- COMMAND  start, run COMMAND with LLM_HANDSHAKE_LIVE set, then stop what started

Files go in $LLM_HANDSHAKE_SERVERS (default ~/.cache/llm-handshake/servers).
Each server's log is run/NAME/log in that folder.
Needs micromamba, and nginx for the two nginx servers.

Exit status: 0 success, 1 failure, 2 bad usage, 3 a model cannot be downloaded.
Once its servers are up, `run` exits with the status of COMMAND.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import launch
from install import Failure, cache_lock, install, say
from servers import SERVERS, Server, version, with_upstreams


def setup(servers: list[Server]) -> None:
    install(
        part for server in with_upstreams(servers) for part in (server.program, *server.weights)
    )


def start_missing(servers: list[Server]) -> ExitStack:
    """Start those that are not running. They stop when the result is closed, or a start fails."""
    setup(servers)
    with cache_lock(), ExitStack() as started:
        for server in with_upstreams(servers):
            if launch.running_pid(server):
                launch.wait_until_healthy(server)
            else:
                launch.start(server)
                started.callback(launch.stop, server)
        return started.pop_all()


def start(servers: list[Server]) -> None:
    start_missing(servers)
    status(with_upstreams(servers))


def stop(servers: list[Server]) -> None:
    for server in reversed(servers):
        launch.stop(server)


def state(server: Server) -> str:
    if not launch.running_pid(server):
        return "stopped"
    # A gateway's own health check passes even when the servers behind it are gone.
    healthy = all(
        launch.running_pid(each) and launch.is_healthy(each) for each in with_upstreams([server])
    )
    return "running" if healthy else "unhealthy"


def status(servers: list[Server]) -> None:
    for server in servers:
        now = state(server)
        release = "" if now == "stopped" else version(server)
        print(f"{server.name:17} {now:10} {server.base_url}  {server.model:14} {release}".rstrip())


def describe(servers: list[Server]) -> str:
    live = {}
    for server in servers:
        key = {"api_key": server.api_key} if server.api_key else {}
        live[server.name] = {
            "base_url": server.base_url,
            "model": server.model,
            **key,
            "version": version(server),
        }
    return json.dumps(live)


def env(servers: list[Server]) -> None:
    print(describe([server for server in servers if state(server) == "running"]))


def run(servers: list[Server], command: list[str]) -> int:
    with start_missing(servers):
        code = subprocess.call(command, env={**os.environ, "LLM_HANDSHAKE_LIVE": describe(servers)})
    return code if code >= 0 else 128 - code  # a signal, numbered as shells do


ACTIONS = {"setup": setup, "start": start, "stop": stop, "status": status, "env": env}


def parse(words: list[str]) -> tuple[str, list[Server], list[str]]:
    parser = argparse.ArgumentParser(
        prog="python scripts/real_servers",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("action", choices=[*ACTIONS, "run"])
    parser.add_argument("names", nargs="*", default=[], metavar="NAME", help=", ".join(SERVERS))
    split = words.index("--") if "--" in words else len(words)
    args, command = parser.parse_args(words[:split]), words[split + 1 :]
    for name in args.names:
        if name not in SERVERS:
            parser.error(f"unknown server {name!r}; choose from {', '.join(SERVERS)}")
    if (args.action == "run") != bool(command):
        parser.error(
            "`run` needs `-- COMMAND`" if args.action == "run" else "only `run` takes `-- COMMAND`"
        )
    return (
        args.action,
        [server for name, server in SERVERS.items() if name in args.names or not args.names],
        command,
    )


def main() -> int:
    action, servers, command = parse(sys.argv[1:])
    # A cancelled CI job sends SIGTERM; exiting by exception lets `run` stop its servers.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        if action == "run":
            return run(servers, command)
        ACTIONS[action](servers)
    except (Failure, OSError) as error:
        say(f"error: {error}")
        return error.status if isinstance(error, Failure) else 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
