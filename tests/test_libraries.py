"""CuPy, PyTorch and JAX arrays. With --gpu, a missing library or GPU is a failure and no longer a skip."""

import gc
import importlib
import multiprocessing
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import vastpix as vp
from arrays import assert_same, every_type, noise
from scipy import ndimage
from vastpix import _libraries

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
CHAIN = vp.Pipeline("median size=3 subtract other=b mode=abs")


class Library:
    """One library's arrays on one device."""

    def __init__(self, name, device, strict):
        if device == "gpu" and not strict:
            pytest.skip("needs a GPU: scripts/gpu-check runs it")
        self.name, self.on_gpu = name, device == "gpu"
        self.module = importlib.import_module(name) if strict else pytest.importorskip(name)

    def put(self, a):
        if self.name == "jax":
            with self.module.enable_x64(True):
                return self.module.device_put(a, self.module.devices("gpu" if self.on_gpu else "cpu")[0])
        if self.name == "torch":
            return self.module.from_numpy(a.copy()).to("cuda" if self.on_gpu else "cpu")
        return self.module.asarray(a)

    def get(self, array):
        return array.get() if self.name == "cupy" else np.asarray(array.cpu() if self.name == "torch" else array)


def libraries(*choices):
    return pytest.mark.parametrize("library", choices, indirect=True)


@pytest.fixture
def library(request):
    return Library(*request.param.split(), request.config.getoption("gpu"))


MUTABLE = ("cupy gpu", "torch gpu", "torch cpu")
every_library = libraries(*MUTABLE, "jax gpu", "jax cpu")


@every_library
def test_named_axes_and_masks(library, rng):
    a = noise(rng, "uint8", (2, 6, 3, 20, 33))
    for axes in ("tzcyx", "tznyx", "zxcny"):
        for step in (vp.median, vp.threshold, vp.histogram):
            assert_same(library.get(step(library.put(a), axes=axes)), step(a, axes=axes))
    for table in (vp.stats, vp.Pipeline("threshold level=230 label measure other=input")):
        ours, expected = table(library.put(a), axes="tznyx"), table(a, axes="tznyx")
        for name, column in expected.items():
            assert_same(library.get(ours[name]), column)
    mask = a[0, :, 0] > 99
    assert_same(library.get(vp.open(library.put(mask), axes="zyx")), vp.open(mask, axes="zyx"))


@every_library
@every_type
def test_the_result_is_of_the_same_kind(library, rng, dtype):
    a, b = noise(rng, dtype, (70, 301, 3)), noise(rng, dtype, (70, 301, 3))
    given, lines = library.put(a), []
    for other in (library.put(b), b):
        result = CHAIN(given, b=other, explain=lines.append)
        assert (type(result), result.device) == (type(given), given.device)
        assert_same(library.get(result), CHAIN(a, b=b, device="cpu"))
    assert any(line.startswith("device: cuda" if library.on_gpu else "device: cpu") for line in lines)
    assert_same(library.get(given), a)


@every_library
def test_other_types_and_shapes(library, rng):
    for a in (rng.random(50) > 0.5, noise(rng, "int8"), noise(rng, "float16"), np.arange(9), np.zeros((0, 4), "uint8")):
        assert_same(library.get(vp.median(library.put(a))), vp.median(a, device="cpu"))
    a = noise(rng, "uint8")
    assert_same(library.get(vp.histogram(library.put(a), cell=16)), vp.histogram(a, cell=16, device="cpu"))
    table = vp.stats(library.put(a))
    for name, expected in vp.stats(a, device="cpu").items():
        assert table[name].device == library.put(a).device
        assert_same(library.get(table[name]), expected)
    assert_same(library.get(vp.subtract(library.put(a), library.put(a).max())), vp.subtract(a, a.max(), device="cpu"))
    with pytest.raises(ValueError, match="do not fit"):
        vp.median(library.put(np.array([2**63 - 1])))
    with pytest.raises(TypeError, match="must be a NumPy array"):
        vp.subtract(a, library.put(a))


@libraries(*MUTABLE)
def test_views_and_out(library, rng):
    a = noise(rng, "float32", (64, 200))
    views = [lambda x: x[::2, ::2], lambda x: x.T, lambda x: x[3:-3, 5:-7]]
    for view in views + [lambda x: x[::-1, ::-1]] * (library.name == "cupy"):
        given, expected = library.put(a), a.copy()
        view(expected)[...] = vp.median(view(a), device="cpu")
        assert_same(library.get(vp.median(view(given))), view(expected))
        place = view(given)
        assert vp.median(place, out=place) is place
        assert_same(library.get(given), expected)


