"""The proof, and integer tables in a model file."""

import json
from functools import reduce
from operator import getitem

import numpy as np
import pytest

import sensorkiln
from sensorkiln import InputError
from sensorkiln.plan import model_file
from sensorkiln.plan.fixed.proof import Overflow, Proof
from sensorkiln.verification import stimuli
from tests.fixed_models import in_every_word_size
from tests.random_models import SHAPES, random_model


def test_the_proof_draws_the_line_at_the_type():
    proof = Proof()
    proof.fits("sum", [5, 1 - 2**31], 32)
    assert proof.bounds == {"sum": (2**31 - 1, 32)}
    for magnitude, bits in [(2**31, 32), (2**63 - 1024, 64), (np.nan, 64), (np.inf, 64)]:
        with pytest.raises(Overflow, match=f"sum may not fit {bits} bits"):
            proof.fits("sum", magnitude, bits)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_saved_model_keeps_its_tables(shape, tmp_path):
    # Narrow words are enough for these models, so rounding afresh would give other tables.
    model = in_every_word_size(random_model(shape, "fixed"))[-1]
    model.save(tmp_path / "model.json")
    loaded = sensorkiln.load(tmp_path / "model.json")
    assert loaded.to_json() == model.to_json()
    assert set(loaded.rounding.tables.words.values()) == {32}
    trial = stimuli.trial(model.record, model.rounding.tables, 200)
    np.testing.assert_equal(loaded.run(*trial), model.run(*trial))


@pytest.mark.parametrize(
    ("shape", "path", "value", "complaint"),
    [
        ("affine", "input_resolutions.0", 0.0, "resolution"),
        ("affine", "inputs.gains.0", 2**30, "scaled input"),
        ("affine", "inputs.shifts.0", 32, "shift"),
        ("affine", "inputs.saturation.0.0", -(2**31), "input"),
        ("affine", "inputs.trusted.0.1", 2**31 - 1, "nested"),
        ("affine", "experts.affine.factors.0.0.0", 2**16, "factors"),
        ("affine", "experts.affine.biases.0.0", 2**31 - 1, "affine part"),
        ("affine", "experts.affine.biases.0.0", -(2**63), "affine part"),
        ("affine", "experts.affine.biases.0.0", 2**70, ""),
        ("affine", "experts.affine.biases.0.0", 0.5, ""),
        ("affine", "experts.affine.shift", -1, "shift"),
        ("affine", "outputs.multipliers.0", 2**30, "rise"),
        ("affine", "outputs.limits.0.1", -(2**30), "limits"),
        ("rules", "weight_bits", 0, "bits"),
        ("rules", "gate.gaps.shift", 0, "rule"),
        ("rules", "gate", None, "not those of the plan"),
        ("gaussian", "experts.gaussian.0.counts.0", 6, "counts"),
        ("gaussian", "experts.gaussian.1.table.0.0", 2**16, "weights"),
        ("polynomial", "experts.polynomial.0.bases.shift", 0, "power"),
        ("sigmoid", "experts.sigmoid.0.bases.biases.0", 2**31 - 1, "sigmoid base"),
        ("type2", "gate.floors.0", 2**31 - 1, "mixture"),
        ("type2", "gate.whitening.factors.0.0.1", 1, "triangular"),
        ("kernel-cmeans", "gate.b_squared", 10**400, "softness"),
        ("nearest", "gate.modes.0", 3, "mode"),
        ("residual", "gate.forgetting", 4096, "forgetting"),
        ("everything", "projection.clamps.0", 0, "clamp"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_tables_out_of_range_are_refused_despite_the_checksum(shape, path, value, complaint):
    document = json.loads(random_model(shape, "fixed").to_json())
    *parents, last = [int(key) if key.isdigit() else key for key in path.split(".")]
    reduce(getitem, parents, document["model"]["fixed"])[last] = value
    document["sha256"] = model_file.checksum(document["model"])
    with pytest.raises(InputError, match=f"not a usable model.*{complaint}"):
        model_file.decode(json.dumps(document).encode(), "model")


def test_the_lags_of_an_input_must_share_its_training_range():
    # The C checks a sample against one lag's range, and then scales it unchecked for all.
    document = json.loads(random_model("single", "fixed", lags=[0, 3]).to_json())
    document["model"]["fixed"]["inputs"]["trusted"][1][1] -= 1
    document["sha256"] = model_file.checksum(document["model"])
    with pytest.raises(InputError, match="lags of an input differ"):
        model_file.decode(json.dumps(document).encode(), "model")
