"""Run the real client against a built-in mock on loopback. No key or network is needed."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from ..common.errors import InputError
from ..config.endpoint import fingerprint
from ..mock import MockServer, faults
from ..mock.models import MODELS
from ..report.model import Target
from .check import check
from .for_clients import needed_probes, with_agents
from .options import add_limit_arguments, add_probe_arguments, config_from
from .output import add_gate_arguments, add_output_arguments

_KEY = "sk-demo-0000"
_ORIGIN = "the built-in mock"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the mock").add_argument
    add("--broken", action="store_true", help="give it three common faults")
    add(
        "--fault",
        action="append",
        default=[],
        metavar="NAME",
        help="give it this fault; see mock-server --list-faults",
    )
    add(
        "--gateway",
        action="store_true",
        help="put a gateway with eight defects in front, and find where each fault is",
    )
    add("--fixed", action="store_true", help="with --gateway: the same gateway without its defects")
    # Accepted and not needed: the mock costs nothing.
    add("--allow-inference", action="store_true", help=argparse.SUPPRESS)
    add_probe_arguments(parser, default="core, and what shows the fault")
    add_limit_arguments(parser)
    add_gate_arguments(parser)
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.fixed and (args.fault or not args.gateway):
        raise InputError("--fixed goes with --gateway, and not with --fault")
    with ExitStack() as servers:
        if args.gateway:
            settings = _start_gateway_demo(servers, args)
        else:
            settings = {
                "base_url": _start_mock(servers, args.broken, args.fault),
                "probes": _probes(args, args.fault),
            }
        settings |= _models()
        settings |= {"api_key": _KEY, "allow_inference": True}
        return check(config_from(args, settings), args, _as_demo)


def _start_gateway_demo(servers: ExitStack, args: argparse.Namespace) -> dict[str, object]:
    """Starts the mock with a gateway in front, and gives the Config fields for the pair."""
    from ..mock.gateway import DEFECTS, MockGateway  # the plain demo starts faster without it

    upstream_url = _start_mock(servers, args.broken, [])
    defects = args.fault or DEFECTS
    active_defects = () if args.fixed else defects
    gateway = servers.enter_context(MockGateway(upstream_url, active_defects))
    return {
        "base_url": gateway.base_url,
        "upstream_url": upstream_url,
        "upstream_api_key": _KEY,
        "probes": _probes(args, defects),
    }


def _start_mock(servers: ExitStack, broken: bool, fault_names: Sequence[str]) -> str:
    """Starts the mock, and gives its base URL."""
    if broken:
        fault_names = [*faults.BROKEN, *fault_names]
    return servers.enter_context(MockServer(fault_names, api_key=_KEY)).base_url


def _probes(args: argparse.Namespace, fault_names: Sequence[str]) -> Sequence[str]:
    """--probes if given. Otherwise what --for needs, or core, plus the probes for these faults."""
    if args.probes is not None:
        return with_agents(args)
    probes = needed_probes(args) or ["core"]
    for name in fault_names:
        probes += faults.lookup(name).probes
    return probes


def _models() -> dict[str, object]:
    """The Config fields that name every model of the mock."""
    others = dict(MODELS)
    return {
        "model": others.pop("chat"),
        "embedding_model": others.pop("embedding"),
        "rerank_model": others.pop("rerank"),
        "media_models": others,
    }


def _as_demo(target: Target) -> Target:
    """The port differs on every run, and two demos should be comparable."""
    return replace(
        target, origin=_ORIGIN, fingerprint=fingerprint(_ORIGIN, target.model), other_models={}
    )
