"""A network with one hidden layer of random sine units, of which only the output layer is trained.

All patches share the hidden layer, so its jets are computed once for each pattern of points. The output
layer is written in the leading singular vectors of the hidden one, which makes the steps well conditioned.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from symbpinn.pinn import patterns
from symbpinn.pinn.jets import Orders, sine
from symbpinn.pinn.patterns import Pattern
from symbpinn.pinn.residuals import Seeds

# The frequencies are set so that the weakest kept direction has about this singular value. Higher ones
# would leave an error that smaller patches do not remove; lower ones would drown it in round-off.
_WEAKEST = 1e-9
# Hidden units for each kept direction. With spare ones, the leading directions hardly depend on the seed.
_SPARE = 1.5
# Below one, the frequencies crowd towards the axes, along which fronts and layers tend to lie.
_CONCENTRATION = 0.4
# Points for each kept direction, where a Gauss grid would have more than twice as many.
_OVERSAMPLING = 3
# Numbers kept in the store of jets before it is emptied.
_STORE = 2**25


def feature_count(inputs: int, degree: int) -> int:
    """As many directions as it takes to match the accuracy of polynomials of this degree."""
    return math.comb(inputs + degree, degree)


def pattern_for(degree: int, dimension: int, varied: int = 0) -> Pattern:
    per_axis = degree + (2 if dimension < 3 else 1)
    count = _OVERSAMPLING * feature_count(dimension, degree)
    fits = per_axis**dimension <= 2 * count
    return patterns.gauss(dimension, per_axis, varied) if fits else patterns.crowded(dimension, count)


class FeatureNetwork:
    linear = True

    def __init__(self, fields: int, degree: int, frequencies: Tensor, phases: Tensor, mixing: Tensor) -> None:
        """`frequencies` is [input, unit] and `mixing` [unit, direction]. The first of each is constant."""
        self.fields, self.degree = fields, degree
        self.frequencies, self.phases, self.mixing = frequencies, phases, mixing
        self.inputs, self.directions = len(frequencies), mixing.shape[1]
        self.size = fields * self.directions
        self.device = mixing.device
        self._store: dict[tuple[tuple[Orders, ...], bytes], Tensor] = {}
        self._stored = 0

    @classmethod
    def random(
        cls, inputs: int, fields: int, degree: int, rng: np.random.Generator, device: torch.device
    ) -> "FeatureNetwork":
        directions = feature_count(inputs, degree)
        units = int(_SPARE * directions) + 8
        reach = 2 * (_WEAKEST * math.factorial(degree)) ** (1 / degree)
        # Frequencies whose sizes sum to at most `reach` favour no mixed direction over those along an axis.
        shares = rng.dirichlet([_CONCENTRATION] * inputs, units).T * rng.choice([-1, 1], (inputs, units))
        frequencies = torch.tensor(reach * shares * np.cos(rng.uniform(0, np.pi / 2, units)), device=device)
        phases = torch.tensor(rng.uniform(0, 2 * np.pi, units), device=device)
        frequencies[:, 0], phases[0] = 0, np.pi / 2
        points, weights = (torch.tensor(part, device=device) for part in pattern_for(degree, inputs))
        hidden = torch.addmm(phases, points, frequencies).sin()[:, 1:]
        means = weights @ hidden
        _, values, vectors = torch.linalg.svd(weights.sqrt()[:, None] * (hidden - means), full_matrices=False)
        leading = (vectors / values[:, None])[: directions - 1].T
        mixing = torch.block_diag(leading.new_ones(1, 1), leading)
        mixing[0, 1:] = -means @ leading
        return cls(fields, degree, frequencies, phases, mixing)

    def describe(self) -> str:
        return f"{len(self.phases)} random sine units and {self.size} trained weights"

    def pattern(self, dimension: int) -> Pattern:
        return pattern_for(self.degree, dimension)

    def view(self, local: np.ndarray, channels: tuple[Orders, ...]) -> "_View":
        keys = [(channels, entry.tobytes()) for entry in local.round(10) + 0.0]
        if self._stored > _STORE:
            self._store, self._stored = {}, 0
        if new := {key: index for index, key in enumerate(keys) if key not in self._store}:
            features = self._features(torch.tensor(local[list(new.values())], device=self.device), channels)
            self._store |= zip(new, features, strict=True)
            self._stored += features.numel()
        shared = keys.count(keys[0]) == len(keys)
        return _View(
            self._store[keys[0]][None] if shared else torch.stack([self._store[key] for key in keys])
        )

    def evaluate(
        self, weights: Tensor, owners: Tensor, local: Tensor, channels: tuple[Orders, ...]
    ) -> Tensor:
        present, owners = owners.unique(return_inverse=True)
        outer = (weights[present].unflatten(1, (self.fields, -1)) @ self.mixing.T)[owners]
        hidden = sine(torch.addmm(self.phases, local, self.frequencies), max(map(sum, channels)))
        jets = [(outer * hidden[sum(orders)][:, None]) @ self._factors(orders) for orders in channels]
        return torch.stack(jets).permute(2, 0, 1)

    def project(self, values: Tensor) -> Tensor:
        """The weights that best match `values` [patch, field, point] on the interior pattern."""
        mean = values.mean(dim=2, keepdim=True)
        weights = (values - mean) @ self._projector
        weights[..., :1] += mean
        return weights.flatten(1)

    def roughness(self, weights: Tensor) -> np.ndarray:
        """The energy in the highest degrees, by the input that they vary along: [patch, field, input]."""
        coefficients, shares = self._highest
        return ((weights.unflatten(1, (self.fields, -1)) @ coefficients).square() @ shares).cpu().numpy()

    def arrays(self) -> dict[str, np.ndarray]:
        parts = {"frequencies": self.frequencies, "phases": self.phases, "mixing": self.mixing}
        return {"degree": np.array(self.degree)} | {name: part.cpu().numpy() for name, part in parts.items()}

    def _factors(self, orders: Orders) -> Tensor:
        """A sine of a linear form gains a factor of the frequency with each derivative."""
        return (self.frequencies ** self.phases.new_tensor(orders)[:, None]).prod(dim=0)

    def _features(self, local: Tensor, channels: tuple[Orders, ...]) -> Tensor:
        """From [batch, point, input] to [batch, channel, point, direction]."""
        hidden = sine(local @ self.frequencies + self.phases, max(map(sum, channels)))
        mixed = [hidden[sum(orders)] @ (self._factors(orders)[:, None] * self.mixing) for orders in channels]
        return torch.stack(mixed, dim=1)

    @cached_property
    def _projector(self) -> Tensor:
        points, weights = self.pattern(self.inputs)
        roots = self.phases.new_tensor(weights).sqrt()[:, None]
        features = roots * self._values(points)
        return torch.linalg.solve(features.T @ features, (roots * features).T).T

    @cached_property
    def _highest(self) -> tuple[Tensor, Tensor]:
        """From weights to the highest Legendre coefficients, and each input's share in those."""
        points = self.pattern(self.inputs).points
        degrees = patterns.degrees(self.inputs, self.degree)
        polynomials = self.phases.new_tensor(patterns.legendre(points, degrees))
        coefficients = torch.linalg.solve(polynomials.T @ polynomials, polynomials.T @ self._values(points))
        tail, shares = patterns.highest(degrees, self.degree)
        return coefficients[tail].T, self.phases.new_tensor(shares)

    def _values(self, points: np.ndarray) -> Tensor:
        return self.view(points[None], ((0,) * self.inputs,)).features[0, 0]


