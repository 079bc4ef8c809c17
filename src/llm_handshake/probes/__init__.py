"""The catalogue of probes, and the selection that `--probes` makes from it."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from typing import NamedTuple

from ..common.errors import InputError, unknown
from ..config import Config, model_flag
from . import core
from .probe import Probe

# In the order of a run, with what is likeliest to take a server down late: its tool parser, and a client that leaves.
_TOPICS = (
    "core",
    "conversation",
    "parameters",
    "text",
    "errors",
    "retrieval",
    "completions",
    "responses",
    "agent",
    "rerank_quality",
    "media",
    "routes",
    "delivery",
)
# Groups that take whatever the named models allow. Any other group needs all of its models.
_OPEN_GROUPS = ("all", "media")


class Selection(NamedTuple):
    probes: tuple[Probe, ...]
    left_out: dict[str, list[str]]  # what is missing -> the probes it would add


@cache
def catalogue() -> tuple[Probe, ...]:
    return tuple(
        probe for topic in _TOPICS for probe in import_module(f".{topic}", __name__).PROBES
    )


def groups(probes: tuple[Probe, ...]) -> dict[str, list[Probe]]:
    members: dict[str, list[Probe]] = {}
    for probe in probes:
        for group in probe.groups:
            members.setdefault(group, []).append(probe)
    return {**members, "all": [probe for probe in probes if not probe.opt_in]}


def select(config: Config) -> Selection:
    if not config.probes:
        raise InputError("--probes names no probe; try core")
    only_core = {"core", *(probe.name for probe in core.PROBES)}.issuperset(config.probes)
    known = (
        core.PROBES if only_core else catalogue()
    )  # the handshake does not wait for the rest to load
    by_name = {**{probe.name: [probe] for probe in known}, **groups(known)}
    chosen: set[str] = set()
    left_out: dict[str, list[str]] = {}
    for name in config.probes:
        if name not in by_name:
            raise unknown("probe or group", name, by_name, "llm-handshake explain lists them")
        for probe in by_name[name]:
            if not (missing := _missing(config, probe)):
                chosen.add(probe.name)
            elif name in _OPEN_GROUPS or name != probe.name and missing == _KEY:
                left_out.setdefault(missing, []).append(probe.name)
            else:
                raise InputError(f"{name} needs {missing}")
    if not chosen:
        raise InputError(f"{config.probes[0]} needs a model, such as {next(iter(left_out))}")
    return Selection(_sharing([probe for probe in known if probe.name in chosen]), left_out)


def _sharing(probes: list[Probe]) -> tuple[Probe, ...]:
    sent = [step for probe in probes for step in probe.steps]
    return tuple(
        p._replace(steps=(), borrows=(p.instead, *p.borrows))
        if p.instead and p.instead in sent
        else p
        for p in probes
    )


_KEY = "a key in place of --no-auth"


def _missing(config: Config, probe: Probe) -> str | None:
    kinds = (
        step.model for step in probe.all_steps if step.model and step.model not in config.models
    )
    return next(
        map(model_flag, kinds), _KEY if probe.needs_key and config.api_key is None else None
    )
