"""A pipeline on Dask arrays, as a graph of the tasks in _parts.py."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, pairwise, product
from math import isnan
from typing import Any, NamedTuple, TypeAlias

import dask.array
import numpy
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from . import _core, _parts
from ._eager import run_now
from ._parts import Job, Kind, Rect
from ._shapes import TYPES, axes_of, shape_of, taken_as

Key: TypeAlias = tuple[Any, ...]
MOST_PART_PIXELS, FAN_IN = 2**30, 16


class Grid(NamedTuple):
    """The chunks of a phase's array. The cuts include both ends."""

    name: str
    x_cuts: list[int]
    y_cuts: list[int]

    def chunks(self, wanted: Rect | None = None) -> Iterator[tuple[Key, Rect]]:
        """Those that overlap `wanted`, row after row."""
        x, y, width, height = wanted or (0, 0, self.x_cuts[-1], self.y_cuts[-1])
        for row, column in product(_overlapped(self.y_cuts, y, height), _overlapped(self.x_cuts, x, width)):
            (left, right), (top, bottom) = self.x_cuts[column : column + 2], self.y_cuts[row : row + 2]
            yield (self.name, row, column), Rect(left, top, right - left, bottom - top)


def _overlapped(cuts: list[int], start: int, length: int) -> range:
    return range(bisect_right(cuts, start) - 1, bisect_right(cuts, start + length - 1))


def _lengths(cuts: Iterable[int]) -> tuple[int, ...]:
    return tuple(end - start for start, end in pairwise(cuts))


