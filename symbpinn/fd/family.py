"""A family by the baseline: members solved at Chebyshev points of the parameters, and interpolated."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from symbpinn import fd
from symbpinn.fd import chebyshev
from symbpinn.fd.chebyshev import Family
from symbpinn.fd.plan import Plan
from symbpinn.fd.refinement import Refinement
from symbpinn.model.errors import SolveError
from symbpinn.model.fit import Fit
from symbpinn.model.settings import Settings
from symbpinn.model.solution import Answer, Clock, Solution
from symbpinn.model.system import Parameter, System
from symbpinn.numerics.norms import along, probe, unit_points

Degrees = tuple[int, ...]

# Interpolation magnifies the members' errors, so each gets this share of the tolerance.
_MEMBER_SHARE = 0.1
# A direction is followed while its members surprise the interpolant by more than this share of the tolerance.
_SURPRISE_SHARE = 0.35
# Members for each parameter that check the interpolant and are no part of it, and the margin on a miss.
_CHECKS, _CAUTION = 4, 2.0
# After each failed check the set grows all round and the threshold falls by this, so many times at most.
_STRICTER, _MOST_ROUNDS = 2.0, 8
_MOST_MEMBERS, _MOST_BYTES = 3000, 2**31
# No member may take more than this share of the time that is left.
_MEMBER_TIME = 0.2
_PROBE_POINTS = 1024


class _Stop(Exception):
    """Why there can be no further member."""


def solve(system: System, settings: Settings, clock: Clock) -> Iterator[Answer]:
    growth, stop = _Growth(system, settings, clock), "more members no longer help"
    try:
        growth.extend([(0,) * len(system.varied)])
        for attempt in range(_MOST_ROUNDS):
            growth.extend(_successors(growth.rim()))
            while growth.extend(
                _successors(growth.lively(_SURPRISE_SHARE * settings.tol / _STRICTER**attempt))
            ):
                yield growth.answer(checked=False)
            growth.check()
            yield (answer := growth.answer(checked=True))
            if answer.error is not None and answer.error <= settings.tol:
                return
            if short := [
                each.stop for each in growth.members.values() if 2 * (each.error or 0) > settings.tol
            ]:
                raise _Stop(f"for one member, {short[0]}")
    except _Stop as reason:
        stop = str(reason)
    if growth.members:
        yield replace(growth.answer(checked=False), stop=stop)


def restore(system: System, arrays: Mapping[str, np.ndarray]) -> Family:
    single = _member_system(system)
    return Family(
        system.varied, arrays["degrees"], [fd.restore(single, a) for a in chebyshev.member_arrays(arrays)]
    )


def _member_system(system: System) -> System:
    """The parameters stand as unknowns, whose values a solver takes at run time."""
    axes = tuple(axis for axis in system.axes if axis.role != "vary")
    return replace(system, axes=axes, unknowns=tuple(Parameter(axis.name) for axis in system.varied))


def _successors(members: Iterable[Degrees]) -> set[Degrees]:
    return {(*each[:k], each[k] + 1, *each[k + 1 :]) for each in members for k in range(len(each))}


class _Growth:
    """The members so far. A member's surprise is its distance from the interpolant of those before it."""

    def __init__(self, system: System, settings: Settings, clock: Clock) -> None:
        self._axes, self._settings, self._clock = system.varied, settings, clock
        self._single, self._rng = _member_system(system), np.random.default_rng(settings.seed)
        self._probe = probe(self._single, _PROBE_POINTS, self._rng)
        self.members: dict[Degrees, Answer] = {}
        self._surprises: dict[Degrees, np.ndarray] = {}
        self._terms: list[np.ndarray] = []
        self._checks: list[tuple[np.ndarray, np.ndarray]] = []
        self._bytes = 0
        self._plan: Plan | None = None

    def lively(self, threshold: float) -> list[Degrees]:
        """The surprising members, and those of low degree, whose surprise may vanish by symmetry."""
        return [d for d, surprise in self._surprises.items() if surprise.max() > threshold or sum(d) < 2]

    def rim(self) -> list[Degrees]:
        return [degrees for degrees in self.members if self.members.keys().isdisjoint(_successors([degrees]))]

    def extend(self, wanted: Iterable[Degrees]) -> bool:
        """Adds these members, each after all those of lower degrees, and says whether any was new."""
        count = len(self.members)
        for degrees in sorted(set(wanted) - self.members.keys()):
            for each in itertools.product(*(range(degree + 1) for degree in degrees)):
                if each not in self.members:
                    self._add(each)
        return len(self.members) > count

    def check(self) -> None:
        """Solves fresh members, which crowd towards the ends of the ranges as the error does."""
        shares = (1 - np.cos(np.pi * unit_points(_CHECKS * len(self._axes), len(self._axes), self._rng))) / 2
        for row in np.column_stack([along(*pair) for pair in zip(self._axes, shares.T, strict=True)]):
            self._checks.append((row, self._probe.values(self._member(row).solution)))

    def answer(self, checked: bool) -> Answer:
        """The error is the worst member's, plus the worst miss at the rim of the set or in a check."""
        members, rim = self.members, set(self.rim())
        misses = [self._distance(self._interpolated(row), values) for row, values in self._checks]
        worst = np.array([[*member.errors.values()] for member in members.values()], dtype=float).max(axis=0)
        worst += _CAUTION * np.max([*misses, *(self._surprises[degrees] for degrees in rim)], axis=0)
        known = len(members) > 1 and (checked or worst.max() > self._settings.tol)
        inner = {
            degrees: each.rival or each.solution for degrees, each in members.items() if degrees not in rim
        }
        return Answer(
            self._family({degrees: member.solution for degrees, member in members.items()}),
            {
                name: float(error) if known else None
                for name, error in zip(self._single.names, worst, strict=True)
            },
            self._family(inner) if inner else None,
            doubts=tuple(dict.fromkeys(doubt for member in members.values() for doubt in member.doubts)),
            method=f"{len(members)} members, the first with {next(iter(members.values())).method}",
        )

    def _family(self, solutions: Mapping[Degrees, Solution]) -> Family:
        return Family(self._axes, np.array(list(solutions)), list(solutions.values()))

    def _add(self, degrees: Degrees) -> None:
        if len(self.members) >= _MOST_MEMBERS or max(degrees) > chebyshev.MOST_DEGREE:
            raise _Stop("the solution changes too abruptly with the parameters; narrow their ranges")
        if self._bytes > _MOST_BYTES:
            raise _Stop("more members would pass the limit on memory")
        self._clock.report(f"member {len(self.members) + 1} of the family")
        (row,) = chebyshev.parameters_of(self._axes, np.array([degrees]))
        member = self._member(row)
        values = self._probe.values(member.solution)
        expected = self._interpolated(row) if self.members else np.zeros_like(values)
        self.members[degrees], self._surprises[degrees] = member, self._distance(expected, values)
        self._terms.append(values - expected)
        self._bytes += sum(array.nbytes for array in member.solution.arrays().values())

    def _member(self, row: np.ndarray) -> Answer:
        values = {axis.name: float(value) for axis, value in zip(self._axes, row, strict=True)}
        plan = self._plan = (
            self._plan.with_values(Fit(values))
            if self._plan
            else Plan(self._single, self._settings.fd, Fit(values))
        )
        clock = Clock(self._clock.deadline - (1 - _MEMBER_TIME) * min(self._clock.left, 1e9))
        try:
            answers = list(Refinement(plan, _MEMBER_SHARE * self._settings.tol, clock))
        except SolveError as error:
            where = ", ".join(f"{name} = {value:.6g}" for name, value in values.items())
            raise SolveError(f"with {where}, {error}") from None
        if not answers or answers[-1].error is None:
            raise _Stop("it ran out of time")
        return answers[-1]

    def _interpolated(self, row: np.ndarray) -> np.ndarray:
        (weights,) = chebyshev.basis(self._axes, np.array(list(self.members)), row[None])
        return np.tensordot(weights, self._terms, 1)

    def _distance(self, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
        return np.array(list(self._probe.errors(values, reference).values()))
