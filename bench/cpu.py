"""Each step on one CPU core, beside memcpy and OpenCV, SciPy and others. Usage: python bench/cpu.py [WORD...]

Every result is checked against that of the portable kernels.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from unittest import mock

import cv2
import numpy
from jobs import (
    LBP_FORMULA,
    ROBERTS_FORMULA,
    Job,
    Peer,
    Run,
    Timing,
    chosen,
    moved_bytes,
    photograph,
    seconds_in_turns,
    wall_seconds,
)
from library import prepare
from scipy import ndimage
from skimage.feature import local_binary_pattern
from skimage.filters import threshold_otsu
from table import RATE_TITLES, Figure, Rival, print_header, print_rate, share

cv2.setNumThreads(1)
os.environ["VIPS_CONCURRENCY"] = "1"
IMAGE, SIGNAL = (8192, 8192), (1_440_000,)


def array_median(size: int) -> Peer:
    def prepare_median(a: Any, b: Any) -> Run:
        return lambda: ndimage.median_filter(a, size, output=b, mode="nearest")

    return Peer("SciPy", prepare_median)


def signal_median(size: int, of_peer: float) -> Job:
    return Job(f"median size={size}", "float32", SIGNAL, array_median(size), of_peer=of_peer)


def opencv_median(size: int) -> Peer:
    return Peer("OpenCV", lambda a, b: lambda: cv2.medianBlur(a, size, b))


def in_opencv(function: Callable[[Any, Any], object]) -> Peer:
    """`function` takes the input and an array for the output."""
    return Peer("OpenCV", lambda a, b: lambda: function(a, b))


def opencv_dilate(size: int, shape: int = cv2.MORPH_RECT) -> Peer:
    return in_opencv(lambda a, b: cv2.dilate(a, cv2.getStructuringElement(shape, (size, size)), b))


def opencv_gaussian(sigma: int) -> Peer:
    return in_opencv(lambda a, b: cv2.GaussianBlur(a, (6 * sigma + 1,) * 2, sigma, b))


def numpy_roberts(a: Any, b: Any) -> Run:
    def run() -> None:
        wide = a.astype("int16")
        strength = abs(wide[:-1, :-1] - wide[1:, 1:]) + abs(wide[1:, :-1] - wide[:-1, 1:])
        numpy.minimum(strength, 255, out=b[:-1, :-1], casting="unsafe")

    return run


def opencv_sobel(a: Any, b: Any) -> None:
    x, y = (cv2.convertScaleAbs(cv2.Sobel(a, cv2.CV_16S, dx, 1 - dx)) for dx in (1, 0))
    cv2.add(x, y, b)


def opencv_roberts(a: Any, _: Any) -> None:
    cv2.add(cv2.absdiff(a[:-1, :-1], a[1:, 1:]), cv2.absdiff(a[1:, :-1], a[:-1, 1:]))


def opencv_box(size: int) -> Peer:
    return in_opencv(lambda a, b: cv2.blur(a, (size, size), b))


def in_libvips(operation: str, *parameters: float) -> Peer:
    def prepare_operation(a: Any, _: Any) -> Run:
        import pyvips

        pyvips.cache_set_max(0)
        return lambda: getattr(pyvips.Image.new_from_array(a), operation)(*parameters).write_to_memory()

    return Peer("libvips", prepare_operation)


def wide_median(size: int, dtype: str, of_peer: float) -> Job:
    libvips = (in_libvips("median", size), None)
    return Job(f"median size={size}", dtype, (768, 768), array_median(size), of_peer=of_peer, second_peer=libvips)


def built_in(text: str) -> Peer:
    return Peer(f"our {text}", lambda a, _: prepare(text, a, None, "cpu", threads=1)[0])


CANNY = Job("canny low=50 high=150", "uint8", IMAGE, in_opencv(lambda a, b: cv2.Canny(a, 50, 150, b)), of_peer=1.5)
SKIMAGE_LBP = Peer("scikit-image", lambda a, _: lambda: local_binary_pattern(a, 8, 1, "uniform"))
OPENCV_BILATERAL = in_opencv(lambda a, b: cv2.bilateralFilter(a, 9, 30, 3, b))
OPENCV_CONVOLVE = in_opencv(lambda a, b: cv2.filter2D(a, -1, numpy.outer([1, 2, 1], [1, 2, 1]) / 16, b))
OPENCV_OTSU = Peer("OpenCV", lambda a, b: lambda: cv2.threshold(a, 0, 255, cv2.THRESH_OTSU, b))
SKIMAGE_OTSU = Peer("scikit-image", lambda a, _: lambda: a > threshold_otsu(a))
OPENCV_HISTOGRAM = in_opencv(lambda a, _: cv2.calcHist([a], [0], None, [65536], [0, 65536]))
OPENCV_GRAY = Peer(
    "OpenCV", lambda a, b: lambda: cv2.cvtColor(a, cv2.COLOR_RGB2GRAY, b.reshape(-1, IMAGE[1])[: IMAGE[0]])
)
OPENCV_TOPHAT = in_opencv(lambda a, b: cv2.morphologyEx(a, cv2.MORPH_TOPHAT, numpy.ones((31, 31), "uint8"), b))
BUILT_IN_ROBERTS = (built_in("roberts norm=l1"), 0.25)
JOBS = [
    *(Job(text, "uint8", IMAGE, of_copy=0.5) for text in ("subtract other=b", "lbp", "fsdwt")),
    Job("roberts norm=l1", "uint8", IMAGE, in_opencv(opencv_roberts), of_copy=0.5),
    Job("sobel norm=l1", "uint8", IMAGE, in_opencv(opencv_sobel), of_copy=0.4),
    *(
        Job(text, "uint8", IMAGE)
        for text in ("roberts norm=l2", "threshold level=80", "cast type=f32", "wavelet_edges")
    ),
    Job("ifsdwt", "int16", IMAGE),
    Job("gray", "uint8", (*IMAGE, 3), OPENCV_GRAY),
    Job("threshold level=otsu", "uint8", IMAGE, OPENCV_OTSU, of_peer=1),
    Job("threshold level=otsu", "uint16", IMAGE, OPENCV_OTSU, of_peer=1.2, photograph=True),
    Job("threshold level=otsu", "float32", IMAGE, SKIMAGE_OTSU, photograph=True),
    *(
        Job(text, dtype, IMAGE, of_copy=0.25, photograph=True)
        for text in ("wavelet_edges", "lbp_circle method=uniform")
        for dtype in ("uint16", "float32")
    ),
    *(
        Job("median size=3", dtype, IMAGE, opencv_median(3), of_peer=target)
        for dtype, target in (("uint8", 1), ("uint16", 1), ("float32", 1.2))
    ),
    *(signal_median(size, 15) for size in (3, 4, 5, 7, 9, 15, 31, 47, 62, 63)),
    signal_median(101, 5),
    *(signal_median(size, 3) for size in (1001, 10001)),
    *(Job("median size=5", dtype, IMAGE, opencv_median(5), of_peer=1) for dtype in ("uint8", "uint16", "float32")),
    *(
        Job(f"median size={size}", "uint8", (2048, 2048), opencv_median(size), of_peer=target)
        for size, target in ((7, 12), (15, 2), (51, 1))
    ),
    *(wide_median(size, dtype, target) for dtype in ("uint16", "float32") for size, target in ((7, 50), (15, 30))),
    *(Job(f"median size={size}", "uint16", (2048, 2048)) for size in (31, 101)),
    Job("gaussian sigma=2", "uint8", IMAGE, opencv_gaussian(2), of_peer=1.5),
    Job("gaussian sigma=10", "uint8", IMAGE, opencv_gaussian(10)),
    *(
        Job(f"gaussian sigma={sigma}", dtype, IMAGE, opencv_gaussian(sigma))
        for dtype in ("uint16", "float32")
        for sigma in (2, 10)
    ),
    *(
        Job(f"box size={size}", dtype, IMAGE, opencv_box(size), of_peer=1.2)
        for dtype in ("uint8", "float32")
        for size in (5, 101)
    ),
    *(Job(f"box size={size}", "uint16", IMAGE, opencv_box(size)) for size in (5, 101)),
    Job("box size=301", "float32", IMAGE, opencv_box(301)),
    Job("convolve kernel=1,2,1/2,4,2/1,2,1 scale=0.0625", "uint8", IMAGE, OPENCV_CONVOLVE),
    Job("bilateral sigma=3 range=30", "uint8", (2048, 2048), OPENCV_BILATERAL, of_peer=1.2, photograph=True),
    Job("bilateral sigma=3 range=30", "float32", (2048, 2048), OPENCV_BILATERAL),
    Job("dilate size=5", "uint8", IMAGE, opencv_dilate(5), of_peer=1),
    Job("dilate size=101", "uint8", IMAGE, opencv_dilate(101)),
    *(
        Job(f"dilate size={size}", dtype, IMAGE, opencv_dilate(size))
        for dtype in ("uint16", "float32")
        for size in (5, 51)
    ),
    Job("dilate size=31 shape=disk", "uint8", IMAGE, opencv_dilate(31, cv2.MORPH_ELLIPSE)),
    CANNY,
    replace(CANNY, photograph=True),
    Job("threshold level=150 despeckle min=20", "uint8", IMAGE),
    Job("threshold level=150 despeckle min=20", "uint8", IMAGE, photograph=True),
    Job("lbp_circle method=uniform", "uint8", IMAGE, SKIMAGE_LBP, of_peer=100),
    Job("lbp_circle points=16 radius=2", "uint8", IMAGE),
    Job("normalize", "uint16", IMAGE),
    Job("tophat size=31", "uint8", IMAGE, OPENCV_TOPHAT),
    Job(ROBERTS_FORMULA, "uint8", IMAGE, Peer("NumPy", numpy_roberts), of_peer=4, second_peer=BUILT_IN_ROBERTS),
    Job(LBP_FORMULA, "uint8", IMAGE, built_in("lbp")),
    *(
        Job(text, "uint8", IMAGE, photograph=True)
        for text in ("histogram", "lbp_circle method=uniform histogram cell=16")
    ),
    Job("histogram", "uint16", IMAGE, OPENCV_HISTOGRAM, photograph=True),
]


def noise(job: Job, seed: int = 1) -> Any:
    if job.photograph:
        return photograph(job)
    generator = numpy.random.default_rng(seed)
    if job.dtype.startswith("float"):
        return generator.random(job.shape).astype(job.dtype)
    return generator.integers(0, 256 if job.dtype == "uint8" else 4096, job.shape, numpy.dtype(job.dtype))


def copy_of(moved_bytes: int) -> Run:
    source = noise(Job("", "uint8", (moved_bytes // 2,)), 0)
    target = source.copy()
    return lambda: numpy.copyto(target, source)


def copy_bandwidth() -> float:
    return 2**28 / wall_seconds(copy_of(2**28))


def check(job: Job, a: Any, b: Any, *outputs: Any) -> None:
    portable, expected = prepare(job.pipeline, a, b, "cpu")
    with mock.patch.dict(os.environ, VASTPIX_ISA="portable", VASTPIX_MEDIAN="auto"):
        portable()
    if not all(numpy.array_equal(output, expected) for output in outputs):
        sys.exit(f"{job.pipeline} on {job.data}: the instruction sets differ")


def time_job(job: Job) -> Timing:
    a, b = noise(job, 1), noise(job, 2)
    run, output = prepare(job.pipeline, a, b, "cpu", threads=1)
    seconds = wall_seconds(run)
    check(job, a, b, output)
    return Timing(job, a, b, output, seconds)


def measure(job: Job) -> None:
    a, b = noise(job, 1), noise(job, 2)
    (on_one, output), (on_all, shared_output) = (prepare(job.pipeline, a, b, "cpu", threads) for threads in (1, 0))
    peers = [peer.prepare(a, b) for peer, _ in job.peers]
    one, shared, copy, *others = seconds_in_turns([on_one, on_all, copy_of(moved_bytes(job, a, output)), *peers])
    check(job, a, b, output, shared_output)
    samples = Timing(job, a, b, output, one).samples
    rivals = [
        Rival(peer.name, samples / seconds, target) for (peer, target), seconds in zip(job.peers, others, strict=True)
    ]
    print_rate(
        job.label,
        job.data,
        Figure(samples / one),
        share(copy / one, job.of_copy),
        rivals,
        Figure(one / shared, style="{:.1f}"),
    )


def main() -> None:
    print_header(*RATE_TITLES, f"gain on {len(os.sched_getaffinity(0))} cores")
    for job in chosen(JOBS, sys.argv[1:]):
        measure(job)


if __name__ == "__main__":
    main()
