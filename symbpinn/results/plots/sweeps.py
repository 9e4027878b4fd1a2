"""The figure of a sweep."""

import pandas
from matplotlib.figure import Figure

from symbpinn.results.plots.style import DASHES, plain, tiled
from symbpinn.results.summary import SOLVERS

_MOST_NAMED = 12
# Positive values that span this factor get a logarithmic axis.
_WIDE = 30


def figure_of(table: pandas.DataFrame, swept: list[str], measures: list[str]) -> Figure:
    """Each measure against the first swept name, with a line for each solver and setting of the others."""
    along, *others = swept
    figure, tiles = tiled(len(measures))
    numeric = pandas.api.types.is_numeric_dtype(table[along])
    table = table.sort_values(along, kind="stable") if numeric else table
    groups = list(table.groupby(others, sort=False)) if others else [((), table)]
    for panel, measure in zip(tiles, measures, strict=False):
        columns = {solver: column for solver in SOLVERS if (column := f"{solver} {measure}") in table}
        for index, (values, rows) in enumerate(groups):
            setting = [f"{name} = {value}" for name, value in zip(others, values, strict=True)]
            places = rows[along] if numeric else [plain(str(value)) for value in rows[along]]
            for solver, column in columns.items():
                label = plain(", ".join([SOLVERS[solver], *setting]))
                marker = "o" if solver == "fd" else "x"
                panel.plot(
                    places, rows[column], DASHES[solver], marker=marker, color=f"C{index}", label=label
                )
        panel.set(xlabel=plain(along), ylabel=plain(measure))
        if numeric and _wide(table[[along]]):
            panel.set_xscale("log")
        if _wide(table[list(columns.values())]):
            panel.set_yscale("log")
    if len(tiles[0].lines) <= _MOST_NAMED:
        tiles[0].legend(fontsize="x-small")
    return figure


def _wide(values: pandas.DataFrame) -> bool:
    return bool(0 < values.min().min() * _WIDE < values.max().max())
