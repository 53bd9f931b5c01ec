"""Stored values stay what they are, and what says how to show or place them goes with the result."""

import json

import numpy as np
import pytest
import rasterio
import tifffile
import vastpix as vp
from arrays import assert_same, noise
from maps import PLACE, read_map, write_map
from PIL import Image

COLOURS = {11: (70, 107, 159, 255), 41: (104, 171, 95, 255), 82: (171, 108, 40, 255)}


def test_classes_keep_their_values_and_their_table(vastpix):
    classes = np.repeat(np.array([[11, 41, 82]] * 6, "u1"), 2, axis=1)
    write_map(vastpix.folder / "a.tif", classes, colours=COLOURS)
    assert_same(vastpix.read("a.tif", "expr code=a==41"), (classes == 41).astype("u1"))
    for text, expected in (("median", classes), ("resize scale=1.5", classes[:1].repeat([2, 1] * 3, 1).repeat(9, 0))):
        assert vastpix(f"run a.tif b.tif {text}").stderr == ""
        assert_same(read_map(vastpix.folder / "b.tif").data, expected)
        with rasterio.open(vastpix.folder / "b.tif") as file:
            assert COLOURS.items() <= file.colormap(1).items()
    vp.write(vastpix.folder / "c.tif", vp.resize(vp.load(vastpix.folder / "a.tif"), scale=1.5))
    assert (vastpix.folder / "c.tif").read_bytes() == (vastpix.folder / "b.tif").read_bytes()
    vastpix("run a.tif b.png")
    assert Image.open(vastpix.folder / "b.png").convert("RGBA").getpixel((2, 0)) == COLOURS[41]
    assert tuple(vastpix.read("a.tif", "--palette expand")[0, 2]) == COLOURS[41][:3]
    vastpix("run a.tif b.tif sobel")
    assert tifffile.TiffFile(vastpix.folder / "b.tif").pages[0].colormap is None


def test_pictures_expand_unless_their_table_is_grey(vastpix):
    picture = Image.fromarray(np.array([[0, 1], [2, 1]], "u1"))
    for name in ("a.png", "a.bmp", "a.tif"):
        picture.putpalette([9, 9, 9, 200, 200, 200, 30, 30, 30])
        picture.save(vastpix.folder / name)
        assert vastpix.read(name).tolist() == [[9, 200], [30, 200]]
        picture.putpalette([9, 0, 0, 0, 200, 0, 0, 0, 30])
        picture.save(vastpix.folder / name)
        assert vastpix.read(name)[0, 1].tolist() == [0, 200, 0]
        assert vp.read(vastpix.folder / name, palette="keep").tolist() == [[0, 1], [2, 1]]


def test_imagej_shows_values_through_a_table_or_inverted(vastpix, rng):
    a, blue = noise(rng, "uint8"), np.zeros((3, 256), "u2")
    blue[2] = np.arange(256) * 256
    tifffile.imwrite(vastpix.folder / "blue.tif", a, imagej=True, colormap=blue)
    vastpix("run blue.tif b.tif median")
    with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
        assert_same(file.asarray(), vp.median(a))
        assert_same(file.pages[0].colormap, blue)
    for dtype in ("u1", "f4"):
        value = np.full((4, 4), 12.5).astype(dtype)
        tifffile.imwrite(
            vastpix.folder / "a.tif", value, photometric="miniswhite", description="ImageJ=1.53t\n", metadata=None
        )
        vastpix("run a.tif b.tif median")
        with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
            assert_same(file.asarray(), value)
            assert file.pages[0].photometric == tifffile.PHOTOMETRIC.MINISWHITE


def test_a_map_of_few_bits_keeps_its_values(vastpix):
    write_map(vastpix.folder / "a.tif", np.array([[0, 1, 2, 3]] * 3, "u1"), nbits=2)
    assert vastpix.read("a.tif")[0].tolist() == [0, 1, 2, 3]


def test_calibration_holds_while_values_keep_their_meaning(vastpix):
    calibration = {"cf": 0, "c0": -32768.0, "c1": 1.0, "vunit": "HU"}
    tifffile.imwrite(vastpix.folder / "ct.tif", np.full((5, 5), 31768, "u2"), imagej=True, metadata=calibration)
    write_map(vastpix.folder / "a.tif", np.ones((2, 5, 5), "i2"), scales=[0.5, 2.0], names=["red", "nir"])
    for text, holds in (("gaussian sigma=1", True), ("gaussian sigma=1 type=f32", True), ("sobel", False)):
        vastpix(f"run ct.tif b.tif {text}")
        with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
            assert (calibration.items() <= (file.imagej_metadata or {}).items()) == holds
        vastpix(f"run a.tif b.tif {text} pick channels=nir,1")
        with rasterio.open(vastpix.folder / "b.tif") as file:
            assert (file.scales, file.offsets) == (((2, 0.5), (-3, -3)) if holds else ((1, 1), (0, 0)))
            assert file.descriptions == ("nir", "red")
        facts = json.loads(vastpix("info b.tif --json").stdout)
        assert (facts.get("value_scales"), facts.get("value_offsets")) == (
            ([2, 0.5], [-3, -3]) if holds else (None, None)
        )


@pytest.mark.parametrize(
    "moved", [{"transform": rasterio.Affine(30, 0, 500_210.25, 0, -30, 4_000_000)}, {"crs": "EPSG:32634"}]
)
def test_operands_on_different_grids_are_refused(vastpix, moved):
    write_map(vastpix.folder / "a.tif", np.ones((5, 5), "i2"))
    write_map(vastpix.folder / "b.tif", np.ones((5, 5), "i2"), **moved)
    message = vastpix("run a.tif c.tif subtract other=b.tif", 2).stderr
    assert "500000.25" in message
    assert "500210.25" in message or "32634" in message
    vastpix("run a.tif c.tif subtract other=b.tif --metadata none")
    vastpix("run a.tif c.tif subtract other=a.tif")
    with pytest.raises(ValueError, match="different map grids"):
        vp.subtract(*(vp.load(vastpix.folder / name) for name in ("a.tif", "b.tif")))


def test_stale_side_files_go_with_the_raster_that_is_replaced(vastpix):
    write_map(vastpix.folder / "a.tif", np.ones((64, 64), "u1"))
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        write_map(vastpix.folder / "b.tif", np.zeros((64, 64), "u1"), mask=np.eye(64, dtype=bool), profile="BASELINE")
    with rasterio.Env(TIFF_USE_OVR=True), rasterio.open(vastpix.folder / "b.tif", "r+") as file:
        file.build_overviews([2])
    before = {each.name for each in vastpix.folder.iterdir()}
    assert {"b.tif.ovr", "b.tif.msk", "b.tif.aux.xml"} <= before
    vastpix("run a.tif b.tif pick channels=2", 2)
    assert {each.name for each in vastpix.folder.iterdir()} == before
    vastpix("run a.tif b.tif median")
    assert {each.name for each in vastpix.folder.iterdir()} == {"a.tif", "b.tif"}


@pytest.mark.parametrize(("name", "world"), [("a.tif", "a.tfw"), ("a.png", "a.pgw"), ("a.jpg", "a.wld")])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_world_file_places_its_raster(vastpix, name, world, ending):
    Image.new("L", (9, 9)).save(vastpix.folder / name)
    (vastpix.folder / world).write_text(ending.join(["2.0", "0.5", "0.25", "-2.0", "1001.0", "4999.0", ""]))
    vastpix(f"run {name} b.tif median")
    with rasterio.open(vastpix.folder / name) as given, rasterio.open(vastpix.folder / "b.tif") as result:
        assert result.transform == given.transform != rasterio.Affine.identity()


def test_descriptions_and_dates_go_with_the_result_unless_metadata_is_none(vastpix):
    said = {"description": "well B7 <5 & co", "datetime": "2020:01:02 03:04:05"}
    tifffile.imwrite(vastpix.folder / "a.tif", np.ones((5, 5), "u1"), resolution=(9, 9), metadata=None, **said)
    vastpix("run a.tif b.tif median")
    about = json.loads(vastpix("info b.tif --json").stdout)
    assert (about["description"], about["date"]) == tuple(said.values())
    vastpix("run a.tif b.tif median --metadata none")
    with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
        assert (file.pages[0].description, file.pages[0].datetime, file.pages[0].resolution) == ("", None, (1, 1))


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_colour_table_that_was_added_later_counts(vastpix, dtype):
    write_map(vastpix.folder / "a.tif", np.array([[11, 82] * 4] * 4, dtype))
    with rasterio.open(vastpix.folder / "a.tif", "r+") as file:
        file.write_colormap(1, COLOURS)
    with rasterio.open(vastpix.folder / "b.tif", "w", "GTiff", 8, 4, 1, dtype=dtype, **PLACE) as file:
        file.write(read_map(vastpix.folder / "a.tif"), 1)
        file.write_colormap(1, COLOURS)
    for name in ("a.tif", "b.tif"):
        vastpix(f"run {name} {name} resize scale=0.5")
        with rasterio.open(vastpix.folder / name) as file:
            assert set(file.read(1).flat) == {82}
            assert COLOURS.items() <= file.colormap(1).items()


def test_side_files_that_would_be_lost_or_untrue_stop_a_job_in_place(vastpix):
    write_map(vastpix.folder / "a.tif", np.ones((9, 9), "u1"), profile="BASELINE")
    assert ".aux.xml" in vastpix("run a.tif a.tif median --metadata none", 2).stderr
    write_map(vastpix.folder / "b.tif", np.ones((9, 9), "u1"), tfw=True)
    assert "world file" in vastpix("run b.tif b.tif crop x=2:", 2).stderr
    assert "world file" in vastpix("run a.tif b.tif crop x=2:").stderr
    (vastpix.folder / "a.RPB").touch()
    assert ".rpb" in vastpix("run a.tif c.tif").stderr
    vastpix("run . out median")


def test_control_points_of_a_side_file_follow_the_steps(vastpix):
    points = [rasterio.control.GroundControlPoint(y, x, 10 + x / 8, 50 - y / 8) for y, x in ((0, 0), (0, 8), (8, 0))]
    write_map(
        vastpix.folder / "a.tif",
        np.ones((9, 9), "u1"),
        profile="BASELINE",
        gcps=points,
        crs="EPSG:4326",
        transform=None,
    )
    assert vastpix("run a.tif b.tif crop x=2:").stderr == ""
    with rasterio.open(vastpix.folder / "b.tif") as file:
        assert [(each.col, each.row, each.x, each.y) for each in file.gcps[0]] == [
            (-2, 0, 10, 50),
            (6, 0, 11, 50),
            (-2, 8, 10, 49),
        ]
        assert file.gcps[1] == "EPSG:4326"


def test_projections_without_a_code_are_compared_among_all_operands(vastpix):
    for name, centre in (("a.tif", 52), ("b.tif", 12)):
        write_map(vastpix.folder / name, np.ones((5, 5), "u1"), crs=f"+proj=laea +lat_0={centre} +lon_0=3 +datum=WGS84")
    np.save(vastpix.folder / "plain.npy", np.ones((5, 5), "u1"))
    assert "map grids" in vastpix("run plain.npy c.tif expr code=a+p+q p=a.tif q=b.tif", 2).stderr
    vastpix("run plain.npy c.tif expr code=a+p+q p=a.tif q=./a.tif")


def test_a_slide_keeps_its_microns_a_pixel(vastpix):
    said = "Aperio Image Library\n32x32|AppMag = 20|MPP = 0.5"
    tifffile.imwrite(vastpix.folder / "a.tif", np.ones((32, 32), "u1"), description=said, metadata=None, tile=(16, 16))
    vastpix("run a.tif b.tif crop x=4: resize scale=0.5")
    with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
        assert file.pages[0].get_resolution("micrometer") == (1, 1)


def test_merged_stacks_are_a_hyperstack_with_their_tables_and_calibration(vastpix, rng):
    a, tables = noise(rng, "uint16", (2, 3, 9, 9)), rng.integers(0, 256, (2, 3, 256), "u1")
    about = {"axes": "ZYX", "spacing": 2.0, "unit": "um", "cf": 0, "c0": -5.0, "c1": 1.0}
    for name, stack, table in zip(("a.tif", "b.tif"), a, tables, strict=True):
        tifffile.imwrite(vastpix.folder / name, stack, imagej=True, metadata=about | {"LUTs": [table]})
    vastpix("run a.tif c.tif merge other=b.tif")
    with tifffile.TiffFile(vastpix.folder / "c.tif") as file:
        assert file.series[0].axes == "ZCYX"
        assert_same(file.asarray(), a.swapaxes(0, 1))
        assert_same(np.array(file.imagej_metadata["LUTs"]), tables)
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["c0"]) == (2, -5)


