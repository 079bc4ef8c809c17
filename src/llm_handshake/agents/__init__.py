"""Profiles of coding agents: what each sends, what it needs, and what it recovers from.

Each agent has a module of data. `loop` makes a probe of it, and `effects` says what each finding
of that probe does to the agent. `python scripts/measure_clients/agents` holds the data to the real
programs. Nothing here is imported until an agent is named.
"""
