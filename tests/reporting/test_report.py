import hashlib
import re
from html.parser import HTMLParser
from itertools import permutations
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sensorkiln
from firmware_tests.tools import need_compiler
from sensorkiln.verification import runner
from tests.lots import pilot_model, simulated_lot

BUILD = "build plant.csv -t level --method ts --set n_rules=3 -o tank"
VERIFIED = "Verified: the C equals Python"


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.texts = [], []
        self.source = Path(folder, "report.html").read_text(encoding="utf-8")
        self.feed(self.source)
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def built(cli):
    need_compiler()
    status, out, _ = cli(BUILD)
    assert status == 0
    return out


def points(figure):
    return figure.axes[0].lines[-1].get_xydata()


def test_build_reports_and_report_makes_the_same_page(cli, built, tmp_path):
    page = Page("tank")
    assert VERIFIED in page.text
    assert re.search(r"RMSE (\S+)", built)[1] in page.texts
    assert hashlib.sha256(Path("plant.csv").read_bytes()).hexdigest() in page.texts
    for part in ("Rule 3", "Memberships of flow", "Response surface", "tank_predict(in, out)"):
        assert part in page.text
    assert "settings={'n_rules': 3}" in page.text
    assert cli("verify tank").status == 0
    assert cli("report", str(tmp_path / "tank"), str(tmp_path / "plant.csv")).status == 0
    assert Page("tank").source == page.source
    assert str(tmp_path) not in page.source


def test_the_model_file_holds_no_measured_row(built, plant):
    middle = plant.level.sort_values()[1:-1]
    assert not any(repr(value) in Path("tank/model.json").read_text() for value in middle)
    assert all(repr(value) in Page("tank").source for value in middle)


def test_a_changed_export_is_reported_as_failed(cli, built):
    source = Path("tank/tank.c")
    source.write_text(source.read_text() + "/* edited */\n")
    assert cli("report tank").status == 1
    assert "tank.c was changed" in Page("tank").text
    assert VERIFIED not in Page("tank").text


def test_a_check_that_cannot_run_is_not_a_pass(cli, built, monkeypatch):
    def refuse(*_, **__):
        raise sensorkiln.InputError("no compiler in /opt/tools/bin")

    monkeypatch.setattr(runner, "run", refuse)
    assert cli("report tank").status == 2
    page = Page("tank")
    assert "Not verified" in page.text
    assert VERIFIED not in page.text
    assert "/opt/tools" not in page.text


def test_an_edited_report_is_kept(cli, built):
    path = Path("tank/report.html")
    path.write_bytes(edited := path.read_bytes() + b"Approved.")
    assert [cli(command).status for command in (BUILD, "report tank", "verify tank")] == [2, 2, 0]
    assert path.read_bytes() == edited


def test_another_model_does_not_inherit_the_rows(cli, built, plant):
    cli("fit plant.csv -t level --method linear -o other.json")
    assert "remakes" in cli("export other.json -o tank").err
    plant.assign(level=plant.level + 10).to_csv("later.csv", index=False)
    assert cli("report tank later.csv").status == 0
    page = Page("tank")
    assert "no held-out rows to plot" in page.text
    errors = sensorkiln.load("other.json").predict(plant) - plant.level - 10
    assert f"{np.sqrt(np.mean(errors**2)):.4g}" in page.texts


def test_kept_rows_give_separate_commands_the_page_of_a_build(cli, built):
    cli(BUILD.replace("build", "fit").replace("-o tank", "--keep-rows -o kept.json"))
    cli("export kept.json -o apart/tank")
    assert cli("report apart/tank --model kept.json").status == 0
    assert Page("apart/tank").source == Page("tank").source
    assert Path("apart/tank/model.json").read_bytes() == Path("tank/model.json").read_bytes()


@pytest.mark.parametrize("select", [None, 2])
def test_rows_of_a_free_run_with_sparse_labels_can_be_kept(plant, tmp_path, select):
    plant["level"] = plant.flow.ewm(alpha=0.2).mean().where(plant.index % 3 == 0)
    inputs = ["flow", "pressure", "level@1"]
    model = sensorkiln.fit(
        plant, "level", inputs, method="linear", feedback="predicted", select=select
    )
    model.save(tmp_path / "kept.json", keep_rows=True)
    assert "level: residual against level@1" in sensorkiln.plots(tmp_path / "kept.json")


