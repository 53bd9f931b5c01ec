"""Any chunking gives the bytes of one machine."""

import os
import subprocess
import sys

import dask
import dask.array as da
import numpy as np
import pytest
import vastpix as vp
from arrays import TYPES, assert_same, noise
from conftest import ROOT
from vastpix._descriptors import STEPS

PIPELINES = [
    *(step.example for step in STEPS),
    "",
    "median size=9x4 border=reflect roberts border=blank dilate size=2 border=mirror",
    "median size=7 border=shrink box size=40 border=constant value=9",
    "expr code=x*y+width-a[-3,2] type=i32 border=mirror",
    "box size=5 " * 9 + "open size=7",
    "fsdwt levels=5",
    "fsdwt levels=7 ifsdwt levels=7",
    "wavelet_edges levels=4",
    "gaussian sigma=1 canny low=20 high=200 norm=l2 close despeckle min=30",
    "threshold despeckle min=150 name=big normalize source=input subtract other=big threshold",
    "median size=5 name=background subtract source=input other=background normalize",
    "subtract other=before mode=abs gaussian sigma=2 threshold open despeckle min=50",
    "lbp_circle method=uniform histogram cell=7x5",
    "histogram bins=9",
    "tophat size=5 threshold stats",
    "histogram cell=30x100 bins=3",
    "threshold name=unused fill source=input value=3 normalize",
]


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="sync"):
        yield


def random_chunks(rng, shape, most):
    def cut(length):
        ends = np.minimum(np.cumsum(rng.integers(1, most + 1, length)), length)
        return tuple(np.diff(np.unique([0, *ends])).tolist())

    return tuple(map(cut, shape))


@pytest.mark.parametrize("text", PIPELINES)
def test_any_chunks_give_the_same_bytes(text):
    pipeline, rng = vp.Pipeline(text), np.random.default_rng(PIPELINES.index(text))
    shapes = [(23, 37), (70, 131), (19, 22, 3), (150,), (1, 40), (33, 20, 1)]
    for shape, dtype in zip(shapes, rng.permutation(list(TYPES.values())), strict=True):
        if len(shape) == 1 and any(word in text for word in ("x4", "x5", "x16", "x100", "kernel")):
            continue
        if "measure" in repr(pipeline) and len(shape) > 2:
            continue
        a = noise(rng, dtype, shape)
        if a.dtype.kind == "f":
            a.flat[5] = np.nan
        others = {name: noise(rng, "uint8", shape) for name in pipeline.inputs}
        most = 9 if a.size < 2000 else 70
        lazy = {name: da.from_array(other, random_chunks(rng, shape, most)) for name, other in others.items()}
        result, expected = pipeline(da.from_array(a, random_chunks(rng, shape, most)), **lazy), pipeline(a, **others)
        if not isinstance(expected, dict):
            result, expected = {"all": result}, {"all": expected}
        for name, computed in dask.compute(result)[0].items():
            assert result[name].dtype == expected[name].dtype
            assert result[name].shape == expected[name].shape or "size" in expected
            assert computed.tobytes() == expected[name].tobytes(), (shape, dtype)


def test_a_region_that_winds_through_every_chunk():
    snake = np.zeros((41, 40), "uint8")
    snake[::2], snake[1::4, -1], snake[3::4, 0] = 9, 9, 9
    for chunks in (1, (41, 3), (3, 40), 7):
        lazy, length = da.from_array(snake, chunks), np.count_nonzero(snake)
        assert_same(vp.despeckle(lazy, length).compute(), snake)
        assert not vp.despeckle(lazy, length + 1).compute().any()


def test_it_is_lazy_and_reads_only_what_it_needs():
    read = []

    def ones(block_id):
        read.append(block_id)
        return np.ones((1000, 1000), "uint8")

    source = da.map_blocks(ones, chunks=((1000,) * 40,) * 2, meta=np.empty((0, 0), "uint8"))
    result = vp.expr(source, "x + a[1,0]", type="i32")
    assert not read
    assert result[39_000, 39_998:].compute().tolist() == [39_999, 40_000]
    assert sorted(read) == [(39, 38), (39, 39)]


def test_odd_arrays(rng):
    a = rng.integers(0, 99, (12, 15))
    assert_same(vp.median(da.from_array(a, ((5, 0, 7), 4))).compute(), vp.median(a))
    assert_same(vp.subtract(a, da.from_array(a.astype(">i2"), 4)).compute(), np.zeros(a.shape))
    assert_same(vp.fsdwt(da.zeros((0, 5), dtype="uint8")).compute(), np.zeros((0, 5), "int16"))
    lazy = da.from_array(a, 4)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        vp.median(lazy[lazy > 5])
    with pytest.raises(TypeError, match="lazy"):
        vp.median(lazy, out=a)
    with pytest.raises(ValueError, match="differ in shape"):
        vp.subtract(lazy, lazy.T)
    assert vp.subtract(a, lazy).chunks == lazy.chunks
    with pytest.raises(ValueError, match="auto, cpu, cuda"):
        vp.median(lazy, device="gpu")
    with pytest.raises(TypeError, match="compute"):
        vp.threshold(lazy, level=lazy.mean())
    with pytest.raises(ValueError, match="unlike what its Dask array says"):
        vp.median(da.from_array(a).map_blocks(np.transpose)).compute()
    with pytest.raises(ValueError, match="unlike what its Dask array says"):
        vp.median(lazy.map_blocks(np.float32, dtype="int32")).compute()


def test_workers_use_a_gpu_if_there_is_one(rng, monkeypatch):
    monkeypatch.delenv("VASTPIX_DEVICE", raising=False)
    lines = []
    vp.Pipeline("median")(da.from_array(noise(rng, "uint8"), 50), explain=lines.append).compute()
    assert {line.split()[1][:3] for line in lines if line.startswith("device:")} == {
        "cud" if vp.devices()[1].usable else "cpu"
    }


def test_zarr_to_zarr_on_two_worker_processes(tmp_path, rng):
    zarr = pytest.importorskip("zarr")
    a, text = noise(rng, "uint16", (900, 1100)), "gaussian sigma=2 normalize canny low=20 high=60 despeckle min=20"
    da.from_array(a, 256).to_zarr(tmp_path / "in.zarr")
    command = [sys.executable, ROOT / "examples/zarr_cluster.py", tmp_path / "in.zarr", tmp_path / "out.zarr", text]
    subprocess.run(command, check=True, timeout=120, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)})
    expected = vp.Pipeline(text)(a)
    assert expected.any()
    assert_same(zarr.open_array(tmp_path / "out.zarr")[:], expected)
