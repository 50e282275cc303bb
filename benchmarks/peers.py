"""Other ways to get the same models onto a chip."""

from contextlib import chdir
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import m2cgen
import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sensorkiln.arithmetic.status import Status
from sensorkiln.plan.gates import LEAST_DISTANCE
from sensorkiln.verification.firmware import Firmware

LONGEST_SHIFTED = 4
"""The plain loop keeps more samples of a signal than this in a ring."""


@dataclass(frozen=True)
class Peer:
    """C that defines `peer_predict`, or else `peer_reset` and `peer_step`."""

    label: str
    source: str
    c_type: str = "float"
    flags: tuple[str, ...] = ()
    n_outputs: int = 1
    state: str = ""
    """The members of `peer_state`, if it has memory."""

    def also_unrolled(self):
        """Exports come unrolled over the inputs, which GCC does to a plain loop only at -O3."""
        return [self, replace(self, label=f"{self.label}, `-O3`", flags=("-O3",))]

    def write(self, folder, n_inputs):
        (folder / "peer.c").write_text(self.source)
        header = f"typedef struct {{ {self.state} }} peer_state;\n" if self.state else ""
        (folder / "peer.h").write_text(header)
        return Firmware(folder, "peer", self.c_type, n_inputs, self.n_outputs, bool(self.state))


def kernel_loop(svr):
    source = _render(
        "kernel_loop",
        vectors=svr.support_vectors_,
        weights=svr.dual_coef_[0],
        intercept=svr.intercept_[0],
        gamma=svr.gamma,
    )
    return Peer("plain `expf` loop", source)


def rule_loop(model):
    plan = model.record.plan
    scale, unscale = plan.scale, plan.unscale
    slopes = np.array([rule.slopes[0] for rule in plan.experts]) * scale.gain * unscale.gain
    intercepts = np.array([rule.intercepts[0] for rule in plan.experts]) * unscale.gain
    source = _render(
        "rule_loop",
        centres=scale.offset + plan.gate.centres / scale.gain,
        sharpness=scale.gain / (np.sqrt(2) * plan.gate.widths),
        slopes=slopes,
        intercepts=unscale.offset + intercepts - slopes @ scale.offset,
    )
    return Peer("plain `expf` loop", source)


def plan_loop(model, c_type):
    """Write any model that has no output limits, correction or predicted feedback."""
    plan, interface = model.record.plan, model.record.interface
    lines = [
        depth + 1 if depth < LONGEST_SHIFTED else 1 << depth.bit_length()
        for depth in interface.depths
        if interface.has_state
    ]
    unused = np.zeros((plan.n_outputs, plan.n_features))
    slopes = [unused if rule.slopes is None else rule.slopes for rule in plan.experts]
    source = _render(
        "plan_loop",
        plan=plan,
        interface=interface,
        lines=lines,
        longest_shifted=LONGEST_SHIFTED,
        warming_up=int(Status.WARMING_UP),
        real=c_type,
        kind=type(plan.gate).__name__,
        trusted=np.array([(tap.low, tap.high) for tap in interface.tap_signals]),
        saturation=model.configured(arithmetic="float64").rounding.tables.saturation,
        intercepts=np.array([rule.intercepts for rule in plan.experts]),
        slopes=np.array(slopes),
        kernel_rules=[index for index, rule in enumerate(plan.experts) if rule.kernel],
        least_distance=LEAST_DISTANCE,
        ln2=np.log(2),
    )
    state = "".join(f"{c_type} line{index}[{size}]; " for index, size in enumerate(lines))
    state = state and state + "unsigned now, wait;"
    return Peer("plain guarded loop", source, c_type, n_outputs=plan.n_outputs, state=state)


def m2cgen_export(estimator):
    source = _render("m2cgen", code=m2cgen.export_to_c(estimator))
    return Peer(f"m2cgen {m2cgen.__version__}", source, "double")


def emlearn_export(estimator):
    """Export a network or a forest in emlearn's only form for regression on floats."""
    with np.errstate():  # The import makes NumPy raise on every underflow from then on.
        import emlearn

    if hasattr(estimator, "coefs_"):
        # Converting a network leaves a build in the working directory.
        with TemporaryDirectory() as folder, chdir(folder):
            converted = emlearn.convert(estimator, method="loadable", return_type="regressor")
        code, function = converted.save(name="model"), "model_regress1"
    else:
        # Merging equal leaves takes quadratic time, and only shortens a table that is not linked.
        with patch("emlearn.trees.remove_duplicate_leaves", lambda forest: forest):
            converted = emlearn.convert(estimator, method="inline", dtype="float")
        code, function = converted.save(name="model"), "model_predict"
    source = _render("emlearn", code=code, function=function, n_inputs=estimator.n_features_in_)
    return Peer(f"emlearn {emlearn.__version__}", source, flags=(f"-I{emlearn.includedir}",))


def _render(template, **context):
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    jinja = Environment(loader=loader, undefined=StrictUndefined)
    jinja.filters["floats"] = partial(_initializer, "{:.9e}f")
    jinja.filters["doubles"] = partial(_initializer, "{:.17e}")
    return jinja.get_template(f"{template}.c.jinja").render(context)


def _initializer(form, values):
    if not np.ndim(values):
        return form.format(values)
    return "{" + ", ".join(_initializer(form, value) for value in values) + "}"
