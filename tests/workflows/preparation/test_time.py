"""Time columns, batches and lab files, from the table to the predictions."""

import numpy as np
import pandas as pd
import pytest

import sensorkiln
from sensorkiln import InputError, Status
from sensorkiln.data.sources import as_table
from sensorkiln.data.times import read_times
from sensorkiln.workflows.preparation.history import read_history
from sensorkiln.workflows.preparation.training_set import training_set

NAN = np.nan


def plant(n_rows=80, seed=0):
    u = np.random.default_rng(seed).normal(size=n_rows + 2)
    return pd.DataFrame({"t": 5.0 * np.arange(n_rows), "u": u[2:], "y": u[2:] + 2 * u[:-2]})


def fit(data, **options):
    return sensorkiln.fit(data, "y", "u@0,2", method="linear", time="t", **options)


def history(columns, **options):
    return read_history(as_table(pd.DataFrame(columns)), ["y"], time="t", **options)


def warming(model, data):
    return list(np.flatnonzero(model.predict(data, return_status=True)[1] & Status.WARMING_UP))


def test_lags_cross_no_gap_and_jitter_is_no_gap():
    data = plant().drop(index=[40]).reset_index(drop=True)
    data["t"] += np.random.default_rng(1).uniform(-0.3, 0.3, len(data))
    model = fit(data)
    assert model.record.clock.period == 5
    assert model.validation.rmse < 1e-3
    assert warming(model, data) == [0, 1, 40, 41]


def test_interleaved_batches_are_predicted_in_the_order_of_the_file():
    batches = [plant(seed=seed).assign(batch=seed) for seed in range(3)]
    data = pd.concat(batches).sort_values("t", kind="stable")
    predicted = fit(data, group="batch").predict(data)
    assert np.isnan(predicted[:6]).all()
    np.testing.assert_allclose(predicted[6:], data.y[6:], atol=1e-3)


@pytest.mark.parametrize(("time", "fault"), [(45, "repeats"), (1, "earlier"), (52, "irregular")])
def test_a_bad_time_is_named_with_its_line(time, fault, tmp_path):
    data = plant()
    data.loc[10, "t"] = time
    data.to_csv(tmp_path / "data.csv", index=False)
    complaint = rf"'{time}.0' in line 12 .*{fault}.*--period"
    with pytest.raises(InputError, match=complaint):
        fit(tmp_path / "data.csv")
    with pytest.raises(InputError, match=complaint):
        fit(plant()).predict(tmp_path / "data.csv")


def test_resampling_takes_the_last_value_and_uses_a_label_once():
    rows = {
        "t": [0, 7, 4, 9, 23, 30, 30, 100, 110],
        "u": [1, 3, 2, NAN, 4, 5, 6, 7, 8],
        "y": [NAN, NAN, NAN, 10, NAN, NAN, 20, NAN, 30],
    }
    steps = history(rows, period=10)
    np.testing.assert_array_equal(steps.timeline.times, [0, 10, 20, 30, 100, 110])
    np.testing.assert_array_equal(steps.timeline.restarts, [1, 0, 0, 0, 1, 0])
    np.testing.assert_array_equal(steps.column("u")[[0, 1, 3, 4, 5]], [1, 3, 6, 7, 8])
    np.testing.assert_array_equal(steps.column("y"), [NAN, 10, NAN, 20, NAN, 30])


def test_a_resampled_prediction_reads_no_later_row():
    data = plant().assign(t=np.cumsum(np.random.default_rng(2).uniform(1, 7, 80)))
    model = fit(data, period=5)
    before = model.predict(data)
    for row in range(10, 30):
        changed = model.predict(data.assign(u=data.u.where(data.index <= row, 0.5)))
        np.testing.assert_array_equal(changed[: row + 1], before[: row + 1])
    np.testing.assert_array_equal(model.predict(data[::-1]), before[::-1])


def test_time_blocks_share_no_lag_window_with_sparse_labels():
    data = plant(200)
    data.loc[data.index % 3 > 0, "y"] = NAN
    lags = [("u", lag) for lag in range(8)]
    rows = training_set(history(data), lags, split="time", feedback=None, seed=0)
    np.testing.assert_array_equal(rows.inputs[:, 1], data.u[8:-2:3])
    for train, test in rows.folds:
        assert not set(rows.inputs[train].flat) & set(rows.inputs[test].flat)


def test_time_is_no_default_input():
    assert sensorkiln.fit(plant(), "y", method="linear", time="t").inputs == ["u"]