@libraries("torch gpu", "torch cpu")
def test_what_only_pytorch_has(library):
    tensor = library.put(np.ones((4, 4), "float32"))
    assert vp.cast(tensor.bfloat16(), library.module.uint8).dtype == library.module.uint8
    product = (tensor.clone().requires_grad_() * tensor).sum()
    vp.fill(tensor, out=tensor)
    with pytest.raises(RuntimeError, match="inplace"):
        product.backward()
    with pytest.raises(TypeError, match="detach"):
        vp.median(tensor.requires_grad_())


@libraries("torch gpu", "torch cpu")
@pytest.mark.filterwarnings("ignore")
def test_pytorch_never_traces_past_a_job(library, rng):
    torch, a = library.module, noise(rng, "float32")
    compiled = torch.compile(lambda tensor: vp.median(tensor + 1) * 2, backend="eager")
    for each in (a, a[::-1]):
        assert_same(library.get(compiled(library.put(each))), vp.median(each + 1, device="cpu") * 2)
    with pytest.raises(TypeError, match="cannot be traced"):
        torch.jit.trace(lambda tensor: vp.median(tensor), library.put(a))
    with pytest.raises(TypeError, match="cannot be traced"):
        importlib.import_module("torch.fx.experimental.proxy_tensor").make_fx(lambda t: vp.median(t))(library.put(a))
    with pytest.raises(ValueError, match="negated"):
        vp.median(library.put(a), out=library.put(a * 1j).conj().imag)


@libraries("jax gpu", "jax cpu")
def test_what_only_jax_has(library):
    array = library.put(np.ones((4, 4), "float32"))
    first, second = vp.fill(array, value=2), vp.fill(array, value=3)
    assert (first.sum(), second.sum(), library.module.numpy.zeros((4, 4), device=array.device).sum()) == (32, 48, 0)
    assert library.module.jit(lambda more: vp.median(array).sum() + more)(1) == 17
    with pytest.raises(TypeError, match="cannot change"):
        vp.median(array, out=array)
    with pytest.raises(TypeError, match="pure_callback"):
        library.module.jit(vp.median)(array)


@libraries("cupy gpu", "torch gpu")
def test_work_keeps_the_order_of_a_side_stream(library):
    """Slow work comes before the fill, and is the job; nobody waits on the host until the end."""
    module, slow = library.module, vp.Pipeline("median size=51")
    stream = module.cuda.Stream(non_blocking=True) if library.name == "cupy" else module.cuda.Stream()
    matrix = library.put(np.ones((4096, 4096), "float64"))
    for value in (5, 6, 7):  # the first round compiles, which gives the stream time to finish
        array = library.put(np.zeros((4096, 4096), "uint8"))
        with stream if library.name == "cupy" else module.cuda.stream(stream):
            for _ in range(20):
                matrix @ matrix
            array += value
            result = slow(array) + 1
            is_done = stream.done if library.name == "cupy" else stream.query()
        stream.synchronize()
        assert (library.get(result) == value + 1).all()
    assert not is_done


@libraries("jax gpu")
def test_work_keeps_the_order_of_jax(library):
    matrix = library.put(np.ones((4096, 4096), "float32"))
    for value in (5, 6, 7):
        late = matrix
        for _ in range(20):
            late = late @ matrix / 4096
        result = vp.median((late * value).astype("uint8"), 51) + 1
        assert (library.get(result) == value + 1).all()


@libraries("cupy gpu")
def test_threads_with_streams_of_their_own(library, rng):
    a = noise(rng, "uint8", (700, 900))

    def work(text):
        pipeline = vp.Pipeline(text)
        expected = pipeline(a, device="cpu")
        with library.module.cuda.Stream(non_blocking=True):
            given = library.put(a)
            return all((library.get(pipeline(given)) == expected).all() for _ in range(200))

    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(work, ["median size=5 threshold", "gaussian sigma=2 canny low=5 high=20"]))


def _in_child(a):
    try:
        vp.median(a, device="cuda")
    except vp.Error as error:
        return str(error), vp.median(a)


@libraries("cupy gpu")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_to_spawn(library, rng):
    a = noise(rng, "uint8")
    expected = library.get(vp.median(library.put(a)))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        message, result = pool.apply_async(_in_child, [a]).get(30)
    assert "spawn" in message
    assert_same(result, expected)


