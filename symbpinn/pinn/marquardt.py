"""Levenberg-Marquardt, with each factorisation reused for as long as it keeps paying."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from symbpinn.pinn.blocks import Linearised, Objective, Solver

# Just above the round-off of a Gram matrix.
LEAST_DAMPING = 2e-15
_MOST_DAMPING = 1e6
# Training has settled once a full step would remove less than this share of the loss.
_SETTLED = 1e-3
# Corrections go on while each promises less than this share of what the one before did.
_CONTRACTION = 0.3

Factorise = Callable[[Linearised, float], tuple[Solver, Tensor]]


@dataclass(frozen=True)
class Schedule:
    """How the damping changes after a step, and what is tried before a step counts as failed."""

    ease: float
    stiffen: float
    corrections: int
    shortenings: int


NEWTON = Schedule(ease=1e3, stiffen=1e2, corrections=8, shortenings=5)
"""For an output layer alone, where the full Gauss-Newton step is nearly always right."""
CAUTIOUS = Schedule(ease=2.5, stiffen=3.0, corrections=1, shortenings=0)


@dataclass(frozen=True)
class State:
    weights: Tensor
    residuals: Sequence[Tensor]
    loss: float
    damping: float = LEAST_DAMPING
    settled: bool = False

    @classmethod
    def at(cls, objective: Objective, weights: Tensor) -> "State":
        residuals = objective.residuals(weights)
        loss = float(torch.cat([values.flatten() for values in residuals]).square().sum())
        return cls(weights, residuals, loss if math.isfinite(loss) else math.inf)


def descend(
    objective: Objective,
    weights: Tensor,
    damping: float,
    enough: float = 0.0,
    factorise: Factorise = Linearised.factor,
    least: float = LEAST_DAMPING,
) -> Iterator[State]:
    """The start, then the state after each step. It settles when less than `enough` is left to gain."""
    schedule = NEWTON if objective.network.linear else CAUTIOUS
    state = replace(State.at(objective, weights), damping=damping)
    yield state
    while not state.settled and math.isfinite(state.loss):
        linearised = Linearised(objective, state.weights)
        while True:
            if damping > _MOST_DAMPING:
                return
            try:
                factor, metric = factorise(linearised, damping)
            except torch.linalg.LinAlgError:
                least = damping = 10 * damping
                continue
            step = _Step(objective, linearised, factor, damping * metric if damping > least else None)
            trial = step.take(state, schedule, enough)
            if objective.linear and math.isfinite(trial.loss):
                trial = replace(trial, settled=True)
            if trial.loss < state.loss or trial.settled:
                break
            damping *= schedule.stiffen
        damping = max(damping / schedule.ease, least)
        yield (state := replace(trial, damping=damping))


@dataclass(frozen=True)
class _Step:
    objective: Objective
    linearised: Linearised
    factor: Solver
    drag: Tensor | None
    """None where the damping only guards against round-off, and the corrections may undo it."""

    def take(self, start: State, schedule: Schedule, enough: float) -> State:
        """A step and its corrections, of which the first is the geodesic acceleration."""
        state, promised = start, math.inf
        for _ in range(1 + schedule.corrections):
            move, gain = self._move(state, start)
            trial = State.at(self.objective, state.weights + move)
            if self.drag is None and gain <= _SETTLED * state.loss + enough and trial.loss < math.inf:
                return replace(trial, settled=True)
            if state is start:
                first = move
            elif trial.loss >= state.loss:
                break
            state = trial
            if gain > _CONTRACTION * promised or state.loss == math.inf:
                break
            promised = gain
        for halving in range(1, 1 + schedule.shortenings):
            if state.loss < start.loss:
                break
            state = State.at(self.objective, start.weights + first / 2**halving)
        return state

    def _move(self, state: State, start: State) -> tuple[Tensor, float]:
        """The move from `state`, and the fall in the loss that the linear model promises for it."""
        gradient = self.linearised.transposed(state.residuals)
        if self.drag is not None:
            gradient += self.drag * (state.weights - start.weights)
        move = -self.factor.solve(gradient[..., None])[..., 0]
        return move, -float((move * gradient).sum())
