"""Pictures of a fit: data with the forecast and its band, the misfits, and each unknown function."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import sympy
from matplotlib import colormaps
from matplotlib.figure import Figure

from symbpinn.model.fit import Fit, Statistics
from symbpinn.model.solution import Answer, Solution
from symbpinn.model.system import Observation, System
from symbpinn.numerics import diagnosis
from symbpinn.numerics.estimates import Estimate, estimates
from symbpinn.numerics.geometry import inside
from symbpinn.numerics.meter import Meter
from symbpinn.results.fit_bands import interval
from symbpinn.results.plots.style import COLOURS, DASHES, SEQUENTIAL, plain, tiled
from symbpinn.results.summary import SOLVERS

_CURVE_POINTS = 300
# More lines than this in a panel cannot be told apart, and more markers than this only cost time.
_MOST_LINES, _MOST_MARKERS = 12, 3000
_BAND = {"alpha": 0.25, "linewidth": 0}


def drawings(system: System, answers: Mapping[str, Answer]) -> dict[str, Callable[[], Figure]]:
    """The band and the misfits are those of the first answer that has statistics."""
    fits = {solver: answer.fit for solver, answer in answers.items() if answer.fit}
    found: dict[str, Callable[[], Figure]] = {"fit": partial(_forecasts, system, answers)} if fits else {}
    for lead, fit in fits.items():
        if fit.statistics:
            found["misfits"] = partial(_misfits, system, fit.statistics, lead)
            if fit.functions:
                found["unknown_functions"] = partial(_functions, system, fits, lead, fit.statistics)
            break
    return found


def _forecasts(system: System, answers: Mapping[str, Answer]) -> Figure:
    """With one coordinate, the fields that nobody measured are forecast too."""
    shown = list(system.observations)
    if len(system.axes) == 1:
        unseen = [field for field in system.fields if not any(o.expression.has(field) for o in shown)]
        shown += [Observation(field.name, field, np.empty((0, 1)), np.empty(0)) for field in unseen]
    figure, axes = tiled(len(shown))
    for panel, observation in zip(axes, shown, strict=False):
        along, lines = _lines(system, observation.points)
        if len(lines) <= _MOST_LINES:
            _curves(panel, system, answers, observation, along, lines)
        else:
            _against_data(panel, system, answers, observation)
        if panel is axes[0] or len(lines) > 1:
            panel.legend(fontsize="x-small")
    return figure


def _lines(system: System, points: np.ndarray) -> tuple[int, np.ndarray]:
    """The axis along which the fewest lines pass through all the points, and a point of each line."""
    lines = [np.unique(points * (1 - unit), axis=0) for unit in np.eye(len(system.axes))]
    along = int(np.argmin([len(line) for line in lines]))
    return along, lines[along] if len(points) else np.zeros((1, 1))


def _curves(
    panel: Any,
    system: System,
    answers: Mapping[str, Answer],
    observation: Observation,
    along: int,
    lines: np.ndarray,
) -> None:
    axis, unit = system.axes[along], np.eye(len(system.axes))[along]
    places = np.linspace(axis.lower, axis.upper, _CURVE_POINTS)
    points = lines[:, None] + places[:, None] * unit
    within = inside(system, points.reshape(-1, len(unit))).reshape(points.shape[:2])
    meter = Meter(system, observation.expression)

    def measure(solution: Solution, fit: Fit) -> np.ndarray:
        values = np.full(within.shape, np.nan)
        values[within] = meter.values(solution, fit, points[within])
        return values

    band = next(filter(None, (interval(system, answer, measure) for answer in answers.values())), None)
    curves = {
        solver: measure(answer.solution, answer.fit) for solver, answer in answers.items() if answer.fit
    }
    for index, line in enumerate(lines):
        shade = colormaps[SEQUENTIAL](0.85 * index / (len(lines) - 1)) if len(lines) > 1 else None
        for solver, values in curves.items():
            label = SOLVERS[solver] if index == 0 else None
            panel.plot(places, values[index], DASHES[solver], color=shade or COLOURS[solver], label=label)
        if band:
            label = "95% band" if index == 0 else None
            panel.fill_between(
                places, band[0][index], band[1][index], color=shade or "grey", label=label, **_BAND
            )
        on_line = _thinned(np.flatnonzero((observation.points * (1 - unit) == line).all(axis=1)))
        where = ", ".join(f"{a.name} = {at:g}" for a, at in zip(system.axes, line, strict=True) if a != axis)
        panel.errorbar(
            observation.points[on_line, along],
            observation.values[on_line],
            None if observation.sigma is None else observation.sigma[on_line],
            fmt=".",
            elinewidth=0.6,
            color=shade or "black",
            label=plain(where or "data"),
        )
    panel.set(xlabel=plain(axis.name), ylabel=plain(observation.label))


def _against_data(
    panel: Any, system: System, answers: Mapping[str, Answer], observation: Observation
) -> None:
    """Scattered measurements lie on no curve, so the model's values are drawn against them."""
    chosen = _thinned(np.arange(len(observation.values)))
    meter = Meter(system, observation.expression)
    for solver, answer in answers.items():
        if answer.fit:
            values = meter.values(answer.solution, answer.fit, observation.points[chosen])
            panel.plot(observation.values[chosen], values, ".", color=COLOURS[solver], label=SOLVERS[solver])
    panel.axline((observation.values[0],) * 2, slope=1, color="black", linewidth=0.6)
    panel.set(xlabel=plain(f"measured {observation.label}"), ylabel=plain(f"fitted {observation.label}"))


