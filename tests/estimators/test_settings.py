import subprocess
import sys

import numpy as np
import pytest

from sensorkiln.errors import InputError
from sensorkiln.estimators.registry import make_estimator

X = np.random.default_rng(0).normal(size=(20, 2))


def test_unknown_names_get_a_suggestion():
    with pytest.raises(InputError, match="did you mean 'lssvm'"):
        make_estimator("lsvm", {}, cv=5, seed=0)
    with pytest.raises(InputError, match="did you mean 'n_rules'"):
        make_estimator("ts", {"rules": 3}, cv=5, seed=0)


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        ("linear", "alpha", -1),
        ("linear", "alpha", "much"),
        ("ts", "n_rules", 0),
        ("ts", "n_rules", 2.5),
        ("ts", "n_rules", True),
        ("ts", "n_rules", 10**6),
        ("ts", "shrinkage", float("nan")),
        ("ts", "n_features", 0),
        ("lssvm", "kernel", "rbf"),
        ("lssvm", "gamma", 0),
        ("lssvm", "sigma", float("inf")),
        ("lssvm", "degree", 17),
        ("lssvm", "max_vectors", None),
    ],
)
def test_bad_values_are_named_at_fit(method, name, value):
    estimator = make_estimator(method, {name: value}, cv=5, seed=0)
    with pytest.raises(InputError, match=name):
        estimator.fit(X, X[:, 0])


@pytest.mark.parametrize("cv", [1, 2.5, "time", [], [([0, 1], [20])], [([], [1])], [3]])
def test_bad_folds_are_refused(cv):
    with pytest.raises(InputError, match="cv"):
        make_estimator("linear", {}, cv=cv, seed=0).fit(X, X[:, 0])


@pytest.mark.parametrize(
    ("inputs", "target"), [(X[:1], [1.0]), (X * np.nan, X[:, 0]), (X, ["high"] * 20), (X, [1.0])]
)
def test_bad_data_is_refused_in_one_line(inputs, target):
    with pytest.raises(InputError, match=r"\A.+\Z"):
        make_estimator("linear", {}, cv=5, seed=0).fit(inputs, target)


def test_listing_the_methods_does_not_import_numpy():
    code = "import sys, sensorkiln.estimators.registry; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
