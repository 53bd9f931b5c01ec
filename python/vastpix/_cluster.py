"""A file job on a dask.distributed cluster. The library checks it, and starts and publishes its output."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import dask.array
import numpy

from . import _core
from ._axes import axes_named
from ._dask import run_lazily, table_lazily
from ._files import DTYPES, Description, StrPath, open_series
from ._load import lazy_samples
from ._operands import Operand
from ._results import Parsed

PART_BYTES = 16 << 20
READING_OPTIONS, RUNNING_OPTIONS = ("level", "metadata", "memory"), ("device", "threads", "memory")


def _part_of(unit: Sequence[int], about: Description) -> tuple[int, ...]:
    """Whole units, with all channels, and large enough to be worth a task. It grows towards a cube."""
    names, shape = about["axes"], about["shape"]
    part = [length if name == "c" else min(side, length) for name, side, length in zip(names, unit, shape, strict=True)]
    while prod(part) * numpy.dtype(DTYPES.get(about["type"], "int64")).itemsize < PART_BYTES:
        short = [axis for axis, length in enumerate(shape) if part[axis] < length]
        if not short:
            break
        axis = min(short, key=lambda axis: (names[axis] not in "xyz", part[axis]))
        part[axis] = min(2 * part[axis], shape[axis])
    return tuple(part)


def _write_part(store: str, level: int, halves: Sequence[bool], part: Any, block_info: Any = None) -> Any:
    """Gives the part of the next level; after the last, a stand-in."""
    start = tuple(first for first, _ in block_info[0]["array-location"])
    is_last = not any(halves)
    lengths = [(length + 1) // 2 if is_halved else length for length, is_halved in zip(part.shape, halves, strict=True)]
    halved = numpy.empty(0 if is_last else lengths, part.dtype)
    _core.store_write(store, level, start, part.shape, numpy.require(part, requirements=["C", "A"]), halved)
    return numpy.zeros((1,) * part.ndim, part.dtype) if is_last else halved


def _written(samples: Any, names: str, store: Description) -> Any:
    """A lazy array whose computing writes every level."""
    in_order = [names.index(name) for name in store["axes"] if name in names]
    samples = samples.transpose(in_order + [axis for axis in range(len(names)) if axis not in in_order])
    if prod(samples.shape) != prod(store["shape"]) or samples.dtype != DTYPES[store["type"]]:
        raise _core.Error("an operand's alpha or metadata changes the result; run this job on one machine")
    samples = samples.reshape(store["shape"])
    for level in range(store["levels"]):
        samples = samples.rechunk(_part_of(store["unit"], store | {"shape": samples.shape}))
        halves = [name in "yx" and level + 1 < store["levels"] for name in store["axes"]]
        chunks = tuple(
            tuple(1 if not any(halves) else (side + 1) // 2 if is_halved else side for side in sides)
            for sides, is_halved in zip(samples.chunks, halves, strict=True)
        )
        write = partial(_write_part, json.dumps(store), level, halves)
        samples = samples.map_blocks(write, token="vastpix-write", chunks=chunks, meta=samples._meta)
    return samples


@dataclass
class Delegate:
    """What the library calls with its order, in the place of running the steps itself."""

    client: Any
    steps: str | tuple[str, ...]
    pipeline: Parsed
    paths: Sequence[StrPath]
    options: dict[str, Any]

    def _operand(self, path: StrPath, about: Description, parts: dict[str, int]) -> Operand:
        """Its samples as they are stored, with their no-data value beside them, as in a job on files."""
        options = {name: self.options[name] for name in READING_OPTIONS} | {"nodata": "none", "threads": 1}
        stored = open_series(path, options | {"level": None})[1]
        if stored["shape"] != about["shape"][-len(stored["shape"]) :]:
            stored = open_series(path, options)[1]
        else:
            options["level"] = None
        names = about["axes"][-len(stored["shape"]) :]
        own = _part_of(stored["chunks"], stored | {"axes": names})
        chunks = tuple(parts.setdefault(name, side) for name, side in zip(names, own, strict=True))
        samples = lazy_samples(Path(path).absolute(), options, stored | {"axes": names}, chunks)
        nodata = float(about["nodata"]) if "nodata" in about else None
        return Operand(samples.reshape(about["shape"]), about["axes"], nodata)

    def __call__(self, order: str) -> bytes:
        inputs, store = (json.loads(order).get(key) for key in ("inputs", "store"))
        if store and not prod(store["shape"]):
            return b""
        parts: dict[str, int] = {}
        operands = [self._operand(path, about, parts) for path, about in zip(self.paths, inputs, strict=True)]
        axes = axes_named(inputs[0]["axes"], self.options["planes"])
        options = {name: self.options[name] for name in RUNNING_OPTIONS} | {"description": json.dumps(inputs[0])}
        if self.pipeline.gives_rows:
            columns = table_lazily(self.steps, self.pipeline, operands, axes, options)
            return numpy.stack(self._computed(*columns.values()), axis=1, dtype="float64").tobytes()
        as_stored = self.pipeline._replace(gives_truths=False)
        samples, _, form = run_lazily(self.steps, as_stored, operands, axes, False, options)
        if not store:
            return bytes(self._computed(samples)[0].tobytes())
        self._computed(_written(samples, form.names_of(samples), store))
        return b""

    def _computed(self, *arrays: dask.array.Array) -> Any:
        futures = self.client.compute(list(arrays))
        try:
            return self.client.gather(futures)
        finally:
            self.client.cancel(futures)
