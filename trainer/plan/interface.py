"""What goes into a model and what comes out: signals, their ranges and their lags."""

import math
from typing import Literal

from sensorkiln.plan.correction import Correction
from sensorkiln.plan.record import Record, require

MAX_LAG = 10_000
MAX_TAPS = 5_000
"""Inputs, with each lag counted."""
MAX_OUTPUTS = 256
MAX_HISTORY = 60_000
"""Samples in the state, over all signals. The C indexes them with 16 bits."""

Feedback = Literal["measured", "predicted"]


def require_size(n_taps: int, n_outputs: int) -> None:
    require(n_taps <= MAX_TAPS, f"{n_taps} inputs and lags are over the limit of {MAX_TAPS}")
    require(n_outputs <= MAX_OUTPUTS, f"{n_outputs} targets are over the limit of {MAX_OUTPUTS}")


class Signal(Record, frozen=True):
    name: str
    unit: str
    low: float
    high: float
    """`low` and `high` are the extremes of the training data."""
    limits: tuple[float, float] | None = None
    """Set by the user. An input saturates there, and an output is limited."""
    resolution: float | None = None
    """Set by the user: what one count is worth in fixed arithmetic."""
    step: float = 0.0
    """The least difference between two values of the training data."""

    def __post_init__(self) -> None:
        require(self.low <= self.high, f"the range of {self.name!r} is reversed")
        require(math.isfinite(self.high - self.low), f"the range of {self.name!r} is not finite")
        if self.resolution is not None:
            is_positive = 1e-300 < self.resolution < math.inf
            require(is_positive, f"the resolution of {self.name!r} must be a positive number")
        if self.limits:
            floor, ceiling = self.limits
            require(floor < ceiling, f"the range set for {self.name!r} must go from low to high")
            require(math.isfinite(ceiling - floor), f"the range of {self.name!r} is not finite")

    @property
    def span(self) -> float:
        """The width of the training range, or a stand-in if the signal never moved."""
        return self.high - self.low or abs(self.high) or 1.0

    def widened(self, spans: float) -> tuple[float, float]:
        """Return the user's limits, or else the training range with a margin on each side."""
        return self.limits or (self.low - spans * self.span, self.high + spans * self.span)


class Tap(Record, frozen=True):
    """One input of the plan: a signal as it was `lag` rows ago."""

    signal: int
    lag: int


class Interface(Record, frozen=True):
    inputs: tuple[Signal, ...]
    """In the order of the C's `in[]`. One that is named like an output is that output's past."""
    outputs: tuple[Signal, ...]
    taps: tuple[Tap, ...]
    feedback: Feedback | None = None
    correction: Correction | None = None

    def __post_init__(self) -> None:
        for signals in (self.inputs, self.outputs):
            require(signals, "a model needs inputs and outputs")
            require(len({s.name for s in signals}) == len(signals), "two signals share a name")
        require_size(len(self.taps), len(self.outputs))
        used = {tap.signal for tap in self.taps}
        require(used == set(range(len(self.inputs))), "the lags do not match the inputs")
        require(0 <= min(self.ages) <= self.warm_up <= MAX_LAG, f"lags go from 0 to {MAX_LAG}")
        require(sum(self.depths) + len(self.inputs) <= MAX_HISTORY, "the lags need too much memory")
        require(any(self.fed_back) == bool(self.feedback), "feedback needs a lagged target")
        if not self.warm_up:
            in_order = [tap.signal for tap in self.taps] == list(range(len(self.inputs)))
            require(in_order, "inputs without lags must be used once each, in order")

    @property
    def fed_back(self) -> list[bool]:
        """For each input, whether it is a target. `step` gets a target one row late."""
        targets = {signal.name for signal in self.outputs}
        return [signal.name in targets for signal in self.inputs]

    @property
    def fed_outputs(self) -> list[tuple[int, int]]:
        """Each input that is a target, with the output that it is the past of."""
        outputs = [signal.name for signal in self.outputs]
        inputs = enumerate(signal.name for signal in self.inputs)
        return [(index, outputs.index(name)) for index, name in inputs if name in outputs]

    @property
    def loops(self) -> list[tuple[int, int, int]]:
        """Each tap that reads a target, with that output and its lag."""
        fed = dict(self.fed_outputs)
        taps = enumerate(self.taps)
        return [(index, fed[tap.signal], tap.lag) for index, tap in taps if tap.signal in fed]

    @property
    def ages(self) -> list[int]:
        """For each tap, how many steps ago its sample was passed in."""
        fed_back = self.fed_back
        return [tap.lag - fed_back[tap.signal] for tap in self.taps]

    @property
    def depths(self) -> list[int]:
        """For each input, for how many more steps a sample is needed."""
        depths = [0] * len(self.inputs)
        for tap, age in zip(self.taps, self.ages, strict=True):
            depths[tap.signal] = max(depths[tap.signal], age)
        return depths

    @property
    def warm_up(self) -> int:
        return max(tap.lag for tap in self.taps)

    @property
    def has_state(self) -> bool:
        return self.warm_up > 0 or self.correction is not None

    @property
    def first_taps(self) -> list[int]:
        """For each input, the first tap that reads it."""
        signals = [tap.signal for tap in self.taps]
        return [signals.index(index) for index in range(len(self.inputs))]

    @property
    def tap_signals(self) -> list[Signal]:
        return [self.inputs[tap.signal] for tap in self.taps]

    @property
    def tap_names(self) -> list[str]:
        """The taps as the command line spells them: `flow` or `flow@4`."""
        return [self.inputs[tap.signal].name + f"@{tap.lag}" * bool(tap.lag) for tap in self.taps]
