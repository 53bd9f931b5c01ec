"""What Dask's workers run: the phases of a split job, a part at a time. Arrays are (height, width, depth)."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy
from numpy.typing import NDArray

from . import _core
from ._libraries import NUMPY
from ._shapes import TYPES, Shape, shape_of

Array: TypeAlias = NDArray[Any]


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    def within(self, outer: "Rect") -> tuple[slice, slice]:
        """Its slices in an array that holds `outer`."""
        x, y = self.x - outer.x, self.y - outer.y
        return slice(y, y + self.height), slice(x, x + self.width)

    def __and__(self, other: "Rect") -> "Rect":
        x, y = max(self.x, other.x), max(self.y, other.y)
        right, bottom = (
            min(self.x + self.width, other.x + other.width),
            min(self.y + self.height, other.y + other.height),
        )
        return Rect(x, y, right - x, bottom - y)


def hull(rects: Sequence[Rect]) -> Rect:
    x, y = min(each.x for each in rects), min(each.y for each in rects)
    return Rect(x, y, max(each.x + each.width for each in rects) - x, max(each.y + each.height for each in rects) - y)


class Kind(IntEnum):
    """As vastpix_phase_kind."""

    INPUT, FILTER, SCAN, FINISH, SUMMARISE, SOLVE, APPLY = range(7)


class Phase(NamedTuple):
    kind: int
    height: int
    width: int
    depth: int
    type: int
    operands: list[int]


@lru_cache(maxsize=16)
def _open(job: "Job") -> tuple[object, list[Phase]]:
    pipeline, _ = _core.parse(job.steps) if isinstance(job.steps, str) else _core.parse_words(*job.steps)
    split = _core.split_open(pipeline, job.shapes, job.part_width, job.part_height)
    return split, [Phase(*each) for each in _core.split_phases(split)]


@cache
def _best_device(_process: int) -> str:
    """A GPU that is listed may still give no context, as in exclusive mode, so a small job tries it."""
    try:
        _core.run(_core.parse("fill")[0], (numpy.empty(1, "uint8"), numpy.empty(1, "uint8")), {"device": "cuda"})
    except _core.Error:
        return "cpu"
    return "cuda"


@dataclass(frozen=True)
class Job:
    """All that a worker needs to split the job as the client did."""

    steps: str | tuple[str, ...]
    shapes: tuple[Shape, ...]
    part_width: int
    part_height: int
    options: dict[str, Any] = field(compare=False)

    @property
    def phases(self) -> list[Phase]:
        return _open(self)[1]

    def rects(self, phase: int, part: Rect) -> list[Rect]:
        """What a run reads of each operand, then what it gives."""
        return [Rect(*each) for each in _core.split_rects(_open(self)[0], phase, part)]

    def run(self, phase: int, part: Rect, *operands: Array) -> Array:
        about, given = self.phases[phase], self.rects(phase, part)[-1]
        result = numpy.empty((given.height, given.width, about.depth), TYPES[about.type])
        # Dask runs a task on each core already.
        options = self.options | {"threads": self.options.get("threads") or 1}
        options["device"] = options.get("device") or os.environ.get("VASTPIX_DEVICE") or _best_device(os.getpid())
        arrays = (*(numpy.require(each, requirements=["C", "A"]) for each in operands), result)
        _core.split_run(_open(self)[0], phase, part, arrays, options)
        return result

    def merge(self, phase: int, whole: Rect, rects: Sequence[Rect], *pieces: Array) -> Array:
        """What lies outside `whole` is left out."""
        merged = numpy.zeros((whole.height, whole.width, pieces[0].shape[2]), pieces[0].dtype)
        for rect, piece in zip(rects, pieces, strict=True):
            _core.split_merge(_open(self)[0], phase, whole, merged, rect, numpy.require(piece, requirements=["C", "A"]))
        return merged

    def solve(self, phase: int, widths: Sequence[int], heights: Sequence[int], *summaries: Array) -> Array:
        pixels = numpy.concatenate(summaries).reshape(len(heights), len(widths), summaries[0].size)
        _core.split_solve(_open(self)[0], phase, numpy.array(widths, "int64"), numpy.array(heights, "int64"), pixels)
        return pixels


def take_chunk(rect: Rect, depth: int, dtype: str, chunk: Any) -> Array:
    taken: Array = NUMPY.take(chunk)
    if taken.dtype != dtype or shape_of(taken.shape, dtype)[:3] != (rect.height, rect.width, depth):
        raise ValueError(f"a chunk is {chunk.dtype} of {chunk.shape}, unlike what its Dask array says; correct that")
    return taken.reshape(rect.height, rect.width, depth)


def cut(place: tuple[slice, slice], array: Array) -> Array:
    """A copy, so that the whole need not stay in memory or travel."""
    return array[place].copy()


def paste(whole: Rect, rects: Sequence[Rect], *pieces: Array) -> Array:
    result = numpy.empty((whole.height, whole.width, pieces[0].shape[2]), pieces[0].dtype)
    for rect, piece in zip(rects, pieces, strict=True):
        result[rect.within(whole)] = piece
    return result


def reshape(axes: tuple[int, ...], array: Array) -> Array:
    return array.reshape(axes)