def test_the_reports_of_a_model_and_a_lot_never_replace_each_other(tmp_path):
    need_compiler()
    model, lot = pilot_model(), simulated_lot("ab")
    jobs = {
        "model": lambda folder: sensorkiln.report(sensorkiln.export(model, folder, name="rh")),
        "lot": lambda folder: sensorkiln.calibrate(
            model, lot, unit="serial", tolerance=3, folder=folder
        ),
    }
    for first, second in permutations(jobs):
        jobs[first](tmp_path / first)
        page = Page(tmp_path / first).source
        with pytest.raises(sensorkiln.InputError, match=f"the report of a {first}"):
            jobs[second](tmp_path / first)
        assert Page(tmp_path / first).source == page


def test_a_range_that_cuts_into_the_data_is_pointed_out(cli):
    need_compiler()
    out = cli(f"{BUILD} --range flow=-2..1 --range pressure=1.05..3 --range level=0..9").out
    err = cli("export tank/model.json -o again").err
    for text in (out, err, Path("tank/tank.h").read_text()):
        assert re.findall(r"range of (\w+) cuts", text) == ["flow", "level"]
    assert any(text.startswith("The range of flow cuts") for text in Page("tank").texts)


def test_names_stay_text(plant, tmp_path):
    need_compiler()
    names = {"flow": "</script><b>温度", "pressure": r"$\nope{$ °C", "level": "<i>&amp;$x$"}
    frame = plant.rename(columns=names)
    model = sensorkiln.fit(frame, names["level"], method="ts", settings={"n_rules": 2})
    folder = sensorkiln.export(model, tmp_path / "odd", units={names["flow"]: "<u>"})
    sensorkiln.report(folder, model=model)
    page = Page(folder)
    assert not {"i", "u"} & set(page.tags)
    assert page.tags.count("script") == 1
    assert {names["flow"] + " [<u>]", names["pressure"]} <= set(page.texts)
    assert len(points(sensorkiln.plots(folder)["<i>&amp;$x$: residual over time"])) == len(plant)


@pytest.mark.parametrize(
    "options",
    [
        {"inputs": ["flow@2", "pressure"]},
        {"inputs": ["flow@2", "level@1"], "feedback": "predicted"},
        {"inputs": ["flow@0..2"], "select": 2},
    ],
)
def test_plots_show_the_rows_that_were_scored(plant, options):
    plant["level"] += 5 * plant.flow.shift(2, fill_value=0)
    before = dict(matplotlib.rcParams.items())
    model = sensorkiln.fit(plant, "level", method="linear", **options)
    figures = sensorkiln.plots(model)
    rows, residuals = points(figures["level: residual over time"]).T
    assert_allclose(np.sqrt(np.mean(residuals**2)), model.validation.rmse)
    rows = rows.astype(int) - 1
    assert_allclose(points(figures["level: predicted against measured"])[:, 0], plant.level[rows])
    assert_allclose(points(figures["level: residual against flow@2"])[:, 0], plant.flow[rows - 2])
    assert dict(matplotlib.rcParams.items()) == before


def test_memberships_agree_with_the_rules_in_words(plant):
    model = sensorkiln.fit(plant, "level", method="ts", settings={"n_rules": 3})
    bells = re.findall(r"pressure is about (\S+) ± (\S+)", model.rules())
    curves = sensorkiln.plots(model)["Memberships of pressure"].axes[0].lines
    for (centre, width), curve in zip(np.array(bells, float), curves, strict=True):
        x, degrees = curve.get_xydata().T
        assert_allclose(degrees, np.exp(-(((x - centre) / width) ** 2) / 2), atol=2e-3)


def test_a_wide_table_gives_a_bounded_page_that_shows_the_telling_input(tmp_path):
    need_compiler()
    X = np.random.default_rng(0).normal(size=(2000, 40))
    targets = {f"y{k}": X[:, k] + np.abs(X[:, 37]) for k in range(5)}
    frame = pd.DataFrame(X).add_prefix("x").assign(**targets)
    model = sensorkiln.fit(frame, list(targets), method="linear")
    path = sensorkiln.report(sensorkiln.export(model, tmp_path / "wide"), model=model)
    assert path.stat().st_size < 2_000_000
    assert "y0: residual against x37" in Page(path.parent).texts


def test_a_lot_has_a_report(tmp_path):
    lot = simulated_lot(["a", "b", "<i>"])
    lot.loc[12, "reading"] += 15
    sensorkiln.calibrate(pilot_model(), lot, unit="serial", tolerance=3, folder=tmp_path)
    page = Page(tmp_path)
    assert {"2 of 3 units pass", "66.6 ", "<i>"} <= set(page.texts)
    assert page.tags.count("svg") == 2
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(sensorkiln.InputError, match=r"report\.html"):
        sensorkiln.calibrate(pilot_model(), lot, unit="serial", tolerance=3, folder=tmp_path)
