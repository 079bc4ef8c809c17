"""All that a run learns about one endpoint. It lasts from one pass to the next."""

from __future__ import annotations

from .calibration import Calibration
from .explaining import Explaining
from .pace import Pace
from .plan import Plan
from .throttle import Throttle


class Learned:
    def __init__(self, plan: Plan) -> None:
        self.calibration = Calibration(plan.config, plan.adapts)
        self.explaining = Explaining()
        self.pace = Pace(plan.config)
        self.throttle = Throttle()

    @property
    def adaptations(self) -> tuple[str, ...]:
        """For the report, since an application must adapt in the same way."""
        return (*self.calibration.adaptations, *self.pace.adaptations, *self.throttle.adaptations)
