"""What goes with the samples: resolution, colour profiles, georeferencing, no-data and alpha."""

import numpy as np
import pytest
import rasterio
import tifffile
import vastpix as vp
from maps import PLACE
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("source", ["a.tif", "a.png", "a.jpg"])
@pytest.mark.parametrize("target", ["b.tif", "b.png", "b.jpg"])
def test_resolution_stays_and_a_profile_while_it_applies(vastpix, source, target):
    Image.new("RGB", (9, 9)).save(vastpix.folder / source, dpi=(300, 150), icc_profile=PROFILE)
    for pipeline, profile in (("", PROFILE), ("median", PROFILE), ("gray", None), ("roberts", None)):
        assert vastpix(f"run {source} {target} {pipeline}").stderr == ""
        with Image.open(vastpix.folder / target) as result:
            assert [float(value) for value in result.info["dpi"]] == pytest.approx([300, 150], abs=0.02)
            assert result.info.get("icc_profile") == profile


def test_what_a_format_cannot_hold_gets_a_warning(vastpix):
    Image.new("RGB", (9, 9)).save(vastpix.folder / "a.tif", dpi=(300, 300), icc_profile=PROFILE)
    assert "NPY cannot hold the resolution, the ICC profile" in vastpix("run a.tif b.npy").stderr
    assert "BMP cannot hold the ICC profile" in vastpix("run a.tif b.bmp").stderr
    assert Image.open(vastpix.folder / "b.bmp").info["dpi"] == pytest.approx((300, 300), abs=0.02)
    assert vastpix("run a.tif b.npy --quiet").stderr == ""


def write_raster(path, a, no_data, **options):
    with rasterio.open(
        path, "w", "GTiff", *a.shape[::-1], 1, dtype=a.dtype, nodata=no_data, **PLACE, **options
    ) as file:
        file.write(a, 1)
        file.scales = [0.5]
        file.update_tags(1, STATISTICS_MAXIMUM=99)


def read_raster(path):
    with rasterio.open(path) as file:
        assert (file.crs, file.transform) == (PLACE["crs"], PLACE["transform"])
        assert "STATISTICS_MAXIMUM" not in file.tags(1)
        return file.read(1), file.nodata, file.scales[0]


@pytest.mark.parametrize(
    ("dtype", "no_data"), [("f4", -9999), ("f4", 0.1), ("f4", -3.4028234663852886e38), ("f8", 1e300)]
)
def test_no_data_in_floats_is_as_nan_that_is_kept(vastpix, rng, dtype, no_data):
    a = rng.random((9, 12)).astype(dtype)
    a[2:6, 3:7] = np.nan
    write_raster(vastpix.folder / "a.tif", np.nan_to_num(a, nan=no_data), no_data)
    for pipeline in ("", "median nan=omit", "median nan=propagate", "median nan=keep", "median"):
        assert vastpix(f"run a.tif b.tif {pipeline}").stderr == ""
        result, tag, scale = read_raster(vastpix.folder / "b.tif")
        assert_array_equal(result, np.nan_to_num(vp.Pipeline(pipeline)(a, nodata=np.nan), nan=no_data), strict=True)
        assert (tag, scale) == (pytest.approx(no_data), 0.5)

    vastpix("run a.tif b.tif roberts")
    result, tag, scale = read_raster(vastpix.folder / "b.tif")
    assert_array_equal(result, vp.roberts(a, nodata=np.nan))
    assert np.isnan(tag)
    assert scale == 1
    assert vastpix("run a.tif b.tif threshold").stderr == ""
    assert read_raster(vastpix.folder / "b.tif")[1] is None
    assert "GeoTIFF tags" in vastpix("run a.tif b.npy").stderr
    assert_array_equal(np.load(vastpix.folder / "b.npy"), a)
    assert_array_equal(vastpix.read("a.tif", "median"), vp.median(a, nan="keep"))


@pytest.mark.parametrize(
    ("dtype", "options", "expected"),
    [("u1", {"nbits": 2}, [85, 255]), ("u1", {"photometric": "miniswhite"}, [254, 252]), ("u4", {"nbits": 24}, [1, 3])],
)
def test_no_data_is_converted_with_the_samples(vastpix, dtype, options, expected):
    write_raster(vastpix.folder / "a.tif", np.array([[1, 3]], dtype), 3, **options)
    vastpix("run a.tif b.tif --palette expand")
    result, tag, _ = read_raster(vastpix.folder / "b.tif")
    assert (result.tolist(), tag) == ([expected], expected[1])


