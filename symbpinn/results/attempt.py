"""A solver's work as it goes on. It is filled in as answers arrive, so an interruption loses nothing."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from symbpinn.model.solution import Answer
from symbpinn.model.system import System
from symbpinn.numerics.distance import Distance
from symbpinn.results.conditions import Breach, breaches


@dataclass
class Attempt:
    answer: Answer | None = None
    failure: Exception | None = None
    gap: Distance | None = None
    """The answer against the baseline, where that was its judge."""
    history: list[list[float | None]] = field(default_factory=list)
    seconds: float = 0.0
    _origin: float = 0.0
    _breaches: list[Breach] | None = None

    @contextmanager
    def timed(self) -> Iterator[None]:
        self._origin = time.perf_counter() - self.seconds
        try:
            yield
        finally:
            self.seconds = time.perf_counter() - self._origin

    def keep(self, answer: Answer) -> None:
        self.seconds = time.perf_counter() - self._origin
        self.answer, self._breaches = answer, None
        self.history.append([self.seconds, answer.error])

    def revise(self, errors: dict[str, float]) -> None:
        """Give the last answer a better estimate."""
        if self.answer:
            self.history.pop()
            self.keep(replace(self.answer, errors=errors))

    def breaches(self, system: System, tol: float) -> list[Breach]:
        """A rough answer misses its conditions roughly, which its estimate has said already."""
        if self._breaches is None:
            accuracy = max(tol, self.error)
            self._breaches = (
                list(breaches(system, self.answer, accuracy)) if self.answer and accuracy < 1 else []
            )
        return self._breaches

    @property
    def error(self) -> float:
        """The estimate so far, infinite where there is none."""
        error = self.answer.error if self.answer else None
        return math.inf if error is None or math.isnan(error) else error
