"""How long the GPU's kernels take to compile and load. Usage: python bench/compiling.py [chain]

Each job of gpu.py runs once with an empty cache. A kernel's time is that between its file and the one before.
One thread compiles those. The chain is a first call with all threads.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cupy
from gpu import IMAGE, JOBS
from jobs import Job
from library import prepare, vastpix
from table import print_header, print_row

LARGEST_NETWORKS = [Job(f"median size={size}", "float32", IMAGE) for size in ("10", "1x63")]
CHAIN = Job("gaussian sigma=2 threshold open despeckle min=50", "uint16", (4096, 4096))


def kernel_seconds(job: Job, cache: Path) -> Iterator[float]:
    zeros = cupy.zeros(job.shape, job.dtype)
    cupy.cuda.Device().synchronize()
    known, start = set(cache.rglob("*")), time.time()
    prepare(job.pipeline, zeros, zeros, threads=1)
    written = sorted(path.stat().st_mtime for path in set(cache.rglob("*")) - known if path.is_file())
    return (end - begin for begin, end in pairwise([start, *written]))


def chain_seconds() -> float:
    zeros = cupy.zeros(CHAIN.shape, CHAIN.dtype)
    start = time.perf_counter()
    vastpix.Pipeline(CHAIN.pipeline)(zeros).get()
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        # NVRTC has a cache of its own.
        os.environ.update(VASTPIX_CACHE=cache, CUDA_CACHE_DISABLE="1")
        kernel_seconds(Job("fill value=1", "float64", (8, 8)), Path(cache))  # starts the GPU and loads NVRTC
        print_header("what", "s")
        print_row(f"the first call of {CHAIN.pipeline}", f"{chain_seconds():.2f}")
        if sys.argv[1:] == ["chain"]:
            return
        times = [(seconds, job) for job in JOBS + LARGEST_NETWORKS for seconds in kernel_seconds(job, Path(cache))]
    slowest, job = max(times, key=lambda entry: entry[0])
    print_row(f"the median of {len(times)} kernels", f"{statistics.median(seconds for seconds, _ in times):.2f}")
    print_row(f"the slowest kernel, of {job.label} on {job.data}", f"{slowest:.2f}")


if __name__ == "__main__":
    main()
