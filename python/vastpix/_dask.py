"""A pipeline on Dask arrays, as a graph of the tasks in _parts.py."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise, product
from math import prod
from typing import Any, NamedTuple, TypeAlias

import dask.array
import numpy
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from . import _core, _parts
from ._axes import Axes, axes_named, join_batch, split_batch
from ._eager import Parsed, parsed, run_now
from ._parts import ROLES, Box, Job, Kind
from ._shapes import COUNTS, TYPES, result_axes, shape_of, taken_as

Key: TypeAlias = tuple[Any, ...]
Cuts: TypeAlias = list[list[int]]  # for the batch, z, y and x; each includes both ends
MOST_PART_PIXELS, FAN_IN = 2**30, 16


class Grid(NamedTuple):
    """The chunks of a phase's array."""

    name: str
    cuts: Cuts

    def chunks(self, wanted: Box | None = None) -> Iterator[tuple[Key, Box]]:
        """Those that overlap `wanted`, along x first."""
        start, length = wanted or ((0,) * len(self.cuts), tuple(each[-1] for each in self.cuts))
        for place in product(*map(_overlapped, self.cuts, start, length)):
            ends = zip(*(cuts[i : i + 2] for cuts, i in zip(self.cuts, place, strict=True)), strict=True)
            yield (self.name, *place), Box.between(*ends)


def _overlapped(cuts: list[int], start: int, length: int) -> range:
    return range(bisect_right(cuts, start) - 1, bisect_right(cuts, start + length - 1))


def _lengths(cuts: Iterable[int]) -> tuple[int, ...]:
    return tuple(end - start for start, end in pairwise(cuts))


