"""Named axes on arrays: volumes beside SciPy, batches, axis orders, xarray and pandas."""

from itertools import permutations

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import vastpix as vp
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import filters

BORDERS = ["reflect", "mirror", "nearest", "constant"]
DTYPES = ["uint8", "uint16", "int16", "int32", "float32", "float64"]


def noise(rng, shape, dtype="uint16"):
    return rng.integers(0, 250, shape).astype(dtype)


def trials(rng, count=12, longest=5):
    """Volumes, windows and borders. SciPy misplaces windows that are much larger than the array, so none is."""
    for trial in range(count):
        size = tuple(int(side) for side in rng.integers(1, longest + 1, 3))
        border = BORDERS[trial % len(BORDERS)]
        yield noise(rng, rng.integers(longest, 30, 3), DTYPES[trial % len(DTYPES)]), size, border


def odd(size):
    return tuple(side | 1 for side in size)


def test_medians_and_percentiles_equal_scipys(rng):
    for a, size, border in trials(rng, 30):
        expected = ndimage.median_filter(a, odd(size), mode=border)
        assert_array_equal(vp.median(a, size=odd(size), border=border, axes="zyx"), expected, strict=True)
        expected = ndimage.percentile_filter(a, 30, size, mode=border)
        assert_array_equal(vp.percentile(a, q=30, size=size, border=border, axes="zyx"), expected, strict=True)


@pytest.mark.parametrize("side", [3, 5, 9])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_one_size_is_a_cube(rng, side, dtype):
    a = noise(rng, (13, 21, 70), dtype)
    assert_array_equal(vp.median(a, size=side, border="reflect", axes="zyx"), ndimage.median_filter(a, side))


