"""Holds a fit to its budget: prices the front, and settles on a model that measures up."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from sensorkiln.arrays import Floats
from sensorkiln.errors import CheckFailed
from sensorkiln.estimators.auto import Option
from sensorkiln.messages import notes
from sensorkiln.plan.budget import Budget, FrontPoint, Price, Sizing
from sensorkiln.workflows.budgets.pricing import EstimatedShare, measure, usual_chip
from sensorkiln.workflows.deployment.model import Model

MEASURED_POINTS = 12
"""A longer front keeps its estimates at the points farthest from the search's choice."""
FRONT_ROWS = 4
WORTHWHILE = 0.98
"""An option that only the estimate ruled out must have at most this share of the error."""


@dataclass(frozen=True)
class Contest:
    """What a search found, from the smallest option to the most accurate."""

    front: Sequence[Option]
    choice: int
    refit: Callable[[int], Model]
    """Fits an option to all rows, and returns it as it would be deployed."""


def priced(model: Model, budget: Budget, front: tuple[FrontPoint, ...] = ()) -> Model:
    """Return the model with its measured prices, or with estimates if it cannot be measured."""
    try:
        prices = measure(model, budget.chips) if budget.chips else ()
    except CheckFailed as refusal:
        notes.warning("%s could not be measured: %s", model.record.plan.size, refusal)
        prices = EstimatedShare.like(model, budget).prices(model.record.plan)
    return _with_sizing(model, budget, prices, front)


def settle(contest: Contest, budget: Budget, *, measure_front: bool) -> Model:
    """Return the best option that rounds well and fits, or else the smallest that rounds well."""
    front, first = contest.front, contest.refit(contest.choice)
    estimates = EstimatedShare.like(first, budget)
    chip = budget.chips[0] if budget.chips else usual_chip(first.record.arithmetic)
    listed = [estimates.price(option.plan, chip) for option in front]
    if budget.chips and measure_front:
        for index, price in _measured_near_choice(contest, first, chip):
            listed[index] = price

    tried = _try_until_one_fits(contest, first, budget, _order_of_trial(contest, estimates, listed))
    if tried:
        winner = min(tried, key=lambda index: budget.share(*tried[index][1]))
        model, prices = tried[winner]
        listed[winner] = prices[0] if prices else listed[winner]
    else:
        winner, model, prices = contest.choice, first, estimates.prices(first.record.plan)
    if winner != contest.choice:
        notes.warning(
            "after checking cost and rounding, took %s in place of %s",
            *(front[index].description for index in (winner, contest.choice)),
        )
    points = tuple(
        FrontPoint(option.description, option.rmse, price, chosen=index == winner)
        for index, (option, price) in enumerate(zip(front, listed, strict=True))
    )
    return _with_sizing(model, budget, prices, points)


def _measured_near_choice(contest: Contest, first: Model, chip: str) -> Iterator[tuple[int, Price]]:
    """Measure options as the search left them, which takes no refit."""
    nearest = sorted(range(len(contest.front)), key=lambda index: abs(index - contest.choice))
    for index in nearest[:MEASURED_POINTS]:
        with suppress(CheckFailed):
            sample = Model(replace(first.record, plan=contest.front[index].plan))
            yield index, measure(sample, [chip], FRONT_ROWS)[0]


def _try_until_one_fits(
    contest: Contest, first: Model, budget: Budget, order: Iterator[int]
) -> dict[int, tuple[Model, tuple[Price, ...]]]:
    """Refit and measure options in this order. Return those that could be rounded and run."""
    tried: dict[int, tuple[Model, tuple[Price, ...]]] = {}
    for index in order:
        if index > contest.choice and any(earlier <= contest.choice for earlier in tried):
            break  # Whatever is left is larger than a model that was too large.
        model = first if index == contest.choice else contest.refit(index)
        with suppress(CheckFailed):
            _ = model.rounding
            prices = measure(model, budget.chips) if budget.chips else ()
            tried[index] = model, prices
            if budget.share(*prices) <= 1:
                break
    return tried


def _order_of_trial(
    contest: Contest, estimates: EstimatedShare, listed: list[Price]
) -> Iterator[int]:
    """Yield what the estimate wrongly ruled out, the choice, the way down, and then the way up."""
    front, choice, budget = contest.front, contest.choice, estimates.budget
    larger = range(choice + 1, len(front))
    may_fit = [not price.measured or budget.share(price) <= 1 for price in listed]
    overlooked = [
        index
        for index in larger
        if listed[index].measured and may_fit[index] and estimates(front[index].plan) > 1
        if _error_ratio(front[index].rmse, front[choice].rmse) <= WORTHWHILE
    ]
    yield from reversed(overlooked)
    yield choice
    yield from (index for index in reversed(range(choice)) if may_fit[index] or index == 0)
    yield from (index for index in larger if index not in overlooked)


def _error_ratio(rmse: Floats, other: Floats) -> float:
    return float(np.mean(np.divide(rmse, other, out=np.ones(len(rmse)), where=other > 0)))


def _with_sizing(
    model: Model, budget: Budget, prices: tuple[Price, ...], front: tuple[FrontPoint, ...]
) -> Model:
    sizing = Sizing(budget, model.record.arithmetic, prices, front)
    return Model(replace(model.record, sizing=sizing))
