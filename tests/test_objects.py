"""The steps on objects against SciPy, scikit-image and plain readings of their definitions."""

import heapq
from itertools import product

import numpy as np
import pytest
import vastpix as vp
import xarray
from scipy import ndimage
from skimage import data, filters, measure, morphology

SHAPES = [(90, 130), (14, 30, 41), (700,)]
shapes = pytest.mark.parametrize("shape", SHAPES, ids=str)
connectivities = pytest.mark.parametrize("connectivity", ["full", "faces"])


def field(rng, shape, sigma=1.5):
    smooth = ndimage.gaussian_filter(rng.standard_normal(shape), sigma)
    return smooth / smooth.std()


def run(text, array, **keywords):
    return vp.Pipeline(text)(array, axes=keywords.pop("axes", "zyx"[-array.ndim :]), **keywords)


def neighbours(rank, connectivity):
    return ndimage.generate_binary_structure(rank, rank if connectivity == "full" else 1)


@shapes
@connectivities
def test_regions_equal_scipys(rng, shape, connectivity):
    structure = neighbours(len(shape), connectivity)
    for mask in (field(rng, shape) > 0.2, rng.random(shape) < 0.45, rng.random(shape) < 0.8):
        labels = ndimage.label(mask, structure)[0]
        assert np.array_equal(run(f"label connectivity={connectivity}", mask), labels)
        filled = run(f"fill_holes connectivity={connectivity}", mask)
        assert filled.dtype == bool
        assert np.array_equal(filled, ndimage.binary_fill_holes(mask, structure))
        sizes = np.bincount(labels.ravel())[labels]
        inner = np.zeros(shape, bool)
        inner[(slice(1, -1),) * len(shape)] = True
        kept = mask & (sizes >= 2) & (sizes <= 30) & ~np.isin(labels, labels[~inner])
        assert np.array_equal(run(f"despeckle min=2 max=30 edge=drop connectivity={connectivity}", mask), kept)
    classes = rng.integers(0, 4, shape, "u2")
    expected = measure.label(classes, connectivity=len(shape) if connectivity == "full" else 1)
    assert np.array_equal(run(f"label by=value connectivity={connectivity}", classes), expected)


def test_scipys_label_vectors(shared):
    inputs, structures, results = (
        np.loadtxt(shared / f"files/labels/label_{each}.txt") for each in ("inputs", "strels", "results")
    )
    compared = 0
    for (image, structure), result in zip(
        product(inputs.reshape(-1, 7, 7), structures.reshape(-1, 3, 3)), results.reshape(-1, 7, 7), strict=True
    ):
        for connectivity in ("full", "faces"):
            if np.array_equal(structure, neighbours(2, connectivity)):
                assert np.array_equal(vp.label(image, connectivity=connectivity), result)
                compared += 1
    assert compared


@shapes
def test_distances_equal_scipys(rng, shape):
    spacing = (2.5, 0.4, 1.1)[-len(shape) :]
    for mask in (field(rng, shape, 3) > -0.7, rng.random(shape) > 0.004):
        expected = ndimage.distance_transform_edt(mask).astype("f4")
        assert np.array_equal(run("distance", mask), expected)
        assert np.array_equal(run("distance max=3.5", mask), expected.clip(0, 3.5))
        spaced = vp.distance(mask, spacing=spacing, axes="zyx"[-len(shape) :])
        np.testing.assert_allclose(spaced, ndimage.distance_transform_edt(mask, spacing), rtol=2e-7)


@shapes
@connectivities
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_reconstruction_and_maxima_equal_scikit_images(rng, shape, connectivity, dtype):
    structure = neighbours(len(shape), connectivity)
    ceiling, start = ((20 + 4 * field(rng, shape)).clip(0).astype(dtype) for _ in range(2))
    expected = morphology.reconstruction(np.minimum(start, ceiling), ceiling, footprint=structure)
    assert np.array_equal(run(f"reconstruct other=b connectivity={connectivity}", start, b=ceiling), expected)
    for h in (0, 3):
        lowered = ceiling - np.array(h, np.result_type(dtype, "f4"))
        peaks = morphology.local_maxima(morphology.reconstruction(lowered, ceiling, footprint=structure), structure)
        assert np.array_equal(run(f"maxima h={h} connectivity={connectivity}", ceiling) > 0, peaks)


