"""Georeferenced rasters, written and read by GDAL."""

import numpy as np
import rasterio

PLACE = {"crs": rasterio.CRS.from_epsg(32633), "transform": rasterio.Affine(30, 0, 500_000.25, 0, -30, 4_000_000)}


def write_map(path, bands, *, mask=None, colours=None, scales=None, names=None, **profile):
    """`bands` is (h, w) or (c, h, w). `mask` is true where a pixel is missing."""
    bands = bands.reshape(-1, *bands.shape[-2:])
    with rasterio.open(path, "w", "GTiff", *bands.shape[::-1], dtype=bands.dtype, **PLACE | profile) as file:
        if colours:
            file.write_colormap(1, colours)
        file.write(bands)
        if mask is not None:
            file.write_mask(~mask)
        if scales:
            file.scales, file.offsets = scales, [-3.0] * len(scales)
        if names:
            file.descriptions = names


def read_map(path):
    """A masked array, (h, w) or (c, h, w)."""
    with rasterio.open(path) as file:
        bands = file.read(masked=True)
    bands.mask = np.ma.getmaskarray(bands)
    return bands[0] if len(bands) == 1 else bands


def assert_same_masked(actual, expected):
    np.testing.assert_array_equal(np.ma.getmaskarray(actual), np.ma.getmaskarray(expected))
    np.testing.assert_array_equal(np.ma.filled(actual, 0), np.ma.filled(expected, 0), strict=True)
