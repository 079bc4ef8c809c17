"""Checks against the real servers in LLM_HANDSHAKE_LIVE, which `scripts/real_servers run` sets."""

import json
import os
import unittest

from tests.support import check

SERVERS = json.loads(os.environ.get("LLM_HANDSHAKE_LIVE") or "{}")


def server(name):
    if name not in SERVERS:
        raise unittest.SkipTest(f"{name} is not in LLM_HANDSHAKE_LIVE")
    return SERVERS[name]


def check_live(name, probes, **settings):
    live = server(name)
    # Greedy and unbatched, so that runs repeat. With random sampling, this model can crash
    # llama-server's tool grammar.
    settings |= {"extra_body": {"top_k": 1}, "concurrency": 1}
    settings |= {"model": live["model"], "api_key": live.get("api_key"), "timeout": 90}
    return check(live["base_url"], probes, **settings)
