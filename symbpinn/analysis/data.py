"""Data files as tables and as observations."""

from collections.abc import Iterator

import numpy as np
import sympy

from symbpinn.analysis.lowering import Lowering
from symbpinn.analysis.outputs import lower_query
from symbpinn.analysis.wording import as_written
from symbpinn.model import markers
from symbpinn.model.errors import mistake
from symbpinn.model.problem import Data, Link
from symbpinn.model.system import Observation, System
from symbpinn.numerics.geometry import inside
from symbpinn.numerics.kernels import compile_kernel
from symbpinn.numerics.meter import places_read
from symbpinn.numerics.regions import corners
from symbpinn.numerics.structure import free_coordinates
from symbpinn.numerics.tables import Table


def _column(data: Data, expression: sympy.Expr, lowering: Lowering) -> np.ndarray:
    """The expression for each row: NaN where a cell is empty, and otherwise finite."""
    expression = lowering.real(expression, "a value from a data file")
    used = {
        s: v for h, v in data.sheet.columns.items() if (s := markers.column(h)) in expression.free_symbols
    }
    if others := expression.free_symbols - used.keys():
        raise mistake(
            f"the right side may use only columns and params, but it uses '{min(map(str, others))}'",
            "move that to the left side",
        )
    with np.errstate(all="ignore"):
        values = compile_kernel([expression], list(used))(*used.values())[0] + np.zeros(len(data.sheet.rows))
    empty = np.isnan([*used.values(), np.zeros(len(values))]).any(axis=0)
    if (bad := ~np.isfinite(values) & ~empty).any():
        raise mistake(
            f"{_row(data, bad)} gives no finite value for {as_written(expression).replace('column.', '')}",
            "correct the cell, or empty it to leave it out",
        )
    return np.where(empty, np.nan, values)


def _row(data: Data, flags: np.ndarray) -> str:
    more = f" (and {flags.sum() - 1} more)" if flags.sum() > 1 else ""
    return f"row {data.sheet.rows[flags.argmax()]}{more} of '{data.path}'"


def read_table(data: Data, applied: sympy.Expr, lowering: Lowering) -> Table:
    columns = {link.target: _column(data, link.value, lowering) for link in data.links}
    rows = np.stack([columns[target] for target in (*applied.args, applied)], axis=1)
    rows = np.unique(rows[~np.isnan(rows).any(axis=1)], axis=0)
    if (twice := (np.diff(rows[:, :-1], axis=0) == 0).all(axis=1)).any():
        where = ", ".join(f"{s} = {at:g}" for s, at in zip(applied.args, rows[twice.argmax()], strict=False))
        raise mistake(f"'{data.path}' gives '{applied.name}' two values at {where}", "keep one of the rows")
    nodes = tuple(np.unique(column) for column in rows.T[:-1])
    shape = [len(each) for each in nodes]
    if min(shape) < 2 or np.prod(shape, dtype=float) != len(rows):
        raise mistake(
            f"the rows of '{data.path}' do not fill a grid to interpolate '{applied.name}' on",
            "give at least two values of each argument, and a row for every combination of them",
        )
    return Table(nodes, rows[:, -1].reshape(shape))


def read_observations(system: System, data: Data, lowering: Lowering) -> Iterator[Observation]:
    points = np.tile(corners(system).mean(axis=0), (len(data.sheet.rows), 1))
    placed = {link.target: link for link in data.links if link.target in system.symbols}
    for symbol, link in placed.items():
        points[:, system.symbols.index(symbol)] = _column(data, link.value, lowering)
    for link in (link for link in data.links if link.target not in placed):
        expression = _observed(system, link.target, lowering)
        if free := free_coordinates(system, expression) - placed.keys():
            name = min(map(str, free))
            raise mistake(
                f"'{data.path}' does not say at which {name} {as_written(link.target)} was measured",
                f"map a column or a number to it, as in ': {name} = ...'",
            )
        yield _observe(system, data, link, expression, points, lowering)


def _observed(system: System, target: sympy.Expr, lowering: Lowering) -> sympy.Expr:
    lowering.real(target, "an observed quantity")
    return lower_query(system, lowering, target)


def _observe(
    system: System, data: Data, link: Link, expression: sympy.Expr, points: np.ndarray, lowering: Lowering
) -> Observation:
    values = _column(data, link.value, lowering)
    present = ~np.isnan(values)
    if not present.any():
        raise mistake(
            f"'{data.path}' has no values for {as_written(link.target)}", "fill the column, or leave it out"
        )
    _check_places(system, data, expression, points, present)
    sigma = None if link.sigma is None else _column(data, link.sigma, lowering)
    if sigma is not None and (bad := present & ~(sigma > 0)).any():
        raise mistake(
            f"{_row(data, bad)} has no positive standard deviation for {as_written(link.target)}",
            "give it one, as in '+/- max(0.05*count, 1)'",
        )
    places, stated = np.clip(points[present], *corners(system)), None if sigma is None else sigma[present]
    return Observation(as_written(link.target), expression, places, values[present], stated)


def _check_places(
    system: System, data: Data, expression: sympy.Expr, points: np.ndarray, present: np.ndarray
) -> None:
    if (unplaced := present & np.isnan(points).any(axis=1)).any():
        name = system.symbols[np.isnan(points[unplaced.argmax()]).argmax()]
        raise mistake(
            f"{_row(data, unplaced)} has a measurement but no {name}", "fill the cell, or drop the row"
        )
    # The shape of the domain can be judged only if the rows give a whole place in it.
    is_placed = {axis.symbol for axis in system.space} <= {each.target for each in data.links}
    if (outside := present & ~inside(system if is_placed else system.uncut, points)).any():
        where = system.point_name(points[outside.argmax()])
        mend = "widen the range, drop the row, or shift the column, as in 't = year - 1900'"
        raise mistake(f"{_row(data, outside)} lies outside the domain, at {where}", mend)
    for moved in places_read(system, expression, points):
        if (outside := present & ~inside(system.uncut, moved)).any():
            where = system.point_name(moved[outside.argmax()])
            cause = f"{_row(data, outside)} needs the solution at {where}, outside the domain"
            raise mistake(cause, "widen the range of time, or shift the column, as in 't = date + 7'")
