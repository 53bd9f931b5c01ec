"""Whole files from and to NumPy arrays."""

import os
import warnings
from collections.abc import Iterator
from typing import Any

import numpy
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._libraries import NUMPY
from ._pipeline import StrPath
from ._shapes import TYPES, Shape, axes_of, shape_of, taken_as

PIECE_BYTES = 16 << 20


def read(
    path: StrPath,
    *,
    page: int | None = None,
    column: str | int | None = None,
    decimal: str | None = None,
    raw: str | None = None,
    memory: int | None = None,
) -> NDArray[Any]:
    """The samples of an image, as (h, w) or (h, w, c), or of a signal, as (n,) or (n, c). Pages count from 1.

    `memory` is the budget in bytes for decoding, beside the array.
    """

    def allocate(shape: Shape, pages: int) -> NDArray[Any]:
        if pages > 1 and page is None:
            name = os.fsdecode(path)
            warnings.warn(f"{name!r} has {pages} pages, and this is the first; choose one with page=", stacklevel=3)
        return numpy.empty(axes_of(shape), TYPES[shape[3]])

    options = {"page": page, "column": None if column is None else str(column), "decimal": decimal, "raw": raw}
    return _core.read_file(os.fsencode(path), allocate, options | {"memory": memory})


def _pieces(array: NDArray[Any], dtype: str) -> Iterator[NDArray[Any]]:
    rows = max(PIECE_BYTES // max(array[:1].nbytes, 1), 1)
    for first in range(0, len(array) if array.size else 0, rows):
        piece = array[first : first + rows]
        yield numpy.require(piece if dtype == "int64" else NUMPY.take(piece), dtype, ["C", "A"])


def write(
    path: StrPath,
    array: ArrayLike,
    *,
    format: str | None = None,
    compress: str | None = None,
    rate: int | None = None,
    memory: int | None = None,
) -> None:
    """Write an array in the format of the path's extension. If that fails, an earlier file of this name is intact.

    In a WAV file or a table, an (n, c) array is a signal of c channels. A WAV file needs `rate`, its samples a
    second. `memory` is the budget in bytes for encoding.
    """
    samples = NUMPY.plain(array)
    dtype = "int64" if samples.dtype == "int64" else taken_as(samples.dtype.name)
    shape = shape_of(samples.shape, dtype)
    extension = (format or os.fsdecode(path)).rpartition(".")[2].lower()
    if samples.ndim == 2 and dtype != "int64" and extension in ("wav", "csv", "tsv", "txt"):
        shape = (1, shape[0], shape[1], shape[3], True)
    options = {"format": format, "compress": compress, "rate": rate, "memory": memory}
    _core.write_file(os.fsencode(path), shape, _pieces(samples, dtype), options)
