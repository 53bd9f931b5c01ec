"""The Python package on NumPy arrays and files."""

import gc
import inspect
import multiprocessing
import os
import pickle
import runpy
import shlex
import signal
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import vastpix as vp
from arrays import as_records, assert_same, every_type, noise
from conftest import ROOT
from vastpix._descriptors import STEPS

A = np.array([[10, 20, 30, 40], [50, 25, 90, 10], [5, 25, 70, 200]], "uint8")
SLOW = "bilateral sigma=60 range=30"


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_each_function_equals_the_command(vastpix, rng, step):
    a = noise(rng, "uint8", (40, 50) if step.name == "measure" else (40, 50, 3))
    calls, named = [], {"input": a, None: a}
    for word in shlex.split(step.example):
        if "=" in word:
            calls[-1][1].update([word.split("=", 1)])
        else:
            calls.append((getattr(vp, word), {}))
    for function, keywords in calls:
        source, name = named[keywords.pop("source", None)], keywords.pop("name", None)
        result = named[None] = named[name] = function(
            source, **{key: named.get(value, value) for key, value in keywords.items()}
        )
    assert_same(as_records(result) if isinstance(result, dict) else result, vastpix.filter(a, step.example))
    assert all(each.name in getattr(vp, step.name).__doc__ for each in step.parameters)


def test_the_stubs_and_the_reference_are_current():
    for path, text in runpy.run_path(ROOT / "scripts/generate.py")["generated"]().items():
        assert path.read_text() == text, "run scripts/generate.py"


@pytest.mark.parametrize(
    ("function", "arguments", "keywords", "text"),
    [
        (vp.median, (), {"size": (1, 3)}, "median size=3x1"),
        (vp.median, (np.int64(2),), {"even": "upper", "border": None}, "median size=2 even=upper"),
        (vp.gaussian, (np.float32(0.75),), {"type": np.float32}, "gaussian sigma=0.75 type=f32"),
        (vp.cast, ("uint16",), {"scale": 1 / 3}, "cast type=u16 scale=0.3333333333333333"),
        (vp.cast, (), {"type": np.dtype("i2")}, "cast type=i16"),
        (vp.threshold, (), {"level": np.array(30), "invert": True}, "threshold level=30 invert=true"),
        (vp.convolve, (np.array([[1, -2.5], [0, 4]]),), {}, "convolve kernel=1,-2.5/0,4"),
        (vp.subtract, (7,), {"mode": "abs"}, "subtract other=7 mode=abs"),
        (vp.subtract, (A.tolist(),), {}, "expr code=0 type=f64"),
        (vp.expr, ("a * b",), {"other": A, "type": "i32"}, "expr code=a*a type=i32"),
        (vp.histogram, (), {"cell": (3, 2), "range": (0, 99.5), "bins": 4}, "histogram cell=2x3 range=0,99.5 bins=4"),
    ],
)
def test_python_values_are_parameters(function, arguments, keywords, text):
    assert_same(function(A, *arguments, **keywords), vp.Pipeline(text)(A))


def test_shapes():
    assert_same(vp.median(A), np.array([[20, 25, 30, 40], [20, 25, 30, 40], [25, 25, 70, 90]], "uint8"))
    assert_same(vp.median([4, 3, 5, 2, 8, 9, 1], 4, border="constant"), np.array([1.5, 3.5, 3.5, 4, 6.5, 5, 4.5]))
    assert vp.median(A[..., None], size=(3, 3, 1)).shape == (3, 4, 1)
    assert vp.gray(np.dstack([A, A, A])).shape == (3, 4)
    assert vp.histogram(A[..., None]).shape == (1, 256)
    assert str(inspect.signature(vp.lbp)).startswith("(array, /, compare='gt', *, border='blank'")
    for axes in ((0,), (0, 5), (5, 0, 3)):
        assert_same(vp.fsdwt(np.zeros(axes, "uint8")), np.zeros(axes, "int16"))