def test_rasters_with_different_control_points_are_refused(tmp_path):
    for name, east in (("a", 0), ("same", 0), ("apart", 200)):
        corners = [(0, 0), (0, 30), (20, 0), (19, 28)]
        points = [rasterio.control.GroundControlPoint(y, x, east + 30 * x + y * y, -30 * y) for y, x in corners]
        write_map(tmp_path / f"{name}.tif", np.ones((20, 30), "u1"), transform=None, gcps=points)
    subtract = vp.Pipeline("subtract other=b")
    subtract.run_file(tmp_path / "a.tif", tmp_path / "out.tif", b=tmp_path / "same.tif")
    with pytest.raises(ValueError, match="different map grids"):
        subtract.run_file(tmp_path / "a.tif", tmp_path / "out.tif", b=tmp_path / "apart.tif")


def test_loaded_rasters_in_different_projections_of_their_own_are_refused(tmp_path):
    for meridian in (10, 11):
        crs = rasterio.CRS.from_proj4(f"+proj=tmerc +lon_0={meridian} +ellps=WGS84")
        write_map(tmp_path / f"{meridian}.tif", np.ones((20, 30), "u1"), crs=crs)
    first, second = (vp.load(tmp_path / f"{meridian}.tif")[2:9] for meridian in (10, 11))
    assert not vp.subtract(first, other=first).any()
    with pytest.raises(ValueError, match="different map grids"):
        vp.subtract(first, other=second)


def test_a_band_that_only_gdals_notes_call_alpha_is_alpha(tmp_path):
    bands = np.full((2, 9, 9), 200, "u1")
    bands[:, 4, 4] = 0
    write_map(tmp_path / "in.tif", bands)
    (tmp_path / "in.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="2"><ColorInterp>Alpha</ColorInterp></PAMRasterBand></PAMDataset>'
    )
    vp.Pipeline("box").run_file(tmp_path / "in.tif", tmp_path / "out.tif")
    result = read_map(tmp_path / "out.tif")[0]
    assert result.mask.sum() == 1
    assert (result == 200).all()


def test_a_formula_warns_that_it_leaves_out_a_declared_offset(vastpix):
    profile = {"width": 4, "height": 3, "count": 2, "dtype": "uint16", "transform": rasterio.Affine.scale(10, -10)}
    with rasterio.open(vastpix.folder / "in.tif", "w", **profile) as scene:
        scene.write(np.full((2, 3, 4), [[[2000]], [[4000]]], "uint16"))
        scene.scales, scene.offsets = [0.0001] * 2, [-0.1] * 2
    index = "expr code=(a.2-a.1)/(a.2+a.1)"
    advice = vastpix(f"run in.tif out.tif median {index}").stderr.split("start with ")[1]
    assert vastpix(f"run in.tif out.tif {advice} {index}").stderr == ""
    np.testing.assert_allclose(vp.read(vastpix.folder / "out.tif"), 0.5, rtol=1e-6)
    assert vastpix("run in.tif out.tif median").stderr == ""


def test_a_projected_map_keeps_its_pixel_size(vastpix):
    write_map(vastpix.folder / "a.tif", np.tile(np.arange(20, dtype="u1"), (9, 1)))
    assert "without the spacing" in vastpix("run a.tif b.tif project along=y").stderr
    assert vastpix("run a.tif b.zarr project along=y").stderr == ""
    vastpix("run b.zarr c.npy distance")
    assert np.load(vastpix.folder / "c.npy").max() == 19 * 30


def test_a_spacing_or_a_position_is_not_lost_in_silence(vastpix):
    metadata = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    tifffile.imwrite(vastpix.folder / "a.ome.tif", np.ones((5, 8, 9), "u1"), metadata=metadata)
    assert "without the spacing" in vastpix("run a.ome.tif b.png project").stderr
    assert "positions" not in vastpix("run a.ome.tif b.ome.tif crop x=2:").stderr
    vastpix("run a.ome.tif b.ome.zarr crop x=2:")
    assert "without the positions" in vastpix("run b.ome.zarr c.ome.tif").stderr


def test_compare_does_not_pair_the_samples_of_other_axes(vastpix, rng):
    stack = rng.integers(0, 99, (2, 2, 8, 9), "u1")
    tifffile.imwrite(vastpix.folder / "a.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    vastpix("run a.tif a.ome.zarr")
    assert "different orders: zcyx and czyx" in vastpix("compare a.tif a.ome.zarr", 1).stdout
