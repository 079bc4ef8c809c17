"""Coding agents: what each sends, and what it makes of a reply.

An agent's verdict does not come from a list of faults. Its loop is played through:

1. A module for each agent holds its requests, and `readers` takes a reply as that agent does.
2. `loop` sends the `steps`. The second carries the first reply as the agent would send it back.
3. `outcome` asks whether that gave one call that the agent can run, and then the whole answer.
4. `effects` names each cause with the finding that explains it. The other findings become notes.

`python scripts/measure_clients/agents` holds all this to the real programs. Nothing here is
imported until an agent is named.
"""
