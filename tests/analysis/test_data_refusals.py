"""Rows that cannot serve as measurements or as a table are named."""

import pytest

from symbpinn import SpecError

FIT = "time t in [0, 2]; field y; unknown k; y' = -k*y; y(0) = 1\n"
FORCED = 'time t in [0, 1]; field y; y\' = F; y(0) = 1; table F(t) from "d.csv"'


@pytest.mark.parametrize(
    ("spec", "content", "words"),
    [
        (
            FIT + 'data "d.csv": t = t, log(y) = log(n)',
            "t,n\n0,1\n1,0\n",
            r"row 3 .* no finite value for log\(n\)",
        ),
        (FIT + 'data "d.csv": y = n', "t,n\n0,1\n", "at which t"),
        (FIT + 'data "d.csv"', "t,y\n0,\n", "no values for y"),
        (FIT + 'data "d.csv"', "t,y\n0,1\n,2\n", "row 3 .* a measurement but no t"),
        (
            FIT + 'data "d.csv"',
            "t,y\n0,1\n3,2\n4,2\n",
            r"row 3 \(and 1 more\) .* outside the domain, at t = 3",
        ),
        (
            FIT + 'data "d.csv": t = t, y = n +/- n',
            "t,n\n0,1\n1,0\n",
            "row 3 .* no positive standard deviation",
        ),
        (FORCED, "t,F\n0,1\n0,2\n1,3\n", "two values at t = 0"),
        (FORCED, "t,F\n0,1\n", "do not fill a grid"),
        (FORCED + "; output late = F(1.5)", "t,F\n0,1\n1,3\n", r"covers \[0, 1\], and not 1.5"),
    ],
)
def test_the_row_and_the_cause_are_named(prepared, spec, content, words):
    with pytest.raises(SpecError, match=words):
        prepared(spec, d=content)
