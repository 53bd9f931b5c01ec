"""What a DataArray's samples mean survives slicing, steps and writing."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
import vastpix as vp
import xarray as xr
from arrays import assert_same
from maps import PLACE, write_map

SLICES = [np.s_[2:9], np.s_[3:, 4:-1], np.s_[::2, ::2], np.s_[1::3, 5:], np.s_[::-1], np.s_[4:5, ::-2]]


@pytest.fixture
def raster(tmp_path):
    write_map(tmp_path / "raster.tif", np.arange(1, 241, dtype="u1").reshape(12, 20))
    return vp.load(tmp_path / "raster.tif")


@pytest.mark.parametrize("part", SLICES, ids=str)
@pytest.mark.parametrize("steps", ["", "erode size=1", "pick channels=1", "crop x=1:"])
def test_each_pixel_of_a_slice_stays_in_its_place(tmp_path, raster, part, steps):
    vp.write(tmp_path / "part.tif", vp.Pipeline(steps)(raster[part]))
    with rasterio.open(tmp_path / "part.tif") as file:
        assert file.crs == PLACE["crs"]
        for (row, column), value in np.ndenumerate(file.read(1)):
            was = divmod(int(value) - 1, 20)
            assert file.xy(row, column) == pytest.approx(rasterio.transform.xy(PLACE["transform"], *was), abs=1e-6)


def test_a_slice_is_measured_on_the_map(raster):
    for part in (raster, raster[::2, ::2], raster[::-1]):
        assert vp.measure(vp.label(part))["area"].tolist() == [240 * 30 * 30]
    raster[0, 0] = 0
    assert vp.distance(raster[:5])[0, 4] == vp.distance(raster[:, ::2])[0, 2] == 120


def test_a_filtered_slice_has_the_coordinates_of_the_slice(raster):
    assert (vp.erode(raster[2:, 3::2], size=1) - raster).equals(xr.zeros_like(raster[2:, 3::2]))


def test_uneven_rows_have_no_place_and_no_spacing(tmp_path, raster):
    with pytest.warns(UserWarning, match="georeferencing is left out"):
        vp.write(tmp_path / "part.tif", vp.median(raster[[0, 1, 5], ::2]))
    assert not vp.load(tmp_path / "part.tif").coords


def test_operands_are_compared_by_their_places(tmp_path, raster):
    assert not vp.subtract(vp.crop(raster, x=(4, 20)), raster[:, 4:]).any()
    with pytest.raises(ValueError, match="different map grids"):
        vp.subtract(raster[:, :-4], raster[:, 4:])
    subtract = vp.Pipeline("subtract other=b")
    subtract.run_file(tmp_path / "raster.tif", tmp_path / "out.tif", b=raster)
    with pytest.raises(ValueError, match="different map grids"):
        subtract.run_file(tmp_path / "raster.tif", tmp_path / "out.tif", b=raster[::-1])


def test_labels_stay_labels(tmp_path):
    mask = np.zeros((8, 8), "u1")
    mask[0, 0] = mask[0, 4] = mask[4:, 4:] = 1
    labels = vp.label(xr.DataArray(mask, dims=("y", "x")))
    vp.write(tmp_path / "labels.tif", labels)
    for each in (labels, vp.load(tmp_path / "labels.tif")):
        assert vp.measure(vp.resize(each, scale=4))["size"].tolist() == [16, 16, 256]
    assert "labels" not in vp.gaussian(labels, sigma=1).attrs


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_packed_values_keep_their_scale_unit_and_holes(tmp_path):
    attributes = {"scale_factor": np.float32(0.25), "add_offset": 280, "units": "K", "missing_value": np.array([-999])}
    packed = xr.DataArray(np.array([[1, 2], [3, -999]], "i2"), dims=("y", "x"), attrs=attributes)
    assert vp.stats(packed)["mean"] == 2
    vp.write(tmp_path / "a.tif", packed)
    with rasterio.open(tmp_path / "a.tif") as file:
        assert (file.scales, file.offsets, file.units, file.nodata) == ((0.25,), (280,), ("K",), -999)


def test_a_side_view_of_a_volume_is_an_image():
    volume = xr.DataArray(np.zeros((9, 9, 9), "u1"), dims=("z", "y", "x"))
    volume[2:7, :, 2:7] = 1
    for side in (vp.project(volume, along="y"), volume[:, 4]):
        assert vp.despeckle(side, edge="drop").identical(side)


def test_one_plane_keeps_its_thickness(tmp_path):
    metadata = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", np.ones((5, 8, 8), "u2"), imagej=True, resolution=(4, 4), metadata=metadata)
    loaded = vp.load(tmp_path / "a.tif")
    own = xr.DataArray(loaded.values, {dim: loaded[dim].values for dim in loaded.dims})
    planes = [loaded[2:3], vp.crop(own, z=(2, 3)), vp.resize(loaded, scale=(0.2, 1, 1))]
    assert [vp.measure(vp.label(each))["volume"].tolist() for each in planes] == [[8], [8], [40]]


def test_dates_are_not_lost_in_silence(vastpix):
    dates = {"time": pd.date_range("2020", periods=4)}
    series = xr.DataArray(np.ones((4, 5, 6), "f4"), dates, ("time", "y", "x"), name="v")
    series.to_dataset().to_zarr(vastpix.folder / "a.zarr", consolidated=False)
    for output in ("b.zarr", "b.tif"):
        assert "without the coordinates of time" in vastpix(f"run a.zarr/v {output} median").stderr
    assert vastpix("run a.zarr/v a.zarr/w median").stderr == ""
    assert vastpix("run a.zarr/v c.zarr project along=t").stderr == ""


def test_a_table_is_projected_to_one_row():
    result = vp.project(pd.DataFrame({"a": [1.0, 2, 3], "b": [2.0, 5, 4]}), along="x")
    assert list(result.columns) == ["a", "b"]
    assert_same(result.to_numpy(), np.array([[3.0, 5]]))


def test_an_operand_without_x_is_refused_by_that_name():
    series = xr.DataArray(np.ones((4, 5, 6)), dims=("time", "y", "x"))
    with pytest.raises(ValueError, match="give it x"):
        vp.subtract(series, series.mean(["y", "x"]))
    assert not vp.subtract(series, series.mean(["y", "x"]).broadcast_like(series)).any()


def test_a_crop_lines_up_with_the_slice(raster):
    assert (raster[:, 5:15] - vp.crop(raster, x=(5, 15))).equals(xr.zeros_like(raster[:, 5:15]))


def test_an_operand_is_compared_with_what_its_step_gets(raster):
    pipeline = vp.Pipeline("crop x=5:15 subtract other=b")
    assert not pipeline(raster, b=raster[:, 5:15]).any()
    with pytest.raises(ValueError, match="different map grids"):
        pipeline(raster, b=raster[:, 6:16])


def test_what_is_multiplied_by_labels_is_no_labels(raster):
    masked = raster * (vp.label(raster) > 0)
    assert_same(vp.resize(masked, scale=0.5).values, vp.resize(raster.values, scale=0.5))


def test_a_plane_does_not_keep_its_thickness_in_another_unit():
    stack = xr.DataArray(
        np.ones((3, 2, 2), "i4"),
        {dim: (dim, [0.0, 2, 4][:n], {"units": "um"}) for dim, n in zip("zyx", (3, 2, 2), strict=True)},
    )
    plane = vp.crop(stack, z=(1, 2))
    assert vp.resize(plane, scale=(2, 1, 1)).z.values.tolist() == [1.5, 2.5]
    in_nm = {dim: plane[dim].copy(data=plane[dim] * 1000).assign_attrs(units="nm") for dim in "zyx"}
    assert "volume" not in vp.measure(plane.assign_coords(in_nm))


def test_each_band_keeps_its_own_scale(tmp_path):
    write_map(tmp_path / "a.tif", np.ones((2, 20, 30), "i2"))
    with rasterio.open(tmp_path / "a.tif", "r+") as file:
        file.scales = [0.5, 2]
    bands = vp.load(tmp_path / "a.tif")
    vp.write(tmp_path / "b.tif", vp.merge(vp.pick(bands, channels=2), vp.pick(bands, channels=1)))
    with rasterio.open(tmp_path / "b.tif") as file:
        assert file.scales == (2, 0.5)
    with pytest.warns(UserWarning, match="others were chosen"):
        vp.write(tmp_path / "b.tif", vp.median(bands.isel(c=1)))
    packed = xr.DataArray(np.ones((20, 30), "i2"), dims=("y", "x"), attrs={"scale_factor": 0.5})
    assert vp.merge(packed, packed).attrs == packed.attrs
    with pytest.warns(UserWarning, match="no scale_factor"):
        assert vp.merge(packed, packed.assign_attrs(scale_factor=2)).attrs == {}


def test_a_loaded_array_goes_back_beside_its_dates(tmp_path):
    coordinates = {"time": pd.date_range("2020", periods=4), "lat": 50.0 - np.arange(5), "lon": 2.0 * np.arange(6)}
    series = xr.DataArray(np.ones((4, 5, 6), "f4"), coordinates, name="v")
    series.to_dataset().to_zarr(tmp_path / "a.zarr", consolidated=False)
    smooth = vp.median(vp.load(tmp_path / "a.zarr/v"))
    with pytest.warns(UserWarning, match="without the coordinates of time"):
        vp.write(tmp_path / "b.zarr", smooth)
    vp.write(tmp_path / "a.zarr/loaded", smooth)
    vp.write(tmp_path / "a.zarr/own", series)
    after = xr.open_zarr(tmp_path / "a.zarr", consolidated=False)
    assert after.loaded.equals(after.v)
    assert after.own.equals(after.v)


def test_a_side_view_is_no_plane_of_a_volume():
    volume = xr.DataArray(np.arange(125, dtype="f4").reshape(5, 5, 5), dims=("z", "y", "x"))
    with pytest.raises(ValueError, match="differ in shape"):
        vp.subtract(volume.values, volume.mean("y"), axes="zyx")
    assert not vp.subtract(volume.values[:, 2], volume[:, 2]).any()


def test_no_half_of_a_calibration_is_left():
    attributes = {"scale_factor": 0.5, "add_offset": 10, "units": "K"}
    packed = xr.DataArray(np.ones((20, 30), "i2"), dims=("y", "x"), attrs=attributes)
    with pytest.warns(UserWarning, match="no scale_factor or add_offset or units"):
        assert vp.merge(packed, packed.assign_attrs(scale_factor=2)).attrs == {}
