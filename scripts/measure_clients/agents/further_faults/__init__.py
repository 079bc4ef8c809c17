"""Sets of faults that only the agents meet. The mock's catalogue does not have them.

`first` and `second` were written without sight of the profiles, which have since been fitted to
them. `third` was written around wrong verdicts. To test on unseen faults, a new set is needed.

Each folder is one set. It has a module for each agent, with a list FAULTS made with `fault_kit`,
and outcomes.json, with what each real agent did: {AGENT: {FAULT: OUTCOME}}. To add a set, add its
folder.
"""

from __future__ import annotations

import json
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from llm_handshake.mock.faults import Fault

_HERE = Path(__file__).resolve().parent


class FaultSet(NamedTuple):
    name: str

    @property
    def _outcomes_file(self) -> Path:
        return _HERE / self.name / "outcomes.json"

    def faults(self, agent: str) -> list[Fault]:
        module = import_module(f"{__name__}.{self.name}.{agent.replace('-', '_')}")
        return list(module.FAULTS)

    def outcomes(self, agent: str) -> dict[str, str]:
        return dict(json.loads(self._outcomes_file.read_text())[agent])

    def save(self, agent: str, outcomes: dict[str, str]) -> None:
        saved = json.loads(self._outcomes_file.read_text())
        saved[agent] |= outcomes
        self._outcomes_file.write_text(json.dumps(saved, indent=1, sort_keys=True) + "\n")


def fault_sets() -> list[FaultSet]:
    return [FaultSet(path.parent.name) for path in sorted(_HERE.glob("*/outcomes.json"))]
