"""Trailing windows, hampel, discs, and Pipeline.stream(), against pandas, NumPy and SciPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import vastpix as vp
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage.morphology import ball, disk


def spiky(rng, length=700, gaps=False):
    a = np.sin(np.arange(length) / 20) + rng.normal(0, 0.1, length) + 5 * (rng.random(length) < 0.05)
    if gaps:
        a[(rng.random(length) < 0.2) | (np.arange(length) // 50 == 3)] = np.nan
    return a


@pytest.mark.parametrize("size", [1, 2, 5, 8, 31, 1001])
@pytest.mark.parametrize("gaps", [False, True])
def test_trailing_windows_are_those_of_pandas(rng, size, gaps):
    a = spiky(rng, gaps=gaps)
    rolling = pd.Series(a).rolling(size, min_periods=1)
    how = {"size": size, "align": "trailing", "border": "shrink", "nan": "omit"}
    assert_array_equal(vp.median(a, **how), rolling.median())
    assert_array_equal(vp.erode(a, **how), rolling.min())
    assert_array_equal(vp.dilate(a, **how), rolling.max())
    np.testing.assert_allclose(vp.box(a, **how), rolling.mean(), rtol=0, atol=1e-12)


def plain_hampel(a, before, after, k):
    result = a.copy()
    for place in np.ndindex(a.shape):
        window = a[tuple(slice(max(i - before, 0), i + after + 1) for i in place)].astype("f8")
        median = np.median(window)
        if abs(a[place] - median) > k * 1.4826 * np.median(abs(window - median)):
            result[place] = np.round(median) if a.dtype.kind != "f" else median
    return result


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
def test_hampel_is_its_definition(rng, dtype):
    a = (20 * spiky(rng) + 60).astype(dtype)
    assert_array_equal(vp.hampel(a), expected := plain_hampel(a, 3, 3, 3))
    assert (expected != a).sum() > 20
    assert_array_equal(vp.hampel(a, size=10, k=2, align="trailing"), plain_hampel(a, 9, 0, 2))
    assert_array_equal(vp.hampel(a.reshape(20, 35), size=5), plain_hampel(a.reshape(20, 35), 2, 2, 3))


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("radius", [1, 2, 3, 7, 15])
def test_discs_are_scipys_footprints(rng, dtype, radius):
    a, size = (rng.random((60, 90)) * 250).astype(dtype), 2 * radius + 1
    assert_array_equal(
        vp.median(a, size=size, shape="disk", border="reflect"), ndimage.median_filter(a, footprint=disk(radius))
    )
    if radius < 4:
        a = a.reshape(10, 18, 30)
        assert_array_equal(
            vp.median(a, size=size, shape="disk", border="reflect", axes="zyx"),
            ndimage.median_filter(a, footprint=ball(radius)),
        )


@pytest.mark.parametrize(
    ("steps", "delay"),
    [
        ("hampel", 3),
        ("hampel size=8 align=trailing", 0),
        ("median size=31 align=trailing border=shrink", 0),
        ("box size=4 align=trailing border=nearest erode size=5", 2),
        ("threshold level=1 type=bool", 0),
    ],
)
@pytest.mark.parametrize("shape", [(700,), (350, 2)])
def test_a_stream_gives_each_result_as_soon_as_it_is_known(rng, steps, delay, shape):
    a, pipeline = spiky(rng).reshape(shape), vp.Pipeline(steps)
    stream, pieces = pipeline.stream(), []
    ends = np.sort(rng.integers(10, len(a), 60))
    for piece, end in zip(np.split(a, ends), [*ends, len(a)], strict=True):
        pieces.append(stream.push(piece))
        assert sum(map(len, pieces)) == end - delay
    assert_array_equal(np.concatenate([*pieces, stream.finish()]), pipeline(a, axes="xc"[: a.ndim]), strict=True)
    with pytest.raises(ValueError, match="has finished"):
        stream.push(a)


def test_a_stream_takes_single_numbers_and_survives_a_wrong_push():
    stream = vp.Pipeline("median size=3 align=trailing border=shrink").stream()
    assert [stream.push(value).tolist() for value in (1.0, 9.0, 2.0)] == [[1], [5], [2]]
    with pytest.raises(ValueError, match="keep them alike"):
        stream.push(np.zeros(3, "u1"))
    assert stream.push([3.0]).tolist() == [3]
    assert vp.Pipeline("median").stream().finish().size == 0


@pytest.mark.parametrize(
    "steps", ["threshold", "normalize", "stats", "label", "resize scale=2", "crop x=2:9", "expr code=a/width"]
)
def test_a_stream_refuses_what_needs_its_end(steps):
    with pytest.raises(ValueError, match=f"{steps.split()[0]} needs the whole signal"):
        vp.Pipeline(f"median {steps}").stream().push(np.zeros(20))


def test_repeated_calls_follow_whatever_changes(rng):
    steps = "gaussian sigma=1 subtract other=b type=f32 normalize"
    pipeline, frames = vp.Pipeline(steps), rng.integers(0, 99, (6, 40, 50), "u1")

    def check(case):
        a, b, keywords = case
        assert_array_equal(pipeline(a, b=b, **keywords), vp.Pipeline(steps)(a, b=b, **keywords), strict=True)

    cases = [(frame, frames[0], {}) for frame in frames] + [(frame[::-1], frames[1], {}) for frame in frames]
    cases += [(frame, frames[2].astype("u2"), {}) for frame in frames] + [
        (frame, frames[3], {"nodata": 7}) for frame in frames
    ]
    list(map(check, cases))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, cases * 4))


def test_repeated_calls_give_results_of_each_input_s_own_form(rng):
    pipeline, a = vp.Pipeline("project"), rng.integers(1, 99, (4, 5, 6), "u1")
    cases = [(a, "zyx"), (a.astype("f4"), "zyx"), (a[:, :3], "zyx"), (a, "yzx"), (np.ma.masked_less(a, 90), "zyx")]
    for given, axes in (case for case in cases * 2 for _ in range(3)):
        result, expected = pipeline(given, axes=axes), given.max(axes.index("z"))
        assert type(result) is type(expected)
        assert_array_equal(np.ma.filled(result, 0), np.ma.filled(expected, 0), strict=True)


def test_repeated_calls_heed_the_environment(monkeypatch):
    pipeline, a = vp.Pipeline("median"), np.zeros((9, 9))
    for _ in range(3):
        pipeline(a)
    monkeypatch.setenv("VASTPIX_DEVICE", "abacus")
    with pytest.raises(ValueError, match="'abacus' is unknown"):
        pipeline(a)
