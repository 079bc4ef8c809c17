"""A cached property with no lock.

Before Python 3.12, that of functools has one lock for all instances of a class. When such
properties read each other, two runs on two threads can each wait for the other's lock for ever.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


class cached_property(Generic[T]):
    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return cast(T, self)
        # The instance's own attribute is found first from now on.
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value
