"""The probes that `--probes` selects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..apis.models.probes import LIST_PROBE
from ..common.errors import InputError, unknown
from ..config import Config, model_flag
from ..dialects.chat.suite import SUITE
from ..probes import core
from ..probes.json_mode import with_json_mode
from ..probes.probe import Probe
from ..report.model import AGENTS
from .registry import agent_probes, all_probes

# These groups take whatever the named models allow. Any other group needs all of its models.
_OPEN_GROUPS = ("all", "media", "limits")
_GROUPS_WITH_FALLBACK = ("core", "app")  # they have a schema, and no probe of JSON mode
_KEY = "a key in place of --no-auth"


class Selection(NamedTuple):
    probes: tuple[Probe, ...]
    left_out: dict[str, list[str]]  # what is missing, and the probes that it would add


def groups(probes: Sequence[Probe]) -> dict[str, list[Probe]]:
    members: dict[str, list[Probe]] = {}
    for probe in probes:
        for group in probe.groups:
            members.setdefault(group, []).append(probe)
    members["all"] = [probe for probe in probes if not probe.opt_in]
    return members


def by_name(probes: Sequence[Probe]) -> dict[str, list[Probe]]:
    """What each name of a probe or a group stands for."""
    return {probe.name: [probe] for probe in probes} | groups(probes)


def select(config: Config) -> Selection:
    if not config.requests:
        return _named_probes(config)
    from .user_requests import user_probes  # it loads every API

    named = _named_probes(config) if config.probes else Selection((), {})
    return named._replace(probes=(*named.probes, *user_probes(config)))


def _named_probes(config: Config) -> Selection:
    if not config.probes:
        raise InputError("--probes names no probe; try core")
    known = _candidates(config.probes)
    members = by_name(known)
    chosen: set[str] = set()
    left_out: dict[str, list[str]] = {}
    for name in config.probes:
        if name not in members:
            raise unknown("probe or group", name, members, "llm-handshake explain lists them")
        for probe in members[name]:
            missing = _missing(config, probe)
            if missing is None:
                chosen.add(probe.name)
            elif _may_leave_out(name, probe, missing):
                left_out.setdefault(missing, []).append(probe.name)
            else:
                raise InputError(f"{name} needs {missing}")
    if not chosen:
        raise InputError(f"{config.probes[0]} needs a model, such as {next(iter(left_out))}")
    probes = [probe for probe in known if probe.name in chosen]
    if any(group in config.probes for group in _GROUPS_WITH_FALLBACK):
        probes = with_json_mode(SUITE, probes)
    return Selection(_share_steps(probes), left_out)


def _candidates(names: Sequence[str]) -> Sequence[Probe]:
    """The handshake starts sooner if it does not load the other probes."""
    handshake = [LIST_PROBE, *core.probes(SUITE)]
    if {"core", *AGENTS, *(probe.name for probe in handshake)}.issuperset(names):
        return [*handshake, *agent_probes(names)]
    return [*all_probes(), *agent_probes(names)]


def _missing(config: Config, probe: Probe) -> str | None:
    """What the user must add before the probe can run."""
    for step in probe.all_steps:
        if step.model and step.model not in config.models:
            return model_flag(step.model)
    if probe.needs_key and config.api_key is None:
        return _KEY
    return None


def _may_leave_out(name: str, probe: Probe, missing: str) -> bool:
    is_group = name != probe.name
    return name in _OPEN_GROUPS or (is_group and missing == _KEY)


def _share_steps(probes: list[Probe]) -> tuple[Probe, ...]:
    """A probe does not send its own step if another probe's step gives the same evidence."""
    sent = {step.name for probe in probes for step in probe.steps}
    shared = []
    for probe in probes:
        if probe.instead and probe.script and probe.instead.name in sent:
            script = probe.script.with_step(probe.steps[0], probe.instead)
            probe = probe._replace(steps=(), script=script)
        shared.append(probe)
    return tuple(shared)
