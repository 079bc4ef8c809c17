"""The data files that `python scripts/measure_clients` writes. Each is read on first use."""

from __future__ import annotations

import json
import pkgutil
from functools import cache
from typing import Any


@cache
def load(name: str) -> Any:
    return json.loads(pkgutil.get_data(__package__, name) or b"")
