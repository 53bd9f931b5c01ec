"""16-bit samples, floats and large windows on a photograph, on the GPU. Usage: python bench/photographs.py [WORD...]

Every result is checked against the CPU backend's.
"""

import sys
from dataclasses import replace
from typing import Any

import cupy
from cucim.skimage import filters
from cupyx.scipy import ndimage
from gpu import in_cupy, measure_all
from jobs import Job, Peer, chosen
from library import prepare

LARGE, SMALL = (8192, 8192), (4096, 4096)
OTSU = Peer("cuCIM", lambda a, _: lambda: a > filters.threshold_otsu(a))
HISTOGRAM = Peer("CuPy", lambda a, _: lambda: cupy.bincount(a.ravel(), minlength=65536))


def gaussian(sigma: int, dtype: str, **targets: Any) -> Job:
    peer = Peer("CuPy", lambda a, b: lambda: ndimage.gaussian_filter(a, sigma, output=b, mode="nearest", truncate=3))
    return Job(f"gaussian sigma={sigma}", dtype, LARGE, peer, **targets)


def median(size: int, dtype: str, rate: float) -> Job:
    footprint = cupy.ones((size, size), bool)
    peer = Peer("cuCIM", lambda a, _: lambda: filters.median(a, footprint)) if dtype == "uint8" else None
    return Job(f"median size={size}", dtype, SMALL, peer, rate=rate)


def round_median(size: int, dtype: str) -> Job:
    square = Peer("our square", lambda a, _: prepare(f"median size={size}", a)[0])
    return Job(f"median size={size} shape=disk", dtype, SMALL, square, of_peer=0.5)


JOBS = [
    *(Job("threshold", dtype, LARGE, OTSU, target) for dtype, target in (("uint16", 0.35), ("float32", 0.32))),
    *(Job("wavelet_edges", dtype, LARGE, None, target) for dtype, target in (("uint16", 0.3), ("float32", 0.28))),
    Job("histogram", "uint16", LARGE, HISTOGRAM, rate=300),
    gaussian(2, "uint16", of_copy=0.45),
    gaussian(2, "float32", of_copy=0.7),
    gaussian(10, "uint16", rate=120),
    gaussian(50, "uint16", rate=30),
    *(Job(f"box size={size}", "float32", LARGE, in_cupy(ndimage.uniform_filter, size)) for size in (15, 17, 101, 301)),
    Job("open size=51", "uint16", LARGE, in_cupy(ndimage.grey_opening, 51), rate=100),
    *(Job(f"open size={size} shape=disk", "uint16", LARGE, rate=rate) for size, rate in ((31, 30), (101, 10))),
    *(median(size, "uint8", rate) for size, rate in ((31, 20), (51, 15), (101, 10))),
    *(median(size, "uint16", rate) for size, rate in ((51, 8), (301, 2))),
    *(round_median(size, dtype) for dtype in ("uint8", "uint16") for size in (5, 15, 31, 51)),
    Job("lbp_circle points=24 radius=3", "uint8", LARGE, rate=60),
]

if __name__ == "__main__":
    measure_all([replace(job, photograph=True) for job in chosen(JOBS, sys.argv[1:])])
