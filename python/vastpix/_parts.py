"""What Dask's workers run: the phases of a split job, a part at a time. Arrays are (batch, z, y, x, values)."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, lru_cache
from operator import add, sub
from typing import Any, NamedTuple, TypeAlias

import numpy
from numpy.typing import NDArray

from . import _core
from ._libraries import NUMPY
from ._results import parse
from ._shapes import TYPES, Shape
from ._tables import Rows

Array: TypeAlias = NDArray[Any]
ByAxis: TypeAlias = tuple[int, ...]  # batch, z, y, x
ROLES = "nzyxc"


class Box(NamedTuple):
    start: ByAxis
    length: ByAxis

    @classmethod
    def between(cls, start: Iterable[int], end: Iterable[int]) -> "Box":
        start = tuple(start)
        return cls(start, tuple(map(sub, end, start)))

    @property
    def end(self) -> ByAxis:
        return tuple(map(add, self.start, self.length))

    def within(self, outer: "Box") -> tuple[slice, ...]:
        """Its slices in an array that holds `outer`."""
        return tuple(map(slice, map(sub, self.start, outer.start), map(sub, self.end, outer.start)))

    def __and__(self, other: "Box") -> "Box":
        return Box.between(map(max, self.start, other.start), map(min, self.end, other.end))


def hull(boxes: Sequence[Box]) -> Box:
    starts, ends = zip(*(each.start for each in boxes), strict=True), zip(*(each.end for each in boxes), strict=True)
    return Box.between(map(min, starts), map(max, ends))


class Kind(IntEnum):
    """As vastpix_phase_kind."""

    INPUT, FILTER, SCAN, FINISH, TALLY, SUMMARISE, SOLVE, APPLY = range(8)


class Phase(NamedTuple):
    kind: int
    length: ByAxis
    largest_part: ByAxis
    connected_axes: int
    values: int
    type: int
    operands: list[int]


@lru_cache(maxsize=16)
def _open(job: "Job") -> tuple[object, list[Phase]]:
    pipeline, _ = parse(job.steps)
    split = _core.split_open(pipeline, job.shapes, job.largest_part, job.description, job.gives_mask)
    return split, [Phase(*each) for each in _core.split_phases(split)]


@cache
def _best_device(_process: int) -> str:
    """A GPU that is listed may still give no context, as in exclusive mode, so a small job tries it."""
    try:
        _core.run(_core.parse("fill")[0], ((numpy.empty(1, "uint8"), "x"),) * 2, {"device": "cuda"})
    except _core.Error:
        return "cpu"
    return "cuda"


@dataclass(frozen=True)
class Job:
    """All that a worker needs to split the job as the client did."""

    steps: str | tuple[str, ...]
    shapes: tuple[Shape, ...]
    largest_part: ByAxis
    description: str | None
    gives_mask: bool
    options: dict[str, Any] = field(compare=False)

    @property
    def phases(self) -> list[Phase]:
        return _open(self)[1]

    def boxes(self, phase: int, part: Box) -> list[Box]:
        """What a run reads of each operand, then what it gives."""
        return [Box(*each) for each in _core.split_boxes(_open(self)[0], phase, part)]

    def _run(self, phase: int, part: Box, arrays: Iterable[Array], answer: bytes | None) -> Any:
        # Dask runs a task on each core already.
        options = self.options | {"threads": self.options.get("threads") or 1}
        options["device"] = options.get("device") or os.environ.get("VASTPIX_DEVICE") or _best_device(os.getpid())
        packed = tuple(numpy.require(each, requirements=["C", "A"]) for each in arrays)
        return _core.split_run(_open(self)[0], phase, part, packed, answer, options)

    def apply(self, phase: int, part: Box, answer: bytes | None, *operands: Array) -> Array:
        about, given = self.phases[phase], self.boxes(phase, part)[-1]
        result = numpy.empty((*given.length, about.values), TYPES[about.type])
        self._run(phase, part, (*operands, result), answer)
        return result

    def run(self, phase: int, part: Box, *operands: Array) -> Array:
        return self.apply(phase, part, None, *operands)

    def summarise(self, phase: int, part: Box, *operands: Array) -> bytes:
        return bytes(self._run(phase, part, operands, None))

    def join(self, phase: int, *summaries: bytes) -> bytes:
        return _core.split_join(_open(self)[0], phase, summaries)

    def answer(self, phase: int, answer: bytes | None, *summaries: bytes) -> list[bytes]:
        return _core.split_answer(_open(self)[0], phase, summaries, answer)

    def table(self, summary: bytes | None) -> dict[str, Array]:
        """Without a summary it has no rows."""
        rows = Rows(NUMPY, None)
        return rows.as_table(_core.split_table(_open(self)[0], summary, rows))

    def merge(self, phase: int, whole: Box, boxes: Sequence[Box], *pieces: Array) -> Array:
        """What lies outside `whole` is left out."""
        merged = numpy.zeros((*whole.length, pieces[0].shape[-1]), pieces[0].dtype)
        for box, piece in zip(boxes, pieces, strict=True):
            _core.split_merge(_open(self)[0], phase, whole, merged, box, numpy.require(piece, requirements=["C", "A"]))
        return merged


def take_chunk(roles: str, lengths: tuple[int, ...], dtype: str, chunk: Any) -> Array:
    """Gives a chunk with these roles the five axes of a part, which have these lengths."""
    if numpy.ma.is_masked(chunk):
        raise TypeError("a chunk is a masked array, unlike what its Dask array says; correct its meta")
    taken: Array = NUMPY.take(chunk)
    if taken.dtype != dtype or taken.shape != tuple(lengths[ROLES.index(role)] for role in roles):
        raise ValueError(f"a chunk is {chunk.dtype} of {chunk.shape}, unlike what its Dask array says; correct that")
    return taken.transpose([roles.index(role) for role in ROLES if role in roles]).reshape(lengths)


def give_chunk(roles: str, lengths: tuple[int, ...], dtype: str, array: Array) -> Array:
    """Undoes take_chunk: gives a part the axes that users see, with these lengths."""
    present = sorted(roles, key=ROLES.index)
    ordered = array.reshape([lengths[roles.index(role)] for role in present])
    return ordered.transpose([present.index(role) for role in roles]).astype(dtype, order="C", copy=False)


def pass_on(answer: bytes | None) -> bytes | None:
    return answer


def cut(place: tuple[slice, ...], array: Array) -> Array:
    """A copy, so that the whole need not stay in memory or travel."""
    return array[place].copy()


def paste(whole: Box, boxes: Sequence[Box], *pieces: Array) -> Array:
    result = numpy.empty((*whole.length, pieces[0].shape[-1]), pieces[0].dtype)
    for box, piece in zip(boxes, pieces, strict=True):
        result[box.within(whole)] = piece
    return result
