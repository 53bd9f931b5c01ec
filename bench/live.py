"""Live data: one frame's latency, a pipe of frames beside ffmpeg, and trailing medians beside Bottleneck.

Usage: live.py [frame | pipe | trailing]...
"""

import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable

import numpy as np
from library import BUILD, vastpix
from skimage.data import camera
from table import RATE_TITLES, Figure, Rival, print_header, print_rate

FRAME = np.pad(camera(), [(0, 1080 - 512), (0, 1920 - 512)], "reflect")


def seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=3))


def frame() -> None:
    steps = "gaussian sigma=2 threshold open despeckle min=50"
    subprocess.run([BUILD / "frames", steps], input=FRAME.tobytes(), check=True)


def pipe(count: int = 100) -> None:
    ours = f"{BUILD}/vastpix run - - --stream --device cpu --raw 1920x1080:u8 --format raw median sobel"
    theirs = "ffmpeg -v error -f rawvideo -pix_fmt gray -s 1920x1080 -i - -vf median,sobel -f rawvideo -"
    with tempfile.NamedTemporaryFile() as file:
        file.write(FRAME.tobytes() * count)
        file.flush()

        def rate(command: str) -> float:
            line = f"test $(cat {file.name} | {command} | wc -c) = {FRAME.size * count}"
            return count * FRAME.size / seconds(lambda: subprocess.run(line, shell=True, check=True))

        a, b = rate(ours), rate(theirs)
    print_rate("median sobel", "1920x1080 u8, pipe to pipe", Figure(a), "", [Rival("ffmpeg", b, 5)])


def trailing() -> None:
    import bottleneck

    signal = np.random.default_rng(1).random(1 << 22, "f4")

    def row(size: int, target: float) -> None:
        pipeline = vastpix.Pipeline(f"median size={size} align=trailing border=shrink")
        out = pipeline(signal, device="cpu")
        np.testing.assert_array_equal(out[size:], bottleneck.move_median(signal, size, 1)[size:])
        a = signal.size / seconds(lambda: pipeline(signal, out=out, device="cpu", threads=1))
        b = signal.size / seconds(lambda: bottleneck.move_median(signal, size, 1))
        print_rate(f"median size={size} align=trailing", "f32 signal", Figure(a), "", [Rival("Bottleneck", b, target)])

    row(31, 15)
    row(1001, 3)


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {"pipe": pipe, "trailing": trailing, "frame": frame}
    print_header(*RATE_TITLES)
    for name in sys.argv[1:] or parts:
        parts[name]()
