"""Jobs on files that end in a table of objects, with --also and previews."""

import csv
import shutil

import numpy as np
import pandas
import pytest
import rasterio
import tifffile
from PIL import Image
from scipy import ndimage

NUCLEI = "gaussian sigma=1 threshold despeckle min=20 fill_holes separate name=cells measure other=input"


def blobs(rng, shape):
    return (ndimage.gaussian_filter(rng.random(shape), 2) > 0.52).astype("u1") * 200


def labelled(mask):
    return ndimage.label(mask, np.ones((3,) * mask.ndim))[0]


def test_nuclei_are_counted(vastpix, shared):
    folder = shared / "files/microscopy"
    vastpix(f"run {folder}/nuclei.tif nuclei.csv {NUCLEI} --also cells=labels.tif")
    table, labels = pandas.read_csv(vastpix.folder / "nuclei.csv"), tifffile.imread(vastpix.folder / "labels.tif")
    truth = tifffile.imread(folder / "nuclei-truth.tif")
    assert 110 <= len(table) <= 120
    assert np.array_equal(table["size"], np.bincount(labels.ravel())[1:])
    shares = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(shares, (labels, truth), 1)
    union = shares.sum(0) + shares.sum(1)[:, None] - shares
    assert (2 * shares > union)[1:, 1:].any(1).sum() >= 82


@pytest.mark.parametrize("memory", ["2M", "1G"])
def test_further_outputs_come_from_the_same_run(vastpix, rng, memory):
    mask = blobs(rng, (700, 900))
    tifffile.imwrite(vastpix.folder / "in.tif", mask)
    steps = "fill_holes name=full label name=cells measure"
    vastpix(
        f"run in.tif t.npy {steps} --also cells=l.tif --also full=f.png --preview p.png --memory {memory} --threads 2"
    )
    full = ndimage.binary_fill_holes(mask)
    assert np.array_equal(np.asarray(Image.open(vastpix.folder / "f.png")) > 0, full)
    assert np.array_equal(tifffile.imread(vastpix.folder / "l.tif"), labelled(full))
    assert np.array_equal(np.load(vastpix.folder / "t.npy")["size"], np.bincount(labelled(full).ravel())[1:])
    picture = np.asarray(Image.open(vastpix.folder / "p.png"))
    is_coloured, inside = np.ptp(picture, axis=2) > 0, labelled(full)[::2, ::2] > 0
    assert is_coloured.any()
    assert not (is_coloured & ~inside).any()
    assert (inside & ~is_coloured).any()


@pytest.mark.parametrize(
    ("also", "message"),
    [
        ("cell=l.tif", "name=cell"),
        ("cells=in.tif", "would replace"),
        ("cells=t.csv", "would replace"),
        ("cells", "NAME=FILE"),
        ("cells=l.png", "PNG holds"),
        ("cells=l.tif --also cells=./l.tif", "would replace"),
        ("cells=none/l.tif", "none/l.tif"),
    ],
)
def test_a_wrong_further_output_leaves_nothing(vastpix, rng, also, message):
    tifffile.imwrite(vastpix.folder / "in.tif", blobs(rng, (30, 40)))
    assert (
        message
        in vastpix(f"run in.tif t.csv label name=cells measure --also {also}", 1 if "none" in also else 2).stderr
    )
    assert [each.name for each in vastpix.folder.iterdir()] == ["in.tif"]


@pytest.mark.parametrize("saving", [{"metadata": None}, {}, {"imagej": True, "metadata": {"axes": "ZYX"}}], ids=str)
def test_pages_are_a_volume_or_planes_as_the_user_says(vastpix, rng, saving):
    mask = blobs(rng, (6, 40, 50))
    tifffile.imwrite(vastpix.folder / "in.tif", mask, photometric="minisblack", **saving)
    assert "--axes zyx" in vastpix("run in.tif t.csv label measure", 2).stderr
    vastpix("run in.tif t.csv label name=l measure --axes zyx --also l=l.tif")
    assert np.array_equal(tifffile.imread(vastpix.folder / "l.tif"), labelled(mask))
    vastpix("run in.tif t.tsv label name=l measure --planes --also l=l.tif --memory 1M --threads 1")
    assert np.array_equal(tifffile.imread(vastpix.folder / "l.tif"), [labelled(each) for each in mask])
    table = pandas.read_csv(vastpix.folder / "t.tsv", sep="\t")
    assert table.groupby("n")["size"].sum().tolist() == (mask > 0).sum((1, 2)).tolist()


