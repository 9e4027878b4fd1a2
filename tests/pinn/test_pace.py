"""The forecast that stops a hopeless march, on a clock that the test moves."""

import itertools

import pytest

from symbpinn.model.solution import Clock
from symbpinn.pinn.pace import Pace


def first_alarm(monkeypatch, lengths, seconds):
    """The seconds used, of 100, when the pace is first found too slow; None if the end is reached."""
    now, elapsed = 0.0, 0.0
    monkeypatch.setattr("time.perf_counter", lambda: now)
    pace = Pace(Clock(100.0))
    for length in lengths:
        now, elapsed = now + seconds, elapsed + length
        if elapsed >= 1:
            break
        if pace.too_slow(length, elapsed, 1 - elapsed):
            return now
    return None


@pytest.mark.parametrize(("length", "seconds"), [(1e-5, 0.1), (0.01, 10)])
def test_windows_that_stay_too_short_are_noticed_early(monkeypatch, length, seconds):
    assert first_alarm(monkeypatch, itertools.repeat(length), seconds) <= 30


def test_windows_that_grow_after_a_sudden_start_are_left_alone(monkeypatch):
    lengths = itertools.chain([1e-6] * 2, (1e-6 * 2**k for k in itertools.count()))
    assert first_alarm(monkeypatch, lengths, 3) is None


def test_a_steady_pace_that_fits_is_left_alone(monkeypatch):
    assert first_alarm(monkeypatch, itertools.repeat(0.01), 0.9) is None
