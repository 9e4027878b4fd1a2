"""Reading a problem, and overriding its params and settings."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from symbpinn import language
from symbpinn.model.errors import mistake
from symbpinn.model.nesting import flattened
from symbpinn.model.problem import Problem, Setting
from symbpinn.model.settings import RULES, Settings
from symbpinn.model.wording import suggest

Source = Problem | str | os.PathLike[str]
"""A problem, or the path of its spec."""

# The least that parses, as a setting in which to read constants.
_NAMELESS = "time t in [0, 1]; field y; y = t"


def load(path: str | os.PathLike[str], /, *, data: Mapping[str, Any] | None = None, **values: Any) -> Problem:
    """Read a `.pde` file. Keywords override its params and settings.

    `data` maps a file's name, as the spec writes it, to a data frame or dict of arrays to use instead.
    """
    if "\n" in os.fspath(path):
        raise mistake("this is the text of a spec, where its path is needed", "read it with symbpinn.parse")
    return override(language.load(Path(path), data), values)


def parse(text: str, /, *, data: Mapping[str, Any] | None = None, **values: Any) -> Problem:
    """Read a spec from text, with data files relative to the working folder. Keywords are as for `load`."""
    if isinstance(text, os.PathLike) or re.fullmatch(r"[^\n#]*\.pde", text):
        raise mistake(f"'{text}' is a path, where the text of a spec is needed", "read it with symbpinn.load")
    return override(language.parse(text, sheets=data), values)


def as_problem(source: Source) -> Problem:
    return source if isinstance(source, Problem) else load(source)


def override(problem: Problem, values: Mapping[str, Any]) -> Problem:
    """The problem with other params or settings. A name that could be either is the param."""
    params = [param.name for param in problem.params]
    for name in sorted(flattened(values).keys() - {*params, *RULES}):
        if any(unknown.name == name for unknown in problem.unknowns):
            mend = f"to hold it fixed, make it a param; to start from a guess, write 'unknown {name} = ...'"
            raise mistake(f"'{name}' is an unknown, which the fit finds", mend)
        mend = "the params are " + ", ".join(params) if params else "the spec has no params"
        raise mistake(f"'{name}' is neither a param nor a setting", suggest(name, [*params, *RULES], mend))
    if changed := {name: value for name, value in values.items() if name in params}:
        problem = language.with_params(problem, changed)
    return with_settings(problem, {name: value for name, value in values.items() if name not in params})


def with_settings(problem: Problem, values: Mapping[str, Any]) -> Problem:
    """The problem with these settings as its own, so that its printed spec repeats the solve."""
    settings = {setting.name: setting for setting in problem.settings}
    for name, given in flattened(values).items():
        Settings().with_value(name, given)
        value = RULES[name].read(given)
        if isinstance(value, tuple):
            value = ",".join(map(str, value))
        settings[name] = Setting(name, "inf" if value == float("inf") else value)
    return replace(problem, settings=tuple(settings.values()))


def settings_of(problem: Problem) -> Settings:
    settings = Settings()
    for setting in problem.settings:
        settings = settings.with_value(setting.name, setting.value, setting.span)
    return settings


def constant(text: str) -> float:
    """The value of an expression with no names in it, such as `2*pi`."""
    value = language.parse_expression(language.parse(_NAMELESS), text)
    if not (value.is_number and value.is_extended_real):
        raise mistake(f"'{text}' is not a real number")
    return float(value)
