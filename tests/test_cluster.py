"""Jobs on files that worker processes on loopback do."""

import os
import signal
import threading
import time

import distributed
import numpy as np
import pytest
import vastpix as vp
from conftest import BUILD
from stores import contents, image, store


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "env": {"PYTHONPATH": str(BUILD / "python")}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as cluster,
        distributed.Client(cluster) as made,
    ):
        yield made


@pytest.fixture
def cells(tmp_path, rng, monkeypatch):
    monkeypatch.setattr("vastpix._cluster.PART_BYTES", 60_000)
    monkeypatch.chdir(tmp_path)
    samples = vp.gaussian(rng.integers(0, 2000, (2, 21, 101, 130), "u2"), sigma=2, axes="czyx")
    image("image.zarr", samples, "czyx", [1, 2, 0.5, 0.5], chunks=(1, 16, 32, 48))
    holed = np.where(samples[0] > 1030, -1, samples[0]).astype("f4")
    store("holes.zarr", holed, "tyx", chunks=(8, 25, 32), shards=(16, 50, 64), attributes={"nodata": -1})
    store("plain.zarr", samples[1], chunks=(9, 40, 40), zarr_format=2)
    return samples


def bytes_of(path):
    return contents(path) if path.is_dir() else path.read_bytes()


@pytest.mark.parametrize(
    ("source", "target", "steps", "options"),
    [
        ("image.zarr", "zarr", "gaussian sigma=2", {}),
        ("image.zarr", "zarr", "pick channels=2 threshold type=bool", {"level": 1, "zarr": 2, "chunks": (5, 15, 9)}),
        ("image.zarr", "zarr", "pick channels=1 threshold label", {}),
        ("image.zarr", "zarr", "project along=z resize scale=0.7", {"compress": "blosc"}),
        ("image.zarr", "zarr", "gray", {}),
        ("image.zarr", "csv", "pick channels=1 threshold label measure", {}),
        ("image.zarr", "npy", "histogram", {"planes": True}),
        ("holes.zarr", "ome.zarr", "median", {"pyramid": True}),
        ("holes.zarr", "zarr", "", {}),
        ("holes.zarr", "csv", "stats", {}),
        ("holes.zarr", "csv", "threshold level=1000 label measure", {}),
        ("plain.zarr", "zarr", "subtract other=flat", {"axes": "tyx", "flat": "holes.zarr"}),
    ],
)
def test_the_result_has_the_bytes_of_one_machine(client, cells, tmp_path, source, target, steps, options):
    vp.Pipeline(steps).run_file(source, f"one.{target}", **options)
    with distributed.get_task_stream(client) as tasks:
        vp.Pipeline(steps).run_file(source, f"many.{target}", client=client, **options)
    assert len(tasks.data) > 3
    assert bytes_of(tmp_path / f"many.{target}") == bytes_of(tmp_path / f"one.{target}")


def test_a_killed_worker_changes_nothing(client, cells, tmp_path):
    pipeline, killed = vp.Pipeline("median size=5"), []
    pipeline.run_file("image.zarr", "one.zarr")
    victim = next(iter(client.run(os.getpid).values()))

    def kill_while_writing():
        while not (tmp_path / "many.zarr").exists() and not any(tmp_path.glob(".vastpix-*/store/0/c")):
            time.sleep(0.002)
        os.kill(victim, signal.SIGKILL)
        killed.append(not (tmp_path / "many.zarr").exists())

    threading.Thread(target=kill_while_writing, daemon=True).start()
    pipeline.run_file("image.zarr", "many.zarr", client=client)
    assert killed == [True]
    assert contents(tmp_path / "many.zarr") == contents(tmp_path / "one.zarr")
    assert not any(tmp_path.glob(".vastpix-*"))


def test_a_failure_on_a_worker_leaves_the_earlier_store(client, cells, tmp_path):
    earlier = contents(tmp_path / "plain.zarr")
    (tmp_path / "image.zarr/s0/c/1/1/2/2").write_bytes(b"cut")
    with pytest.raises(vp.Error, match="chunk c/1/1/2/2"):
        vp.Pipeline("median").run_file("image.zarr", "plain.zarr", client=client)
    assert contents(tmp_path / "plain.zarr") == earlier


def test_what_a_cluster_cannot_do_is_refused(client, cells):
    vp.write("a.tif", cells[0, 0])
    for source, target, options in (
        ("a.tif", "b.zarr", {}),
        ("image.zarr", "b.tif", {}),
        ("image.zarr", "b.zarr", {"preview": "p.png"}),
    ):
        with pytest.raises(ValueError, match="cluster"):
            vp.Pipeline("median").run_file(source, target, client=client, **options)
