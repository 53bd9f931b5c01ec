"""Whole processes from file to file, beside their peers. Usage: python bench/files.py [WORD...]

The inputs are made from scikit-image's astronaut, in $TMPDIR, which needs 20 GiB. They are in the page cache, and each
output has a new name. Every result is compared with the peer's.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy
from library import BUILD
from skimage.data import astronaut
from table import Figure, print_header, print_row

SIDE, TILE = 30_000, 512
EDGES = ["median", "size=3", "sobel", "norm=l1", "threshold", "level=80"]
PEER = [sys.executable, str(Path(__file__).with_name("file_peers.py"))]
# A child's peak memory counts its parent's until it starts, so a small process stands between.
WATCHER = """import os, sys, time
start = time.perf_counter()
_, status, use = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(time.perf_counter() - start, use.ru_maxrss / 1024)
sys.exit(status != 0)"""


def vastpix(*arguments: str) -> list[str]:
    return [str(BUILD / "vastpix"), *arguments, "--quiet"]


def remove(path: str) -> None:
    shutil.rmtree(path, ignore_errors=True)
    Path(path).unlink(missing_ok=True)


def measure(command: list[str], output: str, repeats: int) -> tuple[float, float]:
    """The median seconds, and the peak MiB."""
    runs = []
    for _ in range(repeats):
        remove(output)
        os.sync()
        runs.append(
            [float(word) for word in subprocess.check_output([sys.executable, "-S", "-c", WATCHER, *command]).split()]
        )
    return statistics.median(run[0] for run in runs), max(run[1] for run in runs)


def mosaic(photograph: Any, x: int, y: int, width: int, height: int) -> Any:
    """Each copy is shifted down a little further, so that no row repeats itself for a codec to exploit."""
    copies = range(-(-(x + width) // photograph.shape[1]))
    rows = [photograph.take(range(y + 37 * copy, y + 37 * copy + height), axis=0, mode="wrap") for copy in copies]
    return numpy.ascontiguousarray(numpy.concatenate(rows, axis=1)[:, x : x + width])


def write_tiled(path: str, grey: Any, height: int, compression: str | None = None) -> None:
    import tifffile

    def tiles() -> Iterator[Any]:
        for y in range(0, height, TILE):
            band = mosaic(grey, 0, y, SIDE + TILE, TILE)
            yield from (band[:, x : x + TILE] for x in range(0, SIDE, TILE))

    tifffile.imwrite(
        path, tiles(), shape=(height, SIDE), dtype="u1", tile=(TILE, TILE), compression=compression, bigtiff=True
    )


def print_race(
    title: str,
    ours: tuple[float, float],
    peer: str,
    theirs: tuple[float, float],
    target: float,
    sizes: float | None = None,
) -> None:
    """Each side is its seconds and its MiB. `sizes` is that of our output over the peer's."""
    costs = [(f"{seconds:.2f}", f"{peak:.0f}") for seconds, peak in (ours, theirs)]
    print_row(title, *costs[0], peer, *costs[1], Figure(theirs[0] / ours[0], target), f"{sizes:.2f}" if sizes else "")


def race(
    title: str, ours: list[str], peer_name: str, peer: list[str], suffix: str, target: float, repeats: int
) -> None:
    """The two commands write to "ours" and "theirs", with the suffix."""
    seconds, peak = measure(ours, "ours" + suffix, max(repeats, 3))
    peer_seconds, peer_peak = measure(peer, "theirs" + suffix, repeats)
    names = [suffix] if suffix else [f"/{path.name}" for path in Path("theirs").iterdir()]
    for name in names:
        subprocess.run(vastpix("compare", "ours" + name, "theirs" + name), check=True, stdout=subprocess.DEVNULL)
    sizes = [sum(Path(side + name).stat().st_size for name in names) for side in ("ours", "theirs")]
    print_race(title, (seconds, peak), peer_name, (peer_seconds, peer_peak), target, sizes[0] / sizes[1])


def tiff_rows(photograph: Any) -> None:
    grey = cv2.cvtColor(photograph, cv2.COLOR_BGR2GRAY)
    ours = vastpix("run", "in.tif", "ours.tif", *EDGES, "--device=cpu")
    write_tiled("in.tif", grey, SIDE)
    race("30000x30000 tiled TIFF", ours, "OpenCV in bands", [*PEER, "banded", "in.tif", "theirs.tif"], ".tif", 2.5, 3)
    write_tiled("in.tif", grey, SIDE, "zlib")
    race(
        "30000x30000 tiled TIFF, deflate in and out",
        [*ours, "--compress=deflate"],
        "OpenCV",
        [*PEER, "whole", "in.tif", "theirs.tif"],
        ".tif",
        2.5,
        1,
    )


def tall_row(photograph: Any) -> None:
    write_tiled("in.tif", cv2.cvtColor(photograph, cv2.COLOR_BGR2GRAY), 10 * SIDE)
    seconds, peak = measure(vastpix("run", "in.tif", "ours.tif", *EDGES, "--device=cpu"), "ours.tif", 1)
    print_row("30000x300000 tiled TIFF", f"{seconds:.2f}", f"{peak:.0f}", *[""] * 5)
    remove("in.tif")
    remove("ours.tif")


