"""The jobs of files.py as users of other libraries write it. Usage: python file_peers.py WAY INPUT OUTPUT

Each way imports only what it needs, because the whole process is timed.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LEVEL = 80


def edges(grey: Any) -> Any:
    import cv2

    a = cv2.medianBlur(grey, 3)
    x, y = (cv2.Sobel(a, cv2.CV_16S, dx, 1 - dx, borderType=cv2.BORDER_REPLICATE) for dx in (1, 0))
    strength = cv2.add(cv2.convertScaleAbs(x), cv2.convertScaleAbs(y))
    return cv2.threshold(strength, LEVEL, 255, cv2.THRESH_BINARY)[1]


def banded(source: str, target: str) -> None:
    import numpy
    import tifffile

    page: Any = tifffile.TiffFile(source).pages[0]
    (height, width), side = page.shape, page.tilewidth

    def bands() -> Iterator[Any]:
        for tile, (_, _, y, x, _), _ in page.segments(buffersize=1 << 24):
            if x == 0:
                band = numpy.empty((min(side, height - y), width), "u1")
            band[:, x : x + side] = tile[0, : len(band), : width - x, 0]
            if x + side >= width:
                yield band

    def tiles() -> Iterator[Any]:
        reader = bands()
        band: Any = next(reader)
        above = band[:0]
        while len(band):
            below = next(reader, band[:0])
            result = edges(numpy.concatenate([above, band, below[:2]]))[len(above) :][: len(band)]
            yield from (result[:, x : x + side] for x in range(0, width, side))
            above, band = band[-2:], below

    tifffile.imwrite(target, tiles(), shape=page.shape, dtype="u1", tile=(side, side))


def whole(source: str, target: str) -> None:
    import cv2

    cv2.imwrite(target, edges(cv2.imread(source, cv2.IMREAD_UNCHANGED)), [cv2.IMWRITE_TIFF_COMPRESSION, 8])


def folder(source: str, target: str) -> None:
    import cv2

    Path(target).mkdir()
    for path in Path(source).iterdir():
        colour: Any = cv2.imread(str(path))
        cv2.imwrite(f"{target}/{path.stem}.png", edges(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)))


def vips(source: str, target: str) -> None:
    import pyvips

    colour = pyvips.Image.new_from_file(source, access="sequential")
    grey = (colour.recomb([[9798, 19235, 3735]]).linear(1 / 32768, 0.5, uchar=True)).median(3)
    taps = pyvips.Image.new_from_array([[1, 2, 1], [0, 0, 0], [-1, -2, -1]])
    x, y = (grey.cast("short").conv(mask, precision="integer").abs() for mask in (taps, taps.rot90()))
    (x + y > LEVEL).pngsave(target, compression=1)


def objects(source: str, target: str) -> None:
    import cv2
    import numpy
    import tifffile

    mask = cv2.threshold(tifffile.imread(source), 130, 255, cv2.THRESH_BINARY)[1]
    _, _, boxes, centroids = cv2.connectedComponentsWithStats(mask)
    numpy.savetxt(target, numpy.hstack([boxes, centroids])[1:], "%.17g", ",")


def dask_image(source: str, target: str) -> None:
    import dask.array
    from dask_image.ndfilters import gaussian_filter

    gaussian_filter(dask.array.from_zarr(source), sigma=2, truncate=3).to_zarr(target)


def vips_pyramid(source: str, target: str) -> None:
    import pyvips

    image = pyvips.Image.new_from_file(source, access="sequential")
    image.tiffsave(target, tile=True, tile_width=256, tile_height=256, pyramid=True, compression="deflate")


def cog(source: str, target: str) -> None:
    import rasterio.shutil

    options = {"compress": "deflate", "predictor": "yes", "resampling": "average", "num_threads": "all_cpus"}
    rasterio.shutil.copy(source, target, "COG", blocksize=256, **options)


if __name__ == "__main__":
    ways = (banded, whole, folder, vips, objects, dask_image, vips_pyramid, cog)
    {way.__name__: way for way in ways}[sys.argv[1]](*sys.argv[2:])
