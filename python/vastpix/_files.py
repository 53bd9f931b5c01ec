"""Whole files from and to arrays."""

import json
import os
from collections.abc import Iterable, Iterator
from math import prod
from typing import Any, TypeAlias

import numpy
from numpy.typing import NDArray

from . import _core, _labelled
from ._coordinates import description_of
from ._layout import Chunks, Tile, layout_options
from ._libraries import NUMPY, library_of
from ._operands import NoData, nodata_option, operand_of, samples_of
from ._shapes import TYPE_NAMES, shape_of, taken_as

StrPath: TypeAlias = str | os.PathLike[str]
Description: TypeAlias = dict[str, Any]  # as vastpix_reader_describe gives it
PIECE_BYTES = 16 << 20
TABLES = ("csv", "tsv", "txt")
DTYPES = {short: name for name, short in TYPE_NAMES.items()}


def open_series(path: StrPath, options: dict[str, Any]) -> tuple[object, Description]:
    column = options.get("column")
    texts = {"column": None if column is None else str(column), "nodata": nodata_option(options.get("nodata"))}
    reader = _core.open_reader(os.fsencode(path), options | texts)
    return reader, select_series(reader, options.get("series"))


def select_series(reader: object, series: int | None) -> Description:
    about: Description = json.loads(_core.describe(reader, {"series": series}))
    return about


def read_run(reader: object, first: int, into: NDArray[Any]) -> NDArray[Any]:
    """Fills a packed array with the samples from `first` on, in pieces, so that a signal can stop it."""
    flat, step = into.reshape(-1), PIECE_BYTES // into.itemsize
    for done in range(0, flat.size, step):
        _core.read_series(reader, (first + done) * into.itemsize, flat[done : done + step])
    return into


def read_part(reader: object, start: Iterable[int], into: NDArray[Any]) -> NDArray[Any]:
    """The same for a part of a series in chunks."""
    if into.size:
        _core.read_part(reader, tuple(start), into.shape, into)
    return into


def read(
    path: StrPath,
    *,
    page: int | None = None,
    series: int | None = None,
    level: int | None = None,
    column: str | int | None = None,
    decimal: str | None = None,
    raw: str | None = None,
    nodata: NoData = None,
    palette: str | None = None,
    memory: int | None = None,
) -> NDArray[Any]:
    """All samples of a file, with its axes in its order: an image is (h, w) or (h, w, c), and pages come before that.

    `page` or `series` chooses one, from 1, and `level` one of a pyramid, from 0. `memory` is the budget in bytes for
    decoding, beside the array.
    """
    options = {"page": page, "series": series, "column": column, "decimal": decimal, "raw": raw, "memory": memory}
    reader, about = open_series(path, options | {"nodata": nodata, "palette": palette, "level": level})
    count = 1 if series else about["series"]
    samples = numpy.empty((count, *about["shape"]), DTYPES[about["type"]])
    for index in range(count):
        this = select_series(reader, index + 1) if index else about
        if any(this[key] != about[key] for key in ("axes", "shape", "type")):
            raise ValueError(
                f"{os.fsdecode(path)!r} holds {count} arrays that differ; choose one with series= or page="
            )
        read_run(reader, 0, samples[index])
    return samples if count > 1 else samples[0]


