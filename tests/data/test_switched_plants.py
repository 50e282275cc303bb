import numpy as np
import pytest

from sensorkiln.data.switched import ARX_MODES, line_and_parabola, switched_arx


def test_line_and_parabola():
    assert line_and_parabola()["mode"].value_counts().tolist() == [30, 30]
    frame = line_and_parabola(n_each=5000)
    for (_, rows), curve in zip(frame.groupby("mode"), ([0, 2, -1], [0.5, 0, 0]), strict=True):
        assert (rows.x.min(), rows.x.max()) == pytest.approx((-5, 1), abs=0.01)
        np.testing.assert_allclose(np.polyfit(rows.x, rows.y, 2), curve, atol=0.04)
        assert np.std(rows.y - np.polyval(curve, rows.x)) == pytest.approx(0.5, rel=0.03)


def test_arx_modes_and_their_stays():
    frame = switched_arx(6000)
    past = frame[["y", "u"]].shift().assign(one=1)[1:]
    for mode, rows in frame[1:].groupby("mode"):
        found = np.linalg.lstsq(past.loc[rows.index], rows.y, rcond=None)[0]
        np.testing.assert_allclose(found, ARX_MODES[mode], atol=0.01)
    stays = np.diff(np.flatnonzero(np.diff(frame["mode"])))
    assert (stays.min(), stays.max()) == pytest.approx((20, 60), abs=1)
