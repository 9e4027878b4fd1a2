"""A preconditioner on tensor grids: the Jacobian, averaged into a sum of one-dimensional operators.

Such a sum is solved exactly by diagonalising each operator (Lynch, Rice and Thomas), with dense matrix
products only. For constant coefficients and one kind of condition on each side, nothing is lost. Fields
whose operators have the same eigenvectors keep their mean coupling, mode by mode. In a step in time a last
factor may swap that mean for the reactions at each node.
"""

import functools
from collections.abc import Callable, Mapping

import numpy as np
from scipy import sparse

from symbpinn.fd.direct import Solve, sparse_factors
from symbpinn.fd.modes import Basis, Layer, from_modes, mean_lines, to_modes
from symbpinn.fd.pencil import Pencil

# The coupling costs the cube of the number of fields in a team.
_LARGEST_TEAM = 4


class Separable:
    """If it is `semilinear`, only the terms without derivatives change from one Jacobian to the next."""

    def __init__(
        self, blocks: Mapping[str, slice], interiors: Mapping[str, tuple[np.ndarray, ...]], semilinear: bool
    ) -> None:
        kinds: dict[tuple[bytes, ...], list[Layer]] = {}
        for name, masks in interiors.items():
            kinds.setdefault(tuple(mask.tobytes() for mask in masks), []).append(Layer(blocks[name], masks))
        self._teams = [
            _Team(alike[k : k + _LARGEST_TEAM])
            for alike in kinds.values()
            for k in range(0, len(alike), _LARGEST_TEAM)
        ]
        self._semilinear = semilinear
        self._loaded: Pencil | None = None
        self._edge: _Edge

    def factor(self, pencil: Pencil, shifts: np.ndarray, scales: np.ndarray, local: bool) -> Solve:
        """Complex shifts come from steps in time, which need few digits, so they get single precision.

        The reactions are each node's own if they are `local`, which takes complex shifts.
        """
        if pencil is not self._loaded:
            self._load(pencil.matrices, scales)
            self._loaded = pencil
        powers = shifts ** np.arange(len(pencil.entries))[:, None]
        kind, real = map(np.dtype, ("complex64", "float32") if np.iscomplexobj(shifts) else ("float64",) * 2)
        solves = [team.factor(powers, kind, local) for team in self._teams]
        edge = self._edge

        def solve(right: np.ndarray) -> np.ndarray:
            """The eigenvectors are real, so real and imaginary parts are columns of their own."""
            columns = np.ascontiguousarray(right.T).view(float)
            on_edge = columns.take(edge.rows, axis=0)
            parts = (columns * self._weights[:, None]).astype(real, copy=False)
            parts[edge.near] = parts.take(edge.near, axis=0) - edge.inwards @ edge.solve(on_edge)
            for each in solves:
                each(parts)
            found = parts * self._scales[:, None]
            found[edge.rows] = edge.solve(on_edge - edge.matrix @ found)
            return found.view(right.dtype).T

        return solve

    def _load(self, matrices: list[sparse.csr_array], scales: np.ndarray) -> None:
        layers = [layer for team in self._teams for layer in team.layers]
        responses = {layer: layer.response(matrices, scales) for layer in layers}
        if fresh := not (self._semilinear and self._loaded):
            self._weights, self._scales = np.zeros((2, len(scales)))
            for layer, response in responses.items():
                self._weights[layer.inner] = layer.row_weights(response, matrices[0], scales)
                self._scales[layer.inner] = scales[layer.inner]
            known = [basis for team in self._teams for basis in team.bases]
            for team in self._teams:
                team.diagonalise(matrices, self._weights, scales, known)
        if fresh or (matrices[0][self._edge.rows] != self._edge.matrix).nnz:
            self._edge = _Edge(matrices[0], np.flatnonzero(self._scales == 0), self._weights)
        for team in self._teams:
            team.react([responses[layer] * self._weights for layer in team.layers])


class _Edge:
    """The rows of the conditions, which are solved exactly, before and after the inner ones."""

    def __init__(self, matrix: sparse.csr_array, rows: np.ndarray, weights: np.ndarray) -> None:
        self.rows, self.matrix, columns = rows, matrix[rows], matrix[:, rows]
        self.solve = sparse_factors(self.matrix[:, rows]).solve if len(rows) else lambda right: right
        self.near = np.flatnonzero(np.diff(columns.indptr))
        self.inwards = sparse.diags_array(weights[self.near]) @ columns[self.near]


