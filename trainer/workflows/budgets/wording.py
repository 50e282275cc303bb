"""The front and the budget's verdict, in words."""

from sensorkiln.plan.budget import Budget, Price, Sizing
from sensorkiln.plan.model_record import ModelRecord
from sensorkiln.verification.chips import CHIPS, AvrCore


def describe_front(sizing: Sizing) -> list[str]:
    if not sizing.front:
        return []
    prices = [point.price for point in sizing.front]
    how = "measured, or estimated where marked ~"
    if len({price.measured for price in prices}) == 1:
        how = "measured" if prices[0].measured else "estimated"
    lines = [
        f"Error against cost on {prices[0].chip} in {sizing.arithmetic} ({how}):",
        f"  {'search RMSE':>11} {'flash (B)':>10} {work_unit(prices[0].chip):>13}  model",
    ]
    for point, price in zip(sizing.front, prices, strict=True):
        rmse = ", ".join(f"{value:.4g}" for value in point.rmse)
        flash, work = (
            f"{'~' * (not price.measured)}{n}" for n in (price.flash, price.instructions)
        )
        over = " (over budget)" * (sizing.budget.share(price) > 1)
        lines.append(
            f"{'>' if point.chosen else ' '} {rmse:>11} {flash:>10} {work:>13}  "
            f"{point.description}{over}"
        )
    return lines


def describe_prices(sizing: Sizing) -> list[str]:
    lines = [
        f"Cost on {_against(price, sizing.budget)}" for price in sizing.prices if price.measured
    ]
    return lines + ["The model is within its budget."] * (sizing.budget.has_limits and sizing.fits)


def budget_complaint(record: ModelRecord) -> str | None:
    """Say how the model misses the budget that it was fitted for, if it does."""
    if not (sizing := record.sizing) or sizing.fits:
        return None
    if not all(price.measured for price in sizing.prices):
        return "the budget could not be checked, as the model cannot be exported or run as it is"
    budget = sizing.budget
    over = "; ".join(_against(price, budget) for price in sizing.prices if budget.share(price) > 1)
    if sizing.front and sizing.front[0].chosen:
        return f"no model fits the budget; the smallest possible was kept, and takes on {over}"
    advice = "; try --method auto" * (record.method != "auto")
    return f"the {record.method} model is over the budget on {over}{advice}"


def _against(price: Price, budget: Budget) -> str:
    flash, work = (
        f" (limit {limit})" if limit else ""
        for limit in (budget.max_flash, budget.max_instructions)
    )
    return (
        f"{price.chip}: {price.flash} B of flash{flash}, "
        f"up to {price.instructions} {work_unit(price.chip)}{work}"
    )


def work_unit(chip: str) -> str:
    return "cycles" if isinstance(CHIPS[chip].core, AvrCore) else "instructions"
