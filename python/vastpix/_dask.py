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
from ._axes import Axes, axes_named
from ._eager import run_now
from ._libraries import NUMPY
from ._operands import Operand
from ._parts import ROLES, Box, Job, Kind
from ._results import Form, Parsed, form_of, parsed
from ._shapes import TYPES, Shape, shape_of, taken_as

Key: TypeAlias = tuple[Any, ...]
Cuts: TypeAlias = list[list[int]]  # for the batch, z, y and x; each includes both ends
LEAST_PART_PIXELS, MOST_PART_PIXELS, MOST_PARTS_READ, FAN_IN = 4096, 2**30, 8, 16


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
    def __init__(self, job: Job, token: str, moves_samples: bool) -> None:
        self.job, self.token, self.moves_samples = job, token, moves_samples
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

    def cuts_by_reading(self, index: int) -> Cuts:
        """Parts as large as the input's, but halved until they read no more than a few of those."""
        whole = self.job.phases[index].length
        part = list(map(min, whole, self.job.largest_part))
        most = MOST_PARTS_READ * prod(self.job.largest_part)
        while prod(part) > LEAST_PART_PIXELS and any(
            prod(box.length) > most for box in self.job.boxes(index, Box((0,) * len(part), tuple(part)))
        ):
            longest = part.index(max(part))
            part[longest] = (part[longest] + 1) // 2
        return [_refined([0, length], side) for length, side in zip(whole, part, strict=True)]

    def add_filter(self, index: int) -> None:
        is_moved = self.moves_samples and self.job.phases[index].length != self.job.phases[0].length
        for key, part in self.add_grid((self.cuts_by_reading if is_moved else self.cuts_like_input)(index)).chunks():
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


def _changed(operand: Operand, change: Callable[[Any], Any]) -> Operand:
    return operand._replace(
        samples=change(operand.samples), mask=None if operand.mask is None else change(operand.mask)
    )


def _stand_in(array: Any) -> Any:
    return numpy.broadcast_to(numpy.zeros((), taken_as(array.dtype.name)), array.shape)


def _check_options(options: dict[str, Any]) -> None:
    """Wrong options should fail here and not on a worker, but this machine may lack the workers' GPU."""
    wants_gpu = re.fullmatch(r"cuda(:\d+)?", str(options.get("device")))
    here = options | {"explain": None, "description": None} | ({"device": "cpu"} if wants_gpu else {})
    run_now(parsed(_core.parse("")[0]), [Operand(numpy.empty(0), "x")], axes_named("x", False), None, False, here)


def _shape_of(operand: Operand) -> Shape:
    samples, roles, nodata, mask = operand
    mask_channels = 0 if mask is None else mask.shape[roles.index("c")] if "c" in roles else 1
    return shape_of(roles, samples.shape, taken_as(samples.dtype.name), nodata, mask_channels)


def _graph_of(job: Job, operands: list[Operand], form: Form, dtype: str, moves_samples: bool) -> Any:
    arrays = [(each.samples, each.names) for each in operands]
    arrays += [(each.mask, each.names) for each in operands if each.mask is not None]
    builder = GraphBuilder(job, tokenize(repr(job), arrays), moves_samples)
    for array in arrays:
        builder.add_input(*array)
    for index in range(len(arrays), len(job.phases)):
        builder.add_phase(index)
    name = f"vastpix-{builder.token}"
    chunks = builder.add_result(name, form.roles, form.sizes, dtype)
    graph = HighLevelGraph.from_collections(name, builder.tasks, dependencies=[each for each, _ in arrays])
    return form.split(dask.array, dask.array.Array(graph, name, chunks, meta=numpy.empty((0,) * len(chunks), dtype)))


def run_lazily(
    steps: str | tuple[str, ...],
    pipeline: Parsed,
    given: list[Operand],
    axes: Axes,
    wants_mask: bool,
    options: dict[str, Any],
) -> tuple[Any, Any, Form]:
    """As run_now. `pipeline` is what `steps` were parsed into."""
    operands = [_changed(each, _as_dask) for each in given]
    main, description = operands[0].samples, options.get("description")
    if not isinstance(given[0].samples, dask.array.Array):
        alike = (each.samples for each in operands if each.samples.shape == main.shape)
        main = main.rechunk(next((each.chunks for each in alike if each.npartitions > 1), main.chunks))
        operands[0] = operands[0]._replace(samples=main)
    if not main.size:
        stand_ins = [_changed(each, _stand_in) for each in operands]
        stand_ins[0] = stand_ins[0]._replace(samples=numpy.empty(main.shape, main.dtype))
        samples, mask, form = run_now(pipeline, stand_ins, axes, None, wants_mask, options)
        return dask.array.asarray(samples), mask, form
    _check_options(options)
    operands = [each.joined(dask.array, axes, axes.batch_lengths(main.shape)) for each in operands]
    shared = tuple(_changed(each, _stand_in).shared(NUMPY) for each in operands)
    form = form_of(pipeline, shared, axes, main.shape, description)
    operands = [_changed(each, partial(_in_parts, roles=each.names)) for each in operands]
    largest = tuple(map(max, _chunks_by_role(*operands[0][:2])))

    def result(gives_mask: bool, dtype: str) -> Any:
        job = Job(
            steps, tuple(map(_shape_of, operands)), largest, description, gives_mask, options | {"description": None}
        )
        array = _graph_of(job, operands, form, dtype, pipeline.moves_samples)
        if form.lengths and not form.is_table and array.shape == main.shape:
            return array.rechunk({axes.names.index(each): main.chunks[axes.names.index(each)] for each in axes.batch})
        return array

    has_mask = (wants_mask or form.needs_mask) and not form.is_table
    samples = result(False, "bool" if pipeline.keeps_masks and main.dtype == bool else form.dtype)
    return samples, result(True, "bool") if has_mask else None, form