def _scaled(cuts: list[int], length: int) -> list[int]:
    return sorted({cut * length // cuts[-1] for cut in cuts})


def _refined(cuts: list[int], most: int) -> list[int]:
    return [cut for start, end in pairwise(cuts) for cut in range(start, end, most)] + cuts[-1:]


def _chunks_by_role(array: Any, roles: str) -> list[tuple[int, ...]]:
    return [array.chunks[roles.index(role)] if role in roles else (1,) for role in ROLES[:-1]]


class GraphBuilder:
    def __init__(self, job: Job, token: str) -> None:
        self.job, self.token = job, token
        self.tasks: dict[Any, Any] = {}
        self.grids: list[Grid] = []
        self.parts: dict[int, Grid] = {}  # that each phase with a pixel for each part stands for

    def add(self, key: Key | str, function: Callable[..., Any], *operands: Key) -> Key:
        """A name in the place of a key is given a number."""
        key = (f"vastpix-{key}-{self.token}", len(self.tasks)) if isinstance(key, str) else key
        self.tasks[key] = (function, *operands)
        return key

    def add_grid(self, cuts: Cuts) -> Grid:
        index = len(self.grids)
        self.grids.append(
            Grid(f"vastpix-{Kind(self.job.phases[index].kind).name.lower()}-{self.token}{index:04}", cuts)
        )
        return self.grids[-1]

    def add_input(self, array: Any, roles: str) -> None:
        phase = self.job.phases[len(self.grids)]
        for key, box in self.add_grid([[0, *accumulate(each)] for each in _chunks_by_role(array, roles)]).chunks():
            chunk = (array.name, *((*key[1:], 0)[ROLES.index(role)] for role in roles))
            self.add(key, partial(_parts.take_chunk, roles, (*box.length, phase.values), TYPES[phase.type]), chunk)

    def gather(self, phase: int, wanted: Box) -> Key:
        """Only the strips that are needed leave a neighbouring chunk's worker."""
        keys, boxes = [], []
        for key, box in self.grids[phase].chunks(wanted):
            boxes.append(box & wanted)
            keys.append(key if boxes[-1] == box else self.add("halo", partial(_parts.cut, boxes[-1].within(box)), key))
        return keys[0] if len(keys) == 1 else self.add("overlap", partial(_parts.paste, wanted, boxes), *keys)

    def add_run(self, key: Key | str, index: int, part: Box) -> tuple[Key, Box]:
        *needed, given = self.job.boxes(index, part)
        operands = map(self.gather, self.job.phases[index].operands, needed)
        return self.add(key, partial(self.job.run, index, part), *operands), given

    def cuts_like_input(self, index: int) -> Cuts:
        return list(map(_scaled, self.grids[0].cuts, self.job.phases[index].length))

    def add_filter(self, index: int) -> None:
        for key, part in self.add_grid(self.cuts_like_input(index)).chunks():
            self.add_run(key, index, part)

    def add_finish(self, index: int) -> None:
        cuts = self.cuts_like_input(index)[:1] + [[0, length] for length in self.job.phases[index].length[1:]]
        for key, part in self.add_grid(cuts).chunks():
            self.add_run(key, index, part)

    def add_scan(self, index: int) -> None:
        """The result is cut into bands of whole rows, each of which is reduced by a tree."""
        phase = self.job.phases[index]
        shares = [self.add_run("share", index, part) for _, part in self.grids[phase.operands[0]].chunks()]
        cuts = [sorted({box.start[axis] for _, box in shares} | {phase.length[axis]}) for axis in range(3)]
        grid = self.add_grid([*cuts, [0, phase.length[3]]])
        of_band: dict[Key, list[tuple[Key, Box]]] = {}
        for share in shares:
            for key, _ in grid.chunks(share[1]):
                of_band.setdefault(key, []).append(share)

        def add_merge(key: Key | str, group: list[tuple[Key, Box]], whole: Box | None = None) -> tuple[Key, Box]:
            keys, boxes = zip(*group, strict=True)
            whole = whole or _parts.hull(boxes)
            return self.add(key, partial(self.job.merge, index, whole, boxes), *keys), whole

        for key, band in grid.chunks():
            level = of_band[key]
            while len(level) > FAN_IN:
                level = [add_merge("merge", level[first : first + FAN_IN]) for first in range(0, len(level), FAN_IN)]
            add_merge(key, level, band)

    def add_grid_of_parts(self, parts: Grid) -> Grid:
        self.parts[len(self.grids)] = parts
        return self.add_grid([list(range(len(cuts))) for cuts in parts.cuts])

    def add_summaries(self, index: int) -> None:
        phase = self.job.phases[index]
        parts = Grid("", list(map(_refined, self.grids[phase.operands[0]].cuts, phase.largest_part)))
        for (key, _), (_, part) in zip(self.add_grid_of_parts(parts).chunks(), parts.chunks(), strict=True):
            self.add_run(key, index, part)

    def add_solution(self, index: int) -> None:
        summarise = self.job.phases[index].operands[0]
        parts = self.parts[summarise]
        solve = partial(self.job.solve, index, tuple(map(_lengths, parts.cuts)))
        solved = self.add("seams", solve, *(key for key, _ in self.grids[summarise].chunks()))
        for key, pixel in self.add_grid_of_parts(parts).chunks():
            self.add(key, partial(_parts.cut, tuple(map(slice, pixel.start, pixel.end))), solved)

    def add_application(self, index: int) -> None:
        *operands, answers = self.job.phases[index].operands
        for key, part in self.add_grid(self.parts[answers].cuts).chunks():
            gathered = map(self.gather, operands, self.job.boxes(index, part))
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

    def add_result(self, name: str, roles: str, sizes: Sequence[int], dtype: str) -> tuple[tuple[int, ...], ...]:
        """Gives the last phase the axes that users see, and returns its chunks."""
        phase, last = self.job.phases[-1], len(self.grids) - 1
        grid = Grid("", self.cuts_like_input(last)) if phase.kind == Kind.APPLY else self.grids[last]
        of = dict(zip(ROLES, (*map(_lengths, grid.cuts), (phase.values,)), strict=True))
        if phase.kind == Kind.SCAN:
            of |= {"y": tuple(height * sizes[-2] // phase.length[2] for height in of["y"]), "x": (sizes[-1],)}
        chunks = tuple(of[role] for role in roles)
        for key, box in grid.chunks():
            place = [(*key[1:], 0)[ROLES.index(role)] for role in roles]
            lengths = tuple(each[i] for each, i in zip(chunks, place, strict=True))
            self.add((name, *place), partial(_parts.give_chunk, roles, lengths, dtype), self.gather(last, box))
        return chunks


def _as_dask(given: Any) -> Any:
    array = dask.array.asarray(given)
    if type(array._meta) is not numpy.ndarray and not isinstance(array._meta, numpy.memmap):
        raise TypeError(f"the chunks are {type(array._meta).__name__}, not NumPy arrays; convert them with map_blocks")
    return array


def _in_parts(array: Any, roles: str) -> Any:
    """With all channels in one chunk, and no chunk that is empty or too large."""
    chunks: dict[str, Any] = {role: tuple(filter(None, each)) for role, each in zip(roles, array.chunks, strict=True)}
    largest = {role: max(each) for role, each in chunks.items() if role != "c"}
    while (largest["x"] + 64) * prod(largest.values()) > MOST_PART_PIXELS * largest["x"]:
        longest = max(largest, key=largest.__getitem__)
        chunks[longest] = largest[longest] = (largest[longest] + 1) // 2
    return array.rechunk(tuple(-1 if role == "c" else chunks[role] for role in roles))


def _stand_in(array: Any) -> Any:
    return numpy.broadcast_to(numpy.zeros((), taken_as(array.dtype.name)), array.shape)


def _check_options(options: dict[str, Any]) -> None:
    """Wrong options should fail here and not on a worker, but this machine may lack the workers' GPU."""
    wants_gpu = re.fullmatch(r"cuda(:\d+)?", str(options.get("device")))
    here = options | {"explain": None} | ({"device": "cpu"} if wants_gpu else {})
    run_now(parsed(_core.parse("")[0]), numpy.empty(0), axes_named("x", False), [], None, here)


def run_lazily(
    steps: str | tuple[str, ...],
    pipeline: Parsed,
    given: Any,
    axes: Axes,
    others: list[tuple[Any, str]],
    out: Any,
    options: dict[str, Any],
) -> Any:
    """As run_now. `pipeline` is what `steps` were parsed into."""
    if out is not None:
        raise TypeError("a Dask result is lazy, so it takes no out=; use its store() or to_zarr()")
    main, others = _as_dask(given), [(_as_dask(each), names) for each, names in others]
    if not isinstance(given, dask.array.Array):
        main = main.rechunk(
            next((each.chunks for each, _ in others if each.shape == main.shape and each.npartitions > 1), main.chunks)
        )
    if not main.size:
        stand_ins = [(_stand_in(each), names) for each, names in others]
        return dask.array.asarray(
            run_now(pipeline, numpy.empty(main.shape, main.dtype), axes, stand_ins, None, options)
        )
    _check_options(options)
    lengths = axes.batch_lengths(main.shape)
    joined = [join_batch(dask.array, each, names, axes, lengths) for each, names in ((main, axes.names), *others)]
    shape = _core.result_shape(pipeline.handle, tuple((_stand_in(each), roles) for each, roles in joined))
    arrays = [(_in_parts(each, roles), roles) for each, roles in joined]
    shapes = tuple(shape_of(roles, each.shape, taken_as(each.dtype.name)) for each, roles in arrays)
    job = Job(steps, shapes, tuple(map(max, _chunks_by_role(*arrays[0]))), options)
    builder = GraphBuilder(job, tokenize(steps, arrays, repr(options)))
    for array in arrays:
        builder.add_input(*array)
    for index in range(len(arrays), len(job.phases)):
        builder.add_phase(index)

    is_table = shape[5] == COUNTS or bool(pipeline.columns)
    roles, sizes = result_axes(shape, axes.roles, arrays[0][0].shape, is_table)
    name = f"vastpix-{builder.token}"
    dtype = "bool" if pipeline.keeps_masks and main.dtype == bool else TYPES[shape[5]]
    chunks = builder.add_result(name, roles, sizes, dtype)
    graph = HighLevelGraph.from_collections(name, builder.tasks, dependencies=[each for each, _ in arrays])
    result = dask.array.Array(graph, name, chunks, meta=numpy.empty((0,) * len(chunks), dtype))
    result = split_batch(dask.array, result, roles, axes, lengths, is_table)
    if len(lengths) > 1 and not is_table and result.shape == main.shape:
        return result.rechunk({axes.names.index(each): main.chunks[axes.names.index(each)] for each in axes.batch})
    return result
