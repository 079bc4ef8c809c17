"""Serve a mock of OpenAI's API on loopback until interrupted, healthy or with the faults named."""

from __future__ import annotations

import argparse
import sys
import time

from ..common.errors import EXIT_OK
from ..mock import MockServer, faults


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--port",
        type=int,
        default=0,
        metavar="N",
        help="the port on 127.0.0.1 (default: any free one)",
    )
    add(
        "--fault",
        action="append",
        default=[],
        metavar="NAME",
        help="give it this fault; repeat for several",
    )
    add(
        "--list-faults",
        action="store_true",
        help="list the faults and the findings that they raise, and exit",
    )
    add("--delay-ms", type=float, default=0, metavar="MS", help="wait this long before each reply")
    add(
        "--token-delay-ms",
        type=float,
        default=0,
        metavar="MS",
        help="take this long over each token",
    )
    add(
        "--slots",
        type=int,
        metavar="N",
        help="generate at most N replies at once, and queue the rest",
    )
    add(
        "--thinking",
        type=int,
        default=0,
        metavar="N",
        help="spend N tokens on reasoning before each answer",
    )


def run(args: argparse.Namespace) -> int:
    if args.list_faults:
        print(faults.listing())
        return EXIT_OK
    delay = args.delay_ms / 1000
    token_delay = args.token_delay_ms / 1000
    with MockServer(args.fault, args.port, delay, token_delay, args.slots, args.thinking) as mock:
        print(mock.base_url, flush=True)
        print(
            "Serving mock-chat, mock-embedding and mock-rerank. Stop with Ctrl-C.", file=sys.stderr
        )
        while True:
            time.sleep(3600)  # unlike waiting on a lock, this can be interrupted on Windows
