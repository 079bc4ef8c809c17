"""The common probes have their plain names in Chat Completions."""

from ...probes.suite import Suite
from .api import CHAT

SUITE = Suite(CHAT)
