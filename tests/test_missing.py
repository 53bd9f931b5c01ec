"""A missing sample never contributes to a valid result, however it is declared."""

import shlex

import dask.array as da
import numpy as np
import pytest
import rasterio
import tifffile
import vastpix as vp
import xarray as xr
from arrays import TYPES, assert_same, every_type, noise, stored
from maps import PLACE, assert_same_masked, read_map, write_map
from PIL import Image
from scipy import ndimage
from vastpix._descriptors import STEPS

EXAMPLES = [" ".join(map(shlex.quote, shlex.split(step.example))) for step in STEPS]
SMOOTHERS = ["median", "median size=9", "gaussian sigma=2", "box size=4", "open size=3", "tophat size=5"]
MOVERS = ["resize scale=0.4", "resize scale=2.5 method=cubic", "project along=y method=std"]
MORE = [f"{step} nan={way}" for step in SMOOTHERS + MOVERS for way in ("keep", "omit", "propagate")] + [
    "sobel threshold despeckle min=4",
    "threshold level=9 dilate median",
    "expr code=a[2,1]*2-a histogram bins=7",
]


def holes(rng, shape=(37, 83)):
    mask = rng.random(shape) < 0.03
    mask[..., 10:24, 30:44] = True
    return mask


def assert_same_result(actual, expected):
    if isinstance(expected, dict):
        for name, column in expected.items():
            assert_same(np.asarray(actual[name]), column)
    else:
        assert_same_masked(actual.compute() if isinstance(actual, da.Array) else actual, expected)


@pytest.mark.parametrize("text", EXAMPLES + MORE)
def test_what_lies_under_a_hole_never_counts(rng, text):
    pipeline = vp.Pipeline(text)
    for dtype in TYPES.values():
        shape = (37, 83, 3) if text == "gray" else (37, 83)
        a, mask = noise(rng, dtype, shape), rng.random(shape) < 0.03
        mask[10:24, 30:44] = True
        expected = pipeline(np.ma.masked_array(a, mask))
        for under in (noise(rng, dtype, shape), 0, np.nan if dtype.startswith("f") else np.iinfo(dtype).max):
            hidden = np.ma.masked_array(np.where(mask, under, a).astype(dtype), mask)
            assert_same_result(pipeline(hidden), expected)
    assert_same_result(pipeline(da.from_array(hidden, 16, asarray=False)), expected)


@pytest.mark.parametrize("text", EXAMPLES + MORE)
@pytest.mark.parametrize("dtype", ["int16", "float32"])
def test_a_no_data_value_gives_what_a_mask_does(rng, text, dtype):
    shape = (37, 83, 3) if text == "gray" else (37, 83)
    a, mask, pipeline = rng.integers(0, 250, shape).astype(dtype), rng.random(shape) < 0.02, vp.Pipeline(text)
    expected = pipeline(np.ma.masked_array(a, mask))
    for nodata in (-9999, 32767):
        marked = np.where(mask, nodata, a).astype(dtype)
        for result in (pipeline(marked, nodata=nodata), pipeline(da.from_array(marked, 20), nodata=nodata)):
            if isinstance(expected, np.ma.MaskedArray):
                result = result.compute() if isinstance(result, da.Array) else result
                if not isinstance(result, np.ma.MaskedArray):
                    result = np.ma.masked_array(result, (result == nodata) | np.isnan(result))
            assert_same_result(result, expected)


@every_type
@pytest.mark.parametrize("way", ["keep", "omit"])
def test_smoothing_scales_the_valid_weights_up(rng, dtype, way):
    a, mask = rng.integers(0, 250, (37, 83)).astype(dtype), holes(rng)
    for step, smooth in (
        ("gaussian sigma=1.5 size=13", lambda b: ndimage.gaussian_filter(b, 1.5, radius=6, mode="nearest")),
        ("box size=5", lambda b: ndimage.correlate(b, np.ones((5, 5)), mode="nearest")),
    ):
        result = vp.Pipeline(f"{step} border=nearest nan={way}")(np.ma.masked_array(a, mask))
        weights = smooth(1.0 * ~mask)
        assert_same(result.mask, mask if way == "keep" else weights == 0)
        exact = smooth(np.where(mask, 0, a).astype(float))[~result.mask] / weights[~result.mask]
        np.testing.assert_allclose(result.compressed(), exact, atol=1e-3 if dtype.startswith("f") else 1)


