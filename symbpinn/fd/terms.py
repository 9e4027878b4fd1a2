"""The seam between a discretisation and all that works on any discretisation.

The discrete problem is `F(t, y, y', ...) = 0`, where F is a sum of `Term`s: a pointwise expression of
sparse linear functions of the unknowns, scattered into rows.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import sympy
from scipy import sparse

from symbpinn.fd.stencils import Stencil

if TYPE_CHECKING:
    from symbpinn.fd.solution import GridSolution

InTime = Callable[[np.ndarray], Stencil]
"""From the numbers of some points to the weights of the stored times at each."""


class Slot(NamedTuple):
    """A linear function of a field: its derivative of `orders` in space and of order `rate` in time."""

    field: str
    orders: tuple[int, ...]
    rate: int = 0
    kind: str = ""
    """Empty for a plain derivative; `stabilisers` and `fluxes` name the other kinds."""


class Site(Protocol):
    """Points at which expressions are evaluated."""

    @property
    def points(self) -> np.ndarray:
        """A column for each space axis."""

    @property
    def cells(self) -> np.ndarray | None:
        """The lower and upper corners of a box around each point, over which data that jump are averaged."""

    def operator(self, slot: Slot) -> sparse.csr_array:
        """From all the unknowns to the slot at the points. The slot's `rate` is always 0."""


class Term(NamedTuple):
    """`scatter @ expression(site)` is added to the residual. The expression comes from a `Form`."""

    expression: sympy.Expr
    site: Site
    scatter: sparse.csr_array


class Sample(NamedTuple):
    """Points all over the domain, for norms. The mesh alone reads `points`; the weights sum to 1."""

    points: tuple[np.ndarray, ...]
    weights: np.ndarray


class Mesh(Protocol):
    """Where the unknowns sit, and their interpolant."""

    @property
    def blocks(self) -> Mapping[str, slice]:
        """Each field's part of the unknowns and of the rows, in the order of the fields."""

    @property
    def label(self) -> str: ...

    @property
    def least_ratio(self) -> float:
        """The least share of the change before that is credited to a change, if meshes can agree by luck."""

    def site(self, name: str) -> Site:
        """The nodes of a field, in the order of its unknowns."""

    def interpolation(self, name: str, orders: tuple[int, ...], points: np.ndarray) -> list[Stencil]:
        """Factors whose `product` takes all the unknowns to this derivative of the field at the points."""

    def evaluate(
        self, name: str, orders: tuple[int, ...], points: np.ndarray, values: np.ndarray, in_time: InTime
    ) -> np.ndarray:
        """The same in bulk. `values` has a row for each time."""

    def sample(self) -> Sample:
        """Points between the nodes, as dense as they are."""

    def resample(self, name: str, values: np.ndarray, sample: Sample) -> np.ndarray:
        """A field on any mesh's sample, from its block of the unknowns; both have a column for each time."""

    def arrays(self) -> dict[str, np.ndarray]: ...


@dataclass(frozen=True, eq=False)
class Discretisation:
    mesh: Mesh
    terms: Sequence[Term]
    sketch: Callable[[], Sequence[Term]] | None = None
    """The same terms at second order, whose Jacobian is a cheap preconditioner."""
    interiors: Mapping[str, tuple[np.ndarray, ...]] = field(default_factory=dict)
    """For a field on a tensor grid: along each axis, whether its equation holds at the node."""
    unresolved: Callable[[np.ndarray], bool] | None = None
    """Whether these unknowns are so jagged that the mesh has plainly lost the solution."""
    paces: Sequence[Term] = ()
    """If the steps in time should be explicit, terms whose largest row is the inverse of a stable step."""


class Scheme(Protocol):
    """A sequence of ever finer discretisations of one `Form`."""

    @property
    def growth(self) -> float:
        """About how many times more unknowns each mesh has than the one before."""

    def first(self) -> Mesh: ...

    def finer(self, mesh: Mesh, solution: "GridSolution | None", spreads: np.ndarray) -> Mesh:
        """Finer everywhere, and most where the solution, if there is one, is least resolved."""

    def discretise(self, mesh: Mesh) -> Discretisation: ...


def size_of(mesh: Mesh) -> int:
    return max(block.stop for block in mesh.blocks.values())


def into_rows(rows: np.ndarray, size: int, weights: np.ndarray | float = 1.0) -> sparse.csr_array:
    """The scatter that adds each point to its row, or to none if that is negative."""
    points = np.flatnonzero(rows >= 0)
    points = points[np.argsort(rows[points], kind="stable")]
    starts = np.zeros(size + 1, dtype=np.int32)
    np.cumsum(np.bincount(rows[points], minlength=size), out=starts[1:])
    entries = np.broadcast_to(weights, rows.shape)[points].astype(float), points.astype(np.int32), starts
    return sparse.csr_array(entries, shape=(size, len(rows)))
