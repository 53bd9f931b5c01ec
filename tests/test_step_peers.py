"""Gradients, smoothing, morphology, regions and texture against OpenCV, SciPy, scikit-image and NumPy."""

import json

import cv2
import numpy as np
import pytest
from arrays import PADDING, assert_same, every_type, noise, stored
from numpy.testing import assert_allclose
from scipy import ndimage, signal
from skimage.data import astronaut, camera
from skimage.feature import local_binary_pattern

OPENCV_BORDERS = {
    "nearest": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "mirror": cv2.BORDER_REFLECT_101,
    "constant": cv2.BORDER_CONSTANT,
}
SIGNED = {"uint8": "int16", "uint16": "int32", "int16": "int32"}
every_border = pytest.mark.parametrize("border", PADDING)


def assert_near(actual, exact, dtype):
    """Within 1 for integers, and within rounding for floats."""
    assert actual.dtype == dtype
    if actual.dtype.kind == "f":
        assert_allclose(actual, exact, rtol=0, atol=32 * np.finfo(dtype).eps * abs(exact).max())
    else:
        assert abs(actual - stored(exact, dtype).astype(float)).max() <= 1


@every_type
@pytest.mark.parametrize(("name", "taps"), [("sobel", [1, 2, 1]), ("scharr", [3, 10, 3]), ("prewitt", [1, 1, 1])])
def test_gradients(vastpix, rng, dtype, name, taps):
    a = noise(rng, dtype).round()
    weights = np.outer(taps, [-1, 0, 1])
    x, y = (ndimage.correlate(a.astype(float), w, mode="mirror") for w in (weights, weights.T))
    assert_same(vastpix.filter(a, f"{name} norm=x border=mirror"), stored(x, SIGNED.get(dtype, dtype)))
    assert_same(vastpix.filter(a, f"{name} norm=y border=mirror"), stored(y, SIGNED.get(dtype, dtype)))
    assert_same(vastpix.filter(a, f"{name} norm=l1 border=mirror"), stored(abs(x) + abs(y), dtype))
    assert_same(vastpix.filter(a, f"{name} border=mirror type=f64"), np.sqrt(x * x + y * y))


def test_gradients_of_a_photograph_equal_opencv(vastpix):
    a = camera()
    x, y = (cv2.Sobel(a, cv2.CV_16S, dx, 1 - dx) for dx in (1, 0))
    assert_same(vastpix.filter(a, "sobel norm=x border=mirror"), x)
    assert_same(vastpix.filter(a, "sobel border=mirror"), stored(np.hypot(x.astype(float), y), "uint8"))
    assert_same(vastpix.filter(a, "scharr norm=y border=mirror"), cv2.Scharr(a, cv2.CV_16S, 0, 1))
    assert_same(vastpix.filter(a, "laplacian border=mirror"), cv2.Laplacian(a, cv2.CV_16S))


@every_border
def test_a_gaussian_of_up_to_13_samples_has_opencvs_bytes(vastpix, rng, border):
    sigmas = [0.1, 0.3, 0.5, 0.75, 1, 1.25, 2, 2.05, *rng.uniform(0.2, 2, 12).round(3)]
    for sigma in sigmas:
        a = noise(rng, "uint8", (61, 93, 3) if sigma < 1 else (61, 93))
        expected = cv2.GaussianBlur(a, (0, 0), sigma, borderType=OPENCV_BORDERS[border])
        assert_same(vastpix.filter(a, f"gaussian sigma={sigma} border={border}"), expected)
    for size in [(3, 3), (1, 7), (9, 1), (1, 1), (5, 13)]:
        expected = cv2.GaussianBlur(a, size, 1.7, borderType=OPENCV_BORDERS[border])
        assert_same(vastpix.filter(a, f"gaussian sigma=1.7 size={size[0]}x{size[1]} border={border}"), expected)


