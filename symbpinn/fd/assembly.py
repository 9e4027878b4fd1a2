"""The residual of a sum of terms, and its slopes."""

import copy
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from symbpinn.fd.form import Form
from symbpinn.fd.jacobian import Jacobian, Link
from symbpinn.fd.kernel import JUMPS, KINKS
from symbpinn.fd.pencil import Pencil
from symbpinn.fd.terms import Site, Slot, Term
from symbpinn.model.fit import Fit
from symbpinn.model.system import KnownFunction

States = Sequence[np.ndarray]
"""The unknowns and their derivatives in time, each with a column for each time."""


class _Input(NamedTuple):
    operator: sparse.csr_array
    rate: int
    view: slice | None
    """The unknowns that the operator merely copies, if that is all it does."""
    blind: bool
    """Whether it gives the same if a constant is added to the field."""


class Assembly:
    """`stacked` makes the rates unknowns too, as initial conditions need. `offsets` are typical values."""

    def __init__(
        self,
        form: Form,
        terms: Sequence[Term],
        size: int,
        stacked: bool = False,
        offsets: np.ndarray | None = None,
    ) -> None:
        self._offsets = offsets[:, None] if offsets is not None and offsets.any() else None
        self.terms = [term for term in terms if term.scatter.nnz]
        self.size = self.terms[0].scatter.shape[0]
        self.depth = 0 if stacked else form.depth
        self.kernels = [form.kernel(term.expression) for term in self.terms]
        self._form, self._stride = form, size if stacked else 0
        self._inputs: list[_Input] = []
        self._numbers: dict[tuple[Site, Slot], int] = {}
        self._uses = [
            [self._input(term.site, slot) for slot in kernel.slots.values()]
            for term, kernel in zip(self.terms, self.kernels, strict=True)
        ]
        self._known = [kernel.known(term.site) for term, kernel in zip(self.terms, self.kernels, strict=True)]
        ends = np.cumsum([0, *(term.scatter.shape[1] for term in self.terms)]).tolist()
        self._parts = list(itertools.starmap(slice, itertools.pairwise(ends)))
        joined = sparse.hstack([term.scatter for term in self.terms], format="csr")
        self._scatter = None if _copied(joined) == slice(0, ends[-1]) else joined
        self._stacks, self._views = self._stacked()
        links = [
            Link(term.scatter, self._inputs[number].operator, self._inputs[number].rate)
            for term, uses in zip(self.terms, self._uses, strict=True)
            for number in uses
        ]
        self._jacobian = Jacobian(links, self.size, self.depth)
        self._constants: list[np.float64] = []
        self._functions: Mapping[str, KnownFunction] = {}
        self._values: list[Any] = []
        self._slopes: list[Any] = []

    def with_values(self, fit: Fit | None) -> "Assembly":
        """The same with values for the unknown constants and functions. It shares all the work."""
        bound = copy.copy(self)
        bound._constants = (
            [np.float64(fit.constants[c.name]) for c in self._form.words.constants] if fit else []
        )
        bound._functions = fit.functions if fit else {}
        bound._values, bound._slopes = [kernel.bind(bound._functions) for kernel in self.kernels], []
        return bound

    def arguments(self, times: np.ndarray, states: States) -> list[list[Any]]:
        """For each term, the values of its kernel's `arguments`, which broadcast to points by times."""
        # The weights of a derivative do not sum to exactly zero, which a large offset would magnify.
        sources = [
            *states[: self.depth + 1],
            states[0] if self._offsets is None else states[0] - self._offsets,
        ]
        sources += [operator @ sources[source] for source, operator in self._stacks]
        slots = [sources[source][part] for source, part in self._views]
        return [
            [*(slots[number] for number in uses), *known, times, *self._constants]
            for uses, known in zip(self._uses, self._known, strict=True)
        ]

    def scatter(self, values: Sequence[Any], columns: int) -> np.ndarray:
        """From values at each term's points to rows."""
        gathered = np.empty((self._parts[-1].stop, columns))
        for part, value in zip(self._parts, values, strict=True):
            gathered[part] = value
        return gathered if self._scatter is None else self._scatter @ gathered

    def residual(self, times: np.ndarray, states: States) -> np.ndarray:
        pairs = zip(self._values, self.arguments(times, states), strict=True)
        return self.scatter([bound(*arguments)[0] for bound, arguments in pairs], len(times))

    def jacobian(self, time: float, states: States) -> Pencil:
        """At one time, so each state is a vector."""
        self._slopes = self._slopes or [kernel.bind(self._functions, slopes=True) for kernel in self.kernels]
        slopes, start = np.empty(self._jacobian.count), 0
        arguments = self.arguments(np.array([time]), [state[:, None] for state in states])
        for bound, given, part in zip(self._slopes, arguments, self._parts, strict=True):
            for slope in bound(*given):
                slopes[start : (start := start + part.stop - part.start), None] = slope
        # As for sqrt(u) at zero, a slope that is not finite says nothing about where to go.
        slopes[~np.isfinite(slopes)] = 0
        return self._jacobian.at(slopes)

    def _input(self, site: Site, slot: Slot) -> int:
        if (site, slot) not in self._numbers:
            self._numbers[site, slot] = len(self._inputs)
            operator, rate = site.operator(slot._replace(rate=0)), slot.rate
            if self._stride:
                parts = operator.data, operator.indices + rate * self._stride, operator.indptr
                operator, rate = sparse.csr_array(parts, shape=(operator.shape[0], self.size)), 0
            self._inputs.append(_Input(operator, rate, _copied(operator), any(slot.orders) and not slot.rate))
        return self._numbers[site, slot]

    def _stacked(self) -> tuple[list[tuple[int, sparse.csr_array]], list[tuple[int, slice]]]:
        """One operator for all the slots that are made from one state, and where each slot is then found."""
        stacks: dict[int, list[sparse.csr_array]] = {}
        views = []
        for operator, rate, view, blind in self._inputs:
            if view:
                views.append((rate, view))
                continue
            source = self.depth + 1 if blind and self._offsets is not None else rate
            start = sum(each.shape[0] for each in stacks.setdefault(source, []))
            stacks[source].append(operator)
            views.append(
                (self.depth + 2 + list(stacks).index(source), slice(start, start + operator.shape[0]))
            )
        return [(source, sparse.vstack(each, format="csr")) for source, each in stacks.items()], views

    @functools.cached_property
    def is_linear(self) -> bool:
        """Whether the Jacobian never changes."""
        jumps = (jump for term in self.terms for jump in term.expression.atoms(*JUMPS))
        return not self._varying and not any(map(self._form.words.slots_in, jumps))

    @property
    def is_semilinear(self) -> bool:
        """Whether the coefficients of the derivatives never change."""
        return not any(slot.rate or any(slot.orders) for slot in self._varying)

    @functools.cached_property
    def _varying(self) -> list[Slot]:
        words = self._form.words
        slopes = (each for term in self.terms for each in self._form.slopes(term.expression).items())
        return [slot for slot, slope in slopes if words.slots_in(slope) or slope.has(words.time)]

    @functools.cached_property
    def switches(self) -> bool:
        """Whether the equations change their form at times that depend on the solution."""
        return self._form.switches(*JUMPS, *KINKS)

    @functools.cached_property
    def is_constrained(self) -> bool:
        """Whether some values follow from others, so that a start may be inconsistent."""
        return bool(self.algebraic.any()) or not all(self._form.rates.values())

    @functools.cached_property
    def algebraic(self) -> np.ndarray:
        return self.orders == 0

    @property
    def orders(self) -> np.ndarray:
        return self._jacobian.orders


def _copied(matrix: sparse.csr_array) -> slice | None:
    if matrix.nnz != matrix.shape[0]:
        return None
    first, counting = int(matrix.indices[0]), np.arange(matrix.nnz)
    copies = (matrix.data == 1) & (matrix.indices == first + counting) & (matrix.indptr[:-1] == counting)
    return slice(first, first + matrix.nnz) if copies.all() else None
