from pathlib import Path

import numpy as np
import pandas as pd


def test_inspect(cli):
    minutes = [*range(12), 20, 21]
    rows = [f"13.01.2024 10:{at:02};{at},5;{7 if at < 11 else 'Bad'}" for at in minutes]
    Path("log.csv").write_text("\n".join(["at;flow;level", ";kg/h;m", *rows]))
    status, out, _ = cli("inspect log.csv --missing 0,5")
    assert status == 0
    shown = " ".join(out.split())
    for words in (
        "14 rows, 3 columns",
        "flow kg/h number 1.5 21.5 1",
        "level m number 7 7 3 throughout",
        "'Bad' in line 14",
        "Period: 1min",
        "Gaps: 1, the longest 9min before '13.01.2024 10:20' in line 15",
    ):
        assert words in shown


def test_a_saved_file_predicts_as_the_clean_one(cli, plant):
    cli("fit plant.csv -t level --method linear -o model.json")
    saved = plant.rename(columns=lambda name: f" {name.upper()}")
    text = "Rig 7\n\n" + saved.to_csv(sep=";", decimal=",", index=False)
    Path("saved.csv").write_text(text, encoding="utf-16")
    clean = cli("predict model.json plant.csv")
    assert cli("predict model.json saved.csv")[:2] == (0, clean[1])


def test_a_lab_file_saved_another_way_and_units_in_the_header(cli):
    times, flow = pd.date_range("2024-01-02", periods=60, freq="min"), np.arange(60) % 7 + 0.5
    process = pd.DataFrame({"at": times.strftime("%d.%m.%Y %H:%M"), "flow": flow})
    rows = process.to_csv(sep=";", decimal=",", index=False, header=False)
    Path("log.csv").write_text("at;flow\n;(kg/h)\n" + rows)
    assays = pd.DataFrame({"sampled": process["at"], "Y": 2 * flow})[::2]
    assays.to_csv("lab.csv", index=False)
    with pd.ExcelWriter("lab.xlsx") as book:
        process.to_excel(book, sheet_name="Other")
        assays.to_excel(book, sheet_name="Assays", index=False)
    for lab in ("lab.csv", "lab.xlsx --lab-file sheet=Assays"):
        fit = f"fit log.csv -t y --time at --lab {lab} --method linear -o model.json"
        assert "--dates" in cli(fit)[2]
        assert cli(f"{fit} --dates day-first").status == 0
        out = cli("predict model.json log.csv")[1]
        predicted = [float(line.split(",")[0]) for line in out.splitlines()[1:]]
        np.testing.assert_allclose(predicted, 2 * flow, atol=0.01)
    cli("export model.json -o sensor")
    assert "kg/h" in Path("sensor/sensor.h").read_text()