@every_type
@pytest.mark.parametrize(("sigma", "radius"), [(0.6, 2), (4, 12), (30, 90)])
def test_gaussian_is_near_scipys(vastpix, rng, dtype, sigma, radius):
    a = noise(rng, dtype)
    exact = ndimage.gaussian_filter(a.astype(float), sigma, mode="constant", cval=7, radius=radius)
    actual = vastpix.filter(a, f"gaussian sigma={sigma} border=constant value=7" + " type=i16" * (dtype == "uint8"))
    assert_near(actual, exact, "int16" if dtype == "uint8" else dtype)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("sigma", [2.5, 100, 3000, 170_000])
def test_a_wide_gaussian_of_integers_is_no_comb(vastpix, sigma, dtype):
    a = np.tile(np.array([0, 0, np.iinfo(dtype).max], dtype), 700)
    taps = np.exp(-0.5 * (np.arange(-round(3 * sigma), round(3 * sigma) + 1) / sigma) ** 2)
    exact = signal.fftconvolve(np.pad(a.astype(float), len(taps) // 2, "reflect"), taps / taps.sum(), "valid")
    assert abs(vastpix.filter(a, f"gaussian sigma={sigma} border=mirror") - exact).max() < 1


def test_the_smallest_weights_still_spread_an_infinity(vastpix):
    a = np.ones(41, "float32")
    a[20] = np.inf
    assert_allclose(vastpix.filter(a, "gaussian sigma=1 size=31"), ndimage.gaussian_filter(a, 1, radius=15), 1e-6)


@every_type
@every_border
def test_box(vastpix, rng, dtype, border):
    a = noise(rng, dtype)
    for width, height in [(3, 3), (6, 6), (1, 4), (40, 13)]:
        sums = ndimage.correlate(a.astype(float), np.ones((height, width)), mode=border)
        actual = vastpix.filter(a, f"box size={width}x{height} border={border}")
        if a.dtype.kind == "f":
            assert_near(actual, sums / (width * height), dtype)
        else:
            assert_same(actual, stored(sums / (width * height), dtype))


@every_border
@pytest.mark.parametrize(("sigma", "value_sigma"), [(0.5, 5), (3, 30), (5, 200)])
def test_bilateral_is_within_one_of_opencv(vastpix, border, sigma, value_sigma):
    a = camera()[100:300, 150:400].copy()
    expected = cv2.bilateralFilter(a, 0, value_sigma, sigma, borderType=OPENCV_BORDERS[border])
    actual = vastpix.filter(a, f"bilateral sigma={sigma} range={value_sigma} border={border}")
    assert_near(actual, expected, "uint8")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_bilateral_follows_its_formula(vastpix, rng, dtype):
    a = noise(rng, dtype)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(a.astype(float), 3, "edge"), (7, 7))
    squares = np.add.outer(np.arange(-3, 4) ** 2, np.arange(-3, 4) ** 2)
    weights = (squares <= 9) * np.exp(-squares / 8 - (windows - a[..., None, None]) ** 2 / (2 * 200**2))
    exact = (weights * windows).sum((2, 3)) / weights.sum((2, 3))
    assert_near(vastpix.filter(a, "bilateral sigma=2 range=200"), exact, dtype)


@every_type
@every_border
def test_convolve_equals_scipy(vastpix, rng, dtype, border):
    a = noise(rng, dtype)
    for kernel in [rng.integers(-3, 4, (4, 2)), rng.integers(-9, 9, (3, 5)) / 8, rng.standard_normal((9, 8))]:
        text = "/".join(",".join(map(str, row)) for row in kernel.tolist())
        exact = ndimage.convolve(a.astype(float), kernel, mode=border) * 0.3 + 5
        assert_same(
            vastpix.filter(a, f"convolve kernel={text} scale=0.3 offset=5 border={border}"), stored(exact, dtype)
        )


@every_border
@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("erode", ndimage.grey_erosion),
        ("dilate", ndimage.grey_dilation),
        ("open", ndimage.grey_opening),
        ("close", ndimage.grey_closing),
    ],
)
def test_morphology_equals_scipy(vastpix, rng, border, name, peer):
    y, x = np.ogrid[-5:6, -5:6]
    footprints = {f"size={w}x{h}": np.ones((h, w)) for w, h in [(3, 3), (2, 2), (4, 7), (30, 1), (12, 14)]}
    footprints |= {"size=11 shape=disk": x * x + y * y <= 25, "size=11 shape=cross": x * y == 0}
    for i, (words, footprint) in enumerate(footprints.items()):
        a = noise(rng, ("uint8", "int16", "float32")[i % 3])
        expected = peer(a, footprint=footprint, mode=border, cval=9)
        assert_same(vastpix.filter(a, f"{name} {words} border={border} value=9"), expected)


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize(("low", "high"), [(50, 150), (0, 20), (99.9, 100.1), (200, 30), (-4, 40000), (300, 900)])
def test_canny_has_opencvs_bytes(vastpix, rng, norm, low, high):
    few_values = rng.integers(0, 3, (90, 131), "uint8") * 40
    for a in (camera(), noise(rng, "uint8", (200, 301)), few_values, camera()[200:201], camera()[:, 200:202].copy()):
        expected = cv2.Canny(a, low, high, L2gradient=norm == "l2")
        for dtype in ("uint8", "float32"):
            assert_same(
                vastpix.filter(a.astype(dtype), f"canny low={low} high={high} norm={norm} --memory 300K --axes yx"),
                expected,
            )


