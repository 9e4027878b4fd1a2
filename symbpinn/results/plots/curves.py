"""Quantities along one axis: curves, fans of curves, and the history of the estimates."""

import math
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from symbpinn.model.system import Axis
from symbpinn.results.plots.scene import Quantity, Sampled, Scene
from symbpinn.results.plots.style import COLOURS, DASHES, SEQUENTIAL, panels, plain
from symbpinn.results.summary import SOLVERS, Summary

# Points on a curve: alone, in a fan, and where each is an integral or an extremum.
_POINTS, _FAN_POINTS, _COSTLY_POINTS = 3000, 500, 61
# Curves share a panel while the largest is within this factor of the smallest, which then stays visible.
_SIMILAR = 20
_MOST_COLUMNS = 4
_MOST_NAMED = 10


def curves(scene: Scene, quantities: list[Quantity], axis: Axis, caption: str) -> Figure:
    """The quantities above, and their differences below."""
    count = _POINTS if len(quantities) <= _MOST_NAMED else _FAN_POINTS
    line = scene.line(axis, _COSTLY_POINTS if any(quantity.costly for quantity in quantities) else count)
    sampled = {quantity.label: scene.sample(quantity, {axis.name: line}) for quantity in quantities}
    groups = _grouped(sampled)
    compared = any(each.difference is not None for each in sampled.values())
    figure, grid = panels(1 + compared, len(groups))
    for column, labels in zip(grid.T, groups, strict=True):
        handles = {}
        for index, label in enumerate(labels):
            colour = f"C{index}" if len(labels) <= _MOST_NAMED else colormaps[SEQUENTIAL](index / len(labels))
            _pair(column[0], line, sampled[label].values, colour)
            if len(labels) <= _MOST_NAMED:
                handles[plain(label)] = Line2D([], [], color=colour)
            if sampled[label].difference is not None:
                column[1].plot(line, sampled[label].difference, color=colour, linewidth=1)
                column[1].set_ylabel(sampled[label].title)
                column[1].ticklabel_format(axis="y", scilimits=(-2, 3))
        named = ", ".join(labels) if len(labels) <= 3 else f"{labels[0]}, …, {labels[-1]}"
        column[0].set(ylabel=plain(named), title=plain(caption))
        _legend(column[0], (handles if len(labels) > 1 else {}) | _solver_keys(scene))
        for panel in column:
            scene.label(panel, "x", axis)
    return figure


def fan(scene: Scene, panel: Any, quantity: Quantity, axis: Axis, across: Axis, count: int) -> Sampled:
    """A curve along `axis` for each of several values of `across`, which colour them."""
    line = scene.line(axis, _COSTLY_POINTS if quantity.costly else _FAN_POINTS)
    levels = scene.line(across, count)
    sampled = scene.sample(quantity, {across.name: levels, axis.name: line})
    shades = _shades(scene, across, levels)
    for row, level in enumerate(levels):
        member = {solver: values[row] for solver, values in sampled.values.items()}
        _pair(panel, line, member, shades.to_rgba(level))
    bar = panel.figure.colorbar(shades, ax=panel, ticks=levels, format="%.3g")
    bar.minorticks_off()
    bar.ax.set_title(plain(across.name))
    panel.set_ylabel(plain(quantity.label))
    scene.label(panel, "x", axis)
    _legend(panel, _solver_keys(scene))
    return sampled


def family(scene: Scene, quantities: list[Quantity], axes: list[Axis], axis: Axis) -> Figure:
    """For each quantity a fan over each parameter, and the differences within the last fan."""
    varied = [each for each in axes if each.role == "vary" and each.name not in scene.held]
    varied = varied[: _MOST_COLUMNS - 1]
    figure, grid = panels(len(quantities), len(varied) + 1)
    for (*fans, last), quantity in zip(grid, quantities, strict=True):
        for panel, across in zip(fans, varied, strict=True):
            sampled = fan(scene, panel, quantity, axis, across, 7)
            panel.set_title(plain(scene.caption(axes, [axis, across])))
        if sampled.difference is None:
            last.remove()
            continue
        levels = scene.line(across, len(sampled.difference))
        colours = _shades(scene, across, levels).to_rgba(levels)
        for colour, row in zip(colours, sampled.difference, strict=True):
            last.plot(scene.line(axis, len(row)), row, color=colour, linewidth=1)
        last.set(title=sampled.title, ylabel=plain(quantity.label))
        scene.label(last, "x", axis)
    return figure


def convergence(summary: Summary) -> Figure:
    figure, ((panel,),) = panels(1, 1)
    for solver, run in summary.runs.items():
        known = [step for step in run.history if step[1] is not None and 0 < step[1] < math.inf]
        panel.plot(*np.array(known).reshape(-1, 2).T, "o-", color=COLOURS[solver], label=SOLVERS[solver])
    panel.axhline(summary.tol, color="black", linestyle=":", label="tolerance")
    panel.set(xlabel="the solver's seconds", ylabel="error estimate", yscale="log", xlim=(0, None))
    low, high = np.log10(panel.get_ylim())
    panel.set_ylim(10 ** np.floor(low), 10 ** np.ceil(high))
    # The usual labels are mathematics, whose parser takes longer to start than this figure takes to draw.
    panel.yaxis.set(major_formatter=FormatStrFormatter("%.0e"), minor_formatter=NullFormatter())
    panel.legend(fontsize="small")
    return figure


def _pair(panel: Any, line: np.ndarray, values: dict[str, np.ndarray], colour: Any) -> None:
    """With both solvers, the PINN's thin dashes lie on the baseline's colour."""
    for index, (solver, curve) in enumerate(values.items()):
        style = (
            {"color": "black", "linewidth": 0.8, "linestyle": DASHES[solver]}
            if index
            else {"color": colour, "linewidth": 2}
        )
        panel.plot(line, curve, **style)


def _solver_keys(scene: Scene) -> dict[str, Line2D]:
    keys = (
        Line2D([], [], color="grey", linewidth=2),
        Line2D([], [], color="black", linewidth=0.8, linestyle="--"),
    )
    return dict(zip(SOLVERS.values(), keys, strict=True)) if len(scene.answers) > 1 else {}


def _legend(panel: Any, handles: dict[str, Line2D]) -> None:
    if handles:
        panel.legend(handles.values(), handles.keys(), fontsize="small")


def _shades(scene: Scene, axis: Axis, levels: np.ndarray) -> ScalarMappable:
    return ScalarMappable(
        (LogNorm if scene.logarithmic(axis) else Normalize)(levels[0], levels[-1]), SEQUENTIAL
    )


def _grouped(sampled: dict[str, Sampled]) -> list[list[str]]:
    """The labels for each column. Quantities too unlike in size are parted at the widest gaps."""
    curves = {label: next(iter(each.values.values())) for label, each in sampled.items()}
    sizes = {label: math.log(np.abs(np.nan_to_num(curve)).max() or 1e-300) for label, curve in curves.items()}
    groups = [sorted(sizes, key=lambda label: -sizes[label])]
    while len(groups) < _MOST_COLUMNS:
        spans = [sizes[group[0]] - sizes[group[-1]] for group in groups]
        if spans[widest := int(np.argmax(spans))] <= math.log(_SIMILAR):
            break
        cut = 1 + int(np.diff([sizes[label] for label in groups[widest]]).argmin())
        groups[widest : widest + 1] = groups[widest][:cut], groups[widest][cut:]
    return [[label for label in sampled if label in group] for group in groups]
