"""Every API that the tool knows, and through them every probe and rule.

A registered package has `api.APIS` and `probes.PROBES`. Any of its modules that declares rules
has a `TOPIC`.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Collection
from functools import cache
from importlib import import_module
from types import ModuleType

from ..findings.rule import Rule, Topic
from ..probes.probe import Probe
from ..report.model import AGENTS
from ..wire.api import Api

# In the order in which their probes run.
PACKAGES = (
    "apis.models",
    "dialects.chat",
    "apis.embeddings",
    "apis.rerank",
    "apis.completions",
    "dialects.responses",
    "dialects.messages",
    "apis.media",
    "apis.routes",
)
# The common rules, in the order in which a reply meets them.
_COMMON_RULES = (
    "rules.http",
    "rules.errors",
    "rules.shapes",
    "rules.turn",
    "rules.request",
    "rules.run",
)


def _load(name: str) -> ModuleType:
    return import_module(f"..{name}", __package__)


@cache
def all_apis() -> tuple[Api, ...]:
    return tuple(api for package in PACKAGES for api in _load(f"{package}.api").APIS)


@cache
def all_probes() -> tuple[Probe, ...]:
    probes = [probe for package in PACKAGES for probe in _load(f"{package}.probes").PROBES]
    return tuple(sorted(probes, key=lambda probe: probe.stage))


def agent_probes(names: Collection[str] = AGENTS) -> list[Probe]:
    """Those of the named agents. They are not in `all_probes`, so that they load only by name."""
    return [_load("agents.loop").probe_of(name) for name in AGENTS if name in names]


@cache
def all_topics() -> tuple[Topic, ...]:
    """The common rules first, and then those of each API."""
    topics: list[Topic] = []
    for name in (*_COMMON_RULES, *PACKAGES):
        own = [module.TOPIC for module in _modules_in(name) if hasattr(module, "TOPIC")]
        topics += sorted(own, key=lambda topic: topic.order)
    return tuple(topics)


@cache
def all_rules() -> dict[str, Rule]:
    return {rule.code: rule for topic in all_topics() for rule in topic.rules}


def _modules_in(name: str) -> list[ModuleType]:
    """The modules of a package, or else the one module of this name."""
    module = _load(name)
    if not hasattr(module, "__path__"):
        return [module]
    names = [f"{name}.{found.name}" for found in pkgutil.iter_modules(module.__path__)]
    return [inner for each in names for inner in _modules_in(each)]
