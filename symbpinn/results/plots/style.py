"""What all figures share."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.figure import Figure

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {"fd": "#0072B2", "pinn": "#D55E00"}
DASHES = {"fd": "-", "pinn": "--"}
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"

_PANEL_INCHES, _LEAST_INCHES = (3.9, 2.9), (6.0, 3.6)
_DPI = 110
_MOST_TILES, _COLUMNS = 9, 3


class Picture(Figure):
    """A figure that shows itself in a notebook."""

    def _repr_png_(self) -> bytes:
        return png(self)


def panels(rows: int, columns: int) -> tuple[Figure, np.ndarray]:
    size = np.maximum(np.multiply(_PANEL_INCHES, (columns, rows)), _LEAST_INCHES)
    figure = Picture(figsize=tuple(size), dpi=_DPI, layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def tiled(count: int) -> tuple[Figure, list[Any]]:
    """Panels in rows: as many as are asked for, or as can be read."""
    count = min(count, _MOST_TILES)
    columns = 2 if count == 4 else min(count, _COLUMNS)
    figure, grid = panels(math.ceil(count / columns), columns)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def plain(text: str) -> str:
    """Text that Matplotlib draws as it stands: a dollar would start mathematics."""
    return text.replace("$", r"\$")


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with drawing():
        figure.savefig(buffer, format="png", pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


@contextmanager
def drawing() -> Iterator[None]:
    """Names may be in any script. A missing glyph is drawn as a box, which needs no warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield
