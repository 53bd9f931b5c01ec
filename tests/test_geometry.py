"""pick, merge, crop, resize and project, against NumPy and OpenCV, and what follows them."""

import cv2
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
import vastpix as vp
import xarray as xr
from arrays import assert_same, every_type, noise, stored
from maps import PLACE, assert_same_masked, read_map, write_map

OPENCV = {
    "area": cv2.INTER_AREA,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "nearest": cv2.INTER_NEAREST_EXACT,
}


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
@pytest.mark.parametrize("method", OPENCV)
def test_resize_is_within_one_of_opencv(rng, dtype, method):
    for _ in range(40):
        shape = (*rng.integers(17, 90, 2), int(rng.choice([1, 3])))
        a, size = noise(rng, dtype, shape), tuple(map(int, rng.integers(1, 150, 2)))
        size = size if rng.random() < 0.7 else (shape[0] // 2, shape[1] // 2)
        expected = cv2.resize(a, size[::-1], interpolation=OPENCV[method]).reshape(*size, -1)
        result = vp.resize(a, size, method=method)
        assert result.dtype == dtype
        np.testing.assert_allclose(result, expected, atol=1, rtol=0, err_msg=f"{shape} to {size}")


def test_nearest_breaks_ties_as_opencv_does():
    for before, after in [(n, k) for n in range(2, 60, 2) for k in range(1, 60, 2)] + [(8190, 4001), (14, 9003)]:
        places = np.arange(before, dtype="f4")
        assert_same(
            vp.resize(places, after, method="nearest"),
            cv2.resize(places[None], (after, 1), interpolation=OPENCV["nearest"])[0],
        )


def test_resize_chooses_its_method_and_rounds_its_sides(rng):
    a = noise(rng, "uint16", (8, 36, 84))
    assert_same(vp.resize(a, scale=0.5, axes="zyx"), stored(a.reshape(4, 2, 18, 2, 42, 2).mean((1, 3, 5)), "u2"))
    assert_same(vp.resize(a[0], scale=2), vp.resize(a[0], scale=2, method="linear"))
    assert vp.resize(a, scale=(1, 0.3, 0.001), axes="zyx").shape == (8, 11, 1)
    assert vp.resize(a, scale=0.5, axes="tyx").shape == (8, 18, 42)
    assert vp.resize(a[0, 0], 7).shape == (7,)


@every_type
@pytest.mark.parametrize("method", ["max", "min", "mean", "sum", "std", "median"])
def test_project_equals_numpy_along_any_axis(rng, dtype, method):
    a = noise(rng, dtype, (3, 4, 2, 6, 9, 21))
    masked = np.ma.masked_array(a, rng.random(a.shape) < 0.3)
    for axis, name in enumerate("tnczyx"):
        for given in (a, masked):
            result = vp.project(given, name, method=method, axes="tnczyx")
            exact = getattr(np.ma, method)(np.ma.asarray(given).astype(float), axis=axis)
            assert_same(np.ma.getmaskarray(result), np.ma.getmaskarray(exact))
            if method in ("max", "min", "median") and not dtype.startswith("f"):
                assert_same(np.ma.filled(result, 0), stored(exact.filled(0), dtype))
            else:
                np.testing.assert_allclose(np.ma.filled(result, 0), exact.filled(0), rtol=1e-6, atol=1e-4)


def test_crop_pick_and_merge_equal_slicing(rng):
    a = noise(rng, "uint16", (3, 4, 5, 6, 9, 21))
    assert_same(vp.crop(a, x=(2, 7), z=slice(1, None), t=":2", n=(1, 3), axes="tnczyx"), a[:2, 1:3, :, 1:, :, 2:7])
    assert_same(vp.pick(a, [4, 1, 4], axes="tnczyx"), a[:, :, [3, 0, 3]])
    assert_same(vp.pick(a, 2, axes="tnczyx"), a[:, :, 1])
    b = noise(rng, "int16", (9, 21))
    assert_same(vp.merge(a[0, 0, 0, 0], b), np.dstack([a[0, 0, 0, 0], b]))
    assert_same(vp.merge(a, b, axes="tnczyx")[2, 3, 5, 4], b.astype("i4"))
    assert_same(vp.crop(b > 0, y=(1, 3)), b[1:3] > 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("crop x=5:99", "21"),
        ("crop x=5:5", "x="),
        ("crop t=0:1", "axis"),
        ("pick channels=0", "from 1"),
        ("pick channels=nir", "nir"),
        ("resize", "scale="),
        ("resize scale=0", "scale="),
        ("resize scale=2 size=3", "scale="),
        ("resize scale=1e30", "limit"),
        ("project", "no axis 'z'"),
        ("expr code=a.2", "channel"),
        ("expr code=a k=3", "k"),
    ],
)
def test_what_does_not_fit_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        vp.Pipeline(text)(np.zeros((9, 21), "u1"))


MOVES = [
    "crop x=9:50 z=2: t=1:",
    "median resize scale=0.4 sobel",
    "resize scale=1.7x0.6 method=cubic",
    "project along=z method=median",
    "project along=t method=std gaussian sigma=1",
    "project along=y method=mean",
    "pick channels=2 name=p merge source=input other=p",
    "project along=t method=mean name=m subtract source=input other=m",
    "crop t=1:2 threshold despeckle min=3",
    "expr 'code=(a.2 - a.1[1,0]) / k' k=3",
]


@pytest.mark.parametrize("text", MOVES)
def test_files_budgets_and_dask_give_the_same_bytes(vastpix, rng, text):
    a = noise(rng, "uint16", (3, 7, 2, 45, 61))
    expected = vp.Pipeline(text)(a, axes="tzcyx")
    assert_same(vp.Pipeline(text)(da.from_array(a, (2, 3, 1, 20, 33)), axes="tzcyx").compute(), expected)
    tifffile.imwrite(vastpix.folder / "a.ome.tif", a, metadata={"axes": "TZCYX"})
    for budget in ("", "--memory 3M --threads 1"):
        vastpix(f"run a.ome.tif b.ome.tif {text} {budget}")
        as_pages = expected.swapaxes(1, 2) if "along=y" in text else expected  # z has become the rows
        assert_same(tifffile.imread(vastpix.folder / "b.ome.tif"), as_pages.squeeze())
        assert_same(vastpix.read("a.ome.tif", f"{text} {budget}"), expected)


def test_a_side_view_is_no_operand_for_its_volume():
    with pytest.raises(ValueError, match="same axes"):
        vp.Pipeline("project along=y name=m subtract source=input other=m")(np.zeros((8, 8, 8), "u1"), axes="zyx")


def test_one_channel_or_one_plane_applies_to_all(rng):
    a, flat = noise(rng, "uint8", (3, 9, 21, 2)), noise(rng, "uint8", (9, 21)) // 2 + 9
    expected = ((a - np.float32(4)) / (flat[..., None] - np.float32(4))).astype("f4")
    for axes in ("zyxc", "tyxc"):
        assert_same(vp.expr(a, "(a - dark) / (flat - dark)", dark=4, flat=flat, axes=axes), expected)
    assert_same(vp.subtract(a[0], flat), a[0].astype("i2") - flat[..., None])


def test_the_place_on_the_map_follows(vastpix, rng):
    bands = noise(rng, "uint16", (4, 40, 60)) | 1
    bands[:, :, :6] = 0
    write_map(vastpix.folder / "a.tif", bands, nodata=0, names=["blue", "green", "red", "nir"])
    text = "crop x=4:44 y=10: resize scale=0.5 expr 'code=(a.nir - a.red) / (a.4 + a.3)'"
    assert vastpix(f"run a.tif b.tif {text}").stderr == ""
    vp.write(vastpix.folder / "c.tif", vp.Pipeline(text)(vp.load(vastpix.folder / "a.tif")))
    *_, red, nir = np.rint(np.ma.masked_equal(bands[:, 10:, 4:44], 0).reshape(4, 15, 2, 20, 2).mean((2, 4))).astype(
        "f4"
    )
    for name in ("b.tif", "c.tif"):
        assert_same_masked(read_map(vastpix.folder / name), (nir - red) / (nir + red))
        with rasterio.open(vastpix.folder / name) as file:
            assert (file.crs, file.transform) == (PLACE["crs"], rasterio.Affine(60, 0, 500_120.25, 0, -60, 3_999_700))


