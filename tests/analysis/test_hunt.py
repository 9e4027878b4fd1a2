"""A quick slice of the hunt for wrong verdicts."""

import dataclasses

import pytest

from benchmarks import hunt
from benchmarks.manufactured import generate


@pytest.mark.parametrize("seed", range(16))
def test_a_manufactured_problem_is_verified_and_right(seed):
    outcome = hunt.attempt(seed, "fd", budget=120)
    assert outcome.verified, outcome.remark
    assert outcome.excess < 2


@pytest.mark.parametrize("seed", [5128, 5196])
def test_a_network_that_misses_a_condition_trains_on(seed):
    outcome = hunt.attempt(seed, "both", budget=120)
    assert outcome.verified, outcome.remark
    assert outcome.excess < 1


def test_the_hunt_notices_a_wrong_answer(monkeypatch):
    case = generate(1)
    other = dataclasses.replace(case, solution=lambda *shares: case.solution(*(1 - each for each in shares)))
    monkeypatch.setattr(hunt, "generate", lambda seed: other)
    assert hunt.attempt(1, "fd", budget=120).wrong
