"""Phrases that messages share."""

import difflib
from collections.abc import Iterable


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a slip for."""
    folded = {entry.casefold(): entry for entry in known}
    near = difflib.get_close_matches(name.casefold(), folded, n=1, cutoff=0.7)
    return folded[near[0]] if near else None


def suggest(name: str, known: Iterable[str], otherwise: str) -> str:
    """The mend for a name that is not among those known."""
    return f"did you mean '{near}'?" if (near := nearest(name, known)) else otherwise


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
