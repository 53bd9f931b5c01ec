"""TIFF pyramids, against GDAL, rio-cogeo, OpenSlide and tifffile; and tiles and strips."""

import json
from itertools import pairwise

import numpy as np
import ome_types
import openslide
import pytest
import rasterio
import tifffile
import vastpix as vp
from rio_cogeo import cog_validate
from stores import halved, levels_of, most_frequent, ome_of, store

PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500, 0, -10, 900)}


def write_map(path, samples, mask=None, overviews=(), **profile):
    count, height, width = samples.shape
    with rasterio.open(
        path, "w", width=width, height=height, count=count, dtype=samples.dtype, **PLACE | profile
    ) as file:
        file.write(samples)
        if mask is not None:
            file.write_mask(mask)
        file.build_overviews(overviews)


def overviews_of(path, read=lambda file: file.read()):
    with rasterio.open(path) as file:
        levels = [read(file)]
        for level in range(len(file.overviews(1))):
            with rasterio.open(path, overview_level=level) as overview:
                levels.append(read(overview))
    return levels


def tiff_levels(path, series=0):
    with tifffile.TiffFile(path) as file:
        return [level.asarray() for level in file.series[series].levels]


@pytest.mark.parametrize("compress", ["none", "deflate", "zstd", "lzw"])
@pytest.mark.parametrize(
    ("dtype", "nodata"), [("u1", None), ("u2", 0), ("i2", 50), ("f4", -9999), ("f8", None), ("i4", None)]
)
def test_a_map_becomes_a_cog(vastpix, rng, compress, dtype, nodata):
    samples = rng.integers(1, 100, (2, 531, 1030)).astype(dtype)
    if nodata is not None:
        samples[:, 101:300, 99:403] = nodata
    write_map(vastpix.folder / "a.tif", samples, nodata=nodata)
    assert vastpix(f"run a.tif b.tif --pyramid --compress {compress}").stderr == ""
    assert cog_validate(vastpix.folder / "b.tif", strict=True) == (True, [], [])
    with rasterio.open(vastpix.folder / "b.tif") as file:
        assert (file.transform, file.nodata, file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"]) == (
            PLACE["transform"],
            nodata,
            "COG",
        )
    levels = overviews_of(vastpix.folder / "b.tif")
    assert [each.shape[2] for each in levels] == [1030, 515, 258, 129]
    assert np.array_equal(levels[0], samples)
    for before, after in pairwise(levels):
        expected = halved(before, before != nodata, nodata or 0)
        expected[(expected == 50) & (nodata == 50) & (after != 50)] = 49
        assert np.array_equal(after, expected)
        assert np.array_equal(after == nodata, halved((before != nodata) * 1.0) == 0)
    vastpix(f"run a.tif c.tif --pyramid --compress {compress} --threads 5 --memory 6M")
    assert (vastpix.folder / "c.tif").read_bytes() == (vastpix.folder / "b.tif").read_bytes()


@pytest.mark.parametrize("compress", ["none", "deflate"])
def test_a_mask_has_levels_and_keeps_its_holes_out_of_the_means(vastpix, rng, compress):
    samples, valid = rng.integers(1, 255, (3, 531, 600), "u1"), rng.random((531, 600)) < 0.4
    write_map(vastpix.folder / "a.tif", samples, valid)
    vastpix(f"run a.tif b.tif --pyramid --compress {compress}")
    assert cog_validate(vastpix.folder / "b.tif", strict=True) == (True, [], [])
    levels, masks = (
        overviews_of(vastpix.folder / "b.tif"),
        overviews_of(vastpix.folder / "b.tif", lambda file: file.read_masks() > 0),
    )
    assert np.array_equal(masks[0][0], valid)
    for level in (1, 2):
        assert np.array_equal(masks[level], halved(masks[level - 1] * 1.0) > 0)
        assert np.array_equal(levels[level], halved(levels[level - 1], masks[level - 1]))
    vastpix("run b.tif c.tif --level 1 --no-pyramid")
    with rasterio.open(vastpix.folder / "c.tif") as file:
        assert np.array_equal(file.read_masks() > 0, masks[1])


