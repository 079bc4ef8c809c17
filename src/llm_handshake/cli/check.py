"""Probe an endpoint and report what will break. Without --probes, only fetch its model list."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import replace

from ..config import Config
from ..engine.plan import build_plan, require_consent
from ..engine.run import Interrupted, run_plan, settings_of, target_of
from ..report.model import Target
from .for_clients import client_settings
from .help_layout import RUN_FLAGS, show_first
from .options import add_run_arguments, config_from
from .output import Delivery, add_gate_arguments, add_output_arguments
from .progress import live_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_arguments(parser)
    add_gate_arguments(parser)
    add_output_arguments(parser)
    show_first(parser, [*RUN_FLAGS, "--output", "--baseline", "--verbose"])


def run(args: argparse.Namespace) -> int:
    return check(config_from(args, client_settings(args)), args)


def check(
    config: Config,
    args: argparse.Namespace,
    relabel: Callable[[Target], Target] = lambda same: same,
) -> int:
    """Runs the probes, writes the reports and gives the exit code. `demo` relabels the target."""
    plan = build_plan(config)
    require_consent(plan)
    delivery = Delivery(args)
    probe_names = [probe.name for probe in plan.probes]
    delivery.expect(probe_names, relabel(target_of(config)), settings_of(config))
    try:
        with live_progress() as progress:
            report = run_plan(plan, progress)
    except Interrupted as interruption:
        report = interruption.report
    return delivery.finish(replace(report, target=relabel(report.target)))