def _misfits(system: System, statistics: Statistics, solver: str) -> Figure:
    figure, axes = tiled(len(system.observations))
    for panel, (observation, where) in zip(axes, diagnosis.portions(system), strict=False):
        along, _ = _lines(system, observation.points)
        scaled = (observation.values - statistics.predicted[where]) / statistics.noise[where]
        chosen = _thinned(np.arange(len(scaled)))
        panel.axhspan(-statistics.quantile, statistics.quantile, color="grey", **_BAND)
        panel.axhline(0, color="black", linewidth=0.6)
        panel.plot(observation.points[chosen, along], scaled[chosen], ".", color=COLOURS[solver])
        panel.set(
            xlabel=plain(system.axes[along].name),
            ylabel="(data − fit) / noise",
            title=plain(observation.label),
        )
    return figure


def _functions(system: System, fits: Mapping[str, Fit], lead: str, statistics: Statistics) -> Figure:
    found = [estimate for estimate in estimates(system, fits[lead], everywhere=True) if estimate.arguments]
    flat = [estimate for estimate in found if len(estimate.arguments) == 1]
    maps = [(e, kind) for e in found if len(e.arguments) > 1 for kind in ("value", "stderr")]
    figure, axes = tiled(len(flat) + len(maps))
    for panel, estimate in zip(axes, flat, strict=False):
        _function_curve(panel, estimate, fits, diagnosis.constrained(system, estimate.block, statistics)[0])
    for panel, (estimate, kind) in zip(axes[len(flat) :], maps, strict=False):
        middle = (..., *(size // 2 for size in estimate.value.shape[2:]))
        first, second, values = (grid[middle] for grid in (*estimate.arguments[:2], getattr(estimate, kind)))
        name = estimate.block.name
        label = name if kind == "value" else f"standard error of {name}"
        figure.colorbar(
            panel.pcolormesh(first, second, values, shading="gouraud"), ax=panel, label=plain(label)
        )
        panel.set(xlabel=_argument(estimate, 0), ylabel=_argument(estimate, 1))
    return figure


def _function_curve(
    panel: Any, estimate: Estimate, fits: Mapping[str, Fit], constrained: tuple[float, float]
) -> None:
    (places,), name = estimate.arguments, estimate.block.name
    for solver, fit in fits.items():
        values = fit.functions[name]((0,), places)
        panel.plot(places, values, DASHES[solver], color=COLOURS[solver], label=SOLVERS[solver])
    panel.fill_between(places, estimate.lower, estimate.upper, color="grey", label="95% band", **_BAND)
    first, last = constrained
    panel.fill_between(
        places,
        0,
        1,
        where=(places < first) | (places > last),
        transform=panel.get_xaxis_transform(),
        facecolor="none",
        edgecolor="lightgrey",
        hatch="//",
        label="not constrained by the data" if first > places[0] or last < places[-1] else None,
    )
    panel.set(xlabel=_argument(estimate, 0), ylabel=plain(name))
    panel.legend(fontsize="x-small")


def _argument(estimate: Estimate, index: int) -> str:
    argument: sympy.Expr = estimate.block.parameter.arguments[index]
    return plain(argument.name)


def _thinned(indices: np.ndarray) -> np.ndarray:
    return indices[:: math.ceil(len(indices) / _MOST_MARKERS) or 1]