def test_labels_masks_and_classes_are_never_averaged(vastpix, rng):
    samples = vp.gaussian(rng.integers(0, 255, (301, 400), "u1"), sigma=2)
    write_map(vastpix.folder / "a.tif", samples[None])
    vastpix("run a.tif labels.tif threshold label cast type=u16")
    write_map(vastpix.folder / "classes.tif", samples[None] % 5)
    with rasterio.open(vastpix.folder / "classes.tif", "r+") as file:
        file.write_colormap(1, {0: (9, 9, 9), 1: (200, 0, 0), 2: (0, 200, 0), 3: (0, 0, 200), 4: (99, 99, 0)})
    for line in (
        "a.tif b.tif threshold open",
        "a.tif b.tif threshold label",
        "labels.tif b.tif",
        "classes.tif b.tif",
        "a.tif b.tif --labels",
    ):
        vastpix(f"run {line} --pyramid")
        full, half = overviews_of(vastpix.folder / "b.tif")
        assert np.array_equal(half, most_frequent(full)), line
    vastpix("run a.tif b.tif threshold gaussian sigma=1 --pyramid")
    full, half = overviews_of(vastpix.folder / "b.tif")
    assert np.array_equal(half, halved(full))


def test_levels_go_with_the_result_and_one_can_be_read(vastpix, rng):
    samples = rng.integers(0, 255, (1, 301, 403), "u1")
    write_map(vastpix.folder / "a.tif", samples, overviews=[2, 4], tiled=True, blockxsize=128, blockysize=128)
    assert json.loads(vastpix("info a.tif --json").stdout)["levels"] == 3
    vastpix("run a.tif b.tif median")
    assert len(overviews_of(vastpix.folder / "b.tif")) == 3
    for options in ("--no-pyramid", "--tile none"):
        vastpix(f"run a.tif c.tif median {options}")
        assert len(overviews_of(vastpix.folder / "c.tif")) == 1
    vastpix("run a.tif d.tif --level 1")
    with (
        rasterio.open(vastpix.folder / "a.tif", overview_level=0) as level,
        rasterio.open(vastpix.folder / "d.tif") as file,
    ):
        assert np.array_equal(file.read(), level.read())
        assert file.transform.almost_equals(level.transform)
    for other in ("d.tif", "a.tif"):
        assert not vastpix.read("a.tif", f"subtract other={other} --level 1 --quiet").any()
    assert "choose from 0 to 2" in vastpix("info a.tif --level 3", 2).stderr


def test_replacing_the_input_builds_its_overviews_again(vastpix, rng):
    samples = rng.integers(0, 255, (1, 90, 100), "u1")
    write_map(vastpix.folder / "a.tif", samples, overviews=[2, 4])
    with rasterio.open(vastpix.folder / "a.tif", "r+") as file:
        file.update_tags(TIFFTAG_IMAGEDESCRIPTION="a scene")
    vastpix("run a.tif a.tif median")
    assert "a scene" in vastpix("info a.tif").stdout
    assert np.array_equal(overviews_of(vastpix.folder / "a.tif")[2][0], halved(halved(vp.median(samples[0]))))


@pytest.fixture
def tissue(vastpix, rng):
    """The samples of a.svs, which has two levels, a thumbnail and a label."""
    samples = vp.gaussian(rng.integers(0, 255, (900, 1100, 3), "u1"), sigma=1.5)
    options = {"tile": (240, 240), "compression": "zlib", "metadata": None, "photometric": "rgb"}
    with tifffile.TiffWriter(vastpix.folder / "a.svs") as file:
        file.write(samples, description="Aperio Image Library\n1100x900|AppMag = 20|MPP = 0.4990", **options)
        file.write(samples[::9, ::9], metadata=None)
        file.write(samples[::4, ::4], **options)
        file.write(samples[:50, :70], metadata=None, subfiletype=1)
    return samples


@pytest.mark.parametrize("compress", ["none", "deflate", "jpeg"])
def test_a_slide_stays_one_that_openslide_opens(vastpix, tissue, compress):
    assert vastpix(f"run a.svs b.tif --compress {compress}").stderr == ""
    with openslide.OpenSlide(vastpix.folder / "b.tif") as slide:
        assert slide.level_dimensions == ((1100, 900), (550, 450), (275, 225), (138, 113))
        assert float(slide.properties["openslide.mpp-x"]) == pytest.approx(0.499)
        full = np.array(slide.read_region((0, 0), 0, (1100, 900)))[..., :3]
    assert np.abs(full - tissue.astype(int)).mean() <= (4 if compress == "jpeg" else 0)
    assert np.abs(vp.read(vastpix.folder / "b.tif") - full.astype(int)).max() <= (1 if compress == "jpeg" else 0)
    assert len(tiff_levels(vastpix.folder / "b.tif")) == 4


