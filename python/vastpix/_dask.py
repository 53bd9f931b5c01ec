"""A pipeline on Dask arrays, as a graph of the tasks in _parts.py."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise, product
from math import nan, prod
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import dask.array
import numpy
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from . import _core, _parts
from ._axes import Axes, axes_named
from ._eager import run_now, table_now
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


class Branch(NamedTuple):
    """Of the tree in which a seam step is solved."""

    summary: Key
    halves: list["Branch"]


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
        self.inputs: list[Any] = []

    def add(self, key: Key | str, function: Callable[..., Any], *operands: Key | None) -> Key:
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
        self.inputs.append(array)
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
        phase = self.job.phases[index]
        is_moved = self.moves_samples and phase.length != self.job.phases[0].length
        cuts = (self.cuts_by_reading if is_moved else self.cuts_like_input)(index)
        if phase.largest_part != self.job.largest_part:
            cuts = [_refined([0, length], side) for length, side in zip(phase.length, phase.largest_part, strict=True)]
        for key, part in self.add_grid(cuts).chunks():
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

    def add_summaries(self, index: int) -> None:
        phase = self.job.phases[index]
        first = self.grids[phase.operands[0]].cuts
        like = first if tuple(each[-1] for each in first) == phase.length else self.cuts_like_input(index)
        for key, part in self.add_grid(list(map(_refined, like, phase.largest_part))).chunks():
            operands = map(self.gather, phase.operands, self.job.boxes(index, part))
            self.add(key, partial(self.job.summarise, index, part), *operands)

    def add_joined(self, index: int, places: list[range]) -> Branch:
        """Each task joins two neighbours, so that it holds no more than their faces."""
        grid = self.grids[index - 1]
        sides = [
            (len(each) > 1) * (cuts[each.stop] - cuts[each.start]) for cuts, each in zip(grid.cuts, places, strict=True)
        ]
        if not any(sides):
            return Branch((grid.name, *(each.start for each in places)), [])
        axis = sides.index(max(sides))
        middle = len(places[axis]) // 2
        halves = [
            self.add_joined(index, [*places[:axis], half, *places[axis + 1 :]])
            for half in (places[axis][:middle], places[axis][middle:])
        ]
        return Branch(self.add("seams", partial(self.job.join, index), *(each.summary for each in halves)), halves)

    def add_answers(self, index: int, branch: Branch, answer: Key | None) -> None:
        if not branch.halves:
            self.add((self.grids[index].name, *branch.summary[1:]), _parts.pass_on, answer)
            return
        both = self.add("answers", partial(self.job.answer, index), answer, *(each.summary for each in branch.halves))
        for i, half in enumerate(branch.halves):
            self.add_answers(index, half, self.add("answer", itemgetter(i), both))

    def add_solution(self, index: int) -> None:
        """Parts that no seam connects have trees of their own."""
        cuts = self.add_grid(self.grids[index - 1].cuts).cuts
        apart = len(cuts) - self.job.phases[index].connected_axes
        for place in product(*(range(len(each) - 1) for each in cuts[:apart])):
            places = [range(i, i + 1) for i in place] + [range(len(each) - 1) for each in cuts[apart:]]
            self.add_answers(index, self.add_joined(index, places), None)

    def add_application(self, index: int) -> None:
        answers = self.grids[index - 1]
        for key, part in self.add_grid(answers.cuts).chunks():
            operands = map(self.gather, self.job.phases[index].operands, self.job.boxes(index, part))
            self.add(key, partial(self.job.apply, index, part), (answers.name, *key[1:]), *operands)

    def add_phase(self, index: int) -> None:
        adders = {
            Kind.FILTER: self.add_filter,
            Kind.SCAN: self.add_scan,
            Kind.FINISH: self.add_finish,
            Kind.TALLY: self.add_summaries,
            Kind.SUMMARISE: self.add_summaries,
            Kind.SOLVE: self.add_solution,
            Kind.APPLY: self.add_application,
        }
        adders[Kind(self.job.phases[index].kind)](index)

    def add_table(self) -> Key:
        index = len(self.grids) - 1
        level = [key for key, _ in self.grids[index].chunks()]
        while len(level) > 1:
            groups = (level[first : first + FAN_IN] for first in range(0, len(level), FAN_IN))
            level = [self.add("rows", partial(self.job.join, index), *group) for group in groups]
        return self.add("table", self.job.table, level[0])

    def add_result(self, name: str, roles: str, sizes: Sequence[int], dtype: str) -> tuple[tuple[int, ...], ...]:
        """Gives the last phase the axes that users see, and returns its chunks."""
        phase, last = self.job.phases[-1], len(self.grids) - 1
        is_recut = phase.kind == Kind.APPLY or phase.largest_part != self.job.largest_part
        grid = Grid("", self.cuts_like_input(last)) if is_recut else self.grids[last]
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
    samples, roles, nodata, mask, _ = operand
    mask_channels = 0 if mask is None else mask.shape[roles.index("c")] if "c" in roles else 1
    return shape_of(roles, samples.shape, taken_as(samples.dtype.name), nodata, mask_channels)


def _built(job: Job, operands: list[Operand], moves_samples: bool) -> GraphBuilder:
    arrays = [(each.samples, each.names) for each in operands]
    arrays += [(each.mask, each.names) for each in operands if each.mask is not None]
    builder = GraphBuilder(job, tokenize(repr(job), arrays), moves_samples)
    for array in arrays:
        builder.add_input(*array)
    for index in range(len(arrays), len(job.phases)):
        builder.add_phase(index)
    return builder


def _chunked_alike(given: list[Operand]) -> list[Operand]:
    operands = [_changed(each, _as_dask) for each in given]
    main = operands[0].samples
    if not isinstance(given[0].samples, dask.array.Array):
        alike = (each.samples for each in operands if each.samples.shape == main.shape)
        main = main.rechunk(next((each.chunks for each in alike if each.npartitions > 1), main.chunks))
    return [operands[0]._replace(samples=main), *operands[1:]]


def _empty_stand_ins(operands: list[Operand]) -> list[Operand]:
    main, *others = (_changed(each, _stand_in) for each in operands)
    return [main._replace(samples=numpy.empty(main.samples.shape, operands[0].samples.dtype)), *others]


def _split(operands: list[Operand], axes: Axes) -> list[Operand]:
    lengths = axes.batch_lengths(operands[0].samples.shape)
    joined = (each.joined(dask.array, axes, lengths) for each in operands)
    return [_changed(each, partial(_in_parts, roles=each.names)) for each in joined]


def _job_of(steps: str | tuple[str, ...], operands: list[Operand], gives_mask: bool, options: dict[str, Any]) -> Job:
    largest = tuple(map(max, _chunks_by_role(*operands[0][:2])))
    shapes = tuple(map(_shape_of, operands))
    return Job(steps, shapes, largest, options.get("description"), gives_mask, options | {"description": None})


def run_lazily(
    steps: str | tuple[str, ...],
    pipeline: Parsed,
    given: list[Operand],
    axes: Axes,
    wants_mask: bool,
    options: dict[str, Any],
) -> tuple[Any, Any, Form]:
    """As run_now. `pipeline` is what `steps` were parsed into."""
    operands = _chunked_alike(given)
    main = operands[0].samples
    if not main.size:
        samples, mask, form = run_now(pipeline, _empty_stand_ins(operands), axes, None, wants_mask, options)
        return dask.array.asarray(samples), mask, form
    _check_options(options)
    operands = _split(operands, axes)
    shared = tuple(_changed(each, _stand_in).shared(NUMPY) for each in operands)
    form = form_of(pipeline, shared, axes, main.shape, options.get("description"))

    def result(gives_mask: bool, dtype: str) -> Any:
        builder = _built(_job_of(steps, operands, gives_mask, options), operands, pipeline.moves_samples)
        name = f"vastpix-{builder.token}"
        chunks = builder.add_result(name, form.roles, form.sizes, dtype)
        graph = HighLevelGraph.from_collections(name, builder.tasks, dependencies=builder.inputs)
        meta = numpy.empty((0,) * len(chunks), dtype)
        array = form.split(dask.array, dask.array.Array(graph, name, chunks, meta=meta))
        if form.lengths and not form.is_table and array.shape == main.shape:
            return array.rechunk({axes.names.index(each): main.chunks[axes.names.index(each)] for each in axes.batch})
        return array

    has_mask = (wants_mask or form.needs_mask) and not form.is_table
    is_mask = pipeline.gives_truths or (pipeline.keeps_masks and main.dtype == bool)
    return result(False, "bool" if is_mask else form.dtype), result(True, "bool") if has_mask else None, form


def table_lazily(
    steps: str | tuple[str, ...], pipeline: Parsed, given: list[Operand], axes: Axes, options: dict[str, Any]
) -> dict[str, Any]:
    """As table_now. Each column is one chunk of unknown length."""
    operands = _chunked_alike(given)
    if not operands[0].samples.size:
        table = table_now(pipeline, _empty_stand_ins(operands), axes, options)
        return {name: dask.array.asarray(column) for name, column in table.items()}
    _check_options(options)
    operands = _split(operands, axes)
    builder = _built(_job_of(steps, operands, False, options), operands, pipeline.moves_samples)
    whole = builder.add_table()
    shared = HighLevelGraph.from_collections(whole[0], builder.tasks, dependencies=builder.inputs)
    columns = {}
    for column, empty in builder.job.table(None).items():
        name = f"vastpix-{column}-{builder.token}"
        graph = HighLevelGraph(
            {**shared.layers, name: {(name, 0): (itemgetter(column), whole)}}, {**shared.dependencies, name: {whole[0]}}
        )
        columns[column] = dask.array.Array(graph, name, ((nan,),), meta=empty)
    return columns
