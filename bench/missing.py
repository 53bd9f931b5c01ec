"""What a declared no-data value costs, without holes and with 1% of them in patches, on a photograph.

Usage: python bench/missing.py cpu|gpu [WORD...]. The CPU has one thread. A GPU's results are checked against it.
"""

import sys
import warnings
from typing import Any

import numpy
from jobs import Job, chosen, photograph, wall_seconds
from library import vastpix
from table import print_header, print_row, share

ON_GPU = sys.argv[1:2] == ["gpu"]
if ON_GPU:
    import cupy
    from gpu import gpu_seconds

SIDE, PATCH = 8192 if ON_GPU else 4096, 64
STEPS = ["gaussian sigma=2", "box size=5", "median size=3", "median size=5", "median size=15", "dilate size=5"]
STEPS += ["sobel", "threshold", "normalize", "resize scale=0.5", "expr code=a*0.5+3"]
JOBS = [Job(text, dtype, (SIDE, SIDE)) for text in STEPS for dtype in ("uint16", "float32")]


def patches() -> Any:
    """Squares at random places."""
    mask = numpy.zeros((SIDE, SIDE), bool)
    for top, left in numpy.random.default_rng(1).integers(0, SIDE - PATCH, (mask.size // 100 // PATCH**2, 2)):
        mask[top : top + PATCH, left : left + PATCH] = True
    return mask


def rate(job: Job, a: Any, nodata: float | None) -> float:
    pipeline = vastpix.Pipeline(job.pipeline)
    expected = numpy.ma.getdata(pipeline(a, nodata=nodata, device="cpu"))
    if not ON_GPU:
        return int(a.size) / wall_seconds(lambda: pipeline(a, nodata=nodata, out=expected, device="cpu", threads=1))
    on_gpu = cupy.asarray(a)
    output = pipeline(on_gpu, nodata=nodata)
    seconds = gpu_seconds(lambda: pipeline(on_gpu, nodata=nodata, out=output))
    if not numpy.array_equal(output.get(), expected, equal_nan=True):
        sys.exit(f"{job.pipeline} on {job.data}: the GPU and the CPU differ")
    return int(a.size) / seconds


def main() -> None:
    mask = patches()
    print_header("pipeline", "data", "plain G samples/s", "no holes", "1% holes")
    for job in chosen(JOBS, sys.argv[2:]):
        a, nodata = photograph(job), 0 if job.dtype == "uint16" else -9999
        plain = rate(job, a, None)
        whole, holed = (rate(job, each, nodata) for each in (a, numpy.where(mask, nodata, a)))
        shares = share(whole / plain, 0.85), share(holed / plain, 0.5)
        print_row(job.label, job.data, f"{plain / 1e9:.3g}", *shares)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):  # that an output has no mask
        main()
