import os
import socket
import sys
from pathlib import Path

import distributed
import pytest
from joblib import Parallel, delayed

import sensorkiln
from sensorkiln.workflows import cluster
from sensorkiln.workflows.calibration import calibrate
from tests.lots import pilot_model, simulated_lot

COMMANDS = {
    "calibrate": "calibrate model.json lot.csv --unit serial --tolerance 1 -o {}",
    "auto": "fit plant.csv -t level --effort 0.05 -o {}/model.json",
}


def local_cluster(n_workers, **options):
    return distributed.LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        **options,
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as own, distributed.Client(own, set_as_default=False) as client:
        yield client


@pytest.mark.parametrize("job", COMMANDS)
@pytest.mark.parametrize("loses_worker", [False, True])
def test_a_cluster_writes_the_same_files(cli, client, monkeypatch, tmp_path, job, loses_worker):
    started, killed = tmp_path / "started", tmp_path / "killed"

    class Saboteur(distributed.WorkerPlugin):
        """Ends the worker that starts the job's third task, without any farewell."""

        def transition(self, key, start, finish, **_):
            if finish == "executing":
                with started.open("a") as log:
                    log.write(".")
                if loses_worker and started.stat().st_size >= 3 and not killed.exists():
                    killed.touch()
                    os._exit(1)

    monkeypatch.setattr(calibrate, "BATCH_UNITS", 10)
    pilot_model().save("model.json")
    simulated_lot(range(80)).to_csv("lot.csv", index=False)
    assert cli(COMMANDS[job].format("here")).status == 0
    client.register_plugin(Saboteur(), name="saboteur")
    outcome = cli(COMMANDS[job].format("there"), "--scheduler", client.scheduler.address)
    assert outcome.status == 0, outcome.err
    assert started.stat().st_size > 3
    assert killed.exists() == loses_worker
    here, there = (
        {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        for folder in ("here", "there")
    )
    assert here == there


def test_an_error_in_a_task_comes_back_as_it_is(client):
    with sensorkiln.on_cluster(client.scheduler.address), pytest.raises(ZeroDivisionError):
        Parallel()(delayed(divmod)(1, n) for n in range(3))


def test_a_scheduler_lost_mid_job_is_an_error(monkeypatch):
    def tasks():
        yield from (delayed(abs)(n) for n in range(8))
        own.close()
        yield delayed(abs)(0)

    monkeypatch.setattr(cluster, "WAIT_SECONDS", 3)
    with (
        local_cluster(1, processes=False, protocol="tcp://") as own,
        sensorkiln.on_cluster(own.scheduler_address),
        pytest.raises(sensorkiln.InputError, match="was lost"),
    ):
        Parallel()(tasks())


def test_an_unusable_cluster_is_named(cli, monkeypatch):
    def error_with(address):
        status, _, err = cli("fit plant.csv -t level -o model.json --scheduler", address)
        assert status == 2
        return err

    monkeypatch.setattr(cluster, "WAIT_SECONDS", 1)
    with local_cluster(0) as empty:
        assert "has no workers" in error_with(empty.scheduler_address)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert "cannot reach" in error_with(address)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "sensorkiln[dask]" in error_with(address)
