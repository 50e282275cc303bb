"""Plans between standardised values: running them while fitting, and averaging them into one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs
from scipy.spatial.distance import cdist
from scipy.special import softmax

from sensorkiln.algorithms.network import sigmoid
from sensorkiln.algorithms.rounding import sum_noise
from sensorkiln.algorithms.rules import project
from sensorkiln.arithmetic.log2 import LN_2
from sensorkiln.arrays import Floats
from sensorkiln.plan.experts import Expert, GaussianSum, SigmoidSum
from sensorkiln.plan.gates import GaussianGate
from sensorkiln.plan.plan import Plan, Scaling


@dataclass(frozen=True)
class PlanModel:
    """A plan with identity scalings, a Gaussian gate or none, and no polynomial kernel."""

    plan: Plan

    def predict(self, inputs: Floats) -> Floats:
        plan = self.plan
        z = project(plan.logs.apply(inputs) if plan.logs else inputs, plan.projection)
        local = np.stack([_expert_outputs(expert, z) for expert in plan.experts])
        weights = np.ones(local.shape[:2])
        if isinstance(gate := plan.gate, GaussianGate):
            gaps = gate.shifts[:, :, None] + gate.slopes[:, :, None] * z.T
            exponents = -LN_2 * np.einsum("rfn,rfn->rn", gaps, gaps)
            weights = np.vstack([softmax(exponents[own], axis=0) for own in plan.members])
        return np.einsum("rn,rnt->nt", weights, local)

    def rounding_noise(self) -> float:
        """Estimate the RMS float32 error of the noisiest expert and target."""
        projection = self.plan.projection
        gains = 1.0 if projection is None else np.hypot(1, np.linalg.norm(projection, axis=1))
        noise = []
        for expert in self.plan.experts:
            terms = [expert.intercepts, (_slopes(expert) * gains).T]
            terms += [expert.kernel.weights] if expert.kernel else []
            noise.append(sum_noise(np.vstack(terms)).max())
        return float(max(noise))


def identity(n_columns: int) -> Scaling:
    """Return the scaling that changes nothing."""
    return Scaling(np.zeros(n_columns), np.ones(n_columns))


def average(plans: Sequence[Plan], votes: Sequence[int]) -> Plan:
    """Return the weighted mean of single models with the same scalings and logarithms.

    Each keeps its own projection, so either all nonlinear ones have one or none has.
    Networks join into one, and linear models fold into one member's experts.
    """
    if len(plans) == 1:
        return plans[0]
    scaled = [_times(plan, own / sum(votes)) for plan, own in zip(plans, votes, strict=True)]
    lines = [plan.experts[0] for plan in scaled if is_linear(plan)]
    members = [plan for plan in scaled if not is_linear(plan)]
    line = _summed(lines) if lines else None
    if not members:
        return structs.replace(plans[0], experts=(line,))
    if members[0].projection is not None:
        members, line = _on_all_features(members, line)
    if networks := [plan.experts[0] for plan in members if plan.n_neurons]:
        joined = structs.replace(members[0], gate=None, experts=(_summed(networks),))
        members = [joined, *(plan for plan in members if not plan.n_neurons)]
    if line:
        experts = tuple(_summed([own, line]) for own in members[0].experts)
        members[0] = structs.replace(members[0], experts=experts)
    if len(members) == 1:
        return members[0]
    slopes, shifts = np.concatenate([_premises(plan) for plan in members], axis=1)
    gate = GaussianGate(slopes, shifts, np.array([len(plan.experts) for plan in members]))
    experts = tuple(expert for plan in members for expert in plan.experts)
    return structs.replace(members[0], gate=gate, experts=experts)


def is_linear(plan: Plan) -> bool:
    """Say whether the plan is one affine map of the inputs, after any logarithms."""
    return plan.gate is None and plan.projection is None and not plan.n_vectors


def _summed(experts: Sequence[Expert]) -> Expert:
    """Add experts, of which at most one has a kernel, unless all those are layers of neurons."""
    kernels = [expert.kernel for expert in experts if expert.kernel]
    if len(kernels) > 1:
        tables = zip(*map(structs.astuple, kernels), strict=True)
        kernels = [SigmoidSum(*map(np.concatenate, tables))]
    intercepts = np.sum([expert.intercepts for expert in experts], axis=0)
    return Expert(intercepts, np.sum([_slopes(expert) for expert in experts], axis=0), *kernels)


def _slopes(expert: Expert) -> Floats:
    assert expert.slopes is not None
    return expert.slopes


def _expert_outputs(expert: Expert, z: Floats) -> Floats:
    outputs = expert.intercepts + z @ _slopes(expert).T
    if isinstance(kernel := expert.kernel, GaussianSum):
        octaves = cdist(z * kernel.stretch, kernel.vectors, "sqeuclidean")
        outputs += np.exp2(-np.minimum(octaves, 200)) @ kernel.weights
    elif isinstance(kernel, SigmoidSum):
        outputs += sigmoid((kernel.offsets + z @ kernel.vectors.T).clip(-1, 1)) @ kernel.weights
    return outputs


def _premises(plan: Plan) -> Floats:
    """Return the gate's slopes and shifts. A lone expert's are zero, so that it always fires."""
    if isinstance(plan.gate, GaussianGate):
        return np.stack([plan.gate.slopes, plan.gate.shifts])
    return np.zeros((2, 1, plan.n_features))


def _times(plan: Plan, share: float) -> Plan:
    experts = tuple(
        Expert(
            share * expert.intercepts,
            share * _slopes(expert),
            expert.kernel and structs.replace(expert.kernel, weights=share * expert.kernel.weights),
        )
        for expert in plan.experts
    )
    return structs.replace(plan, experts=experts)


def _on_all_features(members: list[Plan], line: Expert | None) -> tuple[list[Plan], Expert | None]:
    """Stack the distinct projections, and make each member ignore the features of the others."""
    blocks = {_projection(plan).tobytes(): _projection(plan) for plan in members}
    if line:
        blocks[b"line"] = _slopes(line)
    projection = np.vstack(list(blocks.values()))
    ends = np.cumsum([len(block) for block in blocks.values()])
    places = dict(zip(blocks, np.split(np.eye(len(projection)), ends[:-1]), strict=True))
    moved = [_placed(plan, places[_projection(plan).tobytes()], projection) for plan in members]
    return moved, line and Expert(line.intercepts, places[b"line"])


def _projection(plan: Plan) -> Floats:
    assert plan.projection is not None
    return plan.projection


def _placed(plan: Plan, place: Floats, projection: Floats) -> Plan:
    """Move a plan's features to the columns that the rows of `place` mark."""
    experts = []
    for expert in plan.experts:
        if isinstance(kernel := expert.kernel, GaussianSum):
            kernel = GaussianSum(kernel.stretch @ place, kernel.vectors @ place, kernel.weights)
        elif kernel:
            kernel = structs.replace(kernel, vectors=kernel.vectors @ place)
        experts.append(Expert(expert.intercepts, _slopes(expert) @ place, kernel))
    gate = plan.gate and GaussianGate(*(_premises(plan) @ place))
    return structs.replace(plan, projection=projection, gate=gate, experts=tuple(experts))
