"""OME-Zarr images, their levels and their labels, against ome-zarr-models."""

import json
from itertools import pairwise

import numpy as np
import ome_zarr_models
import pytest
import rasterio
import tifffile
import vastpix as vp
import zarr
from stores import contents, edit, halved, image, levels_of, most_frequent, ome_of, stored

VERSIONS = pytest.mark.parametrize("version", [2, 3])
CHANNELS = [
    {"label": label, "color": colour, "window": {"min": 0, "max": 65535, "start": 10, "end": end}}
    for label, colour, end in (("DAPI", "0000FF", 900), ('<GFP> "1"', "00FF00", 700))
]


def validated(path, version=3):
    """The model of its kind and version."""
    model = ome_zarr_models.open_ome_zarr(zarr.open_group(str(path), mode="r"))
    assert model.ome_zarr_version == ("0.5" if version == 3 else "0.4")
    return model


def transformations(path, level):
    listed = ome_of(path)["multiscales"][0]["datasets"][level]["coordinateTransformations"]
    return [each[each["type"]] for each in listed]


@pytest.fixture
def cells(rng):
    return vp.gaussian(rng.integers(0, 2000, (2, 6, 70, 90), "u2"), sigma=2, axes="czyx")


@VERSIONS
def test_an_image_keeps_its_axes_scales_channels_and_levels(vastpix, cells, version):
    image(
        vastpix.folder / "a.zarr",
        cells,
        "czyx",
        [1, 2, 0.5, 0.5],
        version,
        chunks=(1, 4, 32, 32),
        omero={"channels": CHANNELS},
    )
    facts = json.loads(vastpix("info a.zarr --json").stdout)
    assert (facts["axes"], facts["levels"], facts["channel_names"]) == ("czyx", 2, ["DAPI", '<GFP> "1"'])
    assert (facts["spacing"], facts["units"]["z"]) == ({"z": 2, "y": 0.5, "x": 0.5}, "µm")
    assert vastpix(f"run a.zarr b.zarr median --zarr {version}").stderr == ""
    result = vastpix.folder / "b.zarr"
    validated(result, version)
    levels = levels_of(result)
    assert [each.shape[2:] for each in levels] == [(70, 90), (35, 45), (18, 23)]
    assert np.array_equal(levels[0], vp.median(cells, axes="czyx"))
    assert all(np.array_equal(after, halved(before)) for before, after in pairwise(levels))
    assert transformations(result, 2) == [[1, 2, 2, 2], [0, 0, 0.75, 0.75]]
    assert ome_of(result)["omero"]["channels"] == [each | {"active": True} for each in CHANNELS]


def test_a_level_is_read_with_its_scale_and_a_crop_with_its_position(vastpix, cells):
    image(vastpix.folder / "a.zarr", cells, "czyx", [1, 2, 0.5, 0.5])
    vastpix("run a.zarr b.zarr --level 1 --no-pyramid crop x=10: z=1:")
    assert np.array_equal(*levels_of(vastpix.folder / "b.zarr"), cells[:, 1:, ::2, 20::2])
    assert transformations(vastpix.folder / "b.zarr", 0) == [[1, 2, 1, 1], [0, 2, 0, 10]]
    assert vp.load(vastpix.folder / "b.zarr").x[0] == 10
    assert json.loads(vastpix("info a.zarr/s1 --json").stdout)["spacing"] == {"z": 2, "y": 1, "x": 1}
    assert "choose from 0 to 1" in vastpix("info a.zarr --level 2", 2).stderr


def test_metadata_goes_between_tiff_and_ome_zarr(vastpix, cells):
    metadata = {"axes": "ZCYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(vastpix.folder / "a.tif", cells.swapaxes(0, 1), imagej=True, resolution=(4, 4), metadata=metadata)
    vastpix("run a.tif b.ome.zarr")
    validated(vastpix.folder / "b.ome.zarr")
    assert np.array_equal(*levels_of(vastpix.folder / "b.ome.zarr"), cells)
    assert transformations(vastpix.folder / "b.ome.zarr", 0) == [[1, 2, 0.25, 0.25]]
    image(vastpix.folder / "c.zarr", cells, "czyx", [1, 2, 0.5, 0.5], levels=1, omero={"channels": CHANNELS})
    vastpix("run c.zarr d.ome.tif")
    with tifffile.TiffFile(vastpix.folder / "d.ome.tif") as file:
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
        assert (pixels["PhysicalSizeZ"], pixels["Channel"][1]["Name"]) == (2, '<GFP> "1"')
        assert np.array_equal(file.asarray(), cells)


@pytest.mark.parametrize("name", ["b.zarr", "b.ome.zarr"])
def test_a_map_comes_back_from_a_store_as_it_was(vastpix, rng, name):
    profile = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500, 0, -10, 900), "nodata": -1}
    samples = rng.integers(-1, 99, (3, 40, 50), "i2")
    with rasterio.open(vastpix.folder / "a.tif", "w", width=50, height=40, count=3, dtype="int16", **profile) as file:
        file.write(samples)
        file.descriptions, file.scales = ("red", "nir", "swir"), (0.5, 1, 2)
    assert vastpix(f"run a.tif {name}").stderr + vastpix(f"run {name} c.tif").stderr == ""
    with rasterio.open(vastpix.folder / "c.tif") as file:
        assert {key: file.profile[key] for key in profile} == profile
        assert (file.descriptions, file.scales) == (("red", "nir", "swir"), (0.5, 1, 2))
        assert np.array_equal(file.read(), samples)


