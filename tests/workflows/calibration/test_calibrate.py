import csv
import subprocess
import unicodedata
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sensorkiln
from firmware_tests.tools import need
from sensorkiln import InputError, Status
from sensorkiln.workflows.calibration import calibrate as workflow
from tests.lots import pilot_model, simulated_lot

CALIBRATE = "calibrate model.json lot.csv --unit serial --tolerance 3 -o lot"


def calibrate(lot, folder=None, model=None, **options):
    options = {"unit": "serial", "tolerance": 3, "folder": folder} | options
    return sensorkiln.calibrate(model or pilot_model(), lot, **options)


def spoiled(lot, serial):
    lot = lot.copy()
    lot.loc[lot.index[lot.serial == serial][0], "reading"] += 15
    return lot


def rows_of(folder):
    with Path(folder, "units.csv").open(encoding="utf-8", newline="") as file:
        return {row["serial"]: row for row in csv.DictReader(file)}


def contents_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_lot_with_bad_units_and_rows_is_processed(cli):
    pilot_model().save("model.json")
    serials = ["007", "7", "NA", "bad", "short", "dead", "gap", None]
    lot = spoiled(simulated_lot(serials), "bad").drop(range(25, 30)).astype(object)
    lot.loc[lot.serial == "dead", "reading"] = "ERR"
    lot.loc[36, "humidity"] = None
    lot.sample(frac=1, random_state=0).to_csv("lot.csv", index=False)
    status, out, _ = cli(CALIBRATE)
    assert status == 0
    assert "4 of 7 units pass (57.1 %)" in out
    assert "without a serial: 6" in out
    assert "non-numeric value: 7" in out
    rows = rows_of("lot")
    assert [int(rows[serial]["points"]) for serial in serials[:-1]] == [6, 6, 6, 6, 1, 0, 5]
    failed = {serial for serial, row in rows.items() if row["verdict"] == "fail" and row["reason"]}
    assert failed == {"bad", "short", "dead"}
    assert float(rows["bad"]["worst_error"]) > 3
    for suffix in ("bin", "hex"):
        assert {path.stem for path in Path("lot").glob(f"*.{suffix}")} == {"007", "7", "NA", "gap"}


@pytest.mark.parametrize("arithmetic", ["float32", "fixed"])
def test_the_error_is_that_of_an_image_fitted_without_the_point(arithmetic):
    model, lot = pilot_model().configured(arithmetic=arithmetic), simulated_lot(["a"])
    errors = []
    for row in lot.index:
        image = calibrate(lot.drop(row), model=model, tolerance=99).images["a"]
        errors.append(model.predict(lot, trim=image)[row] - lot.humidity[row])
    result, worst = calibrate(lot, model=model), np.abs(errors).max()
    assert_allclose(np.abs(result.errors.humidity), np.abs(errors), atol=0.02)
    assert result.units.worst_error[0] == pytest.approx(worst, abs=0.02)
    yields = [calibrate(lot, model=model, tolerance=worst + by).yield_ for by in (-0.03, 0.03)]
    assert yields == [0, 1]


def test_batches_change_nothing(monkeypatch):
    lot = simulated_lot(range(11)).sample(frac=1, random_state=0)
    lot.loc[lot.serial == 4, "reading"] = np.nan
    whole = calibrate(lot)
    monkeypatch.setattr(workflow, "BATCH_UNITS", 3)
    batched = calibrate(lot)
    assert len(set(whole.images.values())) == 10
    assert batched.images == whole.images
    assert batched.errors.equals(whole.errors)


def test_awkward_serials_get_files_of_their_own(tmp_path):
    serials = [
        "../up",
        "a/b",
        "a\\b",
        "a_b",
        "..",
        "ab",
        "AB",
        "\u00e9",
        "e\u0301",
        "nul",
        "COM1.x",
    ]
    serials += ["units.csv", "report.html", "x" * 300, "=1+1", "-r", 'q"\n,', "传感器", "a:b"]
    folder = tmp_path / "lot"
    result = calibrate(simulated_lot(serials), folder)
    assert list(tmp_path.iterdir()) == [folder]
    names = {unicodedata.normalize("NFC", path.name).casefold() for path in folder.iterdir()}
    assert len(names) == 2 * len(serials) + 3
    assert not {name.split(".")[0] for name in names} & {"nul", "com1", ""}
    assert not set("".join(names)) & set('\\:"\n')
    rows = rows_of(folder)
    for serial in serials:
        row = rows["'" * (serial[0] in "=-") + serial]
        assert (folder / row["file"]).read_bytes() == result.images[serial]


@pytest.mark.parametrize("address", [0, 0x0800F800, 0x0800FFF5, 0xFFFFFF00])
def test_objcopy_reads_the_hex_as_the_image_at_its_address(tmp_path, address):
    image = calibrate(simulated_lot(["a"]), tmp_path, address=address).images["a"]
    convert = [need("objcopy"), "-I", "ihex", "-O", "srec", "--srec-forceS3", "a.hex", "a.srec"]
    subprocess.run(convert, cwd=tmp_path, check=True)
    records = [line for line in (tmp_path / "a.srec").read_text().split() if line[:2] == "S3"]
    memory = {
        int(line[4:12], 16) + offset: byte
        for line in records
        for offset, byte in enumerate(bytes.fromhex(line[12:-2]))
    }
    assert memory == dict(enumerate(image, address))