def _pieces(array: Any, dtype: str) -> Iterator[NDArray[Any]]:
    """Runs of whole pixels, in order. A Dask array is computed a row of chunks at a time."""
    if array.ndim > 2 and (len(array) == 1 or (library_of(array) and array[:1].nbytes > PIECE_BYTES)):
        for item in array:
            yield from _pieces(item, dtype)
        return
    rows = max(PIECE_BYTES // max(array[:1].nbytes, 1), 1 if library_of(array) else array.chunksize[0])
    for first in range(0, len(array) if array.size else 0, rows):
        piece = numpy.asarray(array[first : first + rows])
        yield numpy.require(piece if dtype == "int64" else NUMPY.take(piece), dtype, ["C", "A"])


def _with_holes_shown(samples: Any, mask: Any, nodata: float | None) -> Any:
    """What lies under a mask does not go into the file."""
    shown = nodata if nodata is not None else numpy.nan if samples.dtype.kind == "f" else 0
    if samples.dtype.kind != "f" and (shown % 1 or numpy.array(int(shown)).astype(samples.dtype) != shown):
        raise ValueError(f"nodata={nodata} is no {samples.dtype} value; choose one that is")
    return numpy.where(mask, samples.dtype.type(shown), samples)


def _names_in_file(shape: tuple[int, ...], dtype: str, extension: str) -> str:
    if len(shape) == 2 and (dtype == "int64" or extension in ("wav", *TABLES)):
        return "yx" if dtype == "int64" else "xc"
    return _core.name_axes(_core.parse("")[0] if extension in ("npy", "raw", "bin", "zarr") else None, shape, None)


def write(
    path: StrPath,
    array: Any,
    *,
    axes: str | None = None,
    format: str | None = None,
    compress: str | None = None,
    rate: int | None = None,
    pyramid: bool | None = None,
    tile: Tile = None,
    chunks: Chunks = None,
    zarr: int | None = None,
    labels: bool = False,
    nodata: NoData = None,
    memory: int | None = None,
) -> None:
    """Write an array in the format of the path's extension. If that fails, an earlier file of this name is intact.

    A DataArray's dimensions, coordinates and the attributes that `load` gave it go into the file; `axes` names those of
    any other array. In a WAV file or a table, an (n, c) array is a signal of c channels. A WAV file needs `rate`, its
    samples a second. `nodata` is declared in the file, as is a masked array's mask. `memory` is the
    budget in bytes for encoding. The other options are those of the command.
    """
    samples = samples_of(array)
    samples = samples if library_of(samples) is None else NUMPY.plain(samples)
    dtype = "int64" if samples.dtype == "int64" else taken_as(samples.dtype.name)
    has_own_names = axes is None and _labelled.kind_of(array) == "DataArray"
    if axes is None and _labelled.kind_of(array):
        axes = _labelled.names_of(array)
    name = (format or os.fsdecode(path)).lower().rstrip("/")
    extension = "zarr" if ".zarr/" in name and "." not in name.rpartition("/")[2] else name.rpartition(".")[2]
    if extension == "zarr" and (pyramid or name.endswith("ome.zarr") or "/labels/" in name):
        extension = "ome.zarr"
    shape = tuple(samples.shape)
    names = _names_in_file(shape, dtype, extension) if axes is None else _core.name_axes(None, shape, axes)
    about = description_of(array, names) if _labelled.kind_of(array) == "DataArray" else {}
    if has_own_names and axes:
        own = {name: dim for name, dim in zip(names, array.dims, strict=True) if isinstance(dim, str) and len(dim) > 1}
        about["dimensions"] = about.get("dimensions", {}) | own
    if _labelled.kind_of(array) == "DataFrame" and extension in TABLES and array.columns.inferred_type == "string":
        about["channel_names"] = list(array.columns)
    _, _, nodata, mask, _ = operand_of(array, samples, names, nodata)
    about |= {"unnamed": int(axes is None)}
    about |= {"axes": names, "shape": shape} | ({} if nodata is None else {"nodata": repr(nodata)})

    batch = [name for name in names if name not in "xyzc"]
    space = [name for name in "zyxc" if name in names]
    order, roles = [names.index(name) for name in batch + space], "n" * bool(batch) + "".join(space)
    ordered = samples.transpose(order)
    lengths = (prod(ordered.shape[: len(batch)]),) * bool(batch) + ordered.shape[len(batch) :]
    options = {"format": format, "compress": compress, "rate": rate, "memory": memory, "description": json.dumps(about)}
    options |= layout_options(pyramid, tile, chunks, zarr, names) | {"labels": bool(labels)}
    whole = shape_of(roles, lengths, dtype)
    if not samples.size and whole[2]:
        whole = (*whole[:3], 0, *whole[4:])
    masks: tuple[object, ...] = ()
    if mask is not None and samples.size:
        ordered = _with_holes_shown(ordered, mask := mask.transpose(order), nodata)
        if nodata is None:
            masks = ((numpy.asarray(mask).view("u1").reshape(*lengths[:-1], -1), roles),)
    pieces = _pieces(ordered if "c" in names else ordered[..., None], dtype)
    _core.write_file(os.fsencode(path), whole, pieces, masks, options)