@every_type
@pytest.mark.parametrize("size", [3, 9])
def test_ranks_are_those_of_the_valid_samples(rng, dtype, size):
    a, mask = rng.integers(0, 250, (37, 83)).astype(dtype), holes(rng)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(np.where(mask, np.nan, a), size // 2, "edge"), (size, size)
    )[~mask]
    for step, rank in ((vp.median, np.nanmedian), (vp.erode, np.nanmin), (vp.dilate, np.nanmax)):
        result = step(np.ma.masked_array(a, mask), size, border="nearest")
        assert_same(result.mask, mask)
        assert_same(result.compressed(), stored(rank(windows, axis=(1, 2)), dtype))


def test_other_windows_lose_what_read_a_hole(rng):
    a, mask = noise(rng, "uint8"), holes(rng)
    masked = np.ma.masked_array(a, mask)
    assert_same_masked(
        vp.sobel(masked), np.ma.masked_array(vp.sobel(a), ndimage.binary_dilation(mask, np.ones((3, 3))))
    )
    assert_same(vp.expr(masked, "a[1,0]").mask[:, :-1], mask[:, 1:])


@every_type
def test_levels_ranges_and_counts_are_those_of_the_valid_samples(rng, dtype):
    mask = holes(rng)
    for a in (noise(rng, dtype), stored(rng.gamma(2, 900 if dtype != "uint8" else 20, mask.shape), dtype)):
        masked = np.ma.masked_array(a, mask)
        assert_same(vp.histogram(masked), vp.histogram(a[~mask]))
        assert_same(vp.threshold(masked).compressed(), vp.threshold(a[~mask]))
        assert_same(vp.normalize(masked).compressed(), vp.normalize(a[~mask]))
        assert_same_result(vp.stats(masked), vp.stats(a[~mask]) | {"missing": np.array([mask.sum()])})


def test_a_hole_belongs_to_no_region():
    line = np.ma.masked_array(np.full((1, 9), 255, "u1"), [[0, 0, 1, 0, 0, 0, 0, 0, 0]])
    assert vp.despeckle(line, min=3, axes="yx").tolist() == [[0, 0, None, *[255] * 6]]


@pytest.fixture
def dem(vastpix):
    heights = np.full((20, 20), 1000, "i2")
    heights[9, 9] = -32768
    write_map(vastpix.folder / "dem.tif", heights, nodata=-32768)
    return np.ma.masked_equal(heights, -32768)


@pytest.mark.parametrize("text", ["gaussian sigma=1", "cast type=f32", "cast type=f32 gaussian sigma=1 median"])
def test_a_hole_in_an_elevation_model_stays_one_hole(vastpix, dem, text):
    assert vastpix(f"run dem.tif out.tif {text}").stderr == ""
    result = read_map(vastpix.folder / "out.tif")
    assert_same(result.mask, dem.mask)
    np.testing.assert_allclose(result.compressed(), 1000, rtol=1e-6)
    assert result.fill_value == -32768


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_a_valid_result_never_reads_as_no_data(vastpix, dtype):
    write_map(vastpix.folder / "a.tif", np.array([[-1, 1, -1, 1]] * 2, dtype), nodata=0)
    vastpix("run a.tif b.tif box size=2x1")
    result = read_map(vastpix.folder / "b.tif")
    assert not result.mask.any()
    assert (result[:, 1:] > 0).all()
    assert result[:, 1:].max() <= (1 if dtype == "i2" else 1e-30)


