"""Volumes and batches on the GPU beside CuPy, or on one core beside DIPlib and SciPy.

Usage: python bench/volumes.py cpu|gpu [WORD...]. Results are checked against the CPU's, or the portable kernels'.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any
from unittest import mock

import numpy
from jobs import Run, wall_seconds
from library import vastpix
from table import RATE_TITLES, Figure, Rival, print_header, print_rate, share

ON_GPU = sys.argv[1:2] == ["gpu"]
if ON_GPU:
    import cupy as xp
    from cupyx.scipy import ndimage
    from gpu import copy_bandwidth, gpu_seconds
else:
    from scipy import ndimage

    xp = numpy

CUBE = (512,) * 3 if ON_GPU else (256,) * 3
BALL = numpy.square(numpy.indices((7, 7, 7)) - 3).sum(0) <= 9
GEOMETRY = [f"project method={method}" for method in ("mean", "std", "median")]
GEOMETRY += [
    "project along=x",
    "resize scale=0.5",
    "resize scale=0.5x0.5x1",
    "resize scale=0.7",
    "resize scale=1.5x1.5x1",
]


@dataclass(frozen=True)
class Row:
    """`peer` is timed on the first `planes` only, if it would take long."""

    pipeline: str
    peer_name: str = ""
    peer: Callable[[Any], object] | None = None
    of_peer: float | None = None
    planes: int | None = None
    dtype: str = "uint16"
    axes: str = "zyx"
    shape: tuple[int, ...] = CUBE
    is_copy: bool = False  # it reads only as much as it writes

    @property
    def data(self) -> str:
        return f"{self.axes} {'x'.join(map(str, self.shape))} {self.dtype[0]}{self.dtype.lstrip('uintfloa')}"


def in_ndimage(name: str, *parameters: Any, **keywords: Any) -> tuple[str, Callable[[Any], object]]:
    function = getattr(ndimage, name)
    return "CuPy" if ON_GPU else "SciPy", lambda a: function(a, *parameters, mode="nearest", **keywords)


def in_diplib(name: str, size: int) -> tuple[str, Callable[[Any], object]]:
    def run(a: Any) -> object:
        import diplib

        diplib.SetNumberOfThreads(1)
        if name == "Gauss":
            return diplib.Gauss(a, size)
        return getattr(diplib, name)(a, (diplib.SE if name == "Dilation" else diplib.Kernel)(size, "rectangular"))

    return "DIPlib", run


def gaussian_in_cucim(a: Any) -> object:
    from cucim.skimage.filters import gaussian

    return gaussian(a, sigma=2, truncate=3)


def halve_in_opencv(a: Any) -> object:
    import cv2

    cv2.setNumThreads(1)
    return cv2.resize(a, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def gpu_rows() -> list[Row]:
    gaussian = in_ndimage("gaussian_filter", 2, truncate=3)
    image = "our one image", lambda a: vastpix.gaussian(a.reshape(8192, 8192), sigma=2)
    return [
        Row("gaussian sigma=2", *gaussian, 8),
        Row("gaussian sigma=2", "cuCIM", gaussian_in_cucim, 4, dtype="float32"),
        Row("median size=3", *in_ndimage("median_filter", 3), 30),
        Row("median size=5", *in_ndimage("median_filter", 5), 50, 128),
        Row("median size=9", *in_ndimage("median_filter", 9), 100, 16),
        Row("dilate size=5", *in_ndimage("grey_dilation", 5), 8),
        Row("dilate size=7 shape=disk", *in_ndimage("grey_dilation", footprint=xp.asarray(BALL)), 15),
        Row("sobel", dtype="float32"),
        Row("median", *in_ndimage("median_filter", (1, 3, 3)), 10, None, "uint8", "nyx", (4096, 128, 128)),
        *(Row("gaussian sigma=2", *image, 0.85, axes=axes, shape=(256, 512, 512)) for axes in ("cyx", "nyx")),
        *(Row(text) for text in ("box size=5", "laplacian", "threshold", "threshold level=24000 despeckle min=20")),
        *(Row("median size=3", dtype=dtype) for dtype in ("uint8", "float32")),
        Row("project", "CuPy", lambda a: a.max(0)),
        *(Row(text) for text in GEOMETRY),
        Row("crop x=7:500 y=3:509 z=1:", is_copy=True),
        Row("pick channels=4,1,2", axes="cyx", shape=(4, 8192, 4096), is_copy=True),
        Row("pick channels=4,1,2", axes="yxc", shape=(8192, 4096, 4)),
        Row("expr 'code=(a.4 - a.3) / (a.4 + a.3)'", axes="yxc", shape=(8192, 4096, 4)),
        Row("expr code=exp(-a/9000)", dtype="float32"),
    ]


def cpu_rows() -> list[Row]:
    return [
        Row("gaussian sigma=2", *in_diplib("Gauss", 2), 8),
        Row("dilate size=5", *in_diplib("Dilation", 5), 20),
        Row("median size=3", *in_diplib("MedianFilter", 3), 100, 32),
        Row("median size=5", *in_ndimage("median_filter", 5), 50, 8),
        Row("median size=9", *in_ndimage("median_filter", 9), None, 2),
        Row("dilate size=7 shape=disk", *in_ndimage("grey_dilation", footprint=BALL), None, 16),
        Row("sobel", dtype="float32"),
        *(Row(text) for text in ("box size=5", "laplacian", "threshold level=24000 despeckle min=20")),
        Row("resize scale=0.5", "OpenCV", halve_in_opencv, 1, axes="yx", shape=(4096, 4096)),
        *(Row(text) for text in ("project", *GEOMETRY)),
        Row("expr 'code=(a.4 - a.3) / (a.4 + a.3)'", axes="yxc", shape=(2048, 2048, 4)),
        Row("expr code=exp(-a/9000)", dtype="float32"),
    ]


@cache
def field(shape: tuple[int, ...]) -> Any:
    """Smooth noise around 20000, with a deviation of 4000."""
    noise = xp.random.default_rng(1).standard_normal(shape, "float32")
    smooth = vastpix.gaussian(noise, sigma=4, axes="zyx"[-len(shape) :])
    return xp.clip(20000 + 4000 * smooth / smooth.std(), 0, 65535)


def check(row: Row, a: Any, output: Any) -> None:
    with mock.patch.dict(os.environ, {} if ON_GPU else {"VASTPIX_ISA": "portable"}):
        expected = vastpix.Pipeline(row.pipeline)(a.get() if ON_GPU else a, axes=row.axes, device="cpu")
    if not xp.array_equal(output, xp.asarray(expected), equal_nan=True):
        sys.exit(f"{row.pipeline} on {row.data}: the results differ")


def measure(row: Row, seconds_of: Callable[[Run], float], copy: float) -> None:
    a = (field(row.shape) / (256 if row.dtype == "uint8" else 1)).astype(row.dtype)
    pipeline, options = vastpix.Pipeline(row.pipeline), {} if ON_GPU else {"device": "cpu", "threads": 1}
    output = pipeline(a, axes=row.axes, **options)
    seconds = seconds_of(lambda: pipeline(a, axes=row.axes, out=output, **options))
    check(row, a, output)
    part, peer = a[: row.planes], row.peer
    rivals = [Rival(row.peer_name, part.size / seconds_of(lambda: peer(part)), row.of_peer)] if peer else []
    of_copy = ((output if row.is_copy else a).nbytes + output.nbytes) / seconds / copy
    print_rate(row.pipeline, row.data, Figure(a.size / seconds), share(of_copy), rivals)


def memcpy_bandwidth() -> float:
    source, target = numpy.ones((2, 2**27), "uint8")
    return 2**28 / wall_seconds(lambda: numpy.copyto(target, source))


def main() -> None:
    copy = copy_bandwidth() if ON_GPU else memcpy_bandwidth()
    print_header(*RATE_TITLES)
    for row in gpu_rows() if ON_GPU else cpu_rows():
        if not sys.argv[2:] or any(word in f"{row.pipeline} {row.data}" for word in sys.argv[2:]):
            measure(row, gpu_seconds if ON_GPU else wall_seconds, copy)


if __name__ == "__main__":
    main()
