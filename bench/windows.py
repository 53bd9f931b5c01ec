"""The median's speed against its window, beside the peers. Usage: python bench/windows.py cpu|gpu [methods]

"methods" instead times each method near the crossovers of src/steps/median/choice.c.
"""

import importlib
import os
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

from jobs import Job, Peer, wall_seconds
from table import print_header, print_row

SIDES = (3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 16, 17, 19, 21, 25, 31, 32, 33, 41, 51, 75, 101, 151, 255, 511, 1023)
LENGTHS: tuple[int, ...] = (3, 5, 9, 15, 31, 63, 64, 101, 102, 127, 191, 255, 385, 511, 513, 701, 831, 833)
LENGTHS += (1001, 2001, 4097, 4099, 10001, 100001)
PANELS = (("image", "uint8"), ("image", "uint16"), ("image", "float32"), ("signal", "float32"))
NEAR_CROSSOVERS = {
    ("cpu", "image"): (("tiled-network", "histograms", "sliding-ranks"), (9, 11, 13, 15, 17, 19, 21)),
    ("cpu", "signal"): (("tiled-network", "sliding-ranks"), (63, 127, 255, 511, 767)),
    ("gpu", "image"): (("bit-planes", "histograms", "sorted-sweep"), (13, 15, 17, 21, 25, 31, 33)),
    ("gpu", "signal"): (("bit-planes", "sorted-runs", "wavelet-matrix"), (127, 255, 383, 511, 767)),
}


def job_for(device: str, kind: str, dtype: str, size: int) -> Job:
    shapes = (
        {"image": (4096, 4096), "signal": (2**24,)}
        if device == "gpu"
        else {"image": (1536, 1536), "signal": (1_440_000,)}
    )
    return Job(f"median size={size}", dtype, shapes[kind])


def rate(device: str, job: Job, peer: Peer | None = None) -> float:
    """In M samples/s."""
    bench: Any = importlib.import_module(device)
    if not peer:
        return float(bench.time_job(job).rate / 1e6)
    a = bench.noise(job)
    run = peer.prepare(a, bench.noise(job))
    return float(a.size / (bench.gpu_seconds(run) if device == "gpu" else wall_seconds(run, 3)) / 1e6)


def peers(device: str, kind: str, dtype: str, size: int) -> Iterator[tuple[Peer, tuple[int, ...] | None]]:
    """Those that take the job in reasonable time, the slow ones on a smaller array."""
    bench: Any = importlib.import_module(device)
    if kind == "signal" and size in (3, 9, 31, 101, 255, 1001, *([10001] if device == "cpu" else [])):
        yield bench.array_median(size), (1_440_000 if size <= 255 or device == "cpu" else 2**18,)
    if kind == "image" and size in (3, 5, 7, 9, 15, 31):
        yield bench.array_median(size), ((2048, 2048) if size <= 15 else (512, 512)) if device == "gpu" else (200, 200)
        if device == "gpu":
            yield bench.npp_median(size), None if size <= 9 else (1024, 1024)
    if kind == "image" and size % 2 and device == "cpu" and size <= (255 if dtype == "uint8" else 5):
        yield bench.opencv_median(size), None


def measure(device: str) -> None:
    print_header("kind", "type", "size", "library", "M samples/s")
    for kind, dtype in PANELS:
        for size in SIDES if kind == "image" else LENGTHS:
            job = job_for(device, kind, dtype, size)
            print_row(kind, dtype, str(size), "vastpix", f"{rate(device, job):.4g}")
            for peer, shape in peers(device, kind, dtype, size):
                print_row(
                    kind, dtype, str(size), peer.name, f"{rate(device, Job('', dtype, shape or job.shape), peer):.4g}"
                )


def compare_methods(device: str) -> None:
    """A method that cannot take a job gives the time of the usual one."""
    for kind in ("image", "signal"):
        methods, sizes = NEAR_CROSSOVERS[device, kind]
        print_header(f"{kind}, M samples/s", *map(str, sizes))
        for dtype in ("uint8", "uint16", "float32", "float64"):
            for method in (name for name in methods if name != "histograms" or dtype == "uint8"):
                with mock.patch.dict(os.environ, VASTPIX_MEDIAN=method):
                    print_row(
                        f"{dtype} {method}",
                        *(f"{rate(device, job_for(device, kind, dtype, size)):.0f}" for size in sizes),
                    )


if __name__ == "__main__":
    (compare_methods if sys.argv[2:] == ["methods"] else measure)(sys.argv[1])