@every_type
def test_views_give_the_packed_result(rng, dtype):
    a, pipeline = noise(rng, dtype, (40, 90, 3)), vp.Pipeline("median size=3x5 roberts")
    records = np.zeros(a.shape, [("tag", "u1"), ("sample", dtype)])
    records["sample"] = a
    views = [a[::-1, ::-1], a[::2, ::2], a.transpose(1, 0, 2), a[3:-3, 5:-5], a[..., 1], np.asfortranarray(a)]
    for view in (*views, records["sample"], np.broadcast_to(a[:1], a.shape), a.astype(a.dtype.newbyteorder())):
        before, expected = view.copy(), pipeline(np.array(view, dtype, order="C"))
        assert_same(pipeline(view), expected)
        assert_same(view, before)
        if view.flags.writeable:
            assert pipeline(before, out=view) is view
            assert (view == expected).all()
            view[...] = before
    assert_same(vp.median(np.array([5, 1, 4, 2, 3], dtype)[::-1]), np.array([3, 3, 2, 4, 5], dtype))


def test_in_place():
    a = np.array([1, 9, 2, 8, 3, 7, 4], "int16")
    vp.median(a, out=a)
    assert a.tolist() == [1, 2, 8, 3, 7, 4, 4]
    vp.subtract(a[:-1], a[1:], mode="abs", out=a[1:])
    assert a.tolist() == [1, 1, 6, 5, 4, 3, 0]


@pytest.mark.parametrize("text", ["median", "subtract other=b", "threshold", "gray", "crop x=1:3", "histogram"])
def test_a_call_does_not_depend_on_the_one_before(rng, text):
    a = noise(rng, "uint8", (18, 19, 3))
    arrays = [a, a[::-1], a[:17], a.astype(">u2"), a.astype("u2"), a.astype("i1"), a > 99, np.ma.masked_less(a, 30)]
    calls = [(each, {}) for each in (*arrays, a.tolist())]
    calls += [(a, {"axes": axes}) for axes in ("zyx", "nyx", "tnx")]
    calls += [(a, {"axes": "zyx", "planes": True}), (a, {"nodata": int(a[1, 1, 1])})]
    if "other" in text:
        calls += [(a, {"b": each}) for each in (a[::-1], a[..., 0], a.astype("f4"), arrays[-1])]

    def outcome(pipeline, array, keywords):
        try:
            result = pipeline(array, **dict.fromkeys(pipeline.inputs, array[::-1]) | keywords)
        except (TypeError, ValueError) as error:
            return str(error)
        return type(result), result.dtype, result.tolist()

    used = vp.Pipeline(text)
    expected = [outcome(vp.Pipeline(text), *call) for call in calls]
    for first in range(len(calls)):
        for second in range(len(calls)):
            assert [outcome(used, *calls[i]) for i in (first, second)] == [expected[first], expected[second]]


def test_out_is_checked_in_every_call():
    pipeline, out = vp.Pipeline("median"), np.empty_like(A)
    for _ in range(3):
        out.fill(0)
        assert pipeline(A, out=out) is out
        assert_same(out, vp.median(A))
    with pytest.raises(TypeError, match="out= is int16"):
        pipeline(A, out=out.astype("i2"))
    with pytest.raises(ValueError, match="out= has"):
        pipeline(A, out=out[1:])
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        pipeline(A, out=out)