def flooded(heights, seeds, mask, structure):
    """A sample's key is the least that a neighbour offers, and its label is that of the neighbour with the least."""
    offsets = [each for each in np.argwhere(structure) - 1 if each.any()]

    def around(place):
        near = (tuple(place + each) for each in offsets)
        return [each for each in near if all(0 <= i < n for i, n in zip(each, mask.shape, strict=True)) and mask[each]]

    labels, keys = seeds * mask, {}
    queue = [((heights[tuple(each)], 0), tuple(each)) for each in np.argwhere(labels)]
    heapq.heapify(queue)
    while queue:
        key, place = heapq.heappop(queue)
        if place in keys:
            continue
        keys[place] = key
        if not labels[place]:
            labels[place] = labels[min((keys[each], each) for each in around(place) if each in keys)[1]]
        for each in around(place):
            if not labels[each]:
                heapq.heappush(queue, ((heights[each], 0) if heights[each] > key[0] else (key[0], key[1] + 1), each))
    return labels


@pytest.mark.parametrize("shape", [(40, 70), (7, 12, 15), (300,)], ids=str)
@connectivities
@pytest.mark.parametrize("dtype", ["i2", "f4"])
def test_the_watershed_is_a_priority_queues(rng, shape, connectivity, dtype):
    heights, mask = (2 * field(rng, shape)).astype(dtype), field(rng, shape) > -1
    seeds = (rng.random(shape) < 0.01) * rng.integers(1, 2**31, shape)
    got = vp.watershed(heights, seeds, mask=mask, connectivity=connectivity, axes="zyx"[-len(shape) :])
    assert np.array_equal(got, flooded(heights, seeds, mask, neighbours(len(shape), connectivity)))


@pytest.mark.parametrize("shape", [(50, 70), (9, 16, 18)], ids=str)
def test_separate_is_the_watershed_of_distances(rng, shape):
    mask, structure = field(rng, shape, 2) > 0, neighbours(len(shape), "full")
    distances = run("distance", mask)
    got = run("separate h=0", mask)
    assert np.array_equal(got, flooded(-distances, run("maxima label", distances), mask, structure))
    assert np.array_equal(run("separate h=100", mask) > 0, mask)


def test_every_column_agrees_with_scikit_image(rng):
    labels = ndimage.label(field(rng, (120, 170), 2.5) > 0.3)[0] * 7
    values = rng.normal(5, 2, (*labels.shape, 2))
    got = vp.measure(labels, other=values)
    names = {
        "label": "label",
        "size": "num_pixels",
        "y": "centroid-0",
        "x": "centroid-1",
        "y_min": "bbox-0",
        "x_min": "bbox-1",
    }
    names |= {"major": "axis_major_length", "minor": "axis_minor_length", "perimeter": "perimeter_crofton"}
    names |= {f"{each}_{c + 1}": f"intensity_{each}-{c}" for each in ("mean", "std", "min", "max") for c in range(2)}
    wanted = {each.partition("-")[0] for each in names.values()} | {"orientation"}
    peer = measure.regionprops_table(labels, values, properties=wanted)
    for mine, its in names.items():
        np.testing.assert_allclose(got[mine], peer[its], rtol=1e-9, atol=1e-6, err_msg=mine)
    is_long = got["major"] > got["minor"] + 1e-6
    np.testing.assert_allclose(np.cos(2 * (got["angle"] - peer["orientation"]))[is_long], 1)
    assert np.array_equal([got["y_max"] + 1, got["x_max"] + 1], [peer["bbox-2"], peer["bbox-3"]])
    assert np.array_equal(
        got["edge"],
        ~np.isin(got["label"], labels[1:-1, 1:-1])
        | np.isin(got["label"], [*labels[[0, -1]].ravel(), *labels[:, [0, -1]].ravel()]),
    )
    np.testing.assert_allclose(got["sum_2"], ndimage.sum_labels(values[..., 1], labels, got["label"]))
    assert (got["label"].dtype, got["x"].dtype) == ("i8", "f8")


