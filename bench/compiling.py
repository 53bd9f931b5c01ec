"""How long the GPU's kernels take to compile and load. Usage: python bench/compiling.py

Each job of gpu.py runs once with an empty cache. A kernel's time is that between its file and the one before.
"""

import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cupy
from gpu import IMAGE, JOBS
from library import prepare
from table import Job, print_header, print_row

LARGEST_NETWORKS = [Job(f"median size={size}", "float32", IMAGE) for size in ("10", "1x63")]
USUAL_SECONDS = 0.3


def kernel_seconds(job: Job, cache: Path) -> Iterator[float]:
    zeros = cupy.zeros(job.shape, job.dtype)
    cupy.cuda.Device().synchronize()
    known, start = set(cache.rglob("*")), time.time()
    prepare(job.pipeline, zeros, zeros)
    written = sorted(path.stat().st_mtime for path in set(cache.rglob("*")) - known if path.is_file())
    return (end - begin for begin, end in pairwise([start, *written]))


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        # NVRTC has a cache of its own.
        os.environ.update(VASTPIX_CACHE=cache, CUDA_CACHE_DISABLE="1")
        kernel_seconds(Job("fill value=1", "float64", (8, 8)), Path(cache))  # starts the GPU and loads NVRTC
        times = [(seconds, job) for job in JOBS + LARGEST_NETWORKS for seconds in kernel_seconds(job, Path(cache))]
    print_header("kernels", "median, s", f"within {USUAL_SECONDS} s", "slowest, s (target)")
    slowest, job = max(times, key=lambda entry: entry[0])
    print_row(
        str(len(times)),
        f"{statistics.median(seconds for seconds, _ in times):.2f}",
        f"{statistics.mean(seconds <= USUAL_SECONDS for seconds, _ in times):.0%}",
        f"{slowest:.2f} (2), {job.label} on {job.data}",
    )


if __name__ == "__main__":
    main()