def test_results_without_a_spare_value_get_a_mask_or_a_warning(vastpix, dem):
    assert vastpix("run dem.tif out.tif threshold level=5").stderr == ""
    assert_same_masked(read_map(vastpix.folder / "out.tif"), np.ma.masked_array(np.full((20, 20), 255, "u1"), dem.mask))
    assert tifffile.imread(vastpix.folder / "out.tif")[9, 9] == 0
    assert "mask" in vastpix("run dem.tif out.png threshold level=5").stderr
    vastpix("run out.tif again.tif median")
    assert_same_masked(read_map(vastpix.folder / "again.tif"), read_map(vastpix.folder / "out.tif"))
    vastpix("run dem.tif real.tif expr code=a/2")
    assert_same(np.isnan(tifffile.imread(vastpix.folder / "real.tif")), dem.mask)
    vastpix("run dem.tif plain.tif erode --nodata none")
    assert read_map(vastpix.folder / "plain.tif").min() == -32768


def by_comma(path, heights):
    tifffile.imwrite(path, heights, extratags=[(42113, "s", 0, "-9999,0")])


def by_rounded_tag(path, heights):
    lowest = np.where(heights < 0, np.finfo("f4").min, heights)
    tifffile.imwrite(path, lowest, extratags=[(42113, "s", 0, "-3.40282e+38")])


def by_aux_xml(path, heights):
    write_map(path, heights, nodata=-9999, profile="BASELINE")
    assert path.with_suffix(".tif.aux.xml").exists()


def by_mask(path, heights, is_inside=True):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_inside):
        write_map(path, heights, mask=heights < 0)
    assert path.with_suffix(".tif.msk").exists() != is_inside


def by_mask_file(path, heights):
    by_mask(path, heights, False)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("declare", [by_comma, by_rounded_tag, by_aux_xml, by_mask, by_mask_file])
def test_a_sample_is_missing_wherever_gdal_says_so(vastpix, rng, declare):
    mask = holes(rng)
    (vastpix.folder / "in").mkdir()
    declare(vastpix.folder / "in/a.tif", np.where(mask, -9999, 512).astype("f4"))
    assert_same(read_map(vastpix.folder / "in/a.tif").mask, mask)
    expected = np.ma.masked_array(np.full(mask.shape, 512, "f4"), mask)
    assert vastpix("run in/a.tif b.tif box --memory 2M").stderr == ""
    assert_same_masked(read_map(vastpix.folder / "b.tif"), expected)
    vastpix("run in out box")
    assert [each.name for each in (vastpix.folder / "out").iterdir()] == ["a.tif"]
    for chunks in (None, 16):
        vp.write(vastpix.folder / "c.tif", vp.box(vp.load(vastpix.folder / "in/a.tif", chunks=chunks)))
        assert_same_masked(read_map(vastpix.folder / "c.tif"), expected)


def test_hidden_colour_does_not_bleed(vastpix):
    picture = np.full((32, 32, 4), (255, 0, 0, 0), "u1")
    picture[8:24, 8:24] = 255
    Image.fromarray(picture).save(vastpix.folder / "a.png")
    for text in ("gaussian sigma=2", "resize scale=0.7", "median size=5"):
        vastpix(f"run a.png b.png {text}")
        result = np.asarray(Image.open(vastpix.folder / "b.png"))
        assert (result[result[..., 3] > 0, :3] == 255).all()
        loaded = vp.load(vastpix.folder / "a.png")
        assert_same(vp.Pipeline(text)(loaded).values, result)
    assert_same(vp.gaussian(loaded[..., :3], 2).values, vp.gaussian(picture[..., :3], 2))
    vastpix("run a.png b.png gaussian sigma=2 --alpha filter")
    assert_same(np.asarray(Image.open(vastpix.folder / "b.png")), vp.gaussian(picture, 2))