def test_a_slide_keeps_its_microns_at_any_level_and_in_any_format(vastpix, tissue):
    assert np.array_equal(vp.read(vastpix.folder / "a.svs", level=1), tissue[::4, ::4])
    vastpix("run a.svs b.tif --level 1 gray threshold")
    with openslide.OpenSlide(vastpix.folder / "b.tif") as slide:
        assert float(slide.properties["openslide.mpp-y"]) == pytest.approx(4 * 0.499)
    vastpix("run a.svs c.ome.zarr")
    assert ome_of(vastpix.folder / "c.ome.zarr")["multiscales"][0]["datasets"][0]["coordinateTransformations"][0][
        "scale"
    ] == [1, 0.499, 0.499]
    assert len(levels_of(vastpix.folder / "c.ome.zarr")) == 4
    vastpix("run c.ome.zarr d.tif")
    with openslide.OpenSlide(vastpix.folder / "d.tif") as slide:
        assert float(slide.properties["openslide.mpp-x"]) == pytest.approx(0.499)
        assert np.array_equal(np.array(slide.read_region((0, 0), 0, (1100, 900)))[..., :3], tissue)
    vastpix("run a.svs e.tif crop x=:99 y=:99")
    assert json.loads(vastpix("info e.tif --json").stdout)["spacing"] == {"y": 0.499, "x": 0.499}
    assert "thumbnails or further pictures" in vastpix("run a.svs a.svs --format tif", 2).stderr


@pytest.mark.parametrize("name", ["b.ome.tif", "b.tif"])
@pytest.mark.parametrize("compress", ["none", "zstd"])
def test_a_stack_has_its_levels_below_its_pages(vastpix, rng, name, compress):
    samples = rng.integers(0, 999, (3, 2, 150, 201), "u2")
    metadata = {"axes": "ZCYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(vastpix.folder / "a.tif", samples, imagej=True, resolution=(4, 4), metadata=metadata)
    vastpix(f"run a.tif {name} --pyramid --tile 64 --compress {compress}")
    assert ome_types.from_tiff(vastpix.folder / name, validate=True).images[0].pixels.physical_size_z == 2
    levels = tiff_levels(vastpix.folder / name)
    assert [each.tolist() for each in levels] == [
        samples.tolist(),
        halved(samples).tolist(),
        halved(halved(samples)).tolist(),
    ]
    assert "spacing: y 0.5, x 0.5" in vastpix(f"info {name} --level 1 --page 2").stdout
    level = vp.load(vastpix.folder / name, level=2)
    assert np.array_equal(level, levels[2])
    assert float(level.x[1] - level.x[0]) == 1


def test_a_level_of_one_plane_keeps_its_description(vastpix, tissue):
    vastpix("run a.svs b.ome.tif gray")
    done = vastpix("info b.ome.tif --level 1")
    assert "convention: OME" in done.stdout
    assert not done.stderr


def test_each_series_of_a_file_gets_levels(vastpix, rng):
    images = [rng.integers(0, 255, shape, "u1") for shape in ((300, 400), (2, 100, 600))]
    with tifffile.TiffWriter(vastpix.folder / "a.ome.tif") as file:
        for each in images:
            file.write(each, metadata={"axes": "ZYX"[-each.ndim :]})
    vastpix("run a.ome.tif b.ome.tif --pyramid --compress deflate")
    for series, each in enumerate(images):
        assert np.array_equal(tiff_levels(vastpix.folder / "b.ome.tif", series)[1], halved(each))


def test_a_large_result_is_tiled_only_if_its_input_was(vastpix):
    samples = np.zeros((4100, 4100), "u1")
    tifffile.imwrite(vastpix.folder / "strips.tif", samples)
    tifffile.imwrite(vastpix.folder / "tiles.tif", samples, tile=(512, 512))
    store(vastpix.folder / "a.zarr", samples)
    for line, side in {
        "strips.tif": 0,
        "tiles.tif": 256,
        "a.zarr": 256,
        "strips.tif --tile 64": 64,
        "tiles.tif --tile none": 0,
    }.items():
        vastpix(f"run {line} b.tif")
        with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
            assert file.pages[0].tilewidth == side, line


@pytest.mark.parametrize("shape", [(333, 517), (333, 517, 3)])
@pytest.mark.parametrize("tile", ["none", "64"])
def test_jpeg_is_close_and_never_spoils_what_must_be_exact(vastpix, rng, shape, tile):
    samples = vp.gaussian(rng.integers(0, 255, shape, "u1"), sigma=2)
    np.save(vastpix.folder / "a.npy", samples)
    vastpix(f"run a.npy b.tif --compress jpeg --tile {tile}")
    assert (vastpix.folder / "b.tif").stat().st_size < samples.size / 3
    for result in (tifffile.imread(vastpix.folder / "b.tif"), vp.read(vastpix.folder / "b.tif")):
        assert np.abs(result - samples.astype(int)).mean() < 3
    for more in ("cast type=u16", "--nodata 0", "--labels"):
        assert "deflate" in vastpix(f"run a.npy c.tif --compress jpeg {more}", 2).stderr
