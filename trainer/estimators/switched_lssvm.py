"""Switched systems: modes by affinity propagation, and an LS-SVM for each."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from sensorkiln.algorithms.mode_selectors import best_forgetting, track_modes
from sensorkiln.algorithms.ridge import Affine
from sensorkiln.algorithms.switched import Switched, SwitchedFitter, predict_each
from sensorkiln.arrays import Floats, Ints
from sensorkiln.errors import InputError, unknown
from sensorkiln.estimators.base import PlanRegressor, Problem, Solution
from sensorkiln.estimators.linear import affine_expert
from sensorkiln.estimators.lssvm import KERNELS, kernel_expert
from sensorkiln.estimators.settings import real_number, whole_number
from sensorkiln.messages import progress
from sensorkiln.plan.gates import MAX_FORGETTING, NearestGate, ResidualGate
from sensorkiln.plan.plan import Plan, Scaling

SELECTORS = ("nearest", "given", "residual")
MAX_MODES = 16
SEARCH_ROWS = 10_000
MAX_CONFUSION = 0.4


class SwitchedLSSVMRegressor(PlanRegressor[Switched]):
    """One LS-SVM per mode of operation. See `PlanRegressor` for what all methods share.

    Parameters
    ----------
    n_modes : int or None
        None finds the count.
    selector : "nearest", "given" or "residual"
        The mode of the exemplar nearest to the inputs; the mode whose numeric label is the last
        input; or the mode with the least recent residual. With "residual", fit on rows in time
        order. Its plan computes what `track` does, while `predict` goes by the exemplars.
    kernel : "linear", "polynomial", "gaussian" or None
        None lets each mode choose its own.
    forgetting : float or None
        The share of a mode's misfit that "residual" keeps at each step. None tunes it.
    max_vectors : int
        The most kernel vectors in each mode.

    Attributes
    ----------
    modes_ : (rows,) array
        Each fitted row's mode, in rising order of the given label or else of the mean target.
    kernels_ : list of str
        Each mode's kernel.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 80)[:, None]
    >>> model = SwitchedLSSVMRegressor().fit(x, np.where(x < 0, x, 3 - x)[:, 0])
    >>> model.kernels_, model.predict([[-0.5], [0.5]]).round(2)
    (['linear', 'linear'], array([-0.5,  2.5]))
    """

    def __init__(
        self,
        n_modes: int | None = None,
        *,
        selector: str = "nearest",
        kernel: str | None = None,
        forgetting: float | None = None,
        max_vectors: int = 64,
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.n_modes = n_modes
        self.selector = selector
        self.kernel = kernel
        self.forgetting = forgetting
        self.max_vectors = max_vectors
        self.cv = cv
        self.random_state = random_state

    @property
    def modes_(self) -> Ints:
        return self.model_.modes

    @property
    def kernels_(self) -> list[str]:
        return [expert.kernel for expert in self.model_.experts]

    def predict_modes(self, X: ArrayLike) -> Floats:
        """Return what every mode predicts, as (rows, modes, targets)."""
        return self._unscaled(self._each(X))

    def track(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Ints]:
        """Return the predictions and modes of consecutive rows, each from earlier y alone."""
        each = self._each(X)
        if "forgetting" not in self.chosen_:
            raise InputError("tracking needs a model that was fitted with selector=residual")
        measured = self._validated(X, y, reset=False, multi_output=True, y_numeric=True)[1]
        measured = measured.reshape(len(each), -1)
        if measured.shape[1] != each.shape[2]:
            raise InputError(f"y must have the model's {each.shape[2]} targets")
        scaled = (measured - self.target_mean_) / self.target_spread_
        modes = track_modes(each, scaled, self.chosen_["forgetting"])
        outputs = self._unscaled(each[np.arange(len(each)), modes])
        return outputs[:, 0] if self._flat_target else outputs, modes

    def caveats(self) -> list[str]:
        """Return what the user should know of the modes that were found."""
        count, lines = len(self.model_.experts), []
        if self.n_modes and count < self.n_modes:
            lines.append(f"the rows hold only {count} of the {self.n_modes} modes asked for")
        if self.selector == "nearest" and self.model_.confusion > MAX_CONFUSION:
            lines.append(
                f"the inputs cannot tell the {count} modes apart; set selector=given or "
                "selector=residual, or n_modes=1 for their average"
            )
        return lines

    def _each(self, X: ArrayLike) -> Floats:
        check_is_fitted(self, "model_")
        scaled = (self._validated(X, reset=False) - self.input_mean_) / self.input_spread_
        return predict_each(self.model_.experts, scaled)

    def _solve(self, problem: Problem) -> Solution[Switched]:
        n_modes, forgetting = self._checked_settings()
        kernels = [self.kernel] if self.kernel else KERNELS
        fitter = SwitchedFitter(
            kernels, whole_number("max_vectors", self.max_vectors), problem.seed
        )
        progress.info("switched-lssvm: fitting the modes to all rows")
        if self.selector == "given":
            _check_labels(problem.inputs[:, -1], n_modes)
            model = fitter.fit_labelled(problem.inputs, problem.targets)
        else:
            model = fitter.fit(problem.inputs, problem.targets, n_modes)
        chosen: dict[str, Any] = {"n_modes": len(model.experts), "selector": self.selector}
        if self.selector == "residual":
            each = predict_each(model.experts, problem.inputs)
            tuned = best_forgetting(each, problem.targets) if forgetting is None else forgetting
            chosen["forgetting"] = tuned
        if n_modes or self.selector != "nearest":
            return Solution(model, chosen, None)

        # A mode is found by looking at the target, so each fold has to find its own.
        search, predictions = problem.search(SEARCH_ROWS), []
        for number, (train, test) in enumerate(search.folds, 1):
            progress.info("switched-lssvm: validating on fold %d of %d", number, len(search.folds))
            fold = fitter.fit(search.inputs[train], search.targets[train], None)
            predictions.append(fold.predict(search.inputs[test]))
        search.add(None, predictions, 0, np.zeros(1))
        return Solution(model, chosen, search)

    def _checked_settings(self) -> tuple[int | None, float | None]:
        if self.selector not in SELECTORS:
            raise unknown("selector", str(self.selector), SELECTORS)
        if self.kernel is not None and self.kernel not in KERNELS:
            raise unknown("kernel", str(self.kernel), KERNELS)
        n_modes, forgetting = self.n_modes, self.forgetting
        if forgetting is not None and self.selector != "residual":
            raise InputError("forgetting applies only to selector=residual")
        return (
            None if n_modes is None else whole_number("n_modes", n_modes, 1, MAX_MODES),
            None
            if forgetting is None
            else real_number("forgetting", forgetting, 0, MAX_FORGETTING),
        )

    def _lower(self, scale: Scaling, unscale: Scaling) -> Plan:
        models = (expert.model for expert in self.model_.experts)
        experts = tuple(
            affine_expert(model) if isinstance(model, Affine) else kernel_expert(model)
            for model in models
        )
        if "forgetting" in self.chosen_:
            tracker = ResidualGate(len(experts), len(scale.offset), self.chosen_["forgetting"])
            scale = Scaling(
                np.append(scale.offset, unscale.offset), np.append(scale.gain, 1 / unscale.gain)
            )
            return Plan(scale=scale, gate=tracker, experts=experts, unscale=unscale)
        found = self.model_.exemplars
        gate = NearestGate(found.stretch, found.points, found.modes) if len(experts) > 1 else None
        return Plan(scale=scale, gate=gate, experts=experts, unscale=unscale)


def _check_labels(labels: Floats, n_modes: int | None) -> None:
    count = len(np.unique(labels))
    if count > (n_modes or MAX_MODES):
        raise InputError(
            f"selector=given takes the last input as the mode, but it has {count} values, "
            f"which is over {n_modes or MAX_MODES}"
        )
