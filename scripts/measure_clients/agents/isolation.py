"""The real agents run only in a network namespace that has nothing but loopback."""

from __future__ import annotations

import os
import socket
import subprocess
import sys

_MARK = "LLM_HANDSHAKE_ISOLATED"


def isolate() -> None:
    """Starts this program again in a new namespace. It returns only in there."""
    if _MARK not in os.environ:
        command = ["unshare", "--net", "--map-root-user", sys.executable, *sys.argv]
        os.execvpe(command[0], command, os.environ | {_MARK: "1"})
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("the network namespace has more than loopback, so no agent is started")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
