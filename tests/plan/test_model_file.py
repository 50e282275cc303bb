import json

import pytest

import sensorkiln
from sensorkiln.plan import model_file


@pytest.mark.parametrize("method", ["linear", "ts", "lssvm"])
def test_a_saved_model_is_the_same_model(plant, tmp_path, method):
    model = sensorkiln.fit(plant[:40], "level", method=method, arithmetic="float64")
    model.save(path := tmp_path / "model.json")
    loaded = sensorkiln.load(path)
    assert loaded.predict(plant).tobytes() == model.predict(plant).tobytes()
    assert model_file.encode(loaded.record).encode() == path.read_bytes()


@pytest.mark.parametrize("value", [None, "text", [], [[1], [1, 2]], [[1e999, 0]], {"a": 1}, -1])
@pytest.mark.parametrize("field", ["plan", "probes", "interface", "arithmetic"])
def test_a_malformed_model_is_refused_despite_its_checksum(plant, field, value):
    model = sensorkiln.fit(plant, "level", method="linear")
    document = json.loads(model_file.encode(model.record))
    document["model"][field] = value
    document["sha256"] = model_file.checksum(document["model"])
    with pytest.raises(sensorkiln.InputError, match="not a usable model"):
        model_file.decode(json.dumps(document).encode(), "model")
