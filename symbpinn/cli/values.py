"""The small notations of the options: NAME=VALUE, lists and ranges."""

import math
import re
import unicodedata

from symbpinn.model.errors import mistake

# Far more than any plot or sweep needs along one axis.
_LONGEST_RANGE = 10_000_000


def pairs(options: list[str] | None) -> dict[str, str]:
    """One option may hold several, as in x=0.5,t=1."""
    found: dict[str, str] = {}
    for option in (part for each in options or [] for part in re.split(r",(?=\s*[\w.]+\s*=)", each)):
        name, _, value = (part.strip() for part in option.partition("="))
        if not (name and value):
            raise mistake(f"'{option}' is not of the form NAME=VALUE", "write it with no spaces, as in x=0.5")
        if (name := unicodedata.normalize("NFKC", name)) in found:
            raise mistake(f"'{name}' is given twice", "give it once")
        found[name] = value
    return found


def several(text: str) -> list[str | float]:
    """`from:to:count`, or a list. Commas within brackets or double quotes do not separate."""
    if ":" in text:
        return [*_range(text)]
    items, depth = [""], 0
    for piece in re.findall(r'"[^"]*"|.', text):
        depth += (piece == "(") - (piece == ")")
        if piece == "," and not depth:
            items.append("")
        else:
            items[-1] += piece.strip('"')
    if not all(map(str.strip, items)):
        raise mistake(f"the list '{text}' has an empty entry", "write it with no spaces, as in 0.1,0.2")
    return [item.strip() for item in items]


def lines(options: list[str] | None) -> dict[str, list[float]]:
    """The values of each coordinate that `--at` names."""
    return {name: [number(item) for item in several(text)] for name, text in pairs(options).items()}


def number(text: str | float) -> float:
    """A number, or a constant of the language such as `2*pi`."""
    try:
        return float(text)
    except ValueError:
        from symbpinn.api.problems import constant

        if re.fullmatch(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}", str(text)):
            mend = "give the number of days from the date that the summary names"
            raise mistake(f"'{text}' could be a date or arithmetic", mend) from None

        return constant(str(text))


def expressions(arguments: list[str] | None) -> list[str]:
    for argument in arguments or []:
        if argument.startswith("--"):
            raise mistake(f"no such option: {argument}", "--help lists the options")
    return arguments or []


def _range(text: str) -> list[float]:
    parts = text.split(":")
    if len(parts) != 3 or not parts[2].strip().isdecimal() or not 2 <= float(parts[2]) <= _LONGEST_RANGE:
        raise mistake(
            f"'{text}' is not a range", f"write from:to:count, with a count from 2 to {_LONGEST_RANGE:,}"
        )
    start, end, count = number(parts[0]), number(parts[1]), int(parts[2])
    if not math.isfinite(end - start):
        raise mistake(f"the range '{text}' is not finite")
    return [start + (end - start) * index / (count - 1) for index in range(count - 1)] + [end]
