"""The network trained with the physics switched off, to show what the equations add to the data.

It gets the best help that owes nothing to them: a penalty on slopes, as strong as held-out points ask for.
"""

import itertools
import math
from dataclasses import replace

import numpy as np
import sympy
from torch import Tensor

from symbpinn.model import markers
from symbpinn.model.errors import mistake
from symbpinn.model.solution import Answer, Clock
from symbpinn.model.system import Observation, Place, System
from symbpinn.numerics.diagnosis import portions
from symbpinn.numerics.measurements import measurements
from symbpinn.numerics.unknowns import Unknowns
from symbpinn.pinn.attempt import Attempt
from symbpinn.pinn.blocks import Block, Objective
from symbpinn.pinn.collocation import Collocation
from symbpinn.pinn.marquardt import State, descend
from symbpinn.pinn.points import Entries
from symbpinn.pinn.solution import NetworkSolution, Window

# The strengths of the penalty that are tried in turn, each for this many steps.
_STRENGTHS, _STEPS = np.geomspace(0.1, 1e-5, 9), 15
_FIRST_DAMPING = 1e-2
# One measurement in this many is held out.
_HELD_OUT = 5


def answer(system: System, collocation: Collocation, weights: Tensor, clock: Clock) -> Answer:
    """`collocation` has one patch, and `weights` are its network's before any training."""
    _check(system)
    unknowns = Unknowns(system)
    unfitted = unknowns.at(np.full(unknowns.size, np.nan))
    collocation.physics.trial.constants = unfitted.constants
    slopes, every = _slope_penalty(collocation), np.arange(len(measurements(system).values))
    held = every % _HELD_OUT == _HELD_OUT // 2

    def trained(weights: Tensor, data: list[Block], strength: float) -> Tensor:
        blocks = [*data, *(replace(block, weight=strength * block.weight) for block in slopes)]
        for state in itertools.islice(descend(objective(blocks), weights, _FIRST_DAMPING), _STEPS + 1):
            weights = state.weights
            if clock.left < 0:
                break
        return weights

    def objective(blocks: list[Block]) -> Objective:
        return Objective(collocation.network, collocation.layout, blocks)

    training, validation, whole = (_data(collocation, chosen) for chosen in (~held, held, held | ~held))
    path = []
    for strength in _STRENGTHS:
        weights = trained(weights, training, strength)
        path.append((State.at(objective(validation), weights).loss, strength, weights))
    _, strength, weights = min(path, key=lambda entry: entry[:2])
    window = Window(collocation.layout, trained(weights, whole, strength))
    solution = NetworkSolution(collocation.physics.system, collocation.network, [window])
    return replace(
        Attempt(solution, math.inf).answer(dict.fromkeys(system.names), None),
        fit=unfitted,
        doubts=("pinn.physics is false, so the network has seen the data alone and found no unknowns",),
    )


def _check(system: System) -> None:
    if not system.observations:
        raise mistake("with pinn.physics = false there is nothing to train on", "add a 'data' statement")
    if any(observation.expression.has(markers.AT) for observation in system.observations):
        cause = "without the physics, the data must be values at their own points and times"
        raise mistake(cause, "leave pinn.physics true")
    for observation, unknown in itertools.product(system.observations, system.unknowns):
        if observation.expression.has(markers.symbol(unknown.name), markers.function(unknown.name)):
            cause = f"without the physics, '{unknown.name}' in {observation.label} cannot be found"
            raise mistake(cause, "make it a param, or leave pinn.physics true", unknown.span)


def _data(collocation: Collocation, chosen: np.ndarray) -> list[Block]:
    """Misfits in units of the data's spread. The points that are not chosen have no weight."""
    system = collocation.physics.system
    weights = chosen / measurements(system).spread / math.sqrt(len(chosen))
    return [_block(collocation, observation, weights[where]) for observation, where in portions(system)]


def _block(collocation: Collocation, observation: Observation, weights: np.ndarray) -> Block:
    patch = np.zeros(1, dtype=np.int64)
    entries = Entries.padded(
        collocation.layout,
        patch,
        [observation.points],
        patch,
        np.zeros(observation.points.shape[1], dtype=bool),
    )
    residual = collocation.physics.compiled([observation.expression])
    block = collocation.block(residual, entries, "data", observation.values[None, None].copy())
    return replace(block, weight=block.weight.new_tensor(weights[None, None]))


def _slope_penalty(collocation: Collocation) -> list[Block]:
    system = collocation.physics.system
    slopes = [
        sympy.Derivative(field, axis.symbol) * axis.length / system.scales[field.name].spread
        for field, axis in itertools.product(system.fields, system.axes)
    ]
    residual = collocation.physics.compiled(slopes)
    return [
        collocation.block(residual, each, "data")
        for each in collocation.sampler.on(collocation.layout, Place())
    ]