def test_a_stack_is_measured_in_its_unit(vastpix, rng):
    mask = blobs(rng, (2, 8, 30, 40))
    tifffile.imwrite(
        vastpix.folder / "in.tif",
        mask,
        imagej=True,
        resolution=(4, 4),
        metadata={"axes": "TZYX", "spacing": 2, "unit": "um"},
    )
    table = vastpix.read("in.tif", "label measure")
    assert set(table["t"]) == {0, 1}
    assert np.array_equal(table["volume"], table["size"] / 8)
    expected = [ndimage.distance_transform_edt(each, (2, 0.25, 0.25)) for each in mask]
    np.testing.assert_allclose(vastpix.read("in.tif", "distance"), expected, rtol=2e-7)


@pytest.mark.parametrize(("crs", "has_area"), [("EPSG:32633", True), ("EPSG:4326", False)])
def test_objects_lie_on_the_map(vastpix, rng, crs, has_area):
    mask, transform = blobs(rng, (40, 60)), rasterio.Affine(0.5, 0, 10, 0, -0.25, 50)
    mask[:3] = 9
    with rasterio.open(vastpix.folder / "in.tif", "w", "GTiff", 60, 40, 1, crs, transform, "uint8", 9) as file:
        file.write(mask, 1)
    table = vastpix.read("in.tif", "label name=l measure --also l=l.tif")
    np.testing.assert_allclose(
        [table["map_x"], table["map_y"]], [10 + (table["x"] + 0.5) / 2, 50 - (table["y"] + 0.5) / 4]
    )
    assert ("area" in table.dtype.names) == has_area
    assert not has_area or np.array_equal(table["area"], table["size"] / 8)
    with rasterio.open(vastpix.folder / "l.tif") as file:
        assert file.transform == transform
        assert np.array_equal(file.read_masks(1) == 0, mask == 9)
        assert np.array_equal(file.read(1), labelled(mask == 200))


def test_a_folder_gives_one_table(vastpix, rng):
    masks = {name: blobs(rng, (30, 40)) for name in ("=1+1.png", 'a,"b".png', "zé.png")}
    (vastpix.folder / "in").mkdir()
    for name, mask in masks.items():
        Image.fromarray(mask).save(vastpix.folder / "in" / name)
    vastpix("run in all.csv label name=l measure --also l=labels")
    rows = list(csv.DictReader((vastpix.folder / "all.csv").open()))
    names = [name for name, mask in masks.items() for _ in range(labelled(mask).max())]
    assert [row["file"] for row in rows] == [name.replace("=", "'=") for name in names]
    assert np.array_equal(tifffile.imread(vastpix.folder / "labels/zé.tif"), labelled(masks["zé.png"]))
    assert vastpix.read("in", "label measure")["file"].tolist() == names
    assert vastpix.read("in", "histogram")["200"].tolist() == [np.count_nonzero(each) for each in masks.values()]
    assert vastpix("run in - stats --format csv").stdout.startswith("file,count,")

    (vastpix.folder / "in/damaged.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    np.save(vastpix.folder / "in/signal.npy", np.ones(5))
    failed = vastpix("run in some.csv label measure", 1).stderr
    assert "damaged.png" in failed
    assert "signal.npy: its table has" in failed
    assert (vastpix.folder / "some.csv").read_text() == (vastpix.folder / "all.csv").read_text()
    shutil.copy(vastpix.folder / "all.csv", vastpix.folder / "in")
    assert "would replace" in vastpix("run in in/all.csv label measure", 2).stderr
