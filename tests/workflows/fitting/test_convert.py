import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model, preprocessing
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVR, NuSVR
from sklearn.tree import DecisionTreeRegressor

from sensorkiln import CheckFailed, InputError, convert, export

STEPS = [
    [],
    [StandardScaler()],
    [MinMaxScaler((-1, 2)), "passthrough"],
    [preprocessing.MaxAbsScaler()],
    [preprocessing.RobustScaler()],
    [PCA(1)],
    [make_pipeline(StandardScaler(), PCA(whiten=True)), MinMaxScaler()],
]
MULTI_OUTPUT = [
    KernelRidge(kernel="rbf"),
    KernelRidge(kernel="rbf", gamma=0),
    KernelRidge(kernel="poly", degree=2),
    KernelRidge(),
    linear_model.Ridge(),
    linear_model.Lasso(0.01),
    PLSRegression(1),
    TransformedTargetRegressor(KernelRidge(kernel="rbf"), transformer=StandardScaler()),
]
SINGLE_OUTPUT = [
    *(
        kind(kernel=kernel, coef0=0.5)
        for kind in (SVR, NuSVR)
        for kernel in ("rbf", "poly", "linear")
    ),
    SVR(epsilon=100),
    linear_model.TweedieRegressor(power=0),
    GridSearchCV(make_pipeline(StandardScaler(), SVR()), {"svr__C": [1, 3]}, cv=2),
]


def assert_converts(estimator, X, y):
    estimator = clone(estimator).fit(X[:60], y[:60])
    model = convert(estimator, X[:60], arithmetic="float64")
    assert_allclose(model.predict(X[60:]), estimator.predict(X[60:]).squeeze(), rtol=0, atol=1e-8)


@pytest.mark.parametrize("regressor", SINGLE_OUTPUT + MULTI_OUTPUT, ids=lambda r: type(r).__name__)
def test_predictions_are_scikit_learns(plant, regressor):
    for steps in STEPS:
        assert_converts(make_pipeline(*steps, regressor), plant[["flow", "pressure"]], plant.level)


@pytest.mark.parametrize("regressor", MULTI_OUTPUT, ids=lambda r: type(r).__name__)
def test_arrays_with_two_targets_and_a_stuck_column(plant, regressor):
    X = np.column_stack([plant.flow, plant.pressure, np.full(len(plant), 0.1)])
    Y = np.column_stack([plant.level, 100 * plant.flow**2])
    assert_converts(regressor, X, Y)
    assert_converts(make_pipeline(StandardScaler(), regressor), X, Y)


def test_columns_are_found_by_name_even_if_one_is_called_y(plant):
    frame = plant.set_axis(["x", "y", "z"], axis=1)
    estimator = SVR().fit(frame[["y", "x"]], frame.z)
    model = convert(estimator, frame)
    assert model.inputs == ["y", "x"]
    assert_allclose(model.predict(frame), estimator.predict(frame[["y", "x"]]), atol=1e-4)


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        ([DecisionTreeRegressor()], "DecisionTreeRegressor"),
        ([preprocessing.PolynomialFeatures(), SVR()], "PolynomialFeatures"),
        ([MinMaxScaler(clip=True), SVR()], "MinMaxScaler"),
        ([SVR(kernel="sigmoid")], "sigmoid"),
        ([linear_model.PoissonRegressor()], "PoissonRegressor"),
        ([linear_model.TweedieRegressor(power=1)], "TweedieRegressor"),
        ([linear_model.LogisticRegression()], "LogisticRegression"),
        ([TransformedTargetRegressor(func=np.log, inverse_func=np.exp)], "FunctionTransformer"),
    ],
)
def test_what_cannot_be_exported_is_named(plant, steps, name):
    estimator = make_pipeline(*steps).fit(plant, 1 + (plant.level > 2))
    with pytest.raises(InputError, match=name):
        convert(estimator, plant)


def test_an_unfitted_estimator_is_refused(plant):
    with pytest.raises(InputError, match="SVR is not a fitted"):
        convert(SVR(), plant)


def test_a_subclass_that_predicts_otherwise_is_refused(plant):
    class Clipped(linear_model.Ridge):
        def predict(self, X):
            return super().predict(X).clip(0)

    with pytest.raises(CheckFailed, match="Clipped"):
        convert(Clipped().fit(plant, plant.level), plant)


def test_cancelling_coefficients_are_refused_in_float32_only(plant, tmp_path):
    X = plant[["flow", "pressure"]]
    estimator = KernelRidge(kernel="rbf", gamma=0.1, alpha=1e-9).fit(X, plant.level)
    model = convert(estimator, X)
    with pytest.raises(CheckFailed, match=r"float64.*regularisation"):
        export(model, tmp_path / "dense")
    assert not (tmp_path / "dense").exists()
    exact = model.configured(arithmetic="float64")
    assert_allclose(exact.predict(X), estimator.predict(X), atol=1e-5)
