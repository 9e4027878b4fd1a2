"""Quantities over two axes: maps, slices and animations."""

import io
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from PIL import Image

from symbpinn.model.system import Axis
from symbpinn.numerics.norms import ROUND_OFF
from symbpinn.results.plots import curves
from symbpinn.results.plots.scene import Quantity, Scene
from symbpinn.results.plots.style import DIVERGING, SEQUENTIAL, drawing, panels, plain
from symbpinn.results.summary import SOLVERS

# About one point for each pixel of a panel, and fewer where there are many panels or frames,
# or where each point is an integral or an extremum.
_PIXELS, _COARSE_PIXELS, _COSTLY_PIXELS = 280, 128, 13
_SNAPSHOTS = 4
_FRAMES, _FRAME_MILLISECONDS = 20, 150
# A plane that is longer than this, against its width, is stretched so that it can be seen.
_LONGEST = 4

Plane = tuple[Axis, Axis]


def compared(scene: Scene, quantities: list[Quantity], axes: list[Axis], planes: list[Plane]) -> Figure:
    """A row for each quantity and plane: each solver on one colour scale, and then their difference.

    A map over space and time also gets its profiles at a few times.
    """
    rows = [(quantity, plane) for quantity in quantities for plane in planes]
    count = _PIXELS if len(rows) <= 2 else _COARSE_PIXELS
    samples = [scene.sample(quantity, _lines(scene, quantity, plane, count)) for quantity, plane in rows]
    profiles, differences = planes[0][1].role == "time", any(s.difference is not None for s in samples)
    figure, grid = panels(len(rows), len(scene.answers) + differences + profiles)
    for row, (quantity, plane), sampled in zip(grid, rows, samples, strict=True):
        caption = scene.caption(axes, list(plane))
        where = caption and f"\n{caption}"
        slices = [each for (other, _), each in zip(rows, samples, strict=True) if other is quantity]
        scale = _scale(*(values for each in slices for values in each.values.values()))
        for panel, (solver, values) in zip(row, sampled.values.items(), strict=False):
            image = _map(scene, panel, plane, values, scale, SEQUENTIAL)
            panel.set_title(plain(f"{quantity.label}: {SOLVERS[solver]}{where}"))
        figure.colorbar(image, ax=panel)
        if sampled.difference is not None:
            panel = row[len(sampled.values)]
            centred = _scale(sampled.difference, -sampled.difference)
            image = _map(scene, panel, plane, sampled.difference, centred, DIVERGING)
            panel.set_title(plain(sampled.title + where))
            figure.colorbar(image, ax=panel).ax.ticklabel_format(scilimits=(-2, 3))
        if profiles:
            curves.fan(scene, row[-1], quantity, *plane, _SNAPSHOTS + 1)
            row[-1].set_title(plain("profiles" + where))
    return figure


def snapshots(scene: Scene, quantities: list[Quantity], plane: Plane, time: Axis, solver: str) -> Figure:
    figure, grid = panels(len(quantities), _SNAPSHOTS)
    times = scene.line(time, _SNAPSHOTS)
    for row, quantity in zip(grid, quantities, strict=True):
        frames = _frames(scene, quantity, plane, time, times, solver)
        scale = _scale(frames)
        for panel, frame, moment in zip(row, frames, times, strict=True):
            image = _map(scene, panel, plane, frame, scale, SEQUENTIAL)
            panel.set_title(plain(f"{SOLVERS[solver]}, {time.name} = {moment:.3g}"))
        figure.colorbar(image, ax=panel, label=plain(quantity.label))
    return figure


def animation(scene: Scene, quantities: list[Quantity], plane: Plane, time: Axis, solver: str) -> bytes:
    """A GIF. The axes are drawn once, and each frame only paints over them."""
    figure, (row,) = panels(1, len(quantities))
    figure.set_dpi(80)
    times, moving = scene.line(time, _FRAMES), []
    for panel, quantity in zip(row, quantities, strict=True):
        frames = _frames(scene, quantity, plane, time, times, solver)
        image = _map(scene, panel, plane, frames[0], _scale(frames), SEQUENTIAL)
        figure.colorbar(image, ax=panel, label=plain(quantity.label))
        moving.append((image, frames))
    title = figure.suptitle(SOLVERS[solver], animated=True)
    canvas, pictures = FigureCanvasAgg(figure), []
    with drawing():
        canvas.draw()
        background = canvas.copy_from_bbox(figure.bbox)
        for index, moment in enumerate(times):
            canvas.restore_region(background)
            title.set_text(plain(f"{SOLVERS[solver]}, {time.name} = {moment:.3g}"))
            figure.draw_artist(title)
            for image, frames in moving:
                image.set_array(frames[index].T)
                figure.draw_artist(image)
            pictures.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    # The colour bars hold every colour, so the first frame's palette serves them all.
    palette = pictures[0].quantize()
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    buffer = io.BytesIO()
    first.save(
        buffer, "GIF", save_all=True, append_images=rest, duration=_FRAME_MILLISECONDS, loop=0, optimize=False
    )
    return buffer.getvalue()


def _lines(scene: Scene, quantity: Quantity, plane: Plane, count: int) -> dict[str, np.ndarray]:
    return {axis.name: scene.line(axis, _COSTLY_PIXELS if quantity.costly else count) for axis in plane}


def _frames(
    scene: Scene, quantity: Quantity, plane: Plane, time: Axis, times: np.ndarray, solver: str
) -> np.ndarray:
    return scene.values(
        scene.answers[solver], quantity, {time.name: times} | _lines(scene, quantity, plane, _COARSE_PIXELS)
    )


def _scale(*arrays: np.ndarray) -> Normalize:
    finite = np.concatenate([array[np.isfinite(array)] for array in arrays])
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    room = 0 if high - low > ROUND_OFF * abs(low) else max(abs(low), 1e-16) / 10
    return Normalize(low - room, high + room)


def _map(scene: Scene, panel: Any, plane: Plane, values: np.ndarray, scale: Normalize, colours: str) -> Any:
    """What lies outside the domain is NaN, and shows the panel's grey."""
    across, up = (scene.line(axis, count) for axis, count in zip(plane, values.shape, strict=True))
    if any(map(scene.logarithmic, plane)):
        image = panel.pcolormesh(across, up, values.T, norm=scale, cmap=colours, shading="nearest")
    else:
        ends = [
            line[end] + side * (line[1] - line[0]) / 2
            for line in (across, up)
            for end, side in ((0, -1), (-1, 1))
        ]
        image = panel.imshow(values.T, norm=scale, cmap=colours, extent=ends, origin="lower", aspect="auto")
        image.set_interpolation("bilinear" if len(across) == _COSTLY_PIXELS else "antialiased")
    for side, axis in zip("xy", plane, strict=True):
        scene.label(panel, side, axis)
    panel.set(xlim=across[[0, -1]], ylim=up[[0, -1]], facecolor="0.85")
    if plane[1].role == "space" and 1 / _LONGEST <= plane[0].length / plane[1].length <= _LONGEST:
        panel.set_aspect("equal")
    return image
