"""Files as xarray's DataArrays."""

import os
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from stat import S_ISDIR
from typing import Any

import numpy

from . import _core
from ._coordinates import ENCODINGS, LAYOUT, labels_of
from ._files import DTYPES, PIECE_BYTES, Description, StrPath, open_series, read_part, read_run
from ._labelled import MASK
from ._operands import NoData

MOST_READ_BYTES = 128 << 20


def _stamp(path: Path, about: Description) -> list[tuple[int, int]]:
    path = path if path.exists() else path.parent  # the path may name an array within a file
    infos = (each.stat() for each in (path, *map(path.parent.joinpath, about.get("other_files", ()))))
    # A store's folder changes when labels are added, and is another one when the store is replaced.
    return [(info.st_ino, 0) if S_ISDIR(info.st_mode) else (info.st_size, info.st_mtime_ns) for info in infos]


@dataclass
class _Chunks:
    """Reads the chunks of one file. Readers are used again, because opening one goes through all its pages."""

    path: Path
    options: dict[str, Any]
    about: Description
    stamp: list[tuple[int, int]]
    idle_readers: list[object] = field(default_factory=list)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Chunks, (self.path, self.options, self.about, self.stamp)

    def __call__(self, block_info: Any = None) -> Any:
        try:
            reader = self.idle_readers.pop()
        except IndexError:
            reader, _ = open_series(self.path, self.options)
        if _stamp(self.path, self.about) != self.stamp:
            raise _core.Error(f"{self.path}: the file has changed since it was loaded; load it again")
        chunk = _read_chunk(reader, self.about, block_info[None]["array-location"])
        self.idle_readers.append(reader)
        return chunk


def _read_chunk(reader: object, about: Description, place: list[tuple[int, int]]) -> Any:
    """Unless the file has chunks too, one is read as runs of whole rows, of which it keeps its part."""
    shape = about["shape"]
    chunk = numpy.empty([end - start for start, end in place], DTYPES[about["type"]])
    if about.get("chunked"):
        return read_part(reader, (start for start, _ in place), chunk)
    rows = max(len(shape) - 2 - about["axes"].endswith("c"), 0)
    if not chunk.size:
        return chunk
    band_rows = min(max(PIECE_BYTES // (prod(shape[rows + 1 :]) * chunk.itemsize), 1), chunk.shape[rows])
    band = numpy.empty((band_rows, *shape[rows + 1 :]), chunk.dtype)
    kept = (slice(None), *(slice(*ends) for ends in place[rows + 1 :]))
    for index in numpy.ndindex(chunk.shape[:rows]):
        outer = [start + i for (start, _), i in zip(place, index, strict=False)]
        for row in range(0, chunk.shape[rows], band_rows):
            first = numpy.ravel_multi_index((*outer, place[rows][0] + row, *[0] * (band.ndim - 1)), shape)
            part = chunk[index][row : row + band_rows]
            part[...] = read_run(reader, int(first), band[: len(part)])[kept]
    return chunk


def lazy_samples(path: Path, options: dict[str, Any], about: Description, chunks: Any) -> Any:
    import dask.array

    dtype = numpy.dtype(DTYPES[about["type"]])
    if isinstance(chunks, dict):
        if unknown := chunks.keys() - set(about["axes"]):
            raise ValueError(f"chunks= names {unknown.pop()!r}, but the axes are {about['axes']}")
        stored_sides = about.get("chunks") if about.get("chunked") and not chunks else None
        chunks = tuple(stored_sides or (chunks.get(name, -1) for name in about["axes"]))
    stored = about.get("chunks")
    sizes = dask.array.core.normalize_chunks(chunks, tuple(about["shape"]), dtype=dtype, previous_chunks=stored)
    meta = numpy.empty((0,) * len(sizes), dtype)
    read = _Chunks(path, options, about, _stamp(path, about))
    # Files are decoded by rows or by pages, so chunks that share those are read as one.
    joined = sizes
    for axis in range(len(sizes) - 1, max(len(sizes) - 3 - about["axes"].endswith("c"), 0), -1):
        wider = (*joined[:axis], (about["shape"][axis],), *joined[axis + 1 :])
        fits = prod(map(max, wider)) * dtype.itemsize <= MOST_READ_BYTES
        joined = wider if fits and not about.get("chunked") else joined
    return dask.array.map_blocks(read, token="load", chunks=joined, dtype=dtype, meta=meta).rechunk(sizes)


def _samples(path: StrPath, options: dict[str, Any], reader: object, about: Description, chunks: Any) -> Any:
    if chunks is None:
        return read_run(reader, 0, numpy.empty(about["shape"], DTYPES[about["type"]]))
    return lazy_samples(Path(path).absolute(), options, about, chunks)


def _mask(path: StrPath, options: dict[str, Any], names: str, chunks: Any) -> tuple[tuple[str, ...], Any]:
    """The file's mask as a coordinate. `chunks` are those of the samples, which have these axes."""
    options = options | {"reads_mask": True, "axes": None}
    reader, about = open_series(path, options)
    dims = tuple(name if name in names else names[0] for name in about["axes"])
    cuts = chunks and tuple(chunks[names.index(name)] for name in dims)
    return dims, _samples(path, options, reader, about, cuts) != 0


def load(
    path: StrPath,
    *,
    chunks: Any = None,
    axes: str | None = None,
    page: int | None = None,
    series: int | None = None,
    level: int | None = None,
    column: str | int | None = None,
    decimal: str | None = None,
    raw: str | None = None,
    nodata: NoData = None,
    palette: str | None = None,
    memory: int | None = None,
) -> Any:
    """A file as an xarray.DataArray. Its spacing and channel names are coordinates, and other metadata attributes.

    Missing floats are NaN. Integers keep their `nodata` value, and a mask is the coordinate `missing`.

    With `chunks`, as Dask takes them or as a dict by axis, it is lazy; `{}` gives a store's own. `axes` overrides the
    file's. The other options are those of `read`.
    """
    import xarray

    options: dict[str, Any] = {"axes": axes, "page": page, "series": series, "column": column, "decimal": decimal}
    options |= {"raw": raw, "nodata": nodata, "palette": palette, "memory": memory, "level": level}
    reader, about = open_series(path, options)
    if about["series"] > 1 and not series:
        raise ValueError(f"{os.fsdecode(path)!r} holds {about['series']} arrays; choose one with series= or page=")
    about["axes"] = about["axes"] or _core.name_axes(None, tuple(about["shape"]), None)
    samples = _samples(path, options, reader, about, chunks)
    coordinates, attributes = labels_of(about)
    if about.get("mask"):
        coordinates[MASK] = _mask(path, options, about["axes"], None if chunks is None else samples.chunks)
    array = xarray.DataArray(samples, coordinates, tuple(about["axes"]), attrs=attributes)
    array.name = about.get("name")
    array.encoding |= {key: about[key] for key in LAYOUT if key in about}
    for key, name in ENCODINGS.items():
        if key in about:
            array.encoding[name] = dict(zip(about["axes"], about[key], strict=True))
    if array.dtype.kind == "f" and "nodata" in attributes:  # its missing samples are NaN now
        array.encoding["_FillValue"] = array.attrs.pop("nodata")
    return array