@every_library
def test_nothing_leaks_in_ten_thousand_calls(library):
    def state(calls):
        for _ in range(calls):
            CHAIN(array, b=array)
        gc.collect()
        held = {
            "cupy": lambda: module.get_default_memory_pool().used_bytes(),
            "torch": lambda: module.cuda.memory_allocated() if library.on_gpu else 0,
            "jax": lambda: array.device.memory_stats()["bytes_in_use"] if library.on_gpu else len(module.live_arrays()),
        }[library.name]()
        return held, sys.getrefcount(array), sys.getallocatedblocks()

    module, array = library.module, library.put(np.ones((64, 64), "uint8"))
    before, after = state(100), state(10_000)
    assert after[:2] == before[:2]
    assert after[2] - before[2] < 1000


def captured(library, work):
    """A function that replays the work."""
    module = library.module
    if library.name != "cupy":
        with module.cuda.graph(graph := module.cuda.CUDAGraph()):
            work()
        return graph.replay
    module.cuda.Device().synchronize()
    with module.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        work()
        return stream.end_capture().launch


@libraries("cupy gpu", "torch gpu")
@pytest.mark.parametrize("calls_before", [0, 1, 3])
def test_a_graph_replays_with_new_samples_whatever_ran_between(library, rng, calls_before):
    kernels, given = rng.random((2, 31, 31)), library.put(noise(rng, "float32"))
    objects = vp.Pipeline("normalize canny low=20 high=60 despeckle min=5 label")
    smooth, labels = vp.convolve(given, kernels[1]), vp.label(given)
    for _ in range(calls_before):
        objects(smooth, out=labels)
    replay = captured(library, lambda: objects(vp.convolve(given, kernels[0], out=smooth), out=labels))
    for _ in range(2):
        a = noise(rng, "float32")
        given[...] = library.put(a)
        assert_same(library.get(vp.convolve(given, kernels[1])), vp.convolve(a, kernels[1], device="cpu"))
        vp.release_memory()
        replay()
        assert_same(library.get(smooth), expected := vp.convolve(a, kernels[0], device="cpu"))
        assert_same(library.get(labels), objects(expected, device="cpu"))


@libraries("cupy gpu", "torch gpu")
@pytest.mark.parametrize(
    ("dtype", "steps"),
    [("float16", "median"), ("float32", "threshold label measure"), ("float32", "threshold type=bool")],
)
def test_a_capture_that_is_refused_goes_on_without_the_job(library, rng, dtype, steps):
    given, counter = library.put(noise(rng, dtype)), library.put(np.zeros(1, "float32"))
    counter += 1

    def work():
        with pytest.raises(vp.Error, match="cannot be captured"):
            vp.Pipeline(steps)(given)
        library.module.add(counter, 1, out=counter)

    captured(library, work)()
    assert library.get(counter).item() == 2


@libraries("cupy gpu", "jax cpu")
@pytest.mark.parametrize("sigma", [2.5, 3, 5, 10, 21, 40, 100, 150])
def test_wide_gaussians_are_within_1_of_the_exact_result(library, rng, sigma):
    y, x = np.indices((420, 460))
    stripes = [255 * (place % period < width) for place in (x, x + y) for period, width in ((2, 1), (3, 1), (7, 3))]
    for a in (
        *stripes,
        255 * (y % 3 == 0),
        255 * (x > 200),
        noise(rng, "uint8", x.shape),
        255 * rng.integers(0, 2, x.shape),
    ):
        exact = ndimage.gaussian_filter(a.astype(float), sigma, mode="nearest", radius=round(6 * sigma + 1) // 2)
        assert abs(library.get(vp.gaussian(library.put(a.astype("uint8")), sigma)) - exact).max() < 1
        signed = (a.astype(int) * 257 - 32768).astype("int16")
        assert abs(library.get(vp.gaussian(library.put(signed), sigma)) - (exact * 257 - 32768)).max() < 1


def test_an_old_pytorch_is_told_the_least_version(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(compiler=SimpleNamespace()))
    with pytest.raises(TypeError, match=r"PyTorch 2\.3 or later"):
        _libraries.PyTorch()


@libraries("cupy gpu", "torch gpu", "jax gpu", "jax cpu")
def test_no_data_and_geometry_stay_in_the_library(library, rng):
    a = noise(rng, "float32", (3, 4, 40, 70))
    a[:, :, 9:20, 30:41] = -9999
    pipeline = vp.Pipeline("gaussian sigma=1 crop x=3: resize scale=0.6 project along=t expr code=log(abs(a.4/a.3))")
    result = pipeline(library.put(a), axes="tcyx", nodata=-9999)
    assert type(result) is type(library.put(a))
    assert_same(library.get(result), pipeline(a, axes="tcyx", nodata=-9999, device="cpu"))
