"""What a probe is. It obtains evidence, and the rules judge that.

Each reply meets the rules of its API, so most probes are only a step. A probe that needs more
has a script: a generator that yields a step, receives the reply to it, and at the end returns
its findings.

    def second_turn(first: Step, template: Step) -> Run:
        call = yield first
        reply = yield completed(template, call)
        return check_result_arrived(reply)

A fixed step is sent when the plan says so, and yielding it only waits for its reply. A template
is sent when it is yielded. A step that was not sent gives an empty reply.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable
from enum import IntEnum
from typing import NamedTuple

from ..config import Config
from ..findings.rule import Found
from ..report.model import Agent, Result
from ..wire.reply import Reply
from .step import Step

Run = Generator[Step, Reply, Iterable[Found]]


class Script(NamedTuple):
    function: Callable[..., Run]
    steps: dict[str, Step]  # the function's arguments

    def start(self) -> Run:
        return self.function(**self.steps)

    def with_step(self, old: Step, new: Step) -> Script:
        steps = {role: new if step is old else step for role, step in self.steps.items()}
        return Script(self.function, steps)

    def run_on(self, reply_to: Callable[[Step], Reply]) -> list[Found]:
        """The findings for replies that are all there already."""
        run = self.start()
        try:
            step = next(run)
            while True:
                step = run.send(reply_to(step))
        except StopIteration as end:
            return list(end.value)


def script(function: Callable[..., Run], /, **steps: Step) -> Script:
    return Script(function, steps)


def compare(check: Callable[..., Iterable[Found]], /, **steps: Step) -> Script:
    """A script that waits for the replies, and passes each to `check` under its name."""

    def wait_and_check(**steps: Step) -> Run:
        replies = {}
        for role, step in steps.items():
            replies[role] = yield step
        return check(**replies)

    return Script(wait_and_check, steps)


class Stage(IntEnum):
    """When a probe runs. What is most likely to take a server down goes late."""

    FIRST = 0
    USUAL = 1
    LATE = 2  # such as requests for the server's tool parser
    LAST = 3  # such as a client that leaves


class StepReplies(NamedTuple):
    """What the run got for one step. The other replies are by the name that findings give them."""

    last: Reply  # the one that counts
    minimal: dict[str, Reply]  # for each cause of a refusal, to the smallest request that has it
    waited_out: dict[str, Reply]  # those that asked for a wait, after which the run went on


class Probe(NamedTuple):
    name: str
    area: str  # what reports list it under: "chat", "tools", ...
    summary: str
    steps: tuple[Step, ...]
    groups: tuple[str, ...] = ()
    script: Script | None = None
    needs: tuple[str, ...] = ()  # it is skipped if one of these probes got no usable reply
    unless: tuple[str, ...] = ()  # like `needs`, but it still runs if that probe was skipped
    instead: Step | None = None  # if another probe sends this, it replaces our only step
    opt_in: bool = False  # not part of `all`
    # Its verdict is read without the other probes, so it keeps the exact cause that it found.
    stands_alone: bool = False
    # For a request of the user's: where it came from, and sentences on what we changed in it.
    file: str = ""
    changes: tuple[str, ...] = ()
    needs_key: bool = False
    stage: Stage = Stage.USUAL
    measure: Callable[[list[Reply]], dict[str, float]] | None = None  # metrics; never gating
    # The capabilities that it gives evidence of. The first is what its request adds.
    exercises: tuple[str, ...] = ()
    # For a coding agent's own probe. `interpret` gets the replies by step, and gives the findings
    # as the agent meets them. `describe` gives what the report says of the agent.
    interpret: Callable[[list[Found], dict[str, StepReplies]], list[Found]] | None = None
    describe: Callable[[Result, Config], Agent] | None = None

    @property
    def borrowed(self) -> tuple[Step, ...]:
        """The other probes' steps that its script reads. Their findings stay with those probes."""
        if self.script is None:
            return ()
        own = {step.name for step in self.steps}
        used = {step.name: step for step in self.script.steps.values()}
        return tuple(step for name, step in used.items() if name not in own)

    @property
    def only_if(self) -> str:
        """Its condition, if all of its own steps have one. Else it is empty."""
        if self.steps and all(step.only_if for step in self.steps):
            return self.steps[0].only_if
        return ""

    @property
    def all_steps(self) -> tuple[Step, ...]:
        return self.steps + self.borrowed