def test_a_batch_gives_one_table_in_its_spacing(rng):
    masks = field(rng, (3, 2, 6, 20, 25)) > 0.8
    coordinates = {
        name: (name, np.arange(n) * step, {"units": unit})
        for name, n, step, unit in (("z", 6, 500.0, "nm"), ("y", 20, 0.2, "um"), ("x", 25, 0.2, "um"))
    }
    got = vp.Pipeline("label measure")(xarray.DataArray(masks, coordinates, tuple("tnzyx")))
    assert list(got)[:4] == ["t", "n", "label", "size"]
    np.testing.assert_allclose(got["volume"], got["size"] * 0.02)
    for t, n in np.ndindex(3, 2):
        sizes = np.bincount(ndimage.label(masks[t, n], np.ones((3, 3, 3)))[0].ravel())[1:]
        assert np.array_equal(got["size"][(got["t"] == t) & (got["n"] == n)], sizes)
    tight = run("label measure", masks, axes="tnzyx", memory=2**19, threads=1)
    assert all(np.array_equal(tight[name], got[name]) for name in tight)


def test_without_a_zero_every_distance_is_infinite():
    for shape in ((3, 4, 5), (2, 300, 300), (2, 70000)):
        assert np.isposinf(run("distance", np.ones(shape, bool))).all()


def test_no_objects_give_no_rows():
    for shape in ((5, 6), (0, 6)):
        table = vp.measure(np.zeros(shape, "i4"), properties=["size", "x"])
        assert {name: each.shape for name, each in table.items()} == dict.fromkeys(("label", "size", "x"), (0,))


@pytest.mark.parametrize(
    ("text", "values", "message"),
    [
        ("measure", np.ones((2, 2), "u1"), "put label before it"),
        ("measure", np.array([[1, 2.5]]), "whole numbers"),
        ("measure", np.array([[1, -2]]), "whole numbers"),
        ("watershed other=input", np.array([[1, 2.5]]), "a fraction"),
        ("measure properties=centroid", np.ones((2, 2)), "did you mean 'x'"),
        ("measure properties=area", np.ones((2, 2)), "spacing"),
        ("local_threshold method=sauvola", np.ones((2, 2)), "r="),
        ("normalize low=60 high=40", np.ones((2, 2)), "below"),
        *(
            (name, np.ones(2), ours)
            for name, ours in [
                ("regionprops", "measure"),
                ("edt", "distance"),
                ("imfill", "fill_holes"),
                ("bwlabel", "'label'"),
            ]
        ),
    ],
)
def test_mistakes_name_their_remedy(text, values, message):
    with pytest.raises(ValueError, match=message):
        run(text, values)


def test_missing_samples_are_in_no_object():
    row = np.array([[5, 5, 9, 5, 0, 5]], "u2")
    assert run("label", row, nodata=9).tolist() == [[1, 1, None, 2, 0, 3]]
    table = run("expr code=a*0+1 type=i32 measure other=input", row, nodata=9)
    assert (table["size"], table["mean"]) == (5, 4)
    assert vp.measure(np.ones((1, 6), "i4"), other=np.ma.masked_equal(row, 9))["max"] == 5


@pytest.mark.parametrize("method", ["li", "triangle", "yen", "mean"])
@pytest.mark.parametrize("picture", ["camera", "coins", "text", "moon"])
def test_levels_agree_with_scikit_image(rng, method, picture):
    image = getattr(data, picture)()
    noisy = image * np.uint16(90) + rng.integers(0, 90, image.shape, "u2")
    for samples, slack in ((image, 0), (noisy, 1), (noisy / np.float32(7) - 900, np.ptp(noisy) / 7 / 256)):
        level, mask = getattr(filters, f"threshold_{method}")(samples), vp.threshold(samples, method, type=bool)
        assert mask.dtype == bool
        assert mask[samples > level + slack].all()
        assert not mask[samples <= level - slack].any()