def _scaled(cuts: list[int], length: int) -> list[int]:
    return sorted({cut * length // cuts[-1] for cut in cuts})


class GraphBuilder:
    def __init__(self, job: Job, token: str) -> None:
        self.job, self.token = job, token
        self.tasks: dict[Any, Any] = {}
        self.grids: list[Grid] = []

    def add(self, key: Key | str, function: Callable[..., Any], *operands: Key) -> Key:
        """A name in the place of a key is given a number."""
        key = (f"vastpix-{key}-{self.token}", len(self.tasks)) if isinstance(key, str) else key
        self.tasks[key] = (function, *operands)
        return key

    def add_grid(self, x_cuts: list[int], y_cuts: list[int]) -> Grid:
        index = len(self.grids)
        self.grids.append(
            Grid(f"vastpix-{Kind(self.job.phases[index].kind).name.lower()}-{self.token}{index:04}", x_cuts, y_cuts)
        )
        return self.grids[-1]

    def add_input(self, array: Any) -> None:
        phase = self.job.phases[len(self.grids)]
        heights, widths = ((1,), *array.chunks) if array.ndim == 1 else array.chunks[:2]
        for key, rect in self.add_grid([0, *accumulate(widths)], [0, *accumulate(heights)]).chunks():
            chunk = (array.name, *(key[2:] if array.ndim == 1 else (*key[1:], 0)[: array.ndim]))
            self.add(key, partial(_parts.take_chunk, rect, phase.depth, TYPES[phase.type]), chunk)

    def gather(self, phase: int, wanted: Rect) -> Key:
        """Only the strips that are needed leave a neighbouring chunk's worker."""
        keys, rects = [], []
        for key, rect in self.grids[phase].chunks(wanted):
            rects.append(rect & wanted)
            keys.append(
                key if rects[-1] == rect else self.add("halo", partial(_parts.cut, rects[-1].within(rect)), key)
            )
        return keys[0] if len(keys) == 1 else self.add("overlap", partial(_parts.paste, wanted, rects), *keys)

    def add_run(self, key: Key | str, index: int, part: Rect) -> tuple[Key, Rect]:
        *needed, given = self.job.rects(index, part)
        operands = map(self.gather, self.job.phases[index].operands, needed)
        return self.add(key, partial(self.job.run, index, part), *operands), given

    def add_filter(self, index: int) -> None:
        phase, main = self.job.phases[index], self.grids[0]
        for key, part in self.add_grid(_scaled(main.x_cuts, phase.width), _scaled(main.y_cuts, phase.height)).chunks():
            self.add_run(key, index, part)

    def add_finish(self, index: int) -> None:
        phase = self.job.phases[index]
        for key, part in self.add_grid([0, phase.width], [0, phase.height]).chunks():
            self.add_run(key, index, part)

    def add_scan(self, index: int) -> None:
        """The result is cut into bands of whole rows, each of which is reduced by a tree."""
        phase = self.job.phases[index]
        shares = [self.add_run("share", index, part) for _, part in self.grids[phase.operands[0]].chunks()]
        grid = self.add_grid([0, phase.width], sorted({rect.y for _, rect in shares} | {phase.height}))
        of_band: dict[Key, list[tuple[Key, Rect]]] = {}
        for share in shares:
            for key, _ in grid.chunks(share[1]):
                of_band.setdefault(key, []).append(share)

        def add_merge(key: Key | str, group: list[tuple[Key, Rect]], whole: Rect | None = None) -> tuple[Key, Rect]:
            keys, rects = zip(*group, strict=True)
            whole = whole or _parts.hull(rects)
            return self.add(key, partial(self.job.merge, index, whole, rects), *keys), whole

        for key, band in grid.chunks():
            level = of_band[key]
            while len(level) > FAN_IN:
                level = [add_merge("merge", level[first : first + FAN_IN]) for first in range(0, len(level), FAN_IN)]
            add_merge(key, level, band)

    def add_grid_of_parts(self, parts: Grid) -> Grid:
        """For a phase that has a pixel for each part."""
        return self.add_grid(list(range(len(parts.x_cuts))), list(range(len(parts.y_cuts))))

    def add_summaries(self, index: int) -> None:
        parts = self.grids[self.job.phases[index].operands[0]]
        for (key, _), (_, part) in zip(self.add_grid_of_parts(parts).chunks(), parts.chunks(), strict=True):
            self.add_run(key, index, part)

    def add_solution(self, index: int) -> None:
        summarise = self.job.phases[index].operands[0]
        parts = self.grids[self.job.phases[summarise].operands[0]]
        solve = partial(self.job.solve, index, _lengths(parts.x_cuts), _lengths(parts.y_cuts))
        solved = self.add("seams", solve, *(key for key, _ in self.grids[summarise].chunks()))
        for key, pixel in self.add_grid_of_parts(parts).chunks():
            self.add(key, partial(_parts.cut, pixel.within(Rect(0, 0, 0, 0))), solved)

    def add_application(self, index: int) -> None:
        *operands, answers = self.job.phases[index].operands
        parts = self.grids[operands[0]]
        for key, part in self.add_grid(parts.x_cuts, parts.y_cuts).chunks():
            gathered = map(self.gather, operands, self.job.rects(index, part))
            self.add(key, partial(self.job.run, index, part), *gathered, (self.grids[answers].name, *key[1:]))

    def add_phase(self, index: int) -> None:
        adders = {
            Kind.FILTER: self.add_filter,
            Kind.SCAN: self.add_scan,
            Kind.FINISH: self.add_finish,
            Kind.SUMMARISE: self.add_summaries,
            Kind.SOLVE: self.add_solution,
            Kind.APPLY: self.add_application,
        }
        adders[Kind(self.job.phases[index].kind)](index)

    def add_result(self, name: str, axes: tuple[int, ...]) -> tuple[tuple[int, ...], ...]:
        """Gives the last phase the axes that users see, and returns its chunks."""
        phase, grid = self.job.phases[-1], self.grids[-1]
        heights, widths = _lengths(grid.y_cuts), _lengths(grid.x_cuts)
        if phase.kind == Kind.SCAN:
            chunks = [tuple(height * axes[0] // phase.height for height in heights), axes[1:]]
        else:
            chunks = [widths] if len(axes) == 1 else [heights, widths, (phase.depth,)][: len(axes)]
        for (key, _), place in zip(grid.chunks(), product(*(range(len(each)) for each in chunks)), strict=True):
            self.add(
                (name, *place),
                partial(_parts.reshape, tuple(each[i] for each, i in zip(chunks, place, strict=True))),
                key,
            )
        return tuple(chunks)


def _prepared(given: Any) -> Any:
    """With all channels in one chunk, and no chunk that is empty or too large."""
    array = dask.array.asarray(given)
    if type(array._meta) is not numpy.ndarray and not isinstance(array._meta, numpy.memmap):
        raise TypeError(f"the chunks are {type(array._meta).__name__}, not NumPy arrays; convert them with map_blocks")
    if any(map(isnan, array.shape)):
        raise ValueError("the sizes of the chunks are unknown; call compute_chunk_sizes() first")
    shape_of(array.shape, taken_as(array.dtype.name))
    if not array.size:
        return array
    chunks = [tuple(length for length in axis if length) for axis in array.chunks[:2]]
    if (max(chunks[-1]) + 64) * (max(chunks[0]) if array.ndim > 1 else 1) > MOST_PART_PIXELS:
        return array.rechunk((2**29,) if array.ndim == 1 else (2**14, 2**15, -1)[: array.ndim])
    return array.rechunk((*chunks, *array.shape[2:]))


def run_lazily(
    steps: str | tuple[str, ...], handle: object, given: list[Any], out: Any, options: dict[str, Any]
) -> Any:
    """`handle` is the pipeline that `steps` were parsed into."""
    if out is not None:
        raise TypeError("a Dask result is lazy, so it takes no out=; use its store() or to_zarr()")
    arrays = [_prepared(each) for each in given]
    lazy = next(array for array, each in zip(arrays, given, strict=True) if isinstance(each, dask.array.Array))
    if arrays[0].shape == lazy.shape:
        arrays[0] = arrays[0].rechunk(lazy.chunks)
    main = arrays[0]
    stand_ins = [numpy.broadcast_to(numpy.zeros((), taken_as(each.dtype.name)), each.shape) for each in arrays]
    if not main.size:
        return dask.array.asarray(run_now(handle, stand_ins, None, options))
    # Wrong options should fail here and not on a worker, but this machine may lack the workers' GPU.
    wants_gpu = re.fullmatch(r"cuda(:\d+)?", str(options.get("device")))
    run_now(
        _core.parse("")[0],
        [numpy.empty(0)],
        None,
        options | {"explain": None} | ({"device": "cpu"} if wants_gpu else {}),
    )
    shapes = tuple(shape_of(each.shape, taken_as(each.dtype.name)) for each in arrays)
    largest = [max(axis) for axis in main.chunks[1::-1]] if main.ndim > 1 else [max(main.chunks[0]), 1]
    job = Job(steps, shapes, largest[0], largest[1], options)
    builder = GraphBuilder(job, tokenize(steps, arrays, repr(options)))
    for array in arrays:
        builder.add_input(array)
    for index in range(len(arrays), len(job.phases)):
        builder.add_phase(index)
    name = f"vastpix-{builder.token}"
    chunks = builder.add_result(name, axes_of(_core.result_shape(handle, tuple(stand_ins)), main.shape))
    graph = HighLevelGraph.from_collections(name, builder.tasks, dependencies=arrays)
    return dask.array.Array(graph, name, chunks, meta=numpy.empty((0,) * len(chunks), TYPES[job.phases[-1].type]))
