"""What can go wrong, in the form that the user reads."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

# Characters of a line that are shown on either side of a mistake.
_CONTEXT = 80
# Past this many, further messages only bury the first.
MOST_MESSAGES = 20


@dataclass(frozen=True)
class Span:
    """A stretch of one line of a spec. Lines and columns count from 1."""

    source: str
    line: int
    column: int
    width: int
    text: str

    def excerpt(self) -> tuple[str, str]:
        """The line, or the part of a long one around the stretch, and carets to go under it."""
        text, start = self.text.replace("\t", " "), self.column - 1
        before, after = text[:start].ljust(start), text[start:]
        before = before if len(before) <= _CONTEXT else "..." + before[-_CONTEXT:]
        after = after if len(after) <= _CONTEXT else after[:_CONTEXT] + "..."
        carets = "^" * max(_cells(after[: min(self.width, _CONTEXT)]), 1)
        return f"  {before}{after}", "  " + " " * _cells(before) + carets


def _cells(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


@dataclass(frozen=True)
class Diagnostic:
    """One mistake: what it is, how to mend it, and where it stands."""

    cause: str
    mend: str = ""
    span: Span | None = None

    def __str__(self) -> str:
        lines = [self.cause]
        if span := self.span:
            lines = [f"{span.source}:{span.line}:{span.column}: {self.cause}", *span.excerpt()]
        return "\n".join([*lines, self.mend] if self.mend else lines)


class SpecError(ValueError):
    """The spec, a data file or the call is wrong, or asks for something unsupported."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class UnsupportedError(SpecError):
    """A solver cannot serve this problem, though the other one may."""


class SolveError(RuntimeError):
    """The solve failed and there is no result, as when the solution blows up."""


def mistake(cause: str, mend: str = "", span: Span | None = None) -> SpecError:
    return SpecError(Diagnostic(cause, mend, span))


def unsupported(cause: str, mend: str = "", span: Span | None = None) -> UnsupportedError:
    return UnsupportedError(Diagnostic(cause, mend, span))


class Written(Protocol):
    """Anything that stands in a spec: a piece of syntax, or a record made from one."""

    @property
    def span(self) -> Span | None: ...


def point_at(part: Written, error: SpecError) -> SpecError:
    """The same mistakes, with those that have no place yet pointing at `part`."""
    return type(error)(*(replace(each, span=each.span or part.span) for each in error.diagnostics))


@contextmanager
def located(part: Written) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise point_at(part, error) from None


class Mistakes:
    """Gathers the mistakes of independent steps, so that the user can mend several at once."""

    def __init__(self) -> None:
        self._found: dict[Diagnostic | str, Diagnostic] = {}

    @contextmanager
    def within(self, part: Written) -> Iterator[None]:
        try:
            yield
        except SpecError as error:
            self.add(*point_at(part, error).diagnostics)

    def add(self, *diagnostics: Diagnostic) -> None:
        for each in diagnostics:
            # Declaring an unknown name mends every use of it, so only the first is shown.
            self._found.setdefault(each.cause if each.cause.startswith("unknown ") else each, each)
            if len(self._found) == MOST_MESSAGES:
                self.report()

    def report(self, *more: Diagnostic) -> None:
        """Raises what has been found, if anything, in the order of the spec."""
        self.add(*more)
        if self._found:
            raise SpecError(*sorted(self._found.values(), key=_position)) from None


def _position(diagnostic: Diagnostic) -> tuple[int, int]:
    return (span.line, span.column) if (span := diagnostic.span) else (0, 0)
