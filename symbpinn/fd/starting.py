"""The initial conditions as terms, in the unknowns and their rates one after another."""

from collections.abc import Iterator

import numpy as np
import sympy
from scipy import sparse

from symbpinn.fd.form import Form
from symbpinn.fd.terms import Discretisation, Slot, Term, into_rows, size_of
from symbpinn.model.errors import unsupported
from symbpinn.model.system import Constraint
from symbpinn.numerics.geometry import on_place


def starting_terms(form: Form, discretisation: Discretisation) -> Iterator[Term]:
    """Each condition takes the rows of its field's next rate. What has none is held at a guess."""
    mesh, system = discretisation.mesh, form.original
    size = size_of(mesh)
    taken = np.zeros(size, dtype=int)

    def scatter(block: slice, rates: np.ndarray | int, holds: np.ndarray) -> sparse.csr_array:
        rows = np.arange(block.start, block.stop) + size * rates
        return into_rows(np.where(holds, rows, -1), size * form.depth)

    for condition in sorted(form.starts, key=lambda each: _rate(form, each)):
        name = str(condition.field)
        site, block = mesh.site(name), mesh.blocks[name]
        holds = taken[block] < form.depth
        if condition.place.where is not sympy.true:
            points = np.tile(
                [dict(condition.place.fixed).get(a.symbol, a.lower) for a in system.axes], (len(holds), 1)
            )
            points[:, : len(system.space)] = site.points
            holds = (taken[block] < form.rates[name]) & on_place(system, condition.place, points)
        yield Term(form.flat(condition.residual), site, scatter(block, taken[block], holds))
        taken[block] += holds
    # An equation may divide by an integral, which a guess of zero would not survive.
    for block in (mesh.blocks[name] for name, integrand, _ in form.integrals if not form.rate(integrand)):
        for term in (term for term in discretisation.terms if term.scatter[block].nnz):
            yield term._replace(scatter=scatter(slice(0, size), 0, np.ones(size, dtype=bool)) @ term.scatter)
        taken[block] += 1
    for name, block in mesh.blocks.items():
        for rate in range(taken[block].min(), form.depth):
            guess = system.scales[name].offset if name in system.scales and not rate else 0
            value = form.words.symbol(Slot(name, (0,) * len(system.space), rate))
            yield Term(value - guess, mesh.site(name), scatter(block, rate, taken[block] <= rate))


def _rate(form: Form, condition: Constraint) -> int:
    if (rate := form.rate(condition.residual)) >= form.depth:
        raise unsupported(
            "finite differences cannot start from the highest derivative in time",
            "give the value of each field at the start",
            condition.span,
        )
    return rate