@pytest.mark.parametrize("least", [2, 20, 5000])
def test_despeckle_agrees_with_scipys_labels(vastpix, rng, least):
    a = noise(rng, "int16", (400, 610)) * (rng.random((400, 610)) < 0.4)
    labels, _ = ndimage.label(a, np.ones((3, 3)))
    expected = a * (np.bincount(labels.ravel())[labels] >= least)
    for options in ("", "--memory 200K"):
        assert_same(vastpix.filter(a, f"despeckle min={least} {options}"), expected)


@pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")
@pytest.mark.parametrize("method", ["default", "ror", "uniform", "nri_uniform", "var"])
@pytest.mark.parametrize(("points", "radius"), [(8, 1), (4, 1), (5, 0.5), (12, 1.5), (16, 2), (24, 3)])
def test_lbp_circle_equals_scikit_image_without_ties(vastpix, rng, method, points, radius):
    a = rng.permutation(60000)[:3000].reshape(50, 60).astype("uint16") + 1
    expected = local_binary_pattern(a, points, radius, method)
    for dtype in ("uint16", "float64"):
        actual = vastpix.filter(a.astype(dtype), f"lbp_circle points={points} radius={radius} method={method}")
        assert_allclose(actual, expected, rtol=1e-9 if method == "var" else 0)


def test_lbp_circle_differs_from_scikit_image_only_by_setting_ties(vastpix):
    actual, theirs = vastpix.filter(camera(), "lbp_circle"), local_binary_pattern(camera(), 8, 1).astype("uint8")
    assert not (theirs & ~actual).any()
    assert (actual != theirs).mean() < 0.05


@pytest.mark.parametrize(
    ("words", "dtype"),
    [
        ("points=9", "uint16"),
        ("points=31", "int32"),
        ("points=32 method=ror", "float64"),
        ("points=32 method=uniform", "uint8"),
        ("points=16 method=nri_uniform", "uint8"),
        ("points=17 method=nri_uniform", "uint16"),
    ],
)
def test_lbp_codes_have_the_narrowest_type(vastpix, rng, words, dtype):
    assert vastpix.filter(noise(rng, "uint8"), f"lbp_circle {words}").dtype == dtype


def test_lbp_tables_of_scikit_image(vastpix, shared):
    cases = [case for case in json.loads((shared / "tables.json").read_text())["cases"] if case["op"] == "lbp"]
    assert len(cases) == 4
    for case in cases:
        words = "lbp_circle points={P} radius={R} method={method}".format(**case["parameters"])
        assert_same(vastpix.filter(np.array(case["input"], "uint8"), words), np.array(case["expected"], "uint8"))


