"""Every setting, with its default and the values that it takes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

from symbpinn.model.errors import Span, mistake
from symbpinn.model.wording import suggest


@dataclass(frozen=True)
class Rule:
    """`read` turns text or a value into the setting's value, and raises ValueError if it is not `wanted`."""

    wanted: str
    read: Callable[[Any], Any]


def one_of(*words: str) -> Rule:
    return Rule("one of " + ", ".join(words), lambda value: words[words.index(value)])


def number(least: float, most: float, kind: type = float) -> Rule:
    def read(value: Any) -> float:
        if isinstance(value, bool) or not least <= float(value) <= most or kind(float(value)) != float(value):
            raise ValueError
        return kind(float(value))

    limits = f"from {least:g} to {most:g}" if math.isfinite(most) else f"of at least {least:g}"
    return Rule(f"a {'whole ' if kind is int else ''}number {limits}", read)


def several(rule: Rule) -> Rule:
    def read(value: Any) -> tuple[Any, ...]:
        items = value if isinstance(value, list | tuple) else str(value).split(",")
        return tuple(map(rule.read, items))

    return Rule(f'a list such as "32,16", each entry {rule.wanted}', read)


SWITCH = Rule("true or false", lambda value: bool(("false", "true").index(str(value).lower())))


def setting(default: Any, rule: Rule) -> Any:
    return field(default=default, metadata={"rule": rule})


@dataclass(frozen=True)
class FdSettings:
    """`None` leaves the choice to the solver."""

    points: int | None = setting(None, number(5, 1e7, int))
    order: int | None = setting(None, number(2, 12, int))


@dataclass(frozen=True)
class PinnSettings:
    """`None` leaves the choice to the solver."""

    width: int | None = setting(None, number(1, 4096, int))
    depth: int | None = setting(None, number(1, 64, int))
    layers: tuple[int, ...] | None = setting(None, several(number(1, 4096, int)))
    activation: str | None = setting(None, one_of("tanh", "sigmoid", "sine", "relu"))
    optimizer: str = setting("lm", one_of("lm", "adam", "lbfgs", "adam+lbfgs"))
    steps: int | None = setting(None, number(1, 1e9, int))
    points: int | None = setting(None, number(4, 1e6, int))
    windows: int | None = setting(None, number(1, 1e4, int))
    learning_rate: float = setting(1e-3, number(1e-12, 10))
    dropout: float = setting(0.0, number(0, 0.99))
    equation_weight: float = setting(1.0, number(0, 1e12))
    condition_weight: float = setting(1.0, number(0, 1e12))
    physics: bool = setting(True, SWITCH)


@dataclass(frozen=True)
class Settings:
    method: str = setting("both", one_of("both", "fd", "pinn"))
    tol: float = setting(1e-3, number(1e-14, 0.5))
    budget: float = setting(120.0, number(0.01, math.inf))
    seed: int = setting(0, number(0, 2**32 - 1, int))
    device: str = setting("auto", one_of("auto", "cpu", "cuda"))
    fd: FdSettings = FdSettings()
    pinn: PinnSettings = PinnSettings()

    def with_value(self, name: str, value: Any, span: Span | None = None) -> "Settings":
        if name not in RULES:
            mend = suggest(name, RULES, "the settings are " + ", ".join(RULES))
            raise mistake(f"unknown setting '{name}'", mend, span)
        rule = RULES[name]
        try:
            value = rule.read(value)
        except (TypeError, ValueError):
            raise mistake(f"'{name}' cannot be {value!r}", f"give {rule.wanted}", span) from None
        group, _, key = name.rpartition(".")
        change: dict[str, Any] = (
            {group: replace(getattr(self, group), **{key: value})} if group else {key: value}
        )
        return replace(self, **change)


def _rules(record: Any, prefix: str = "") -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for entry in fields(record):
        if is_dataclass(entry.default):
            rules |= _rules(entry.default, f"{entry.name}.")
        else:
            rules[prefix + entry.name] = entry.metadata["rule"]
    return rules


RULES = _rules(Settings)
