"""Which figures a problem gets, from the coordinates that its quantities depend on."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

from matplotlib.figure import Figure

from symbpinn.model.errors import mistake
from symbpinn.model.system import Axis
from symbpinn.numerics.structure import free_coordinates
from symbpinn.results.plots import curves, fits, maps
from symbpinn.results.plots.scene import Quantity, Scene
from symbpinn.results.plots.style import png
from symbpinn.results.summary import Summary

# A taller figure cannot be read. Further quantities are drawn when they are asked for by name.
_MOST_ROWS = 6

Drawing = Callable[[], Figure | bytes]
"""Makes a figure, or the bytes of an animation, when it is wanted."""


def of_result(scene: Scene, fields: list[Quantity], summary: Summary) -> dict[str, Drawing]:
    """The standard figures, the most telling one first."""
    system = scene.system
    drawings: dict[str, Drawing] = {**fits.drawings(system, scene.answers)} if system.unknowns else {}
    drawings |= of_quantities(scene, fields, summary.trust)
    if system.varied and system.outputs:
        outputs = [Quantity(*output) for output in system.outputs.items()]
        drawings["outputs"] = next(iter(of_quantities(scene, outputs, summary.trust).values()))
    return drawings | {"convergence": partial(curves.convergence, summary)}


def of_quantities(scene: Scene, quantities: list[Quantity], trust: str) -> dict[str, Drawing]:
    """Quantities of the same coordinates share their figures."""
    groups: dict[tuple[Axis, ...], list[Quantity]] = {}
    for quantity in quantities:
        free = free_coordinates(scene.system, quantity.expression)
        axes = tuple(axis for axis in scene.system.axes if axis.symbol in free or axis.role == "vary")
        groups.setdefault(axes, []).append(quantity)
    return {
        name + (f"-{number}" if number > 1 else ""): drawing
        for number, (axes, group) in enumerate(groups.items(), 1)
        for name, drawing in _drawings(scene, group, list(axes), trust)
    }


def rendered(drawings: dict[str, Drawing]) -> dict[str, bytes]:
    """The contents of a file for each drawing, by its name."""
    files: dict[str, bytes] = {}
    for name, drawing in drawings.items():
        made = drawing()
        files |= {f"{name}.gif": made} if isinstance(made, bytes) else {f"{name}.png": png(made)}
    return files


def _drawings(
    scene: Scene, quantities: list[Quantity], axes: list[Axis], trust: str
) -> Iterator[tuple[str, Drawing]]:
    free = [axis for axis in axes if axis.name not in scene.held]
    space, time, varied = ([axis for axis in free if axis.role == role] for role in ("space", "time", "vary"))
    drawn, rows = space + time or varied, quantities[:_MOST_ROWS]
    if not drawn:
        raise mistake(
            f"'{quantities[0].label}' is one number, so there is nothing to draw", "'symbpinn eval' prints it"
        )
    if varied and drawn is not varied:
        yield "family", partial(curves.family, scene, rows, axes, drawn[0])
    if len(drawn) == 1:
        yield "solution", partial(curves.curves, scene, quantities, drawn[0], scene.caption(axes, drawn))
        return
    planes = _planes(space if len(space) > 1 else drawn)
    yield "solution", partial(maps.compared, scene, rows[: _MOST_ROWS // len(planes)], axes, planes)
    if len(space) > 1 and time:
        yield "snapshots", partial(maps.snapshots, scene, rows, planes[0], time[0], trust)
        yield "animation", partial(maps.animation, scene, rows[:3], planes[0], time[0], trust)


def _planes(axes: list[Axis]) -> list[maps.Plane]:
    """Up to three planes, which between them show as many axes as they can."""
    if len(axes) <= 3:
        return list(itertools.combinations(axes, 2))
    return list(zip(axes[::2], [*axes[1::2], axes[0]], strict=False))[:3]
