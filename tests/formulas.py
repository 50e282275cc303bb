"""What a plan means, in textbook NumPy. It shares nothing with the reference or the templates."""

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from sensorkiln.plan.experts import GaussianSum, SigmoidSum
from sensorkiln.plan.gates import (
    LEAST_DISTANCE,
    CMeansGate,
    GaussianGate,
    NearestGate,
    ResidualGate,
)


def evaluate(plan, X):
    """Return the plan's outputs as (rows, outputs), in float64. The rows follow each other."""
    z = (np.asarray(X, float) - plan.scale.offset) * plan.scale.gain
    if logs := plan.logs:
        shifted = np.maximum(z[:, logs.inputs] - logs.origins, logs.floors)
        z[:, logs.inputs] = logs.offsets + logs.gains * np.log2(shifted)
    if plan.projection is not None:
        z = z @ plan.projection.T
    z, measured = np.hsplit(z, [plan.n_features])
    local = np.stack([expert_outputs(expert, z) for expert in plan.experts], axis=1)
    if isinstance(plan.gate, ResidualGate):
        errors = np.abs(local[:-1] - measured[1:, None]).sum(axis=2)
        misfits = lfilter([1], [1, -plan.gate.forgetting], errors, axis=0)
        weights = np.eye(len(plan.experts))[[0, *misfits.argmin(axis=1)]]
    else:
        weights = gate_weights(plan.gate, z)
    return plan.unscale.offset + plan.unscale.gain * np.einsum("ne,neo->no", weights, local)


def gate_weights(gate, z):
    if gate is None:
        return np.ones((len(z), 1))
    if isinstance(gate, NearestGate):
        nearest = cdist(z * gate.stretch, gate.exemplars).argmin(axis=1)
        return np.eye(gate.n_experts)[gate.modes[nearest]]
    if isinstance(gate, CMeansGate):
        squared = cdist(z, gate.centres, "sqeuclidean") + LEAST_DISTANCE
        if b := gate.softness:
            squared = 2 * squared / (np.sqrt(squared + b**2) + b)
        return (1 / squared) / (1 / squared).sum(axis=1, keepdims=True)
    if isinstance(gate, GaussianGate):
        ends = [] if gate.members is None else np.cumsum(gate.members)[:-1]
        members = np.hsplit(log_memberships(gate, z).sum(axis=2), ends)
        return np.hstack([softmax(member, axis=1) for member in members])
    primary = (np.min if gate.least_primary else np.sum)(log_memberships(gate.primary, z), axis=2)
    whitened = gate.shifts + np.einsum("rij,nj->nri", gate.whitening, z)
    log_posteriors = log_softmax(-np.log(2) * (gate.floors + (whitened**2).sum(axis=2)), axis=1)
    return softmax(np.minimum(primary, log_posteriors - np.log(2) * gate.log_weights), axis=1)


def log_memberships(gate, z):
    return -np.log(2) * (gate.shifts + gate.slopes * z[:, None]) ** 2


def expert_outputs(expert, z):
    outputs = np.tile(expert.intercepts, (len(z), 1))
    if expert.slopes is not None:
        outputs = outputs + z @ expert.slopes.T
    kernel = expert.kernel
    if kernel is None:
        return outputs
    if isinstance(kernel, GaussianSum):
        basis = np.exp2(-(((z * kernel.stretch)[:, None] - kernel.vectors) ** 2).sum(axis=2))
    elif isinstance(kernel, SigmoidSum):
        # The triple-angle formula: 2 sin(3a) = t (3 - t^2) at t = 2 sin(a).
        basis = 2 * np.sin(3 * np.arcsin((kernel.offsets + z @ kernel.vectors.T).clip(-1, 1) / 2))
    else:
        basis = (kernel.offsets + z @ kernel.vectors.T) ** kernel.degree
    return outputs + basis @ kernel.weights
