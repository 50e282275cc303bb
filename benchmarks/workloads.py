"""Three simulated models of fixed size, on which the cost of a prediction is measured."""

import numpy as np
from sklearn.svm import SVR

import sensorkiln

NOISE = 0.02


def simulated_rows(n_rows, n_inputs, seed=0):
    """Sample sin(2 x1) + x1 x2 + the sum over other inputs of 0.3 cos(2 x) - 0.14, with noise."""
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (n_rows, n_inputs))
    y = np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1] + (0.3 * np.cos(2 * X[:, 2:]) - 0.14).sum(axis=1)
    return X, y + random.normal(0, NOISE, n_rows)


def support_vector_regressor():
    X, y = simulated_rows(200, 7)
    return SVR(C=10, gamma=0.3, epsilon=0).fit(X, y), X


def rule_model(n_inputs, n_rules):
    X, y = simulated_rows(1000, n_inputs)
    return sensorkiln.fit(X, y, method="ts", settings={"n_rules": n_rules}, split="shuffle")


def workloads():
    """A: 200 vectors on 7 inputs. B: 10 rules on 2 inputs. C: 6 rules on 6 inputs."""
    return {
        "A": sensorkiln.convert(*support_vector_regressor()),
        "B": rule_model(2, 10),
        "C": rule_model(6, 6),
    }