class _Team:
    """Fields whose equations hold at the same nodes. Those that also share eigenvectors form a group.

    Its arrays run over rates, equations, fields, and then nodes or modes.
    """

    def __init__(self, layers: list[Layer]) -> None:
        self.layers = layers
        self._groups: dict[tuple[Basis, ...], list[int]] = {}

    @property
    def bases(self) -> list[Basis]:
        return [basis for bases in self._groups for basis in bases]

    def diagonalise(
        self, matrices: list[sparse.csr_array], weights: np.ndarray, scales: np.ndarray, known: list[Basis]
    ) -> None:
        """Each field takes `known` eigenvectors if they suit the strongest operator that acts on it."""
        masks = self.layers[0].masks
        lines = [mean_lines(self.layers, axis, matrices, weights, scales) for axis in range(len(masks))]
        self._groups, self._spectra = {}, []
        for k in range(len(self.layers)):
            bases = []
            for mask, operators in zip(masks, lines, strict=True):
                strongest = max(operators[:, :, k].reshape(-1, *operators.shape[-2:]), key=np.linalg.norm)
                if not (basis := next((each for each in known if each.suits(mask, strongest)), None)):
                    known.append(basis := Basis(mask, strongest))
                bases.append(basis)
            self._groups.setdefault(tuple(bases), []).append(k)
        for chosen, fields in self._groups.items():
            spectrum = np.zeros((len(matrices), len(fields), len(fields), 1))
            for basis, operators in zip(chosen, lines, strict=True):
                values = basis.diagonal(_among(operators, fields))
                spectrum = (spectrum[..., None] + values[..., None, :]).reshape(*spectrum.shape[:3], -1)
            self._spectra.append(spectrum)

    def react(self, responses: list[np.ndarray]) -> None:
        """Takes in what the rows do to a constant in each field."""
        local = np.array([[each[:, layer.block] for each in responses] for layer in self.layers])
        local, inside = np.moveaxis(local, 2, 0), self.layers[0].within.all(axis=0)
        together = np.zeros(local.shape[1:3], dtype=bool)
        for fields in self._groups.values():
            together[np.ix_(fields, fields)] = True
        self._means = together * (local @ (inside / inside.sum()))
        local[..., ~inside] = self._means[..., None]
        self._evolving = [k for k in range(len(self.layers)) if self._means[1:, k, k].any()]
        self._local = _among(local, self._evolving)

    def factor(self, powers: np.ndarray, kind: np.dtype, local: bool) -> Callable[[np.ndarray], None]:
        """For a column of powers of each shift, a solve in place, with a column for each part of a number."""
        size, inverses = np.abs(powers).max(), []
        for fields, spectrum in zip(self._groups.values(), self._spectra, strict=True):
            whole = (spectrum + _among(self._means, fields)[..., None]) / size
            table = _combined(np.moveaxis(whole, 0, -1), powers).astype(kind)
            inverses.append(_inverse(np.ascontiguousarray(table.mT)) / float(size))
        swap = _inverse(self._swap(powers).astype(kind)) if local and self._evolving else ()

        def solve(parts: np.ndarray) -> None:
            blocks = [parts[layer.block] for layer in self.layers]
            for (bases, fields), inverse in zip(self._groups.items(), inverses, strict=True):
                modes = [to_modes(bases, blocks[k]) for k in fields]
                for k, row in zip(fields, inverse, strict=True):
                    blocks[k][:] = from_modes(bases, _mixed(row, modes))
            values = [blocks[k].view(kind) for k in self._evolving]
            for target, mixed in zip(values, [_mixed(row, values) for row in swap], strict=False):
                target[:] = mixed

        return solve

    def _swap(self, powers: np.ndarray) -> np.ndarray:
        """The reactions at each node over their mean, with the shifts along the last axis."""
        means = np.einsum("rij,rs->sij", _among(self._means, self._evolving), powers)
        factors = np.einsum("sik,rs->irks", np.linalg.pinv(means), powers)
        columns = self._local.reshape(-1, np.prod(self._local.shape[2:])).T
        ratios = _combined(columns, factors.reshape(len(factors), -1, powers.shape[1]))
        return ratios.reshape(*self._local.shape[1:], -1)


def _among(table: np.ndarray, fields: list[int]) -> np.ndarray:
    return table.take(fields, axis=1).take(fields, axis=2)


def _combined(real: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The product of a large real array and a small one that may be complex, in real arithmetic."""
    return (real @ np.ascontiguousarray(factors).view(float)).view(factors.dtype)


def _mixed(row: np.ndarray, values: list[np.ndarray]) -> np.ndarray:
    return functools.reduce(np.add, map(np.multiply, row, values))


def _inverse(table: np.ndarray) -> np.ndarray:
    """In place, of the small matrices along the first two axes, by Gauss-Jordan elimination."""
    for k in range(len(table)):
        if not np.iscomplexobj(table):
            # A free constant gives a zero, which a multiplier elsewhere makes up for.
            sizes = np.abs(table[k, k])
            free = sizes <= 1e-15 * sizes.max()
            table[k, k][free] = sizes[~free].min(initial=max(sizes.max(), 1))
        pivot, table[k, k] = np.reciprocal(table[k, k]), 1
        table[k] *= pivot
        for j in set(range(len(table))) - {k}:
            factor, table[j, k] = table[j, k].copy(), 0
            table[j] -= factor * table[k]
    return table