def test_predict_takes_either_file_and_falls_back_on_a_bad_one(cli):
    model, lot = pilot_model(), simulated_lot(["a"])
    model.save("model.json")
    lot.assign(reading=lot.reading + 1.5).to_csv("lot.csv", index=False)
    cli(CALIBRATE, "--address", "0x0800FFF5")
    trimmed = cli("predict model.json lot.csv --trim lot/a.bin")
    assert trimmed == cli("predict model.json lot.csv --trim lot/a.hex")
    shared, (own, status) = (
        model.predict("lot.csv"),
        model.predict("lot.csv", trim="lot/a.hex", return_status=True),
    )
    assert np.abs(own - lot.humidity).max() < np.abs(shared - lot.humidity).max() / 2
    assert not status.any()
    image, text = Path("lot/a.bin").read_bytes(), Path("lot/a.hex").read_bytes()
    for why, content in [
        ("blank", b"\xff" * 64),
        ("cut short", image[:-1]),
        ("CRC", image[:-1] + bytes([image[-1] ^ 1])),
        ("HEX", text.replace(b"53", b"54", 1)),
        ("HEX", b":\xff"),
        ("HEX", b":"),
    ]:
        Path("bad").write_bytes(content)
        outcome = cli("predict model.json lot.csv --trim bad")
        assert outcome.status == 0
        assert why in outcome.err
        Path("out.csv").write_text(outcome.out)
        printed = pd.read_csv("out.csv", dtype={"humidity": np.float32})
        assert_array_equal(printed.humidity, shared)
        assert (printed.status == Status.UNCALIBRATED.value).all()


def test_a_retest_withdraws_a_failed_image_and_loses_nothing(tmp_path):
    (tmp_path / "notes.bin").write_bytes(b"mine")
    lot = simulated_lot(["a", "b"])
    calibrate(lot, tmp_path)
    first = contents_of(tmp_path)
    calibrate(lot, tmp_path)
    assert contents_of(tmp_path) == first
    calibrate(spoiled(simulated_lot(["b", "A"]), "b"), tmp_path)
    rows, second = rows_of(tmp_path), contents_of(tmp_path)
    assert [rows[serial]["verdict"] for serial in "abA"] == ["pass", "fail", "pass"]
    assert rows["A"]["file"].lower() != "a.bin"
    assert not {"b.bin", "b.hex"} & set(second)
    assert all(second[name] == first[name] for name in ("a.bin", "a.hex", "notes.bin"))
    with ZipFile(tmp_path / "replaced-1.zip") as archive:
        assert all(archive.read(name) == first[name] for name in ("b.bin", "b.hex", "units.csv"))
    calibrate(spoiled(lot, "a"), tmp_path)
    assert not (tmp_path / "a.bin").exists()
    assert (tmp_path / "b.bin").read_bytes() == first["b.bin"]


@pytest.mark.parametrize("name", ["a.bin", "b.hex", "B.BIN", "units.csv", "calibration.json"])
def test_a_foreign_or_edited_file_stops_the_run_before_any_change(tmp_path, name):
    calibrate(simulated_lot(["a"]), tmp_path)
    (tmp_path / name).write_bytes(b"mine")
    before = contents_of(tmp_path)
    with pytest.raises(InputError, match=name):
        calibrate(spoiled(simulated_lot(["a", "b"]), "a"), tmp_path)
    assert contents_of(tmp_path) == before


def test_a_folder_never_mixes_addresses(tmp_path):
    calibrate(simulated_lot(["a"]), tmp_path)
    with pytest.raises(InputError, match="another address"):
        calibrate(simulated_lot(["b"]), tmp_path, address=64)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{CALIBRATE} --tolerance nan", "tolerance"),
        (f"{CALIBRATE} --address F800", "--address"),
        (f"{CALIBRATE} --address 0xFFFFFFFF", "32 bits"),
        (f"{CALIBRATE} --unit cereal", "did you mean 'serial'"),
        (f"{CALIBRATE} --unit reading", "signal"),
        (f"{CALIBRATE} -o plant.csv", "is a file"),
        (CALIBRATE.replace("model.json", "plain.json"), "--unit"),
        ("predict plain.json plant.csv --trim plant.csv", "--unit"),
        ("predict model.json lot.csv --trim none.bin", "none.bin"),
    ],
)
def test_bad_input_is_named(cli, command, cause):
    pilot_model().save("model.json")
    simulated_lot(["a"]).to_csv("lot.csv", index=False)
    cli("fit plant.csv -t level --method linear -o plain.json")
    status, _, err = cli(command)
    assert status == 2
    assert cause in err
    assert not Path("lot").exists()