def test_memory_maps_are_not_copied(tmp_path, rng):
    a = noise(rng, "uint16", (1000, 2000))
    np.save(tmp_path / "in.npy", a)
    source = np.load(tmp_path / "in.npy", "r")
    target = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", a.dtype, (1000, 1000))
    tracemalloc.start()
    vp.median(source[:, ::2], out=target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < a.nbytes / 20
    assert_same(np.load(tmp_path / "out.npy"), vp.median(a[:, ::2].copy()))


@pytest.mark.parametrize(
    ("given", "values", "taken"),
    [
        ("bool", [0, 1], "uint8"),
        ("int8", [-128, 127], "int16"),
        ("float16", [0.5, 65504], "float32"),
        ("uint32", [0, 2**32 - 1], "float64"),
        ("int64", [-(2**63), 2**53], "float64"),
        (">u8", [0, 2**63], "float64"),
    ],
)
def test_other_types_are_widened(given, values, taken):
    assert_same(vp.box(np.array(values, given), 1), np.array(values, taken))


@pytest.mark.parametrize(
    ("call", "exception", "message"),
    [
        (lambda: vp.median(A, siez=3), TypeError, "did you mean 'size'"),
        (lambda: vp.median(A, 3, size=3), TypeError, "multiple values"),
        (lambda: vp.gaussian(A), TypeError, "sigma"),
        (lambda: vp.median(A, size=0), ValueError, "size"),
        (lambda: vp.median(A, size=(3,)), ValueError, "order of the axes"),
        (lambda: vp.median(A, border="wrap"), ValueError, "nearest"),
        (lambda: vp.median(A, border="nearest roberts"), ValueError, "border"),
        (lambda: vp.median(A, border=print), TypeError, "border= takes"),
        (lambda: vp.median(A, device="gpu"), ValueError, "auto, cpu, cuda"),
        (lambda: vp.median(A, device=0), TypeError, "device= takes a str"),
        (lambda: vp.median(A, device="cuda:99"), vp.Error, "GPU|driver"),
        (lambda: vp.median(np.zeros((1,) * 7)), ValueError, "7 axes"),
        (lambda: vp.median(np.float32(1)), ValueError, "0 axes"),
        (lambda: vp.median(np.zeros((2, 2, 1025)), axes="yxc"), ValueError, "1024"),
        (lambda: vp.median(A * 1j), TypeError, "complex128"),
        (lambda: vp.median("in.png"), TypeError, "cannot be filtered; for a file"),
        (lambda: vp.median(np.zeros((2, 3, 2000), "uint8")), ValueError, "cyx"),
        (lambda: vp.median(np.array([2**53 + 1])), ValueError, "do not fit"),
        (lambda: vp.median(np.array([2**63 - 1])), ValueError, "do not fit"),
        (lambda: vp.median(A, nodata="void"), TypeError, "nodata="),
        (lambda: vp.median(A, out=A.T), ValueError, r"\(3, 4\), but out= has \(4, 3\)"),
        (lambda: vp.fsdwt(A, out=A), TypeError, "int16, but out= is uint8"),
        (lambda: vp.median(A, out=np.broadcast_to(A, A.shape)), ValueError, "read-only"),
        (lambda: vp.median(A, out=[]), TypeError, "NumPy array"),
        (lambda: vp.subtract(A, A.T), ValueError, "4x3.*3x4"),
        (lambda: vp.subtract(A, "before.png"), TypeError, "vastpix.read"),
        (lambda: vp.expr(A, "a +"), ValueError, r"\^"),
        (lambda: vp.Pipeline("medain"), ValueError, "median"),
        (lambda: vp.Pipeline("subtract other=dark")(A), TypeError, "keyword 'dark'"),
        (lambda: vp.Pipeline("median")(A, size=3), TypeError, "neither an option"),
        (lambda: vp.Pipeline("median")(A, memory=-1), ValueError, "memory="),
        (lambda: vp.Pipeline("subtract other=dark")(A, dark=3), TypeError, "other=3"),
        (lambda: vp.histogram(A, 4), TypeError, "positional"),
        (lambda: vp.read("in.tif", page=0), ValueError, "from 1"),
        (lambda: vp.read("no such file.png"), vp.Error, "no such file.png"),
    ],
)
def test_wrong_calls(call, exception, message):
    with pytest.raises(exception, match=message):
        call()


def test_a_pipeline_is_pickled_and_explained():
    lines = []
    for steps in ("subtract other=dark mode=abs median", ["subtract", "other=dark", "mode=abs", "median"]):
        pipeline = pickle.loads(pickle.dumps(vp.Pipeline(steps)))
        assert_same(pipeline(A, dark=A[::-1], explain=lines.append), vp.median(vp.subtract(A, A[::-1], mode="abs")))
    assert any("kernel: median" in line for line in lines)


def test_files(tmp_path, rng):
    a = noise(rng, "uint16", (70, 90, 3))
    vp.write(tmp_path / "in.tif", a[::-1].astype(">u2"), compress="deflate")
    vp.write(tmp_path / "dark.png", a // 2)
    assert_same(vp.read(tmp_path / "in.tif"), a[::-1])
    pipeline = vp.Pipeline("subtract other=dark mode=abs")
    for dark in (tmp_path / "dark.png", a // 2):
        pipeline.run_file(tmp_path / "in.tif", tmp_path / "out.npy", dark=dark, memory=2**20)
        assert_same(np.load(tmp_path / "out.npy"), pipeline(a[::-1], dark=a // 2))
    with pytest.raises(ValueError, match="i16"):
        vp.write(tmp_path / "dark.png", a.astype("int16"))
    assert_same(vp.read(tmp_path / "dark.png"), a // 2)
    stereo = noise(rng, "int16", (500, 2))
    with pytest.raises(ValueError, match="sample rate"):
        vp.write(tmp_path / "sound.wav", stereo)
    vp.write(tmp_path / "sound.wav", stereo, rate=8000)
    assert_same(vp.read(tmp_path / "sound.wav"), stereo)
    vp.write(tmp_path / "counts.csv", vp.histogram(a, bins=4))
    assert_same(np.loadtxt(tmp_path / "counts.csv", "int64", delimiter=","), vp.histogram(a, bins=4))


def test_pages_and_folders(tmp_path):
    tifffile = pytest.importorskip("tifffile")
    (tmp_path / "in").mkdir()
    tifffile.imwrite(tmp_path / "in/stack.tif", np.stack([A, A // 2]), photometric="minisblack")
    assert_same(vp.read(tmp_path / "in/stack.tif"), np.stack([A, A // 2]))
    (tmp_path / "in/broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    with pytest.raises(vp.Error, match=r"broken\.png"):
        vp.Pipeline("median").run_file(tmp_path / "in", tmp_path / "out")
    assert_same(vp.read(tmp_path / "out/stack.tif", page=2), vp.median(A // 2))
    tifffile.imwrite(tmp_path / "sized.tif", A, resolution=(300, 300))
    with pytest.warns(UserWarning, match="resolution"):
        vp.Pipeline().run_file(tmp_path / "sized.tif", tmp_path / "out.npy")


def test_threads_share_nothing(rng):
    a = noise(rng, "uint8", (300, 400))
    pipelines = [vp.Pipeline(text) for text in ("median size=5 threshold", "gaussian sigma=2 canny low=5 high=20")] * 2
    expected = [pipeline(a) for pipeline in pipelines]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda p, result: all((p(a) == result).all() for _ in range(200)), pipelines, expected))


def _median_sum(a):
    return int(vp.median(a, 5).sum())


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_works(rng):
    a = noise(rng, "uint8", (1000, 1000))
    expected = _median_sum(a)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(_median_sum, [a]).get(60) == expected


@pytest.mark.parametrize("to_file", [False, True])
def test_ctrl_c_stops_a_job_that_has_released_the_gil(tmp_path, to_file):
    """The job would take minutes, and only another Python thread can send the signal."""
    a = np.zeros((6000, 6000), "uint8")
    np.save(tmp_path / "in.npy", a)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    out = np.ones_like(a)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    job = vp.Pipeline(SLOW).run_file if to_file else lambda *_, **options: vp.Pipeline(SLOW)(a, out=out, **options)
    with pytest.raises(KeyboardInterrupt):
        job(tmp_path / "in.npy", tmp_path / "out.npy", device="cpu")
    signal.signal(signal.SIGINT, previous)
    assert out.any()
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]


def test_nothing_leaks():
    def work(count):
        for i in range(count):
            vp.subtract(a, a, out=out)
            vp.Pipeline(f"threshold level={i}")(a, explain=len)
            with pytest.raises(ValueError, match="differ"):
                vp.subtract(a, a.T)
        gc.collect()
        return sys.getrefcount(a), sys.getrefcount(out), sys.getallocatedblocks()

    a, out = A.copy(), np.empty(A.shape, "int16")
    before, after = work(100), work(10_000)
    assert before[:2] == after[:2]
    assert after[2] - before[2] < 500
