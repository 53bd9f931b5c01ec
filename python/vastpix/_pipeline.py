"""Pipelines on arrays and on files."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from numbers import Number
from typing import Any

import numpy

from . import _core, _labelled, _relabelling
from ._axes import Axes, axes_named, operand_names
from ._coordinates import meaning_of, spacing_of
from ._eager import run_now, table_now
from ._files import StrPath, open_series
from ._layout import Chunks, Tile, layout_options
from ._libraries import NUMPY, library_of, shape_of_any
from ._operands import NoData, Operand, is_masked, nodata_option, operand_of, samples_of
from ._repeats import Repeats
from ._results import parse, parsed
from ._shapes import TYPES
from ._shortcut import Shortcut, shortcut_after
from ._stream import Stream


class Pipeline:
    """Steps that run as one job: `Pipeline("median size=3 roberts")`, or a list of those words.

    A pipeline can be used again, pickled, and shared between threads. `inputs` has the names that its operands, such
    as `other=`, leave open; each is a keyword of the call.
    """

    __slots__ = ("_parsed", "_repeats", "_shortcut", "_source", "inputs")

    def __init__(self, steps: str | Sequence[str] = "") -> None:
        self._source = steps if isinstance(steps, str) else tuple(steps)
        handle, self.inputs = parse(self._source)
        self._parsed = parsed(handle)
        self._repeats = Repeats()
        self._shortcut: Shortcut | None = None

    def __repr__(self) -> str:
        return f"Pipeline({self._source!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self._source,)

    def __call__(
        self,
        array: Any,
        /,
        *,
        axes: str | None = None,
        planes: bool = False,
        nodata: NoData = None,
        out: Any = None,
        device: str | None = None,
        threads: int | None = None,
        memory: int | None = None,
        explain: Callable[[str], object] | None = None,
        **inputs: Any,
    ) -> Any:
        """Filter a NumPy, CuPy, PyTorch, JAX, Dask, xarray or pandas array into one of its kind, on the same device.
        A table comes as a dict with an array for each column.

        `axes` names the axes, slowest first, as in "zyx": x, y and z are space, c is channels, and items along any
        other are filtered alone. With `planes`, so are those along z. Samples
        are missing where they have the value `nodata`, or where a masked array or a DataArray says so.

        `out` takes the result, and may be an input. `device` is "auto", "cpu", "cuda" or "cuda:N". `memory` is the
        budget in bytes. `explain`, such as print, gets lines about the device, the kernels and the times.
        """
        options = {"device": device, "threads": threads, "memory": memory, "explain": explain}
        return self._run(array, self._bind(inputs), axes, planes, nodata, out, options)

    def stream(
        self, *, nodata: NoData = None, device: str | None = None, threads: int | None = None, memory: int | None = None
    ) -> Stream:
        """For a signal that comes in pieces: `push(samples)` gives what is now known, and `finish()` the rest."""
        options = {"device": device, "threads": threads, "memory": memory}
        return Stream(self._parsed, nodata, options)

    def run_file(
        self,
        source: StrPath,
        target: StrPath,
        /,
        *,
        device: str | None = None,
        threads: int | None = None,
        memory: int | None = None,
        explain: Callable[[str], object] | None = None,
        axes: str | None = None,
        planes: bool = False,
        series: int | None = None,
        column: str | int | None = None,
        decimal: str | None = None,
        raw: str | None = None,
        page: int | None = None,
        format: str | None = None,
        compress: str | None = None,
        rate: int | None = None,
        alpha: str | None = None,
        nodata: NoData = None,
        palette: str | None = None,
        metadata: str | None = None,
        preview: StrPath | None = None,
        also: Mapping[str, StrPath] | None = None,
        level: int | None = None,
        labels: bool | None = None,
        pyramid: bool | None = None,
        tile: Tile = None,
        chunks: Chunks = None,
        zarr: int | None = None,
        client: Any = None,
        **inputs: Any,
    ) -> None:
        """Filter a file of any size into a file, or a folder into a folder, as `vastpix run` does with these options.

        `also` has a path for each step's `name=` whose result is to be written too.
        A further input is a path or a NumPy array. What the output cannot keep of the metadata is a warning.

        With `client`, the workers of that dask.distributed cluster do a job from Zarr to Zarr, or to a table.
        """
        # An operand may have the name of one of these.
        named: dict[str, Any] = {"level": level, "labels": labels, "pyramid": pyramid, "tile": tile, "chunks": chunks}
        named |= {"zarr": zarr, "client": client}
        inputs |= {name: named.pop(name) for name in self.inputs if named.get(name) is not None}
        options: dict[str, Any] = {"device": device, "threads": threads, "memory": memory, "explain": explain}
        options |= {
            "axes": axes,
            "planes": bool(planes),
            "series": series,
            "decimal": decimal,
            "raw": raw,
            "page": page,
            "format": format,
            "compress": compress,
            "rate": rate,
            "alpha": alpha,
            "nodata": nodata_option(nodata),
            "palette": palette,
            "metadata": metadata,
        }
        options |= {"column": None if column is None else str(column), "preview": preview and os.fsencode(preview)}
        options["also"] = tuple((name, os.fsencode(path)) for name, path in (also or {}).items())
        options |= layout_options(
            named.get("pyramid"), named.get("tile"), named.get("chunks"), named.get("zarr"), axes or ""
        )
        options |= {"level": named.get("level"), "labels": bool(named.get("labels"))}
        if named.get("client") is not None:
            from ._cluster import Delegate

            options["delegate"] = Delegate(client, self._source, self._parsed, [source, *self._bind(inputs)], options)
        others = (
            os.fsencode(each) if isinstance(each, str | os.PathLike) else _beside_file(each, source, options)
            for each in self._bind(inputs)
        )
        paths = (os.fsencode(source), *others, os.fsencode(target))
        _core.run(self._parsed.handle, paths, options, _core.is_folder(os.fsencode(source)))

    def _bind(self, inputs: Mapping[str, Any]) -> list[Any]:
        for name in inputs:
            if name not in self.inputs:
                raise TypeError(f"'{name}' is neither an option nor a further input of {self!r}")
        for name in self.inputs:
            if name not in inputs:
                remedy = f"pass its array as the keyword '{name}', or rename it if an option has that name"
                raise TypeError(f"'{name}' names no earlier step; {remedy}")
            if isinstance(inputs[name], Number):
                raise TypeError(f"{name}= takes an array; write a number into the pipeline, as in other={inputs[name]}")
        return [inputs[name] for name in self.inputs]

    def _run(
        self,
        given: Any,
        others: list[Any],
        names: str | None,
        planes: bool,
        nodata: NoData,
        out: Any,
        options: dict[str, Any],
    ) -> Any:
        pipeline, shortcut, arrays = self._parsed, self._shortcut, [given, *others]
        if shortcut and nodata is None and shortcut.fits(arrays, names, planes, out):
            return shortcut.run(pipeline, arrays, out, options, self._repeats)
        if (pipeline.columns or pipeline.gives_rows) and out is not None:
            raise TypeError("the result is a table, so it takes no out=")
        array, kind = samples_of(given), _labelled.kind_of(given)
        if kind and names is None:
            names = _labelled.names_of(given)
        shape = shape_of_any(array)
        axes = axes_named(_core.name_axes(pipeline.handle, shape, names), planes)
        operands = [operand_of(given, array, axes.names, nodata)]
        wants_mask, is_lazy = is_masked(given if out is None else out), library_of(array) is None
        for each in others:
            operands.append(_further_operand(given, axes, shape, each, nodata, pipeline.moves_samples))
            wants_mask |= is_masked(each) and out is None and not kind
            is_lazy |= library_of(operands[-1].samples) is None
        if kind or pipeline.moves_samples or (pipeline.gives_rows and axes.batch):
            options["description"] = _description_of(given, axes.names, shape)
        if pipeline.gives_rows and not is_lazy:
            return table_now(pipeline, operands, axes, options)
        if pipeline.gives_rows:
            from ._dask import table_lazily

            return table_lazily(self._source, pipeline, operands, axes, options)
        if not is_lazy:
            target = out if out is None else out.data if is_masked(out) else _labelled.target_in(out, given)
            samples, mask, form = run_now(pipeline, operands, axes, target, wants_mask, options, self._repeats)
            if nodata is None and not pipeline.moves_samples and not pipeline.gives_truths:
                self._shortcut = shortcut_after(arrays, names, planes, out, operands, axes, form)
        elif out is None:
            from ._dask import run_lazily

            samples, mask, form = run_lazily(self._source, pipeline, operands, axes, wants_mask, options)
        else:
            raise TypeError("a Dask result is lazy, so it takes no out=; use its store() or to_zarr()")
        if pipeline.columns:
            return self._as_table(samples, form.axes)
        if out is not None:
            if mask is not None:
                out.mask = mask
            return out
        if not kind:
            return samples if mask is None else _masked(given, samples, mask)
        form = deepcopy(form)
        if form.is_table:
            return _relabelling.counts_like(given, axes.names, form, samples)
        if mask is not None and kind != "DataArray":
            warnings.warn(
                "the missing samples are 0, because pandas has no mask; give type='f64' to get NaN", stacklevel=3
            )
        return _relabelling.like(arrays, axes.names, samples, mask, form)

    def _as_table(self, rows: Any, axes: Axes) -> dict[str, Any]:
        """`rows` has the batch axes, unless the table pools them; then a row for each channel; then the columns."""
        library = library_of(rows) or NUMPY
        with library.on_device_of(rows):
            numbers = numpy.indices(rows.shape[:-1])[:-1] if rows.ndim > 2 else ()
            table = {name: library.beside(rows, each.ravel()) for name, each in zip(axes.batch, numbers, strict=False)}
            for i, (name, kind) in enumerate(self._parsed.columns):
                table[name] = library.convert(rows[..., i].reshape(-1), TYPES[kind])
            return table


def _description_of(given: Any, names: str, shape: tuple[int, ...]) -> str:
    about, kind = {"axes": names, "shape": shape}, _labelled.kind_of(given)
    if kind == "DataArray":
        about |= meaning_of(given, names)[0] | spacing_of(given, names)
    elif kind == "DataFrame" and given.columns.inferred_type == "string":
        about["channel_names"] = tuple(given.columns)
    return json.dumps(about)


def _masked(given: Any, samples: Any, mask: Any) -> Any:
    if library_of(samples) is None:
        return sys.modules["dask.array"].ma.masked_array(samples, mask)
    made: Any = numpy.ma.MaskedArray(samples, mask)
    if isinstance(given, numpy.ma.MaskedArray) and given.dtype == made.dtype and given.fill_value != made.fill_value:
        made.fill_value = given.fill_value
    return made


def _further_operand(
    main: Any, axes: Axes, shape: tuple[int, ...], given: Any, nodata: NoData, moves_samples: bool
) -> Operand:
    array, names = (
        _labelled.operand_of(main, axes.names, given, moves_samples) if _labelled.kind_of(given) else (given, None)
    )
    array = samples_of(array)
    operand = operand_of(given, array, names or operand_names(axes, shape, shape_of_any(array)), nodata)
    if _labelled.kind_of(given) != "DataArray":
        return operand
    about = meaning_of(given, operand.names)[0]
    notes = {key: about[key] for key in ("geotiff", "band_notes") if key in about}
    return operand._replace(description=json.dumps(notes) if notes else None)


def _beside_file(operand: Any, source: StrPath, options: dict[str, Any]) -> tuple[object, ...]:
    """An array as the operand of a file. A plain image does not need the file's axes."""
    array = samples_of(operand)
    is_image = array.ndim < 3 or (array.ndim == 3 and array.shape[2] <= 4)
    if (is_image and not (_labelled.kind_of(operand) or options["axes"])) or _core.is_folder(os.fsencode(source)):
        axes, shape = (
            axes_named("yx" if array.ndim == 2 else _core.name_axes(None, array.shape, None), False),
            array.shape,
        )
    else:
        _, about = open_series(
            source, {name: options[name] for name in ("column", "decimal", "raw", "page", "series", "axes", "level")}
        )
        shape = tuple(about["shape"])
        names = about["axes"] or "klmnyx"[-len(shape) :]
        axes = axes_named(names, options["planes"])
    named = _further_operand(None, axes, shape, operand, options["nodata"], False)
    named = named._replace(
        samples=NUMPY.take(named.samples), mask=named.mask if named.mask is None else numpy.asarray(named.mask)
    )
    return named.joined(numpy, axes, axes.batch_lengths(shape)).shared(NUMPY)
