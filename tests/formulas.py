"""What a plan means, in textbook NumPy. It shares nothing with the reference or the templates."""

import numpy as np
from scipy.special import softmax

from sensorkiln.plan.experts import GaussianSum


def evaluate(plan, X):
    """Return the plan's outputs as (rows, outputs), in float64."""
    z = (np.asarray(X, float) - plan.scale.offset) * plan.scale.gain
    if plan.projection is not None:
        z = z @ plan.projection.T
    local = np.stack([expert_outputs(expert, z) for expert in plan.experts], axis=1)
    blended = np.einsum("ne,neo->no", gate_weights(plan.gate, z), local)
    return plan.unscale.offset + plan.unscale.gain * blended


def gate_weights(gate, z):
    if gate is None:
        return np.ones((len(z), 1))
    return softmax(-0.5 * (((z[:, None] - gate.centres) / gate.widths) ** 2).sum(axis=2), axis=1)


def expert_outputs(expert, z):
    outputs = np.tile(expert.intercepts, (len(z), 1))
    if expert.slopes is not None:
        outputs = outputs + z @ expert.slopes.T
    kernel = expert.kernel
    if kernel is None:
        return outputs
    if isinstance(kernel, GaussianSum):
        basis = np.exp2(-(((z * kernel.stretch)[:, None] - kernel.vectors) ** 2).sum(axis=2))
    else:
        basis = (kernel.offsets + z @ kernel.vectors.T) ** kernel.degree
    return outputs + basis @ kernel.weights
