"""What a model may cost on its chips, what it does cost, and what the alternatives were."""

from sensorkiln.arrays import Floats
from sensorkiln.plan.record import Record, require


class Price(Record, frozen=True):
    chip: str
    flash: int
    instructions: int
    """The most that a prediction took on rows like the training rows. Clock cycles on AVR."""
    measured: bool
    """Whether the C was compiled and run. If not, these are estimates."""


class Budget(Record, frozen=True):
    """The limits hold on each of the chips."""

    chips: tuple[str, ...] = ()
    max_flash: int | None = None
    max_instructions: int | None = None

    def __post_init__(self) -> None:
        for flag, limit in (("flash", self.max_flash), ("instructions", self.max_instructions)):
            is_count = type(limit) is int and 0 < limit < 2**53
            require(limit is None or is_count, f"--max-{flag} must be a whole number, at least 1")

    @property
    def has_limits(self) -> bool:
        return bool(self.max_flash or self.max_instructions)

    def share(self, *prices: Price) -> float:
        """Return how much of the tightest limit is taken. Up to 1 fits."""
        pairs = [(price.flash, self.max_flash) for price in prices]
        pairs += [(price.instructions, self.max_instructions) for price in prices]
        return max((used / limit for used, limit in pairs if limit), default=0.0)


class FrontPoint(Record, frozen=True):
    description: str
    rmse: Floats
    """The score that the search went by, per output."""
    price: Price
    chosen: bool


class Sizing(Record, frozen=True):
    """Costs as they were when the model was fitted, in the arithmetic that it then had."""

    budget: Budget
    arithmetic: str
    prices: tuple[Price, ...]
    """The model's own, on each of the budget's chips."""
    front: tuple[FrontPoint, ...] = ()
    """What `auto` chose among, from the smallest to the most accurate."""

    @property
    def fits(self) -> bool:
        """Whether measurements show the model to be within any limits."""
        is_known = all(price.measured for price in self.prices)
        return not self.budget.has_limits or (is_known and self.budget.share(*self.prices) <= 1)
