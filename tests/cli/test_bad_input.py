from pathlib import Path

import pytest

FIT = "fit plant.csv -t level --method linear -o new.json"
BUILD = "build plant.csv -t level --method linear -o new"


def assert_refused(cli, command, cause):
    def folder():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = folder()
    status, _, err = cli(command)
    assert status == 2
    (line,) = err.splitlines()
    assert cause in line
    assert folder() == before


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{FIT} -t levl", "did you mean 'level'"),
        (f"{BUILD} -i flaw@1", "did you mean 'flow'"),
        (f"{FIT} -i level", "needs a lag"),
        (f"{FIT} -i level@1", "--feedback"),
        (f"{FIT} --feedback measured", "lagged target"),
        (f"{FIT} -i flow@145", "too few rows"),
        (f"{FIT} -i flow@0,100", "too few rows"),
        (f"{FIT} --group batch", "no column 'batch'"),
        *((f"{FIT} {flag}=", f"{flag} needs the name") for flag in ("--group", "--unit", "--time")),
        (f"{FIT} --unit flow -i flow", "holds the serials"),
        (f"{FIT} --method lsvm", "'lssvm'"),
        (f"{FIT} --set alpha", "--set"),
        (f"{FIT} --set alpha=much", "alpha"),
        (f"{FIT} --split random", "'shuffle'"),
        (f"{FIT} --seed -1", "seed"),
        (f"{FIT} --arithmetic float16", "float16"),
        (f"{FIT} --max-rounding-error nan", "positive"),
        (f"{FIT} --range level=3..1", "low to high"),
        (f"{FIT} -o plant.csv", "not a sensorkiln model"),
        (f"{BUILD} -o plant.csv", "is a file"),
        (f"{BUILD} -o plant.csv/new", "plant.csv is a file"),
        (f"{FIT} -o plant.csv/new.json", "plant.csv is a file"),
        (f"{BUILD} --name 9lives", "9lives"),
        (f"{BUILD} --chip z80", "z80"),
        (f"{FIT} --chip z80", "z80"),
        (f"{FIT} --max-flash 0", "--max-flash"),
        (f"{FIT} --effort 2", "--effort is for the method auto"),
        (f"{FIT} --method auto --effort 0", "effort"),
        (f"{FIT} --method auto --set n_rules=3", "--method that has: ts, smpso-ts"),
        (f"{FIT} --method auto --set efort=3", "did you mean 'effort'"),
        ("fit plant.csv -t level", "Missing option '--output'"),
        (f"{FIT} --metod ts", "--metod"),
        (f"{FIT} --seed many", "--seed"),
        ("fitt plant.csv", "fitt"),
        ("demo --chip z80", "z80"),
        ("fit absent.csv -t level -o new.json", "absent.csv"),
        ("predict plant.csv plant.csv", "not a usable model"),
        ("verify .", "not an export"),
        ("verify . --cflags '", "--cflags"),
    ],
)
def test_bad_arguments(cli, command, cause):
    assert_refused(cli, command, cause)


def test_no_arguments_give_the_help(cli):
    assert "Commands:" in cli("").out


def test_bad_tables(cli, plant):
    cli(f"{FIT} -o model.json")
    plant.assign(flow=plant.flow.astype(object).mask(plant.index >= 5, "ERR")).to_csv(
        "plant.csv", index=False
    )
    for command in (f"{BUILD} -i flow", "predict model.json plant.csv"):
        assert_refused(cli, command, "'ERR' in line 7")
    plant.drop(columns="flow").to_csv("plant.csv", index=False)
    assert_refused(cli, "predict model.json plant.csv", "no column 'flow'")
    for few in (plant[:0], plant[:9], plant.assign(level=plant.level[:3])):
        few.to_csv("plant.csv", index=False)
        assert_refused(cli, BUILD, "too few rows")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "newer"),
        ('"flow"', '"flaw"', "checksum"),
        ("}", "", "not a usable"),
    ],
)
def test_bad_model_files(cli, old, new, cause):
    cli(FIT)
    Path("new.json").write_text(Path("new.json").read_text().replace(old, new))
    assert_refused(cli, "export new.json -o new", cause)


@pytest.mark.parametrize(
    "file", ["new.c", "new.h", "new_selftest.c", "model.json", "manifest.json"]
)
@pytest.mark.parametrize("n_earlier_exports", [0, 2])
def test_foreign_files_are_never_overwritten(cli, file, n_earlier_exports):
    cli(FIT)
    Path("new").mkdir()
    for _ in range(n_earlier_exports):
        assert cli("export new.json -o new").status == 0
    Path("new", file).write_text("{}")
    assert_refused(cli, "export new.json -o new", file)


def test_a_saved_model_is_replaced_only_by_its_own_export(cli):
    cli(f"{FIT} -i flow")
    cli(f"{FIT} -o new/model.json --keep-rows")
    assert_refused(cli, "export new/model.json -o new", "saved model")
    cli(f"{FIT} -o new/model.json")
    for command in (BUILD, "export new.json -o new"):
        assert_refused(cli, command, "saved model")
    assert cli("export new/model.json --arithmetic fixed -o new").status == 0
    assert cli("export new.json -o new").status == 0