def test_spacing_and_channel_names_follow(vastpix, rng):
    about = {"axes": "ZCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2.0}
    a = noise(rng, "uint8", (4, 3, 20, 30))
    tifffile.imwrite(vastpix.folder / "a.ome.tif", a, metadata=about | {"Channel": {"Name": ["DAPI", "GFP", "Cy5"]}})
    text = "pick channels=Cy5,DAPI resize scale=0.5x0.5x1 project along=y"
    vastpix(f"run a.ome.tif b.ome.tif {text}")
    from_file, in_memory = (
        vp.load(vastpix.folder / "b.ome.tif"),
        vp.Pipeline(text)(vp.load(vastpix.folder / "a.ome.tif")),
    )
    assert in_memory.dims == ("z", "c", "x")
    assert_same(from_file.transpose("y", "c", "x").values, in_memory.values)
    for result, rows in ((from_file, "y"), (in_memory, "z")):
        assert result.c.values.tolist() == ["Cy5", "DAPI"]
        assert (set(np.diff(result.x)), set(np.diff(result[rows]))) == ({1}, {2})


def test_labels_follow(rng):
    coordinates = {
        "time": pd.date_range("2020", periods=3),
        "band": [3, 4],
        "lat": 50 - np.arange(8.0),
        "lon": np.arange(12),
    }
    a = xr.DataArray(noise(rng, "float64", (3, 2, 8, 12)), coordinates, name="v")
    a.coords["spatial_ref"] = ((), 0, {"GeoTransform": "-0.5 1 0 50.5 0 -1"})
    xr.testing.assert_equal(vp.crop(a, x=(2, 9), t=(1, 3)), a[1:, :, :, 2:9])
    xr.testing.assert_identical(vp.project(a, "t"), a.max("time"))
    xr.testing.assert_identical(vp.pick(a, [2, 1]), a[:, ::-1])
    xr.testing.assert_identical(vp.pick(a, 2), a[:, 1])
    xr.testing.assert_identical(vp.merge(a, a[:, :1]), a[:, [0, 1, 0]])
    xr.testing.assert_identical(vp.merge(a[:, 1], a[:, 0]), a[:, ::-1].transpose(..., "band"))
    xr.testing.assert_identical(vp.project(vp.crop(a, time=(1, 3)), "lat"), a[1:].max("lat"))
    assert vp.project(a[0, 0, 0], "lon").values.tolist() == [a[0, 0, 0].max()]
    halved = vp.resize(a, scale=0.5)
    xr.testing.assert_allclose(halved, a.coarsen(lat=2, lon=2).mean())
    assert halved.spatial_ref.GeoTransform == "-0.5 2.0 0.0 50.5 0.0 -2.0"
    series = pd.Series([1.0, 2, 3, 4], pd.date_range("2020", periods=4, freq="2D", tz="UTC"))
    assert vp.resize(series, 2).to_dict() == {series.index[i] + pd.Timedelta(days=1): i + 1.5 for i in (0, 2)}
    assert vp.project(series, "x").tolist() == [4]
    table = pd.DataFrame({"volts": [1.0, 2, 3], "amps": [4.0, 5, 6]}, index=[7, 8, 9])
    pd.testing.assert_series_equal(vp.expr(table, "a.volts * a.amps"), table.volts * table.amps)
    pd.testing.assert_frame_equal(vp.Pipeline("crop x=1: pick channels=amps,1")(table), table.iloc[1:, ::-1])


def test_other_programs_attributes_stay_as_they_are():
    said = {"resolution": 1000, "date": pd.Timestamp("2020"), "calibration": "reflectance", "rate": 0.5, "alpha": 0.3}
    said |= {"description": "it's", "orientation": "north", "bits": [[1], [2, 3]], "channels": 4}
    a = xr.DataArray(np.ones((9, 9)), dims=("y", "x"), attrs=said)
    assert vp.Pipeline("resize scale=0.5 sobel")(a).attrs == said


def test_crop_reads_only_what_it_needs(vastpix, rng):
    a = noise(rng, "uint8", (256, 256))
    tifffile.imwrite(vastpix.folder / "a.tif", a, tile=(64, 64), compression="zlib")
    with tifffile.TiffFile(vastpix.folder / "a.tif") as file, (vastpix.folder / "a.tif").open("r+b") as raw:
        for tile in set(range(16)) - {5, 9, 13}:  # a few rows of tiles are unpacked together
            raw.seek(file.pages[0].dataoffsets[tile])
            raw.write(b"damage")
    assert_same(vastpix.read("a.tif", "crop x=70:120 y=64:128"), a[64:128, 70:120])
    vastpix("run a.tif b.npy", 1)


@pytest.mark.parametrize("text", ["resize scale=0.5", "crop x=1:4", "project along=y"])
@pytest.mark.parametrize(
    ("shape", "axes"), [((0, 8, 8), "zyx"), ((0, 8, 8), "nyx"), ((3, 0, 8), "zyx"), ((0, 8), "yx")]
)
def test_an_empty_array_is_refused_for_that(text, shape, axes):
    with pytest.raises(ValueError, match="the input is empty"):
        vp.Pipeline(text)(np.zeros(shape, "u1"), axes=axes)
