"""A long kernel as one compiled loop, kept on disk so that later runs need not compile it again."""

import hashlib
import os
import re
import sys
import tempfile
import textwrap
import types
from collections.abc import Callable
from pathlib import Path

import numpy as np

from symbpinn.numerics.kernels import Program

_PLAIN = {"sqrt", "exp", "log", "sin", "cos", "tanh", "power", "sign", "floor", "Abs", "Min", "Max", "where"}
# A plain loop over flat arrays uses the processor's vector instructions, which a ufunc of Numba's does not.
_SOURCE = """\
import numba
from numpy import cos, empty, exp, floor, inf, log, nan, power, sign, sin, sqrt, tanh
from numpy import abs as Abs, maximum as Max, minimum as Min

where = numba.njit(lambda condition, this, other: this if condition else other)
flat = numba.types.Array(numba.float64, 1, "C", readonly=True)

@numba.njit((flat,) * {count}, cache=True, error_model="numpy")
def kernel({arrays}):
    values = empty(len({first}))
    for k in range(len(values)):
{body}
    return values
"""


def can_fuse(program: Program) -> bool:
    return set(re.findall(r"(\w+)\(", "".join(program.lines))) <= _PLAIN


def fuse(program: Program) -> Callable[..., list[np.ndarray]]:
    """For a program with one result, whose first argument has its shape.

    Raises OSError if there is nowhere to keep it.
    """
    words = set(re.findall(r"\w+", " ".join(program.lines)))
    used = {k: name for k, name in enumerate(program.arguments) if name in words}
    arrays = [f"all_{name}" for name in used.values()]
    lines = [*(f"{name} = all_{name}[k]" for name in used.values()), *program.lines]
    body = textwrap.indent("\n".join([*lines, f"values[k] = {program.results[0]}"]), " " * 8)
    kernel = _load(_SOURCE.format(count=len(used), arrays=", ".join(arrays), first=arrays[0], body=body))

    def fused(*arguments: np.ndarray) -> list[np.ndarray]:
        shape = arguments[0].shape
        given = (arguments[k] for k in used)
        flats = ((each if each.shape == shape else np.broadcast_to(each, shape)).ravel() for each in given)
        return [kernel(*flats).reshape(shape)]

    return fused


def _load(source: str) -> Callable[..., np.ndarray]:
    name = "kernel_" + hashlib.sha256(source.encode()).hexdigest()[:32]
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "symbpinn"
    folder.mkdir(parents=True, exist_ok=True)
    if not (path := folder / f"{name}.py").exists():
        with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
            draft.write(source)
        Path(draft.name).replace(path)
    # Numba finds its cache by the file's name, and looks the module up when it loads from there.
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, path, "exec"), vars(module))
    return module.kernel
