"""Shares the error of a trained layout among its patches, and among the axes along which each is rough."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from symbpinn.pinn.blocks import Block
from symbpinn.pinn.features import FeatureNetwork
from symbpinn.pinn.patterns import highest, orthonormal
from symbpinn.pinn.weighting import Weighting

# The squared error is about this share of the energy in the highest degrees, even if the loss hides it.
_TAIL = 1e-3
_TINY = 1e-300


def apportion(
    network: FeatureNetwork,
    weighting: Weighting,
    fields: Sequence[Block],
    weights: Tensor,
    scales: np.ndarray,
    clock_axis: int | None,
) -> np.ndarray:
    """The squared relative error [patch, axis]. The rows of `fields` are the fields' values."""

    def relative(energies: np.ndarray, patches: np.ndarray | slice) -> np.ndarray:
        return (energies / scales[patches, :, None] ** 2).sum(axis=1) + _TINY

    objective = weighting.objective(scales)
    losses = objective.by_patch(objective.residuals(weights)) / weighting.importance
    rough = relative(network.roughness(weights), slice(None))
    shares = rough * weighting.resistance
    # Outside the domain a cut patch is free to be rough, so nothing can be read from its weights.
    # Its own points do tell time from space, though not one direction in space from another.
    for block in (block for block in fields if not block.entries.patterned):
        cut = block.entries.patches
        shares[cut], rough[cut] = 1, 0
        if clock_axis is not None:
            seen = relative(_roughness(block, weights, network.degree), cut) * weighting.resistance[cut]
            shares[cut] = np.delete(seen, clock_axis, axis=1).mean(axis=1, keepdims=True)
            shares[cut, clock_axis] = seen[:, clock_axis]
    shares /= shares.sum(axis=1, keepdims=True)
    # A steady error spreads from a small patch to the whole domain, so it outweighs its volume.
    counts = np.sqrt(weighting.volumes * weighting.importance)
    tails = weighting.volumes[:, None] * _TAIL * rough
    if clock_axis is not None:
        # The stiffer a window, the more of an unresolved change in time its loss hides.
        counts = weighting.volumes
        tails[:, clock_axis] *= min(weighting.stiffness(counts), 1 / _TAIL)
    return np.nan_to_num((counts * losses)[:, None] * shares + tails + _TINY, nan=1e200, posinf=1e200)


def _roughness(block: Block, weights: Tensor, degree: int) -> np.ndarray:
    """As `FeatureNetwork.roughness`, but on the block's points alone."""
    modes, degrees = orthonormal(block.entries.unit, block.entries.weights, degree)
    tail, shares = highest(degrees, degree)
    return (block.values(weights).cpu() @ modes[..., tail]).square().numpy() @ shares
