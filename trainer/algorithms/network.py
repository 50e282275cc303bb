"""One layer of sigmoid neurons on top of a linear term, trained by Levenberg-Marquardt.

Neurons start at random, and are shrunk toward that start and not toward zero. So none dies under
strong shrinkage, and networks from different seeds differ where the rows say nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sensorkiln.algorithms.marquardt import Marquardt
from sensorkiln.arrays import Floats

START_SPREAD = 0.28
"""Of a neuron's sum over the rows, at the start. It levels out at -1 and 1."""
OFFSET_PULL = 0.3
SLOPE_PULL = 30.0
"""Shares of the penalty. Trends are left to the neurons, which level out far from the rows."""
INTERCEPT_PULL = 1e-6


@dataclass(frozen=True)
class Network:
    """Neurons as (neurons, inputs + 1); consequents as (targets, neurons + inputs + 1).

    A neuron's last value is its offset. A consequent holds weights, slopes and the intercept.
    """

    neurons: Floats
    consequents: Floats

    def held_sums(self, columns: Floats) -> Floats:
        """Return (neurons, rows) for (inputs, rows)."""
        return (self.neurons[:, :-1] @ columns + self.neurons[:, -1:]).clip(-1, 1)

    def parts(self) -> list[Floats]:
        """Return the weights, the slopes and the intercepts, with a row per target."""
        return np.hsplit(self.consequents, [len(self.neurons), -1])

    def predict(self, inputs: Floats) -> Floats:
        weights, slopes, intercepts = self.parts()
        return (weights @ sigmoid(self.held_sums(inputs.T)) + slopes @ inputs.T + intercepts).T


def sigmoid(held: Floats) -> Floats:
    """Return the cubic that rises from -2 to 2, for values within -1 and 1."""
    return held * (3 - held * held)


class NetworkRefinement(Marquardt[Network]):
    """A network under training. Each neuron starts with its steepest part on one of the rows."""

    def __init__(self, inputs: Floats, n_neurons: int, n_targets: int, seed: int) -> None:
        random, n_inputs = np.random.default_rng(seed), inputs.shape[1]
        directions = random.normal(0, START_SPREAD / np.sqrt(n_inputs), (n_neurons, n_inputs))
        offsets = -(directions * random.choice(inputs, n_neurons)).sum(axis=1)
        neurons = np.column_stack([directions, offsets])
        super().__init__(neurons.ravel(), n_neurons + n_inputs + 1, n_targets)
        self._shape = neurons.shape
        on_neuron = [*[1.0] * n_inputs, OFFSET_PULL]
        on_target = [*[1.0] * n_neurons, *[SLOPE_PULL] * n_inputs, INTERCEPT_PULL]
        self._penalty = np.diag(on_neuron * n_neurons + on_target * n_targets)

    def _unpack(self, parameters: Floats) -> Network:
        neurons, consequents = np.split(parameters, [self._n_premise])
        return Network(neurons.reshape(self._shape), consequents.reshape(-1, self._n_consequent))

    def _jacobians(self, model: Network, /, columns: Floats, targets: Floats) -> Iterator[Floats]:
        held = model.held_sums(columns)
        steepness = 3 * (1 - held * held)
        jacobian = np.empty((self._n_premise + self._n_consequent + 1, len(targets)))
        by_neuron = jacobian[: self._n_premise].reshape(*self._shape, -1)
        by_consequent = jacobian[self._n_premise : -1]
        by_consequent[: len(held)] = sigmoid(held)
        affine = by_consequent[len(held) :]
        affine[:-1], affine[-1] = columns, 1
        for target, consequents in zip(targets.T, model.consequents, strict=True):
            np.multiply(
                (consequents[: len(held), None] * steepness)[:, None], affine, out=by_neuron
            )
            jacobian[-1] = target - consequents @ by_consequent
            yield jacobian
