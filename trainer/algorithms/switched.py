"""Fitting a switched model: its modes, an LS-SVM for each, and exemplars that select them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensorkiln.algorithms.blocks import row_blocks, sample_rows
from sensorkiln.algorithms.kernel_choice import LocalModel, fit_local_model
from sensorkiln.algorithms.mode_selectors import Exemplars, place_exemplars
from sensorkiln.algorithms.modes import LEAST_VARIANCE, coding_cost, in_rising_order, partitions
from sensorkiln.arrays import Floats, Ints

MODE_ROWS = 1200
LEAST_SHARE = 0.04
"""Of the rows. Fewer are taken for outliers, unless the count of modes is given."""
RULED_OUT = 0.05
"""A mode is wrong for a row below this likelihood, relative to the row's best mode."""


@dataclass(frozen=True)
class Switched:
    experts: list[LocalModel]
    exemplars: Exemplars
    modes: Ints
    """Of the fitted rows."""
    confusion: float = 0.0
    """The rows that the exemplars get wrong, over those that the best fixed mode does."""

    def predict(self, inputs: Floats) -> Floats:
        selected = self.exemplars.select(inputs)
        return predict_each(self.experts, inputs)[np.arange(len(inputs)), selected]


def predict_each(experts: Sequence[LocalModel], inputs: Floats) -> Floats:
    """Return (rows, modes, targets)."""
    return np.concatenate(
        [
            np.stack([expert.model.predict(inputs[rows]) for expert in experts], axis=1)
            for rows in row_blocks(len(inputs), 256)
        ]
    )


@dataclass(frozen=True)
class SwitchedFitter:
    """Works on standardised (rows, inputs) and (rows, targets)."""

    kernels: Sequence[str]
    """Those that a mode may choose from."""
    max_vectors: int
    seed: int

    def fit_labelled(self, inputs: Floats, targets: Floats) -> Switched:
        """Fit with the last input as the mode's label. The experts do not see it."""
        labels, modes = np.unique(inputs[:, -1], return_inverse=True)
        stretch = np.eye(inputs.shape[1])[-1]
        exemplars = Exemplars(stretch, labels[:, None] * stretch, np.arange(len(labels)))
        return Switched(self._experts(inputs * (1 - stretch), targets, modes), exemplars, modes)

    def fit(self, inputs: Floats, targets: Floats, n_modes: int | None) -> Switched:
        """Find the modes too: at most `n_modes`, or as many as pay for themselves."""
        rows = sample_rows(len(inputs), MODE_ROWS, self.seed)
        experts, modes = self._find(inputs[rows], targets[rows], n_modes)
        if len(experts) > 1 or len(rows) < len(inputs):
            modes = in_rising_order(_squares(experts, inputs, targets).argmin(axis=1), targets)
            experts = self._experts(inputs, targets, modes)
        if len(experts) == 1:
            origin = np.zeros((1, inputs.shape[1]))
            return Switched(experts, Exemplars(origin[0], origin, np.zeros(1, np.int64)), modes)

        # Every mode needs a row to start an exemplar from.
        rows = np.union1d(rows, np.unique(modes, return_index=True)[1])
        squares = _squares(experts, inputs[rows], targets[rows])
        least = squares.min(axis=1, keepdims=True)
        variance = least.mean() / targets.shape[1] + LEAST_VARIANCE
        likelihoods = np.exp(np.maximum((least - squares) / (2 * variance), -50))
        exemplars = place_exemplars(inputs[rows], modes[rows], likelihoods, self.seed)
        wrong = likelihoods < RULED_OUT
        missed = wrong[np.arange(len(rows)), exemplars.select(inputs[rows])].sum()
        return Switched(experts, exemplars, modes, missed / max(wrong.sum(axis=0).min(), 1))

    def _find(
        self, inputs: Floats, targets: Floats, n_modes: int | None
    ) -> tuple[list[LocalModel], Ints]:
        single = np.zeros(len(inputs), np.int64)
        fewest_rows = max(inputs.shape[1] + 4, LEAST_SHARE * len(inputs))
        if n_modes == 1 or (n_modes is None and len(inputs) < 2 * fewest_rows):
            return self._experts(inputs, targets, single), single
        found = partitions(inputs, targets, n_modes or 1, self.seed)
        if n_modes:
            modes = found[max(count for count in found if count <= n_modes)].modes
            return self._experts(inputs, targets, modes), modes
        sound = (part for part in found.values() if np.bincount(part.modes).min() >= fewest_rows)
        modes = min(sound, key=lambda part: part.cost).modes
        # The merging knows only smooth curves, so one tuned LS-SVM may yet do without modes.
        rivals = [single, modes] if modes.any() else [single]
        fits = [(self._experts(inputs, targets, rival), rival) for rival in rivals]
        return min(fits, key=lambda fit: _validated_cost(fit[0], fit[1], targets.shape[1]))

    def _experts(self, inputs: Floats, targets: Floats, modes: Ints) -> list[LocalModel]:
        return [
            fit_local_model(inputs[own], targets[own], self.kernels, self.max_vectors, self.seed)
            for own in (modes == mode for mode in range(modes.max() + 1))
        ]


def _squares(experts: Sequence[LocalModel], inputs: Floats, targets: Floats) -> Floats:
    return ((predict_each(experts, inputs) - targets[:, None]) ** 2).sum(axis=2)


def _validated_cost(experts: Sequence[LocalModel], modes: Ints, n_targets: int) -> float:
    mean_square = np.average([expert.mean_square for expert in experts], weights=np.bincount(modes))
    return coding_cost(modes, float(mean_square), n_targets)