def test_morphology_equals_scipys(rng):
    peers = {
        vp.erode: ndimage.grey_erosion,
        vp.dilate: ndimage.grey_dilation,
        vp.open: ndimage.grey_opening,
        vp.close: ndimage.grey_closing,
    }
    for a, size, _ in trials(rng, longest=7):
        ball = (np.square(np.indices((size[0] | 1,) * 3) - size[0] // 2)).sum(0) <= (size[0] // 2) ** 2
        for step, peer in peers.items():
            assert_array_equal(step(a, size=odd(size), border="reflect", axes="zyx"), peer(a, odd(size)))
            ours = step(a, size=size[0] | 1, shape="disk", border="reflect", axes="zyx")
            assert_array_equal(ours, peer(a, footprint=ball))


def assert_rounds_to(ours, exact):
    assert_allclose(ours, exact, rtol=1e-5, atol=0.51 if ours.dtype.kind in "iu" else 1e-3)


def test_smoothing_equals_scipys_within_rounding(rng):
    for a, size, border in trials(rng, 18):
        exact = a.astype(float)
        sigma = tuple(float(each) for each in rng.choice([0, 0.5, 0.8, 1.2], 3))
        sigma = (sigma[0] or 0.3, *sigma[1:]) if a.dtype == "uint8" else sigma  # else they are OpenCV's bytes
        radius = [round(6 * each + 1) // 2 for each in sigma]
        expected = ndimage.gaussian_filter(exact, sigma, mode=border, radius=radius)
        assert_rounds_to(vp.gaussian(a, sigma=sigma, border=border, axes="zyx"), expected)
        expected = ndimage.uniform_filter(exact, odd(size), mode=border)
        assert_rounds_to(vp.box(a, size=odd(size), border=border, axes="zyx"), expected)
        kernel = rng.integers(-3, 4, odd(size))
        ours = vp.convolve(a, kernel=kernel, border=border, type="f32", axes="zyx")
        assert_rounds_to(ours, ndimage.convolve(exact, kernel, mode=border))


def gradient(a, axis, smoothing, mode):
    for each in range(3):
        a = ndimage.correlate1d(a, [-1, 0, 1] if each == axis else smoothing, each, mode=mode)
    return a


@pytest.mark.parametrize(("step", "smoothing"), [("sobel", [1, 2, 1]), ("scharr", [3, 10, 3]), ("prewitt", [1, 1, 1])])
def test_gradients_equal_scipys_and_do_not_saturate(rng, step, smoothing):
    for a, _, border in trials(rng):
        parts = [gradient(a.astype(float), axis, smoothing, border) for axis in range(3)]
        for norm, expected in zip("zyx", parts, strict=True):
            assert_array_equal(getattr(vp, step)(a, norm=norm, border=border, axes="zyx"), expected)
        ours = getattr(vp, step)(a, norm="l2", border=border, type="f32", axes="zyx")
        assert_rounds_to(ours, np.sqrt(np.square(parts).sum(0)))


def test_the_laplacian_equals_scipys(rng):
    for a, _, border in trials(rng):
        expected = ndimage.laplace(a.astype(float), mode=border)
        assert_array_equal(vp.laplacian(a, border=border, axes="zyx"), expected)


def test_despeckle_counts_voxels(rng):
    a = noise(rng, (20, 40, 50)) * (rng.random((20, 40, 50)) < 0.08)
    labels, _ = ndimage.label(a, np.ones((3, 3, 3)))
    expected = a * (np.bincount(labels.ravel())[labels] >= 6)
    assert_array_equal(vp.despeckle(a, min=6, axes="zyx"), expected)
    assert_array_equal(vp.despeckle(da.from_array(a, (3, 17, 20)), min=6, axes="zyx").compute(), expected)


def test_a_formula_reaches_along_z(rng):
    a = noise(rng, (5, 6, 7), "float32")
    expected = a[[1, 2, 3, 4, 4]] + np.arange(5)[:, None, None] * 5
    assert_array_equal(vp.expr(a, "a[0,0,1] + z * depth", border="nearest", axes="zyx"), expected)


def test_a_stack_is_not_taken_for_channels(rng):
    for shape in ((31, 61, 57), (3, 118, 191)):
        a = noise(rng, shape)
        with pytest.raises(ValueError, match=r"ambiguous.*zyx.*cyx"):
            vp.median(a, size=3)
        expected = ndimage.median_filter(a, 3, mode="nearest")
        assert_array_equal(vp.median(a, size=3, border="nearest", axes="zyx"), expected)
        assert_array_equal(vp.median(a, size=(3, 3, 3), border="nearest"), expected)
        assert_array_equal(vp.subtract(a, other=7), a.astype(int) - 7)


@pytest.mark.parametrize("shape", [(1000, 2), (16, 257), (2, 3, 4, 1)])
def test_other_shapes_that_leave_doubt_are_refused(shape):
    with pytest.raises(ValueError, match="ambiguous"):
        vp.median(np.zeros(shape), size=3)


@pytest.mark.parametrize(
    ("axes", "cause"), [("zy", "names 2 axes"), ("zzx", "twice"), ("ZYX", "small letter"), ("zyc", "no x")]
)
def test_wrong_names_are_refused(axes, cause):
    with pytest.raises(ValueError, match=cause):
        vp.median(np.zeros((4, 5, 6)), axes=axes)


@pytest.mark.parametrize(
    "steps", ["median size=3", "gaussian sigma=1 threshold despeckle min=3", "canny low=9 high=90"]
)
def test_every_order_of_axes_gives_each_item_and_channel_alone(rng, steps):
    a, pipeline = noise(rng, (2, 2, 6, 9, 11)), vp.Pipeline(steps)
    expected = np.array([[pipeline(volume, axes="zyx") for volume in item] for item in a])
    for order in list(permutations(range(5)))[::7]:
        names = "".join("tczyx"[i] for i in order)
        for given in (a.transpose(order), np.ascontiguousarray(a.transpose(order))):
            assert_array_equal(pipeline(given, axes=names), expected.transpose(order), strict=True)
    planes = np.array([pipeline(plane) for plane in a.reshape(-1, 9, 11)]).reshape(a.shape)
    assert_array_equal(pipeline(a, axes="tczyx", planes=True), planes)
    out = np.empty_like(planes)[..., ::-1]
    assert pipeline(a, axes="tnmyx", out=out) is out
    assert_array_equal(out, planes)


def test_a_level_spans_the_volume_and_with_over_all_the_batch(rng):
    a = noise(rng, (6, 30, 40), "uint8") // 25
    a[2:4, 5:20] += 100
    whole = a > filters.threshold_otsu(a)
    assert not whole[0].any()
    assert_array_equal(vp.threshold(a, axes="zyx") > 0, whole)
    assert_array_equal(vp.threshold(a, axes="nyx", over="all") > 0, whole)
    assert_array_equal(vp.threshold(a, axes="nyx") > 0, [each > filters.threshold_otsu(each) for each in a])
    table = vp.stats(a, axes="nyx")
    assert_array_equal(table["n"], range(6))
    assert_allclose(table["mean"], a.mean((1, 2)))


def test_an_operand_has_the_inputs_axes_or_some_of_them(rng):
    a, b = noise(rng, (2, 5, 9, 11), "float32"), noise(rng, (2, 5, 9, 11), "float32")
    for other in (b, b[0], b[0, 0]):
        assert_array_equal(vp.subtract(a, other=other, axes="tzyx"), a - other)


@pytest.mark.parametrize(
    "steps",
    ["median size=3", "gaussian sigma=1x1x2 sobel", "open size=3 shape=disk normalize", "threshold", "histogram"],
)
def test_dask_chunks_may_cut_any_axis(rng, steps):
    a, pipeline = noise(rng, (3, 14, 2, 20, 23), "uint8"), vp.Pipeline(steps)
    for axes in ("tzcyx", "zxcny"):
        lazy = pipeline(da.from_array(a, (2, 5, 1, 9, 12)), axes=axes)
        assert_array_equal(lazy.compute(), pipeline(a, axes=axes), strict=True)


def test_a_data_array_goes_by_its_names_and_comes_back_as_one(rng):
    a = noise(rng, (5, 20, 30))
    coordinates = {"band": list("abcde"), "lat": np.linspace(5, 4, 20)}
    given = xr.DataArray(a, coordinates, ("band", "lat", "lon"), "scene", {"source": "a satellite"})
    expected = given.copy(data=[vp.median(band, size=3) for band in a])
    xr.testing.assert_identical(vp.median(given, size=3), expected)
    lazy = vp.median(given.chunk({"lat": 7}), size=3)
    assert lazy.chunks
    xr.testing.assert_identical(lazy.compute(), expected)
    xr.testing.assert_identical(vp.median(given.T, size=3), expected.T)
    with pytest.raises(ValueError, match="which is x"):
        vp.median(xr.DataArray(a, dims=("one", "two", "three")))


def test_the_columns_of_a_data_frame_are_filtered_alone(rng):
    given = pd.DataFrame(rng.random((200, 3)), pd.date_range("2020", periods=200), list("abc"))
    given.attrs["sensor"] = 4
    result = vp.median(given, size=5)
    pd.testing.assert_frame_equal(result, given.apply(lambda column: vp.median(column.to_numpy(), size=5)))
    assert result.attrs == given.attrs
    pd.testing.assert_series_equal(vp.median(given["b"], size=5), result["b"])
    with pytest.raises(TypeError, match="'text'"):
        vp.median(given.assign(text="x"))


def test_a_stereo_signal_is_no_image(rng, tmp_path):
    a, path = noise(rng, (3000, 2), "int16"), tmp_path / "stereo.wav"
    vp.write(path, a, rate=8000)
    with pytest.raises(ValueError, match="xc"):
        vp.median(vp.read(path), size=5)
    vp.Pipeline("median size=5").run_file(path, tmp_path / "by_file.wav")
    vp.write(tmp_path / "by_array.wav", vp.median(vp.load(path), size=5))
    assert (tmp_path / "by_array.wav").read_bytes() == (tmp_path / "by_file.wav").read_bytes()
    assert_array_equal(vp.read(tmp_path / "by_file.wav").T, [vp.median(each, size=5) for each in a.T])


def test_a_mask_stays_one(rng):
    mask = rng.random((30, 40)) < 0.7
    expected = ndimage.grey_opening(mask, 3)
    assert_array_equal(vp.open(mask, size=3, border="reflect"), expected, strict=True)
    assert_array_equal(vp.open(da.from_array(mask, 11), size=3, border="reflect").compute(), expected, strict=True)
    assert vp.gaussian(mask, sigma=1).dtype != bool


def test_a_labelled_output_is_filled_by_name(rng):
    given = xr.DataArray(noise(rng, (6, 6, 6)), dims=tuple("zyx"))
    out = xr.DataArray(np.zeros((6, 6, 6), "uint16"), dims=tuple("xyz"))
    xr.testing.assert_equal(vp.median(given, out=out).transpose(*"zyx"), vp.median(given))


def test_an_empty_batch_has_an_empty_table():
    empty = np.zeros((0, 5, 6), "uint8")
    assert vp.stats(empty, axes="tyx")["mean"].shape == (0,)
    assert vp.histogram(empty, axes="tyx").size == 0
