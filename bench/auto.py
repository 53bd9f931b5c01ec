"""Whole processes on each device, beside the choice of `--device auto`. Usage: python bench/auto.py [WORD...]

A cold run has an empty kernel cache. Every result is compared with the CPU's.
"""

import filecmp
import os
import statistics
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy
from files import measure, mosaic, vastpix
from skimage.data import camera
from table import Figure, print_header, print_row

IMAGE, VOLUME = (12_000, 12_000), (400, 512, 512)
ROWS = [
    *(("median size=3", shape, "uint8") for shape in ((507, 340), (2000, 4000), (20_000, 20_000))),
    *(("median size=51", (side, side), "uint16") for side in (1000, 8000, 12_000)),
    ("median size=5", VOLUME, "uint16"),
    ("gaussian sigma=2", VOLUME, "uint16"),
    ("threshold label measure", IMAGE, "uint8"),
    ("threshold distance", IMAGE, "uint8"),
    *(("threshold separate", (side, side), "uint8") for side in (3000, 6000)),
    ("local_threshold", IMAGE, "uint8"),
]


def timed(steps: str, device: str, cache: str | None = None) -> float:
    """Without a `cache` the run is cold."""
    output = device + (".csv" if steps.endswith("measure") else ".npy")
    axes = "zyx"[-numpy.load("in.npy", "r").ndim :]
    command = vastpix("run", "in.npy", output, *steps.split(), f"--axes={axes}", f"--device={device}")
    # NVRTC has a cache of its own.
    with mock.patch.dict(os.environ, VASTPIX_CACHE=cache or tempfile.mkdtemp(dir="."), CUDA_CACHE_DISABLE="1"):
        seconds = measure(command, output, 1)[0]
    if device != "cpu" and not filecmp.cmp(output, Path(output).with_stem("cpu"), shallow=False):
        sys.exit(f"{steps}: {device} and the CPU differ")
    return seconds


def print_times(steps: str, data: str) -> None:
    cache, first = tempfile.mkdtemp(dir="."), timed(steps, "cpu")
    cold_cuda = timed(steps, "cuda", cache)
    # In turns, so that the machine's moods affect all alike. An idle GPU is slow to start, so a spare run wakes it.
    runs = [("cpu", None), ("auto", None), ("cuda", cache), ("cuda", cache), ("auto", cache)]
    turns = [[timed(steps, *run) for run in runs] for _ in range(7 if first < 0.05 else 3)]
    cpu, cold_auto, _, cuda, auto = map(statistics.median, zip(*turns, strict=True))
    ratios = [Figure(min(cpu, gpu) / own, 1 / 1.2, "{:.2f}") for gpu, own in ((cuda, auto), (cold_cuda, cold_auto))]
    print_row(steps, data, *(f"{each:.3f}" for each in (cpu, cuda, auto, cold_cuda, cold_auto)), *ratios)


def main() -> None:
    times = [f"{each}, s" for each in ("cpu", "cuda", "auto", "cold cuda", "cold auto")]
    print_header("pipeline", "data", *times, "the better one's time over auto's", "the same, cold")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for steps, shape, dtype in ROWS:
            if not sys.argv[1:] or any(word in steps for word in sys.argv[1:]):
                rows = mosaic(camera(), 0, 0, shape[-1], int(numpy.prod(shape[:-1])))
                numpy.save("in.npy", rows.astype(dtype).reshape(shape))
                print_times(steps, f"{'x'.join(map(str, shape[::-1]))} u{dtype[4:]}")


if __name__ == "__main__":
    main()