def test_public_geotiffs_keep_their_tags(vastpix, shared):
    paths = list(shared.glob("files/geotiff/*.tif"))
    assert len(paths) > 5
    for path in paths:
        vastpix(f"run {path} b.tif median")
        with tifffile.TiffFile(path) as before, tifffile.TiffFile(vastpix.folder / "b.tif") as after:
            for code in (33550, 33922, 34264, 34735, 34736, 34737, 42113):
                assert before.pages[0].tags.valueof(code) == after.pages[0].tags.valueof(code), (path.name, code)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize(
    ("pipeline", "opaque"),
    [("roberts", 255), ("median threshold --memory 1200K", 255), ("cast type=u16", 65535), ("cast type=f32", 1)],
)
def test_alpha_goes_past_the_steps(vastpix, rng, name, channels, pipeline, opaque):
    a = rng.integers(1, 256, (300, 400, channels), "uint8")
    Image.fromarray(a).save(vastpix.folder / name)
    result = vastpix.read(name, pipeline)
    assert_array_equal(result[..., :-1].squeeze(), vastpix.filter(a[..., :-1], pipeline))
    np.testing.assert_allclose(result[..., -1], a[..., -1] / 255 * opaque, rtol=1e-7)
    assert_array_equal(vastpix.read(name, f"subtract other={name} mode=abs")[..., -1], a[..., -1])
    assert_array_equal(vastpix.read(name, "gray"), vastpix.filter(a, "gray"))


def test_alpha_can_be_filtered_or_dropped(vastpix, rng):
    a = rng.integers(1, 256, (30, 40, 4), "uint8")
    Image.fromarray(a).save(vastpix.folder / "a.png")
    vastpix("run a.png b.tif median --alpha filter")
    with Image.open(vastpix.folder / "b.tif") as result:
        assert result.mode == "RGBA"
        assert_array_equal(result, vastpix.filter(a, "median"))
    assert_array_equal(vastpix.read("a.png", "--alpha drop"), a[..., :3])
    assert_array_equal(vastpix.read("a.png", "median --alpha drop"), vastpix.filter(a[..., :3], "median"))
    assert "--alpha drop" in vastpix("run a.png b.jpg", 2).stderr


def test_a_fourth_band_is_not_alpha(vastpix, rng):
    a = rng.integers(0, 256, (30, 40, 4), "uint8")
    tifffile.imwrite(
        vastpix.folder / "a.tif", a, photometric="minisblack", planarconfig="contig", extratags=[(274, 3, 1, 3)]
    )
    vastpix("run a.tif b.tif median")
    with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
        page = file.pages[0]
        assert (page.photometric, page.extrasamples, page.tags[274].value) == (1, (0, 0, 0), 3)
        assert_array_equal(page.asarray(), vastpix.filter(a, "median"))


@pytest.mark.parametrize(
    ("extras", "target", "loss"),
    [
        (["assocalpha"], "b.png", "PNG cannot hold premultiplied alpha"),
        (["unspecified", "unspecified", "assocalpha"], "b.bmp", "BMP cannot hold premultiplied alpha"),
        (["unspecified"], "b.png", "it becomes alpha"),
        (["unspecified"] * 3, "b.png", "it becomes alpha"),
        (["unspecified"] * 3, "b.bmp", "it becomes alpha"),
        (["unspecified", "unassalpha"], "b.png", "it becomes blue"),
    ],
)
def test_a_format_that_changes_what_the_last_band_means_gets_a_warning(vastpix, rng, extras, target, loss):
    a = rng.integers(0, 256, (6, 7, 1 + len(extras)), "uint8")
    tifffile.imwrite(vastpix.folder / "a.tif", a, photometric="minisblack", planarconfig="contig", extrasamples=extras)
    assert loss in vastpix(f"run a.tif {target}").stderr
    assert_array_equal(vastpix.read(target), a)
    for line in ("a.tif b.tif", "a.tif b.npy", f"b.npy {target}", f"a.tif {target} gray", f"{target} c.png"):
        assert vastpix(f"run {line}").stderr == ""


def test_each_page_has_its_own_no_data_value(vastpix):
    with tifffile.TiffWriter(vastpix.folder / "a.tif") as file:
        for no_data in ("7", "7", "255"):
            file.write(np.array([[7, 9, 255]] * 3, "u1"), extratags=[(42113, "s", 0, no_data)], metadata=None)
    assert vastpix("run a.tif b.tif erode").stderr == ""
    with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
        assert [page.asarray()[0].tolist() for page in file.pages] == [[7, 9, 9], [7, 9, 9], [7, 7, 255]]
