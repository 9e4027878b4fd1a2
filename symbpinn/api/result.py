"""The result of a solve: its verdict, each solver's answer, its figures, and the way to and from a folder."""

import functools
import html
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from symbpinn import analysis, language
from symbpinn.api.packages import package
from symbpinn.api.solved import Solved, lowered
from symbpinn.model.errors import mistake
from symbpinn.model.nesting import under
from symbpinn.model.problem import Problem
from symbpinn.model.solution import Answer
from symbpinn.model.system import System
from symbpinn.results import archive, folder, wording
from symbpinn.results.summary import SOLVERS, Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from symbpinn.results.plots.choice import Drawing


class Result:
    """What `solve` and `open` return. `fd` and `pinn` are the solvers' answers, or None."""

    def __init__(
        self,
        problem: Problem,
        system: System,
        summary: Summary,
        answers: Mapping[str, Answer | archive.Arrays],
    ) -> None:
        self.problem, self.system, self.summary = problem, system, summary
        self.verdict: str = summary.verdict
        self.reasons: list[str] = summary.reasons
        self.interrupted: bool = summary.interrupted
        self._solved = {
            solver: Solved(
                solver, problem, system, summary, functools.partial(self._restored, solver, answer)
            )
            for solver, answer in answers.items()
        }
        self.fd, self.pinn = (self._solved.get(solver) for solver in SOLVERS)
        self.best: Solved = self._solved[summary.trust]
        """The answer that deserves the more trust."""

    def __repr__(self) -> str:
        return wording.as_text(self.summary)

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(repr(self))}</pre>'

    def solved(self, solver: str | None = None) -> Solved:
        """The answer of "fd" or of "pinn"; by default, `best`."""
        if solver is not None and solver not in self._solved:
            raise mistake(
                f"this result has no answer from '{solver}'", "it has " + " and ".join(self._solved)
            )
        return self._solved[solver] if solver else self.best

    def plot(self, /, *expressions: str, **held: float) -> "Figure":
        """The main figure of the fields, or of these expressions. Keywords hold coordinates fixed."""
        return next(iter(self._drawings(expressions, held).values()))()  # type: ignore[return-value]

    def save(self, path: str | os.PathLike[str], *, plots: bool = True) -> None:
        """Write to a new or empty folder, or over an earlier result. `plots` adds figures and the report."""
        folder.claim(Path(path))
        arrays = self.arrays()
        files = archive.companions(arrays)
        try:
            files |= self._pictures_and_report() if plots else {}
        finally:
            # A solve may have taken minutes, so it is kept even if its drawing fails or is interrupted.
            folder.write(Path(path), arrays, files)

    def arrays(self) -> archive.Arrays:
        """The plain arrays of which a saved result consists."""
        return archive.pack(language.to_text(self.problem), self.problem, self.summary, self._answers())

    def _answers(self) -> dict[str, Answer]:
        return {solver: solved.answer for solver, solved in self._solved.items()}

    def _restored(self, solver: str, kept: Answer | archive.Arrays) -> Answer:
        if isinstance(kept, Answer):
            return kept
        return archive.answer(replace(self.system, exact={}), kept, package(solver).restore)

    def _drawings(self, expressions: Sequence[str], held: Mapping[str, float]) -> dict[str, "Drawing"]:
        from symbpinn.results.plots import choice
        from symbpinn.results.plots.scene import Quantity, Scene

        forms = {False: ["{}"], True: ["abs({})", "re({})", "im({})"]}
        fields = [form.format(field.name) for field in self.problem.fields for form in forms[field.complex]]
        quantities = [
            Quantity(text, lowered(self.problem, self.system, text)) for text in expressions or fields
        ]
        scene = Scene(self.system, self._answers(), self.summary.tol, held)
        if expressions or held:
            return choice.of_quantities(scene, quantities, self.summary.trust)
        return choice.of_result(scene, quantities, self.summary)

    def _pictures_and_report(self) -> dict[str, bytes]:
        from symbpinn.results import report
        from symbpinn.results.plots.choice import rendered

        pictures = rendered(self._drawings((), {}))
        page = report.page(
            self.summary, language.to_text(self.problem), language.latex_lines(self.problem), pictures
        )
        return pictures | {"report.html": page.encode()}


def open(path: str | os.PathLike[str]) -> Result:
    """Open a saved result. It needs no other file, and nothing in it is run as code."""
    arrays = folder.read(Path(path))
    if "summary" not in arrays:
        raise mistake(f"'{path}' holds a sweep", "open one of its members, whose folders sweep.csv lists")
    summary = Summary.from_json(arrays["summary"].item())
    problem = language.parse(
        arrays["spec"].item(), source=str(Path(path, "spec.pde")), sheets=archive.sheets(arrays)
    )
    answers = {solver: under(arrays, f"{solver}/") for solver in summary.runs}
    return Result(replace(problem, name=summary.name), analysis.prepare(problem), summary, answers)


def draw(path: Path, expressions: Sequence[str], held: Mapping[str, float]) -> list[Path]:
    """Add figures to a saved result: those of these expressions, or else the standard ones and the report."""
    from symbpinn.results.plots.choice import rendered

    result = open(path)
    if words := [*expressions, *(f"{name}={value:g}" for name, value in held.items())]:
        prefix = re.sub(r"[^\w.=^+-]+", "-", "-".join(words)).strip("-.")[:60]
        files = {
            f"{prefix}-{name}": each for name, each in rendered(result._drawings(expressions, held)).items()
        }
    else:
        files = result._pictures_and_report()
    folder.write(path, folder.read(path), files, adding=True)
    return [path / name for name in files]
