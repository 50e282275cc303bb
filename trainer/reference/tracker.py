"""The memory of a gate that follows modes by their residuals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from sensorkiln.arrays import Array, Ints


@dataclass
class Tracker:
    events: Iterator[tuple[bool, bool]]
    """For each prediction: whether it is the first since a reset, and whether the step just
    before it predicted too."""
    misfits: Array | None = None
    predicted: Array | None = None

    @classmethod
    def over(cls, steps: Ints, since_restart: Ints) -> Self:
        """Start a tracker for the steps that predict, given how long ago each one's reset was."""
        is_first = np.diff(steps - since_restart, prepend=-1) != 0
        follows = np.diff(steps, prepend=-2) == 1
        return cls(zip(is_first, follows, strict=True))

    def select(
        self,
        predictions: Array,
        errors_of: Callable[[Array], Array],
        decay: Callable[[Array], Array],
    ) -> Array:
        """Return the best mode's outputs, of predictions that are (modes, outputs, samples).

        `errors_of` turns the predictions of one step earlier into (modes, samples) of error.
        """
        earlier = predictions[..., :1] if self.predicted is None else self.predicted
        errors = errors_of(np.concatenate([earlier, predictions[..., :-1]], axis=2)).T
        misfits = np.empty_like(errors)
        for sample, (error, (is_first, follows)) in enumerate(
            zip(errors, self.events, strict=False)
        ):
            if is_first or self.misfits is None:
                self.misfits = np.zeros_like(error)
            elif follows:
                self.misfits = error + decay(self.misfits)
            misfits[sample] = self.misfits
        self.predicted = predictions[..., -1:]
        return np.take_along_axis(predictions, misfits.argmin(axis=1)[None, None], axis=0)[0, ...]
