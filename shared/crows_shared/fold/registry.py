"""Pairs each kind of event with the function that folds it."""

from collections.abc import Callable
from typing import Any, TypeVar

from crows_shared.protocol.events import Event
from crows_shared.state import Flock

E = TypeVar("E", bound=Event)
Fold = Callable[[Flock, E], bool]
"""Changes the flock and returns True, or returns False: the event is void."""

FOLDS: dict[type[Event], Fold[Any]] = {}


def folds(kind: type[E]) -> Callable[[Fold[E]], Fold[E]]:
    def register(function: Fold[E]) -> Fold[E]:
        FOLDS[kind] = function
        return function

    return register