@every_type
def test_histogram_equals_numpy(vastpix, rng, dtype):
    a = noise(rng, dtype, (37, 83, 2))
    whole = {"uint8": (0, 256), "uint16": (0, 65536)}.get(dtype, (float(a.min()), float(a.max())))
    bins = whole[1] if a.dtype.kind == "u" else 256
    expected = [np.histogram(a[..., c].astype(float), bins, whole)[0] for c in (0, 1)]
    assert_same(vastpix.filter(a, "histogram"), np.array(expected))
    cells = [a[y : y + 16, x : x + 30, c] for y in (0, 16, 32) for x in (0, 30, 60) for c in (0, 1)]
    expected = [np.histogram(cell.astype(float), 8, (-56, 200))[0] for cell in cells]
    assert_same(vastpix.filter(a, "histogram cell=30x16 bins=8 range=-56,200"), np.array(expected))


def test_texture_features_go_to_a_table(vastpix):
    cv2.imwrite(str(vastpix.folder / "in.png"), cv2.cvtColor(astronaut()[:100, :70], cv2.COLOR_RGB2BGRA))
    codes = vastpix.read("in.png", "gray lbp_circle method=uniform")
    cells = [codes[y : y + 16, x : x + 16] for y in range(0, 100, 16) for x in range(0, 70, 16)]
    done = vastpix("run in.png out.csv gray lbp_circle method=uniform histogram cell=16x16")
    assert not done.stderr
    table = np.loadtxt(vastpix.folder / "out.csv", "int64", delimiter=",")
    assert_same(table, np.array([np.bincount(cell.ravel(), minlength=10) for cell in cells]))
    assert vastpix.read("in.png", "histogram").shape == (3, 256)


@every_type
def test_normalize(vastpix, rng, dtype):
    a = noise(rng, dtype, (30, 40, 3)) // np.array([2, 3, 4], dtype)
    above, span = a.astype(float) - a.min(), float(a.max()) - float(a.min())
    assert_same(vastpix.filter(a, "normalize"), stored(above * 255 / span, "uint8"))
    assert_same(vastpix.filter(a, "normalize type=i16"), stored(above * 65535 / span - 32768, "int16"))
    assert_same(vastpix.filter(a, "normalize type=f32"), stored(above / span, "float32"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gaussian", "sigma= is missing"),
        ("convolve", "kernel= is missing"),
        ("gaussian sigma=-1", "sigma"),
        ("gaussian sigma=1 size=4", "must be odd"),
        ("gaussian sigma=1e300", "limit of 1023"),
        ("bilateral sigma=1 range=1 size=3x5", "must be square"),
        ("convolve kernel=1/3,1/3,1/3", "scale="),
        ("convolve kernel=1,,2", "finite numbers"),
        ("convolve kernel=1,nan", "finite numbers"),
        ("open size=4 shape=disk", "odd, square"),
        ("canny low=1", "high= is missing"),
        ("despeckle min=-1", "whole number"),
        ("lbp_circle points=33", "limit of 32"),
        ("lbp_circle radius=512", "limit of 511"),
        ("histogram median", "must be the last"),
        ("histogram range=5,5", "the lower first"),
        ("cast type=u16 histogram cell=8", "give bins="),
        ("lbp_circle points=17 histogram", "give bins="),
    ],
)
def test_wrong_calls_name_the_remedy(vastpix, words, message):
    vastpix("new in.npy width=8 height=8")
    assert message in vastpix(f"run in.npy out.npy {words}", status=2).stderr


@every_type
@every_border
def test_tophat_equals_scipy(vastpix, rng, dtype, border):
    a = noise(rng, dtype)
    y, x = np.ogrid[-3:4, -3:4]
    for text, footprint in (("size=6x3", np.ones((3, 6))), ("size=7 shape=disk", x * x + y * y <= 9)):
        for invert, peer in (("false", ndimage.white_tophat), ("true", ndimage.black_tophat)):
            exact = peer(a.astype(float), footprint=footprint, mode=border)
            pipeline = f"tophat {text} invert={invert} border={border}"
            assert_same(vastpix.filter(a, pipeline), stored(exact, dtype))
            assert_same(vastpix.filter(a, f"{pipeline} type=f64"), exact)


def test_a_blank_tophat_has_the_frame_of_its_opening(vastpix, rng):
    a = noise(rng, "uint8")
    expected = np.pad(vastpix.filter(a, "tophat size=4x3")[2:-2, 3:-3], ((2, 2), (3, 3)))
    assert_same(vastpix.filter(a, "tophat size=4x3 border=blank"), expected)