@dataclass(frozen=True)
class _View:
    features: Tensor
    """[batch or 1, channel, point, direction]."""

    @property
    def flat(self) -> Tensor:
        """Without a batch axis where it is shared, so that a product with it is one matrix product."""
        return self.features.flatten(1, 2).squeeze(0)

    def jets(self, weights: Tensor) -> Tensor:
        _, channels, points, directions = self.features.shape
        return (weights.unflatten(1, (-1, directions)) @ self.flat.mT).unflatten(2, (channels, points))

    def jacobian(self, weights: Tensor, seeds: Seeds, rows: int) -> "FeatureJacobian":
        fields = weights.shape[1] // self.features.shape[3]
        return FeatureJacobian(self.features, seeds, len(weights), rows, fields)


@dataclass(frozen=True)
class FeatureJacobian(_View):
    seeds: Seeds
    batch: int
    rows: int
    fields: int
    dtype: torch.dtype = torch.float64

    def matrix(self, entries: slice) -> Tensor:
        features = (self.features if len(self.features) == 1 else self.features[entries]).to(self.dtype)
        count, (_, _, points, directions) = len(range(self.batch)[entries]), features.shape
        matrix = features.new_zeros(count, self.rows, points, self.fields, directions)
        for (row, field, channel), seed in self.seeds.items():
            matrix[:, row, :, field].addcmul_(seed[entries, :, None], features[:, channel])
        return matrix.view(count, self.rows * points, -1)

    def transposed(self, residuals: Tensor) -> Tensor:
        pulled = residuals.new_zeros(self.batch, self.fields, *self.features.shape[1:3])
        for (row, field, channel), seed in self.seeds.items():
            pulled[:, field, channel].addcmul_(seed, residuals[:, row])
        return (pulled.flatten(2) @ self.flat).flatten(1)

    def times(self, move: Tensor) -> Tensor:
        """The change in the residuals [batch, row, point] that `move` [batch, weight] makes."""
        jets = self.jets(move)
        changes = jets.new_zeros(self.batch, self.rows, jets.shape[3])
        for (row, field, channel), seed in self.seeds.items():
            changes[:, row].addcmul_(seed, jets[:, field, channel])
        return changes

    def rough(self, units: Tensor, groups: int) -> "FeatureJacobian":
        """In float32 and in `units` [batch, field], with a run of rows for each group of fields alone."""
        width = self.fields // groups
        slots: list[dict[int, int]] = [{} for _ in range(groups)]
        for row, field, _ in self.seeds:
            slots[field // width].setdefault(row, len(slots[field // width]))
        run, seeds = max(1, *map(len, slots)), {}
        for (row, field, channel), seed in self.seeds.items():
            group, member = divmod(field, width)
            seeds[group * run + slots[group][row], member, channel] = (seed / units[:, field, None]).float()
        return FeatureJacobian(self.features, seeds, self.batch, groups * run, width, torch.float32)
