"""How whole processes on the CPU grow with their job, and how soon they answer Ctrl-C. Usage: python bench/growth.py

The inputs are in $TMPDIR, which needs 3 GiB. Each result is compared with that of a run under a large budget.
"""

import filecmp
import os
import signal
import subprocess
import sys
import tempfile
import time
from typing import Any

import numpy
from files import measure, mosaic, remove, vastpix
from library import vastpix as vp
from skimage.data import camera
from table import Figure, print_header, print_row

SIDE = 8192
LONG_JOBS = ["median size=301", "bilateral sigma=30 range=30", "gaussian sigma=200", "threshold separate"]


def picture(*shape: int) -> Any:
    return mosaic(camera(), 0, 0, shape[-1], int(numpy.prod(shape[:-1]))).reshape(shape)


def dots(count: int) -> Any:
    image = numpy.zeros((SIDE, SIDE), "u1")
    apart = round(SIDE / count**0.5)
    image[::apart, ::apart] = 255
    return image


def blobs() -> Any:
    field = vp.gaussian(numpy.random.default_rng(1).standard_normal((SIDE, SIDE), "f4"), sigma=4)
    return (field > field.std()).astype("u1")


def spiral() -> Any:
    """Rings two samples apart, each of which is cut and joined to the next."""
    image = numpy.zeros((SIDE, SIDE), "u1")
    for near in range(0, SIDE // 2 - 2, 2):
        far = SIDE - 1 - near
        image[near, max(near - 2, 0) : far + 1] = image[near:far, far] = 1
        image[far, near : far + 1] = image[near + 2 : far, near] = 1
    return image


def cost(array: Any, axes: str, steps: str) -> tuple[float, float]:
    """Seconds and MiB."""
    numpy.save("in.npy", array)
    output, expected = (name + (".csv" if steps.endswith("measure") else ".npy") for name in ("out", "expected"))
    words = [*steps.split(), f"--axes={axes}", "--device=cpu"]
    result = measure(vastpix("run", "in.npy", output, *words), output, 5)
    remove(expected)
    subprocess.run(vastpix("run", "in.npy", expected, *words, "--memory=2G"), check=True)
    if not filecmp.cmp(output, expected, shallow=False):
        sys.exit(f"{steps}: the budget changed the result")
    return result


def print_growth(change: str, steps: str, first: tuple[float, float], second: tuple[float, float], most: int) -> None:
    costs = [text for seconds, peak in (first, second) for text in (f"{seconds:.2f}", f"{peak:.0f}")]
    print_row(change, steps, *costs, Figure(second[0] / first[0], most, is_limit=True))


def print_stop(steps: str) -> None:
    waits = []
    for delay in (0.3, 0.7, 1.3):
        command = vastpix("run", "in.npy", "stopped.npy", *steps.split(), "--device=cpu")
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as job:
            time.sleep(delay)
            start = time.perf_counter()
            job.send_signal(signal.SIGINT)
            if not job.wait():
                sys.exit(f"{steps} had finished")
            waits.append(time.perf_counter() - start)
    print_row("the longest wait after Ctrl-C", steps, Figure(max(waits), 0.3, "{:.2f}", is_limit=True), *[""] * 4)


def main() -> None:
    print_header("change", "pipeline", "s", "MiB", "then s", "then MiB", "times as long")
    for change, axes, steps, shapes in (
        ("10x the samples", "yx", "median sobel threshold despeckle min=20", [(SIDE, SIDE), (10 * SIDE, SIDE)]),
        ("10x the planes", "zyx", "gaussian sigma=2", [(256, 512, 512), (2560, 512, 512)]),
        ("10x the channels", "yxc", "median", [(1500, 1500, 30), (1500, 1500, 300)]),
    ):
        first, second = (cost(picture(*shape), axes, steps) for shape in shapes)
        print_growth(change, steps, first, second, 12)
    first, second = (cost(picture(SIDE, SIDE), "yx", "median dilate erode box " * count) for count in (2, 20))
    print_growth("10x the steps", "median dilate erode box, twice", first, second, 12)
    first, second = (cost(dots(count), "yx", "label measure") for count in (100_000, 1_000_000))
    print_growth("10x the objects", "label measure", first, second, 12)
    for steps in ("label", "despeckle min=50", "fill_holes"):
        print_growth("a spiral for blobs", steps, cost(blobs(), "yx", steps), cost(spiral(), "yx", steps), 4)
    numpy.save("in.npy", picture(4 * SIDE, 2 * SIDE).astype("u2"))
    for steps in LONG_JOBS:
        print_stop(steps)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