@pytest.mark.parametrize("level", ["mean", "li", "p60"])
def test_infinities_move_no_level(level):
    assert vp.threshold(np.array([-np.inf, 0, 1, 2, 10, np.inf]), level)[[1, 4, 5]].tolist() == [0, 255, 255]


def test_sauvolas_variance_survives_a_high_baseline(rng):
    samples = rng.integers(60000, 60020, (60, 60), "u2")
    masks = [vp.local_threshold(samples.astype(each), 5, method="sauvola", r=5) for each in ("u2", "f4")]
    assert np.array_equal(*masks)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "f4", "f8"])
def test_percentiles_equal_numpys(rng, dtype):
    samples = (rng.random((70, 90, 2)) * (250 if dtype == "u1" else 3e4) - (dtype[0] != "u") * 1e4).astype(dtype)
    for percent in (0, 0.5, 50, 99.5, 100):
        assert np.array_equal(
            vp.threshold(samples, f"p{percent}") > 0, samples > np.percentile(samples.astype("f8"), percent, (0, 1))
        )
    low, high = np.percentile(samples.astype("f8"), [2, 99.8])
    assert np.array_equal(vp.normalize(samples, "f64", low=2, high=99.8), ((samples - low) / (high - low)).clip(0, 1))


@pytest.mark.parametrize("method", ["mean", "gaussian", "median", "sauvola"])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f8"])
def test_local_levels_agree_with_scikit_image(method, dtype):
    page = data.page().astype(dtype)
    level = (
        filters.threshold_sauvola(page, 15, 0.3, 127.5) - 4
        if method == "sauvola"
        else filters.threshold_local(page, 15, method, 4)
    )
    mask = vp.local_threshold(page, 15, method=method, offset=4, k=0.3, r=None if dtype == "u1" else 127.5)
    is_clear = abs(page - level) > 1e-6
    assert np.array_equal(mask[is_clear] > 0, (page > level)[is_clear])
    assert not vp.local_threshold(np.full((40, 40), 77.7).astype(dtype), 9, method=method, k=0, r=1).any()


@pytest.mark.parametrize(
    ("shape", "chunks"), [((61, 83), (13, 20)), ((61, 83), (61, 9)), ((11, 25, 30), (4, 9, 16))], ids=str
)
@pytest.mark.parametrize(
    "text",
    [
        "label",
        "fill_holes",
        "despeckle min=3 max=90 edge=drop",
        "distance",
        "separate",
        "erode reconstruct other=input",
        "maxima h=1",
        "label measure other=input",
        "separate measure",
        "threshold level=p70",
        "threshold level=li",
        "normalize low=60 high=99",
    ],
)
def test_dask_gives_the_same_bytes(rng, shape, chunks, text):
    import dask.array

    samples = (field(rng, shape) * 6).clip(0).astype("u2")
    expected, (got,) = run(text, samples), dask.compute(run(text, dask.array.from_array(samples, chunks)))
    if not isinstance(expected, dict):
        expected, got = {"": expected}, {"": got}
    assert {name: each.tobytes() for name, each in got.items()} == {
        name: each.tobytes() for name, each in expected.items()
    }


def test_no_dask_task_holds_all_seams(rng, monkeypatch):
    import dask.array
    from vastpix._parts import Job

    held, joined = [], Job.join
    monkeypatch.setattr(
        Job, "join", lambda job, phase, *parts: held.append(sum(map(len, parts))) or joined(job, phase, *parts)
    )
    mask = rng.random((512, 512)) < 0.4
    vp.label(dask.array.from_array(mask, 32)).compute(scheduler="sync")
    assert max(held) < 1.1 * 16 * min(held)  # a side has 16 chunks, and there are 256