def objects_row(_photograph: Any) -> None:
    field = cv2.GaussianBlur(numpy.random.default_rng(1).standard_normal((3000, 3000), "f4"), (0, 0), 4)
    write_tiled("in.tif", (100 + 30 * field / field.std()).clip(0, 255).astype("u1"), SIDE)
    ours = vastpix("run", "in.tif", "ours.csv", "threshold", "level=130", "label", "measure", "--device=cpu")
    seconds, peak = measure(ours, "ours.csv", 3)
    peer_seconds, peer_peak = measure([*PEER, "objects", "in.tif", "theirs.csv"], "theirs.csv", 1)
    sizes = numpy.loadtxt("ours.csv", usecols=1, delimiter=",", skiprows=1)
    if sorted(sizes) != sorted(numpy.loadtxt("theirs.csv", usecols=4, delimiter=",")):
        sys.exit("the objects differ from OpenCV's")
    print_race(
        f"30000x30000 to a CSV of {len(sizes):,} objects", (seconds, peak), "OpenCV", (peer_seconds, peer_peak), 3
    )


def bytes_in(path: str) -> int:
    return sum(each.stat().st_size for each in (Path(path), *Path(path).rglob("*")) if each.is_file())


def write_volume(path: str, chunk: tuple[int, int, int]) -> None:
    """Blobs with a camera's noise, in 12 bits."""
    import zarr
    from scipy.ndimage import gaussian_filter

    random = numpy.random.default_rng(1)
    field = gaussian_filter(random.standard_normal((128, 512, 512), "f4"), 5, mode="wrap")
    block = random.poisson(100 + 600 * (field / field.std()).clip(0)).astype("u2")
    remove(path)
    store = zarr.create_array(path, shape=(512, 2048, 2048), chunks=chunk, dtype="u2", dimension_names=list("zyx"))
    for z in range(0, 512, 128):
        store[z : z + 128] = numpy.tile(numpy.roll(block, (z, 37 + z), (1, 2)), (1, 4, 4))


def zarr_rows(_photograph: Any) -> None:
    import zarr

    ours = vastpix("run", "in.zarr", "ours.zarr", "gaussian", "sigma=2", "--device=cpu")
    for chunk in ((128, 128, 128), (64, 256, 256)):
        write_volume("in.zarr", chunk)
        seconds, peak = measure(ours, "ours.zarr", 3)
        peer_seconds, peer_peak = measure([*PEER, "dask_image", "in.zarr", "theirs.zarr"], "theirs.zarr", 1)
        # SciPy rounds down after each axis.
        parts = [zarr.open_array(name)[100:300, 100:400, 100:400] for name in ("ours.zarr", "theirs.zarr")]
        if numpy.abs(numpy.asarray(parts[0], int) - numpy.asarray(parts[1]) - 1.5).max() > 3:
            sys.exit("the volume differs from dask-image's")
        title = f"2048x2048x512 u16 Zarr in chunks of {'x'.join(map(str, chunk[::-1]))}, gaussian sigma=2"
        sizes = bytes_in("ours.zarr") / bytes_in("theirs.zarr")
        print_race(title, (seconds, peak), "dask-image", (peer_seconds, peer_peak), 5, sizes)
    for name in ("in", "ours", "theirs"):
        remove(f"{name}.zarr")


def pyramid_rows(photograph: Any) -> None:
    write_tiled("in.tif", cv2.cvtColor(photograph, cv2.COLOR_BGR2GRAY), SIDE)
    ours = vastpix("run", "in.tif", "ours.tif", "--pyramid", "--compress=deflate")
    for name, way in (("libvips", "vips_pyramid"), ("GDAL", "cog")):
        race("30000x30000 to a deflate pyramid", ours, name, [*PEER, way, "in.tif", "theirs.tif"], ".tif", 2, 1)
    before = int(Path("/proc/self/io").read_text().split()[1])
    subprocess.run(vastpix("run", "ours.tif", "part.tif", "crop", "x=14000:15000", "y=20000:21000"), check=True)
    part = (int(Path("/proc/self/io").read_text().split()[1]) - before) / bytes_in("ours.tif")
    print_row(f"crop of 1000x1000 from that reads {part:.2%} of it", *[""] * 7)


def jpeg_row(photograph: Any) -> None:
    cv2.imwrite("in.jpg", mosaic(photograph, 0, 0, 4000, 2000))
    ours = vastpix("run", "in.jpg", "ours.png", "gray", *EDGES)
    race("4000x2000 JPEG to PNG", ours, "libvips", [*PEER, "vips", "in.jpg", "theirs.png"], ".png", 2, 9)


def folder_row(photograph: Any) -> None:
    Path("in").mkdir()
    for i in range(200):
        cv2.imwrite(f"in/{i}.jpg", mosaic(photograph, 7 * i, 61 * i, 1024, 768))
    ours = vastpix("run", "in", "ours", "gray", *EDGES, "--format=png")
    race("200 JPEGs of 1024x768 to PNG", ours, "OpenCV", [*PEER, "folder", "in", "theirs"], "", 2, 5)


def main() -> None:
    photograph = cv2.cvtColor(astronaut(), cv2.COLOR_RGB2BGR)
    rows = {
        "tiff": tiff_rows,
        "tall": tall_row,
        "objects": objects_row,
        "zarr": zarr_rows,
        "pyramid": pyramid_rows,
        "jpeg": jpeg_row,
        "folder": folder_row,
    }
    words = sys.argv[1:] or list(rows)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print_header("job", "s", "MiB", "peer", "peer's s", "peer's MiB", "times the peer", "size over the peer's")
        for word in words:
            rows[word](photograph)


if __name__ == "__main__":
    main()