def test_assays_join_the_latest_row_and_replicates_are_averaged(caplog):
    lab = pd.DataFrame({"at": [19, 10, -1, 24, 45, 60, 99], "y": [3, 1, 9, 4, 9, 5, 9]})
    steps = history({"t": [0, 10, 20, 60, 70]}, lab=lab, lab_time="at")
    np.testing.assert_array_equal(steps.column("y"), [NAN, 2, 4, 5, NAN])
    assert "left out 3 of 7 assays" in caplog.text


def test_assays_join_their_own_batch():
    process = {"t": [0, 0, 1, 1], "batch": [7, 8, 7, 8]}
    lab = pd.DataFrame({"t": [1, 0.5, 0], "batch": ["8", "7", "9"], "y": [1, 2, 3]})
    joined = history(process, group="batch", lab=lab).column("y")
    np.testing.assert_array_equal(joined, [2, NAN, NAN, 1])
    with pytest.raises(InputError, match="several batches"):
        history(process, group="batch", lab=lab.drop(columns="batch"))


def test_a_lab_file_gives_a_model_that_states_its_period(tmp_path):
    data = plant()
    data["t"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(data.t, unit="min")
    lab = data[::4].assign(t=data.t + pd.Timedelta("3min"))
    lab[["t", "y"]].to_csv(tmp_path / "lab.csv", index=False)
    folder = sensorkiln.export(fit(data[["t", "u"]], lab=tmp_path / "lab.csv"), tmp_path / "m")
    assert "The period is 300 s." in (folder / "m.h").read_text()
    predicted = sensorkiln.load(folder / "model.json").predict(data.drop(index=[30]))
    assert list(np.flatnonzero(np.isnan(predicted))) == [0, 1, 30, 31]
    np.testing.assert_allclose(predicted[2:30], data.y[2:30], atol=1e-3)


@pytest.mark.parametrize(
    "cells",
    [
        ["1970-01-02", "1970-01-13T00:01:00"],
        ["1970/1/2 00:00", "1970/1/13 00:01"],
        ["02.01.1970 00:00", "13.01.1970 00:01"],
        ["1/2/1970 0:00", "1/13/1970 0:01"],
        ["1970-01-02T00:00Z", "1970-01-13T02:01+02:00"],
    ],
)
def test_forms_of_dates(cells):
    times = read_times(as_table(pd.DataFrame({"t": cells})), "t")
    assert list(times.values) == [86400, 12 * 86400 + 60]


@pytest.mark.parametrize(
    ("cells", "options", "complaint"),
    [
        (["01/02/2024", "01/03/2024"], {}, "day from the month"),
        (["2024-01-01", "now"], {}, "'now' in row 1, which is not a time"),
        (["2024-01-01 00:00Z", "2024-01-01 01:00"], {}, "with and without a zone"),
        ([1, NAN], {}, "empty in row 1"),
        (["2024-01-01", "2024-01-02"], {"period": 5}, "needs a unit"),
        ([1, 2], {"period": "5s"}, "plain number"),
        ([1, 2], {"period": 0.1}, "no shorter than"),
        ([1, 2], {"period": "0"}, "cannot read --period"),
        ([1, 2], {"lab": pd.DataFrame({"at": [1], "y": [1]})}, "--lab-time"),
        ([1, 2], {"lab": pd.DataFrame({"t": [9], "y": [1]})}, "no assay"),
        ([1, 2], {"lab": pd.DataFrame({"t": ["2024-01-01"], "y": [1]})}, "same kind"),
    ],
)
def test_bad_times_are_refused(cells, options, complaint):
    with pytest.raises(InputError, match=complaint):
        history({"t": cells, "y": [1, 2]}, **options)


def test_rare_labels_rule_out_measured_feedback_but_not_a_free_run():
    data = plant(200)
    process = data[["t", "u"]]
    options = {"method": "linear", "time": "t", "lab": data[::4]}
    with pytest.raises(InputError, match="too rarely"):
        sensorkiln.fit(process, "y", ["u@0,2", "y@1"], feedback="measured", **options)
    model = sensorkiln.fit(process, "y", ["u@0,2", "y@1"], feedback="predicted", **options)
    np.testing.assert_allclose(model.predict(process)[2:], data.y[2:], atol=0.05)


def test_rows_that_mixed_groups_lose_to_the_lags_are_counted(caplog):
    data = plant(200)
    sensorkiln.fit(data.assign(batch=data.index // 50), "y", "u@1", method="linear", group="batch")
    assert not caplog.text
    mixed = data.assign(batch=data.index // 2 % 4)
    sensorkiln.fit(mixed, "y", "u@1", method="linear", group="batch")
    assert "left out 100 of 200 rows" in caplog.text
