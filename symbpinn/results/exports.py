"""Results on a grid, and the file formats that other tools read."""

import html
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import sympy
from numpy.typing import ArrayLike

from symbpinn.model.errors import mistake
from symbpinn.model.solution import Answer
from symbpinn.model.system import System
from symbpinn.numerics.norms import along
from symbpinn.numerics.structure import free_coordinates
from symbpinn.results import queries

if TYPE_CHECKING:
    from xarray import Dataset

# Axes that the user leaves open share this many points, within these limits on each.
_POINTS, _LEAST, _MOST = 300_000, 3, 1001


def gridded(
    system: System,
    answer: Answer,
    quantities: Mapping[str, sympy.Expr],
    given: Mapping[str, ArrayLike],
    tol: float,
) -> "Dataset":
    import xarray

    needed = {name: free_coordinates(system, quantity) for name, quantity in quantities.items()}
    used = set().union(*needed.values(), (axis.symbol for axis in system.varied))
    open_axes = [axis for axis in system.axes if axis.symbol in used and axis.name not in given]
    count = int(np.clip(_POINTS ** (1 / max(len(open_axes), 1)), _LEAST, _MOST)) // 2 * 2 + 1
    lines = {axis.name: along(axis, np.linspace(0, 1, count)) for axis in open_axes}
    lines |= {name: queries.as_numbers(values) for name, values in given.items()}
    queries.check_names(system, lines)
    if any(line.ndim > 1 for line in lines.values()):
        raise mistake("a coordinate of a grid is a number or a list of numbers")
    queries.check_size([line.size for line in lines.values()])
    variables = {}
    for name, quantity in quantities.items():
        axes = [axis.name for axis in system.axes if axis.symbol in needed[name] or axis.role == "vary"]
        values = queries.masked(system, answer, quantity, {axis: lines[axis] for axis in axes}, tol)
        variables[name] = [axis for axis in axes if lines[axis].ndim], values
    return xarray.Dataset(variables, coords=lines)


def writer(path: Path) -> Callable[[System, "Dataset", Path], None]:
    writers = {".nc": _netcdf, ".csv": _csv, ".vtr": _vtk_grid, ".pvd": _vtk_series}
    if path.suffix not in writers:
        raise mistake(f"cannot tell the format of '{path}'", "end its name with " + ", ".join(writers))
    if not path.parent.is_dir():
        raise mistake(f"cannot write '{path}', as '{path.parent}' is not a folder", "make that folder first")
    return writers[path.suffix]


def _real(dataset: "Dataset") -> "Dataset":
    """None of the formats has complex numbers."""
    for name in [name for name, array in dataset.items() if np.iscomplexobj(array)]:
        parts = {f"re({name})": dataset[name].real, f"im({name})": dataset[name].imag}
        dataset = dataset.drop_vars([name]).assign(parts)
    return dataset


def _netcdf(system: System, dataset: "Dataset", path: Path) -> None:
    # A slash would open a group.
    names = {name: str(name).replace("/", " over ") for name in dataset}
    _real(dataset.rename(names)).to_netcdf(path, engine="h5netcdf")


def _csv(system: System, dataset: "Dataset", path: Path) -> None:
    dataset = _real(dataset)
    names = [name for name in queries.input_names(system) if name in dataset.coords]
    frame = dataset.expand_dims([name for name in names if name not in dataset.dims]).to_dataframe(names)
    frame.dropna(how="all").rename(columns=as_cell).to_csv(path)


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _vtk_grid(system: System, dataset: "Dataset", path: Path) -> None:
    from pyevtk.hl import gridToVTK

    dataset = _real(dataset).squeeze()
    axes = [axis.name for axis in system.axes if axis.name in dataset.dims]
    if not 1 <= len(axes) <= 3:
        raise mistake(
            f"a VTK grid has one to three axes, and this one has {len(axes)}",
            "fix a coordinate, as with --at z=0, or write a series in time to a .pvd file",
        )
    lines = [dataset[axis].to_numpy() for axis in axes] + [np.zeros(1)] * (3 - len(axes))
    data = {
        _as_xml(str(name)): np.asfortranarray(
            array.broadcast_like(dataset).transpose(*axes).to_numpy().reshape([len(line) for line in lines])
        )
        for name, array in dataset.items()
    }
    gridToVTK(str(path.with_suffix("")), *map(np.ascontiguousarray, lines), pointData=data)


def _vtk_series(system: System, dataset: "Dataset", path: Path) -> None:
    """One grid for each time, beside the file that lists them."""
    from pyevtk.vtk import VtkGroup

    if not (system.time and system.space and system.time.name in dataset.dims):
        raise mistake("a .pvd file is a series of grids in time, and there is none here", "write a .vtr file")
    group = VtkGroup(str(path.absolute().with_suffix("")))
    for index, time in enumerate(dataset[system.time.name].to_numpy()):
        part = path.with_name(f"{path.stem}_{index:04}.vtr")
        _vtk_grid(system, dataset.isel({system.time.name: index}), part)
        group.addFile(str(part.absolute().with_name(_as_xml(part.name))), time)
    group.save()


def _as_xml(text: str) -> str:
    """The library writes names into its XML as they come."""
    return html.escape(text).encode("ascii", "xmlcharrefreplace").decode()
