"""The local models."""

import numpy as np

from sensorkiln.arithmetic.floats import FloatFormat
from sensorkiln.arrays import Array
from sensorkiln.plan.experts import Expert, GaussianSum, PolynomialSum, SigmoidSum
from sensorkiln.reference.floating.arithmetic import add_products, squared_distances
from sensorkiln.reference.floating.exp2 import exp2_minus

CACHE_ELEMENTS = 1 << 15


def expert_outputs(expert: Expert, z: Array, number: FloatFormat) -> Array:
    """Return one expert's outputs, as (outputs, samples)."""
    n_samples = z.shape[1]
    if expert.slopes is None:
        outputs = np.repeat(expert.intercepts[:, None], n_samples, axis=1)
    else:
        outputs = add_products(expert.intercepts, expert.slopes, z)
    if kernel := expert.kernel:
        stretched = z * kernel.stretch[:, None] if isinstance(kernel, GaussianSum) else z
        block_size = max(1, CACHE_ELEMENTS // n_samples)
        for first in range(0, len(kernel.vectors), block_size):
            block = slice(first, first + block_size)
            if isinstance(kernel, GaussianSum):
                values = exp2_minus(squared_distances(kernel.vectors[block], stretched), number)
            else:
                values = _dot_product_kernel(kernel, block, z)
            for term in kernel.weights[block, :, None] * values[:, None]:
                outputs += term
    return outputs


def _dot_product_kernel(kernel: PolynomialSum | SigmoidSum, block: slice, z: Array) -> Array:
    base = add_products(kernel.offsets[block], kernel.vectors[block], z)
    if isinstance(kernel, SigmoidSum):
        held = np.clip(base, -1, 1)
        return held * (3 - held * held)
    power = base.copy()
    for _ in range(1, kernel.degree):
        power *= base
    return power
