"""Run the real client against a built-in mock on loopback. No key or network is needed."""

from __future__ import annotations

import argparse
from contextlib import ExitStack
from dataclasses import replace

from ..common.errors import InputError
from ..config.endpoint import fingerprint
from ..mock import MockServer, faults
from ..mock.models import MODELS
from ..report.model import Target
from .check import check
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
        help="put a gateway with eight defects in front, and find whose each is",
    )
    add("--fixed", action="store_true", help="with --gateway: the same gateway without its defects")
    add(
        "--allow-inference", action="store_true", help=argparse.SUPPRESS
    )  # implied: the mock is free
    add_probe_arguments(parser, default="core, and what shows the fault")
    add_limit_arguments(parser)
    add_gate_arguments(parser)
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.fixed and (args.fault or not args.gateway):
        raise InputError("--fixed goes with --gateway, and not with --fault")
    broken = list(faults.BROKEN if args.broken else ())
    with ExitStack() as stack:
        mock = stack.enter_context(
            MockServer(broken if args.gateway else broken + args.fault, api_key=_KEY)
        )
        chosen, urls = args.fault, {"base_url": mock.base_url}
        if args.gateway:
            from ..mock.gateway import DEFECTS, MockGateway

            chosen = chosen or DEFECTS
            gateway = stack.enter_context(MockGateway(mock.base_url, () if args.fixed else chosen))
            urls = {
                "base_url": gateway.base_url,
                "upstream_url": mock.base_url,
                "upstream_api_key": _KEY,
            }
        probes = args.probes
        if probes is None:
            probes = ["core", *(probe for name in chosen for probe in faults.lookup(name).probes)]
        media = {
            kind: model
            for kind, model in MODELS.items()
            if kind not in ("chat", "embedding", "rerank")
        }
        fixed = {
            **urls,
            "api_key": _KEY,
            "probes": probes,
            "allow_inference": True,
            "model": MODELS["chat"],
            "embedding_model": MODELS["embedding"],
            "rerank_model": MODELS["rerank"],
            "media_models": media,
        }
        return check(config_from(args, fixed), args, _as_demo)


def _as_demo(target: Target) -> Target:
    """The port differs on every run, and two demos should be comparable."""
    return replace(
        target, origin=_ORIGIN, fingerprint=fingerprint(_ORIGIN, target.model), other_models={}
    )
