"""A correct OpenAI server on loopback.

Its faults are in `mock.faults`, and a gateway to put in front of it is in `mock.gateway`.
"""

from .server import MockServer

__all__ = ["MockServer"]
