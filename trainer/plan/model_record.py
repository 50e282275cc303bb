"""Everything that is known about a fitted model."""

from typing import Any, Literal, get_args

from sensorkiln.arrays import Floats
from sensorkiln.plan.budget import Sizing
from sensorkiln.plan.clock import Clock
from sensorkiln.plan.evidence import Origin, Sample
from sensorkiln.plan.fixed.tables import FixedTables
from sensorkiln.plan.interface import Interface
from sensorkiln.plan.plan import Plan
from sensorkiln.plan.population import Population
from sensorkiln.plan.record import Record, require, require_table

Arithmetic = Literal["float32", "float64", "fixed"]
ARITHMETICS: tuple[str, ...] = get_args(Arithmetic)


class Validation(Record, frozen=True):
    """The model's error against measurements, with an RMSE per output."""

    scheme: str
    horizon: str
    n_rows: int
    rmse: Floats
    baselines: dict[str, Floats]
    """The RMSE of simpler predictors on the same rows."""
    bound: Floats | None = None
    """The 95 % bound on the absolute error, if enough rows were held out."""
    sample: Sample | None = None
    """Some of the held-out rows. A model file holds them only on request."""


class ModelRecord(Record, frozen=True, kw_only=True):
    method: str
    settings: dict[str, Any]
    arithmetic: Arithmetic = "float32"
    max_rounding_error: float | None = None
    group: str | None = None
    """The column at whose changes a model with memory starts afresh."""
    clock: Clock | None = None
    array_columns: tuple[str, ...] = ()
    """The names given to the columns of the array that was fitted on, used or not."""
    validation: Validation | None = None
    sizing: Sizing | None = None
    population: Population | None = None
    origin: Origin | None = None
    """A model file holds it only on request."""
    interface: Interface
    plan: Plan
    probes: Floats
    """Inputs of the plan that resemble the training rows, for measuring and verifying."""
    fixed: FixedTables | None = None
    """Kept so that a later release, which may round otherwise, still predicts what the C does."""

    def __post_init__(self) -> None:
        n_outputs = len(self.interface.outputs)
        require(len(self.interface.taps) == self.plan.n_inputs, "the inputs do not fit the plan")
        require(n_outputs == self.plan.n_outputs, "the outputs do not fit the plan")
        if self.plan.tracks_modes:
            measured = [f"{signal.name}@1" for signal in self.interface.outputs]
            is_fed = self.interface.tap_names[-n_outputs:] == measured
            is_fed &= self.interface.feedback == "measured"
            require(is_fed, "tracking modes needs the outputs' previous measurements")
        require(
            not (self.plan.trim and self.interface.has_state), "a model with a trim has no memory"
        )
        if self.population and self.plan.trim:
            n_terms = len(self.plan.trim.targets)
            require_table("the units' covariance", self.population.covariance, n_terms, n_terms)
            require_table("the units' noise", self.population.noise, n_outputs)
        require_table("the table of probes", self.probes, None, self.plan.n_inputs)
        if self.max_rounding_error is not None:
            is_positive = 0 < self.max_rounding_error < float("inf")
            require(is_positive, "the largest rounding error must be a positive number")
        if self.fixed:
            require(self.arithmetic == "fixed", "only a fixed model has integer tables")
            self.fixed.prove(self.plan, self.interface)
        if self.validation:
            for rmse in (self.validation.rmse, *self.validation.baselines.values()):
                require_table("the validation error", rmse, n_outputs)
            if self.validation.bound is not None:
                require_table("the error bound", self.validation.bound, n_outputs)
            if sample := self.validation.sample:
                has_taps = all(0 <= tap < self.plan.n_inputs for tap in sample.taps)
                fits = has_taps and sample.measured.shape[1] == n_outputs
                require(fits, "the sample of rows does not fit the plan")
