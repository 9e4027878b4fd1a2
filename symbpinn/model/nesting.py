"""Groups of named values as one flat mapping, in which each key starts with the name of its group."""

from collections.abc import Mapping
from typing import Any, TypeVar

Value = TypeVar("Value")


def flattened(groups: Mapping[str, Any], separator: str = ".") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in groups.items():
        if isinstance(value, Mapping):
            flat |= {f"{name}{separator}{key}": each for key, each in flattened(value, separator).items()}
        else:
            flat[name] = value
    return flat


def under(flat: Mapping[str, Value], prefix: str) -> dict[str, Value]:
    """One group, by its name and the separator."""
    return {key.removeprefix(prefix): value for key, value in flat.items() if key.startswith(prefix)}