def test_operands_and_outputs_may_be_masked(rng):
    a, b, masks = noise(rng, "int16") // 2, noise(rng, "int16") // 2, (holes(rng), holes(rng)[::-1])
    first, second = np.ma.masked_array(a, masks[0]), np.ma.masked_array(b, masks[1])
    assert_same_masked(vp.subtract(first, second), first.astype("i4") - second)
    assert_same_masked(vp.subtract(a, second), a.astype("i4") - second)
    expected = vp.median(first)
    assert vp.median(first, out=first) is first
    assert_same_masked(first, expected)
    with pytest.warns(UserWarning, match="missing samples are 0"):
        vp.median(second, out=a)
    stack = np.ma.masked_array(noise(rng, "uint8", (2, 37, 3, 83)), holes(rng, (2, 3, 37, 83)).transpose(0, 2, 1, 3))
    assert_same_masked(vp.box(stack, axes="tynx")[1, :, 2], vp.box(stack[1, :, 2]))


@pytest.mark.parametrize("key", ["_FillValue", "nodata"])
def test_xarray_declares_no_data_in_its_attributes(dem, key):
    array = xr.DataArray(dem.data, dims=("y", "x"), attrs={key: -32768, "scale_factor": 0.1})
    xr.testing.assert_identical(vp.gaussian(array, 1), array)
    xr.testing.assert_identical(vp.gaussian(array.chunk(7), 1).compute(), array)
    halved = vp.expr(array, "a / 2")
    assert list(halved.attrs) == [key]
    assert np.isnan(halved.attrs[key])
    assert_same(np.isnan(halved.values), dem.mask)
    high = vp.threshold(array, 5)
    assert high.attrs == {}
    assert_same(high.missing.values, dem.mask)
    assert_same(vp.erode(high).values, high.values)
    assert vp.erode(array, nodata="none")[8, 8] == -32768


def test_masked_arrays_are_written_with_their_mask(vastpix, dem):
    for nodata in (None, -1):
        vp.write(vastpix.folder / "a.tif", dem, nodata=nodata)
        with pytest.warns(rasterio.errors.NotGeoreferencedWarning):
            assert_same_masked(read_map(vastpix.folder / "a.tif"), dem)
    with pytest.warns(UserWarning, match="without its mask"):
        vp.write(vastpix.folder / "a.npy", dem)
    with pytest.raises(ValueError, match="no int16 value"):
        vp.write(vastpix.folder / "a.tif", dem, nodata=70000)
    vp.Pipeline("subtract other=b").run_file(vastpix.folder / "dem.tif", vastpix.folder / "b.tif", b=dem[::-1])
    assert read_map(vastpix.folder / "b.tif").mask.sum() == 2
    with rasterio.open(vastpix.folder / "b.tif") as file:
        assert file.transform == PLACE["transform"]


def test_a_pixel_whose_bands_all_have_their_no_data_values_is_missing(vastpix, rng):
    mask = holes(rng)
    write_map(vastpix.folder / "a.tif", np.where(mask, [[[0]], [[0]], [[7]]], [[[0]], [[90]], [[7]]]).astype("u1"))
    with rasterio.open(vastpix.folder / "a.tif", "r+") as file:
        file.update_tags(NODATA_VALUES="0 0 7")
    vastpix("run a.tif b.tif gaussian sigma=2")
    vp.write(vastpix.folder / "c.tif", vp.gaussian(vp.load(vastpix.folder / "a.tif"), 2))
    for name in ("b.tif", "c.tif"):
        assert_same_masked(read_map(vastpix.folder / name), read_map(vastpix.folder / "a.tif"))


def test_a_signed_result_has_a_mask_beside_its_alpha(vastpix, rng):
    mask = holes(rng)
    write_map(vastpix.folder / "a.tif", np.array([*[noise(rng, "uint8")] * 3, 255 * ~mask], "u1"), alpha="yes")
    vastpix("run a.tif b.tif cast type=i16")
    assert_same(read_map(vastpix.folder / "b.tif").mask[0], mask)
