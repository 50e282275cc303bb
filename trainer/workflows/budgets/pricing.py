"""What a model costs on a chip, by estimate or by compiling and running it."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from tempfile import TemporaryDirectory
from typing import Any, Self

from msgspec.structs import astuple, replace

from sensorkiln.errors import CheckFailed
from sensorkiln.messages import notes, progress
from sensorkiln.plan.budget import Budget, Price
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.plan.plan import Plan
from sensorkiln.verification import runner
from sensorkiln.verification.chips import AvrCore, find_chip, find_chips
from sensorkiln.verification.compilers import find_compiler
from sensorkiln.verification.estimate import estimate
from sensorkiln.verification.firmware import Cost, TooLarge
from sensorkiln.workflows.deployment.model import Model
from sensorkiln.workflows.exporting.export import export
from sensorkiln.workflows.exporting.verify import COST_ROWS, Verification, firmware_of, typical_cost


def make_budget(
    chips: str | Sequence[str] | None, max_flash: Any, max_instructions: Any, arithmetic: str | None
) -> Budget:
    """Check the limits, and that each chip can be compiled for and run."""
    names = [chip.name for chip in find_chips(chips)]
    flash, instructions = (
        int(limit) if isinstance(limit, Integral) else limit
        for limit in (max_flash, max_instructions)
    )
    if Budget((), flash, instructions).has_limits and not names:
        names = [usual_chip(arithmetic)]
        notes.warning("no --chip was named, so the budget is held on %s", *names)
    for chip in map(find_chip, names):
        runner.check_chip(chip, find_compiler(chip), uses_double=arithmetic == "float64")
    return Budget(tuple(names), flash, instructions)


def usual_chip(arithmetic: str | None) -> str:
    return "cortex-m0plus" if arithmetic == "fixed" else "cortex-m4f"


@dataclass(frozen=True)
class EstimatedShare:
    """Tells a search what share of the budget a plan is likely to take."""

    budget: Budget
    arithmetic: str
    has_state: bool

    @classmethod
    def like(cls, model: Model, budget: Budget) -> Self:
        """Price plans that will be deployed as this model is."""
        return cls(budget, model.record.arithmetic, model.record.interface.has_state)

    def __call__(self, plan: Plan) -> float:
        shares = []
        for chip in map(find_chip, self.budget.chips):
            price = self.price(plan, chip.name)
            shares.append(self.budget.share(price))
            if isinstance(chip.core, AvrCore):
                shares.append(price.flash / chip.core.flash)
        return max(shares, default=0.0)

    def prices(self, plan: Plan) -> tuple[Price, ...]:
        return tuple(self.price(plan, chip) for chip in self.budget.chips)

    def price(self, plan: Plan, chip: str) -> Price:
        return estimate(plan, self.has_state, chip, self.arithmetic)


def measure(model: Model, chips: Sequence[str], n_rows: int = COST_ROWS) -> tuple[Price, ...]:
    """Price the model on each chip. Raises CheckFailed if it cannot be exported or loaded."""
    prices = []
    with TemporaryDirectory(prefix="sensorkiln-") as folder:
        firmware = firmware_of(model, export(model, folder, name="model"), "model")
        for chip in map(find_chip, chips):
            progress.info("measuring %s on %s", model.record.plan.size, chip.name)
            try:
                cost = typical_cost(model, firmware, chip, n_rows)
            except TooLarge as refusal:
                raise CheckFailed(str(refusal)) from None
            prices.append(as_price(chip.name, cost))
    return tuple(prices)


def as_price(chip: str, cost: Cost) -> Price:
    most = cost.max_cycles or cost.max_instructions
    assert most
    return Price(chip, cost.flash, most, measured=True)


def as_verified(record: ModelRecord, verification: Verification) -> ModelRecord:
    """Put the export's own costs in place of the fit's, as its settings may since have changed."""
    if not (sizing := record.sizing):
        return record
    fresh = {one.target: as_price(one.target, one.cost) for one in verification.targets if one.cost}
    prices = tuple(fresh.get(price.chip, price) for price in sizing.prices)
    if list(map(astuple, prices)) == list(map(astuple, sizing.prices)):
        return record
    return replace(record, sizing=replace(sizing, prices=prices, front=()))