def test_colours_come_back_as_pixels(vastpix, rng):
    samples = rng.integers(0, 255, (40, 50, 4), "u1")
    vp.write(vastpix.folder / "a.png", samples)
    vastpix("run a.png b.ome.zarr --pyramid --chunks 15x9")
    colours = [each["color"] for each in ome_of(vastpix.folder / "b.ome.zarr")["omero"]["channels"]]
    assert colours[:3] == ["FF0000", "00FF00", "0000FF"]
    full, half = levels_of(vastpix.folder / "b.ome.zarr")[:2]
    assert np.array_equal(half[:3], halved(full[:3], full[[3] * 3]))
    assert np.array_equal(half[3], halved(full[3]))
    vastpix("run b.ome.zarr c.tif --no-pyramid")
    with tifffile.TiffFile(vastpix.folder / "c.tif") as file:
        assert file.pages[0].extrasamples == (2,)
        assert np.array_equal(file.asarray(), samples)


@VERSIONS
def test_labels_in_an_image_open_as_labels(vastpix, cells, version):
    path = vastpix.folder / "a.zarr"
    image(path, cells, "czyx", [1, 2, 0.5, 0.5], version, levels=3)
    for name in ("nuclei", "spots", "nuclei"):
        vastpix(f"run a.zarr a.zarr/labels/{name} pick channels=1 threshold label")
    assert validated(path, version).labels is not None
    assert type(validated(path / "labels/nuclei", version)).__name__ in ("ImageLabel", "Image")
    assert ome_of(path / "labels")["labels"] == ["nuclei", "spots"]
    assert ome_of(path / "labels/nuclei")["image-label"]["source"] == {"image": "../../"}
    levels = levels_of(path / "labels/nuclei")
    assert len(levels) == 3
    assert np.array_equal(levels[0], vp.Pipeline("threshold label")(cells[0], axes="zyx"))
    assert np.array_equal(levels[2], most_frequent(most_frequent(levels[0])))
    assert set(vastpix.read("a.zarr/labels/nuclei", "resize scale=0.3").flat) <= set(levels[0].flat)

    before = contents(path)
    assert "cast type=i32" in vastpix("run a.zarr a.zarr/labels/smooth cast type=f32", 2).stderr
    assert "its labels" in vastpix("run a.zarr a.zarr median", 2).stderr
    for part in ("labels", "s1"):
        refusal = vastpix(f"run a.zarr a.zarr/{part} median", 2).stderr
        assert ("write to a name in it" if part == "labels" else "labels/NAME") in refusal
    assert contents(path) == before


def test_an_image_that_replaces_itself_has_its_levels_again(vastpix, cells):
    image(vastpix.folder / "a.zarr", cells, "czyx", [1, 2, 0.5, 0.5], levels=3)
    assert "finer levels" in vastpix("run a.zarr a.zarr --level 1", 2).stderr
    vastpix("run a.zarr a.zarr median")
    assert np.array_equal(levels_of(vastpix.folder / "a.zarr")[2], halved(halved(vp.median(cells, axes="czyx"))))


def test_load_and_write_lose_nothing(vastpix, cells):
    image(
        vastpix.folder / "a.zarr", cells, "czyx", [1, 2, 0.5, 0.5], chunks=(1, 4, 32, 32), omero={"channels": CHANNELS}
    )
    vastpix("run a.zarr b.zarr")
    vp.write(vastpix.folder / "c.zarr", vp.load(vastpix.folder / "a.zarr", chunks={}))
    assert contents(vastpix.folder / "c.zarr") == contents(vastpix.folder / "b.zarr")


@pytest.mark.parametrize("path", ["../secret.zarr", "s0/../../secret.zarr", "/", "link", ""])
def test_no_path_leads_outside_the_store(vastpix, cells, path):
    image(vastpix.folder / "a.zarr", cells, "czyx", [1, 1, 1, 1])
    vastpix("run a.zarr/s0 secret.zarr")
    (vastpix.folder / "a.zarr/link").symlink_to("../secret.zarr")
    edit(
        vastpix.folder / "a.zarr/zarr.json",
        lambda it: it["attributes"]["ome"]["multiscales"][0]["datasets"][0].update(path=path),
    )
    assert "leads outside" in vastpix("run a.zarr b.npy", 1).stderr


def test_axes_that_ome_cannot_hold_are_refused(vastpix):
    np.save(vastpix.folder / "a.npy", np.ones((2, 2, 5, 5), "u1"))
    assert "--axes" in vastpix("run a.npy b.ome.zarr --axes ncyx", 2).stderr
    vastpix("run a.npy b.ome.zarr --axes ntyx")
    validated(vastpix.folder / "b.ome.zarr")


def test_public_images_read_or_are_refused_for_a_true_reason(vastpix, shared):
    folder = shared / "files/ome-zarr"
    for name in ("valid-image-02.zarr", "valid-image-04.zarr", "valid-plate-01.zarr/B/2/0"):
        assert np.array_equal(vastpix.read(folder / name), stored(folder / name / "0")[...])
    assert "A/1/0, A/2/0, B/1/0, B/2/0" in vastpix(f"info {folder}/valid-plate-01.zarr", 2).stderr
    assert "dataset '0'" in vastpix(f"info {folder}/invalid-image-03.zarr", 1).stderr
