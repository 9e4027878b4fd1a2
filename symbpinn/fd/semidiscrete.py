"""The finite-difference system on one grid, for people with an integrator of their own."""

import numpy as np
from scipy import sparse
from scipy.linalg import expm
from scipy.sparse.linalg import spsolve

from symbpinn.fd.direct import SingularError, sparse_factors
from symbpinn.fd.discrete import Discrete
from symbpinn.fd.stencils import weights
from symbpinn.model.errors import SolveError

_MOST_ITERATIONS, _CONVERGED = 30, 1e-10
# Conditions on one side use those on another at most this many times over, at the corners of a box.
_SWEEPS = 4
# Conditions are differentiated in time by differences this far apart, as a share of the span.
_INSTANT = 1e-3


class SemiDiscrete:
    """`F(t, y, y', ...) = 0` for the values `y` at the nodes, in the user's units.

    `residual` and `jacobians` give F itself. For a problem in time, `rhs`, `jacobian` and `z0` give it as
    `z' = rhs(t, z)`, as `scipy.integrate.solve_ivp` wants it. There z holds the values that evolve, and
    then their rates if the problem is of second order; `fields` gives back all the values.
    """

    def __init__(self, discrete: Discrete) -> None:
        self._discrete = discrete
        self.size = discrete.size
        self.residual, self.jacobians = discrete.residual, discrete.jacobians
        self.blocks = {name: discrete.mesh.blocks[name] for name in discrete.system.names}
        """Each field's part of `y`."""
        self.nodes = {name: discrete.mesh.site(name).points for name in self.blocks}
        """Each field's nodes, with a column for each space coordinate."""
        if discrete.system.time:
            span = discrete.span()
            self.t_span = span.start, span.stops[-1]
            self._states = np.array([*discrete.initial(), np.zeros(self.size)]).ravel()
            orders = discrete.assembly.orders
            self._held = np.flatnonzero(np.arange(discrete.form.depth)[:, None] < orders)
            self._sought = orders * self.size + np.arange(self.size)
            self._lags = self._lags_of_rows(span.start)
            self._instant = _INSTANT * span.length
            self.z0 = self._states[self._held]

    def rhs(self, t: float, z: np.ndarray) -> np.ndarray:
        return self._complete(t, z).ravel()[self._held + self.size]

    def jacobian(self, t: float, z: np.ndarray) -> sparse.csr_array:
        whole = self._whole(t, self._complete(t, z))
        sought = _solve_sparse(whole[:, self._sought], -whole[:, self._held])
        changes = sparse.vstack([sparse.eye_array(len(z)), sought], format="csr")
        places = np.zeros(len(self._states), dtype=int)
        places[np.concatenate([self._held, self._sought])] = np.arange(changes.shape[0])
        return changes[places[self._held + self.size]]

    def fields(self, t: float, z: np.ndarray) -> dict[str, np.ndarray]:
        """Each field's values at its `nodes`."""
        values = self._complete(t, z)[0]
        return {name: values[block].copy() for name, block in self.blocks.items()}

    def _lags_of_rows(self, t: float) -> np.ndarray:
        """How often each row is differentiated in time before it holds what is sought.

        Under a term such as `u_txx` the values on a wall evolve, though their condition has no rate in it.
        """
        pencil = self._discrete.assembly.jacobian(t, list(self._states.reshape(-1, self.size)))
        pattern, lags = pencil.pattern, np.full(self.size, len(pencil.entries))
        for rate, entries in enumerate(pencil.entries):
            wanting = self._discrete.assembly.orders[pattern.columns[entries != 0]] - rate
            np.minimum.at(lags, pattern.rows[entries != 0], wanting)
        return lags % len(pencil.entries)

    def _whole(self, t: float, states: np.ndarray) -> sparse.csr_array:
        whole = sparse.hstack(self.jacobians(t, *states), format="csr")
        whole.eliminate_zeros()
        whole.indices += self.size * np.repeat(self._lags, np.diff(whole.indptr)).astype(whole.indices.dtype)
        return whole

    def _rows(self, t: float, states: np.ndarray) -> np.ndarray:
        """The residual, with each lagging row differentiated along the Taylor series of the states."""
        rows = self.residual(t, *states)
        for lag in set(self._lags.tolist()) - {0}:
            offsets = self._instant * np.arange(-3, 4)
            moved = [expm(each * np.eye(len(states), k=1)) @ states for each in offsets]
            along = [self.residual(t + each, *there) for each, there in zip(offsets, moved, strict=True)]
            rows = np.where(self._lags == lag, weights(offsets[None], lag)[0] @ along, rows)
        return rows

    def _complete(self, t: float, z: np.ndarray) -> np.ndarray:
        """All the states: Newton's method finds each unknown's highest rate, or its value if it has none."""
        self._states[self._held] = z
        states = self._states.reshape(-1, self.size)
        try:
            for _ in range(_MOST_ITERATIONS):
                whole = self._whole(t, states)
                self._states[self._sought] -= sparse_factors(whole[:, self._sought]).solve(
                    self._rows(t, states)
                )
                sizes = abs(whole) @ np.abs(self._states)
                sizes += (
                    (self._lags > 0)
                    * np.abs(states[0]).max()
                    * abs(whole).sum(axis=1)
                    / self._instant**self._lags
                )
                if (np.abs(self._rows(t, states)) <= _CONVERGED * sizes).all():
                    return states
        except SingularError:
            pass
        self._states[self._sought] = 0
        raise SolveError(f"the equations cannot be solved for the rates at t = {t:g}; use `residual` instead")


def _solve_sparse(matrix: sparse.csr_array, right: sparse.csr_array) -> sparse.csr_array:
    """The matrix is mostly triangular in a few blocks, and then Jacobi's iteration ends, and stays sparse."""
    if (diagonal := matrix.diagonal()).all():
        inverse, rest = sparse.diags_array(1 / diagonal), matrix - sparse.diags_array(diagonal)
        found = change = inverse @ right
        for _ in range(_SWEEPS):
            if not (change := -inverse @ (rest @ change)).nnz:
                return sparse.csr_array(found)
            found = found + change
    return sparse.csr_array(spsolve(matrix.tocsc(), right.tocsc()))
