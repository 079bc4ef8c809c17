"""Arranges `--help` so that its first screen has what most users need."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from ..catalogue.group_summaries import GROUP_SUMMARIES

# What most runs of `plan` and `check` start with.
RUN_FLAGS = (
    "--base-url",
    "--model",
    "--api-key-env",
    "--no-auth",
    "--probes",
    "--for",
    "--request",
    "--allow-inference",
)


class Formatter(argparse.HelpFormatter):
    """Leaves a description as it is if it has several lines, as a table or an example does."""

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        if "\n" not in text:
            return super()._fill_text(text, width, indent)
        return "\n".join(indent + line for line in text.splitlines())


def show_first(parser: argparse.ArgumentParser, flags: Sequence[str]) -> None:
    """Moves these options to the top, and lists the groups of probes below them."""
    actions = [parser._option_string_actions[flag] for flag in flags]
    # argparse has no public way to move an option or a section.
    others = list(parser._action_groups)
    for section in others:
        section._group_actions[:] = [one for one in section._group_actions if one not in actions]
    everyday = parser.add_argument_group("everyday options")
    everyday._group_actions.extend(actions)
    groups = parser.add_argument_group("groups for --probes", _group_table())
    parser._action_groups[:] = [everyday, groups, *others]


def _group_table() -> str:
    rows = [f"{name:<22}{summary}" for name, summary in GROUP_SUMMARIES.items()]
    return "\n".join([*rows, "To list the probes of a group: llm-handshake explain GROUP"])
