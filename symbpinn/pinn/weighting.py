"""Loss weights from the equations themselves, so that the user has none to tune.

Each row is divided by what a relative wiggle of the fields would add to it, which removes its units.
It is then weighted as in an energy norm, so that a stiff patch cannot hide a flux that leaks from it.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from symbpinn.pinn.blocks import Block, Objective, Side
from symbpinn.pinn.emphasis import Emphasis
from symbpinn.pinn.residuals import Residual

# The wiggle's wavenumber, in a patch's own coordinates.
_WAVENUMBER = 3.0
# An axis keeps this share of the stiffness even where nothing crosses it yet.
_LEAST_SHARE = 1e-8
# By up to this factor the loss is blamed on the stiffer axes.
_MOST_RESISTANCE = 1000.0


@dataclass(frozen=True)
class Smoothing:
    """How much more the smooth part of a residual weighs than its rough part."""

    degree: int
    """The emphasis fades from the mean to nothing at this degree."""
    boost: float
    """The mean's emphasis, which is multiplied by as much as space derivatives stiffen the equations."""
    most: float
    side: float
    """A factor on the whole weight of a patch's sides."""

    @classmethod
    def strong(cls, degree: int) -> "Smoothing":
        """Patches that must match their neighbours in every wiggle have little freedom left to evolve."""
        return cls(degree, boost=20, most=1000, side=0.25)


MILD = Smoothing(degree=3, boost=1, most=100, side=1)
"""For steady second-order problems, where more would gain nothing, and lose digits on graded patches."""


class Weighting:
    def __init__(
        self, plain: Objective, weights: Tensor, spreads: np.ndarray, smoothing: Smoothing | None = None
    ) -> None:
        """The equations are linearised at `weights`. `spreads` has each field's scale."""
        self._plain = plain
        self._gains = [[_gains(block, side, weights) for side in block.sides] for block in plain.blocks]
        equations, terms = self._terms(spreads)
        orders, roles = np.array(equations.channels), np.array([axis.role for axis in equations.system.axes])
        self._spatial = roles == "space"
        self._smoothing = smoothing if self._spatial.any() else None
        total = terms.sum(axis=2).clip(1e-150)
        volumes = plain.layout.half.prod(axis=1)
        self.volumes = volumes / volumes.sum()
        self.importance = self.volumes * (total * (self.volumes @ (1 / total))).max(axis=1).clip(max=1e12)
        """Each patch's volume times its stiffness, which sum to one if all are alike."""
        self._shares = (terms @ (orders > 0) / total[..., None]).max(axis=1).clip(_LEAST_SHARE)
        # Along an axis with a small share of the stiffness, a defect on a face reaches only this far in.
        self._reach = self._shares ** (1 / orders.max(axis=0).clip(2))
        ratios = total / (terms @ ~orders[:, self._spatial].any(axis=1)).clip(1e-12 * total)
        self._boosts = ratios.max(axis=1)
        self.resistance = 1 + self._boosts.clip(max=_MOST_RESISTANCE)[:, None] * self._shares
        """How much more a wiggle along each axis adds to the loss than to the error: [patch, axis]."""
        evolving = terms[..., orders[:, roles == "time"].any(axis=1)].any(axis=(0, 2))
        self._log_stiffness = np.log(ratios[:, evolving].max(axis=1, initial=1))
        self._emphases = [self._emphasis(block) for block in plain.blocks]

    def stiffness(self, shares: np.ndarray) -> float:
        """By how much space derivatives outweigh the rest of an evolution equation, averaged over patches."""
        return float(np.exp(np.average(self._log_stiffness, weights=shares)))

    def objective(self, scales: np.ndarray) -> Objective:
        """`scales` is [patch, field]."""
        blocks = []
        for block, gains, emphasis in zip(self._plain.blocks, self._gains, self._emphases, strict=True):
            sides = zip(block.sides, gains, strict=True)
            factors = [self._factor(block, side.patches, gain, scales) for side, gain in sides]
            factor = np.prod(np.power(factors, 1 / len(factors)), axis=0)
            if self._smoothing and (block.entries.across & self._spatial).any():
                factor *= self._smoothing.side
            weight = block.weight * block.weight.new_tensor(factor[..., None])
            blocks.append(replace(block, weight=weight, emphasis=emphasis))
        return replace(self._plain, blocks=blocks)

    def _terms(self, spreads: np.ndarray) -> tuple[Residual, np.ndarray]:
        """The equations, and what each derivative adds to their stiffness: [patch, row, channel]."""
        pairs = zip(self._plain.blocks, self._gains, strict=True)
        blocks, gains = zip(
            *((block, gains[0]) for block, gains in pairs if block.kind == "equation"), strict=True
        )
        equations = blocks[0].residual
        terms = np.zeros((len(self._plain.layout), equations.rows, len(equations.channels)))
        terms[np.concatenate([block.sides[0].patches for block in blocks])] = spreads @ np.concatenate(gains)
        return equations, terms

    def _factor(self, block: Block, patches: np.ndarray, gain: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """[entry, row]."""
        importance, across = self.importance[patches], block.entries.across
        if across.any():
            reach = self._reach[patches][:, across].max(axis=1)
            sharpening = reach[:, None] ** -np.array(block.residual.channels)[:, across].sum(axis=1)
            importance, gain = importance * reach, gain * sharpening[:, None, None]
        size = np.einsum("brfc,bf->br", gain, scales[patches])
        return np.sqrt(importance)[:, None] / np.where(size > 0, size, 1.0)

    def _emphasis(self, block: Block) -> Emphasis | None:
        if not (smoothing := self._smoothing):
            return None
        boosts, across = self._boosts, block.entries.across
        if (across & ~self._spatial).any():
            boosts = (boosts * self._shares[:, across].max(axis=1)).clip(1)
        else:
            boosts = smoothing.boost * boosts
        most = np.max([boosts[side.patches] for side in block.sides], axis=0).clip(max=smoothing.most)
        return Emphasis.of(
            block.entries.unit, block.entries.weights, block.weight.new_tensor(most), smoothing.degree
        )


def _gains(block: Block, side: Side, weights: Tensor) -> np.ndarray:
    """The response to a wiggle of each field, through each derivative: [entry, row, field, channel]."""
    residual = block.residual
    gains = np.zeros((len(side.patches), residual.rows, len(residual.system.fields), len(residual.channels)))
    if seeds := block.slopes(side, weights):
        means = (torch.stack(list(seeds.values())).abs() * block.weight[:, 0].square()).sum(dim=2)
        rows, fields, channels = np.array(list(seeds)).T
        gains[:, rows, fields, channels] = means.T.nan_to_num(0, 0, 0).cpu().numpy()
    return gains * _WAVENUMBER ** np.sum(residual.channels, axis=1)
