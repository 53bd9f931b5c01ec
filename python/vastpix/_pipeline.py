"""Pipelines on arrays and on files."""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Number
from pathlib import Path
from typing import Any

import numpy

from . import _core, _labelled
from ._axes import Axes, axes_named, join_batch, operand_names
from ._eager import parsed, run_now
from ._files import StrPath, open_series
from ._libraries import NUMPY, library_of, plain, shape_of_any
from ._shapes import TYPES


class Pipeline:
    """Steps that run as one job: `Pipeline("median size=3 roberts")`, or a list of those words.

    A pipeline can be used again, pickled, and shared between threads. `inputs` has the names that its `other=` words
    leave open; each is a keyword of the call.
    """

    __slots__ = ("_parsed", "_source", "inputs")

    def __init__(self, steps: str | Sequence[str] = "") -> None:
        self._source = steps if isinstance(steps, str) else tuple(steps)
        handle, self.inputs = _core.parse(steps) if isinstance(steps, str) else _core.parse_words(*self._source)
        self._parsed = parsed(handle)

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
        other are filtered alone. With `planes`, so are those along z.

        `out` takes the result, and may be an input. `device` is "auto", "cpu", "cuda" or "cuda:N". `memory` is the
        budget in bytes. `explain`, such as print, gets lines about the device, the kernels and the times.
        """
        options = {"device": device, "threads": threads, "memory": memory, "explain": explain}
        return self._run(array, self._bind(inputs), axes, planes, out, options)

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
        preview: StrPath | None = None,
        **inputs: Any,
    ) -> None:
        """Filter a file of any size into a file, or a folder into a folder, as `vastpix run` does with these options.

        A further input is a path or a NumPy array. What the output cannot keep of the metadata is a warning.
        """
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
        }
        options |= {"column": None if column is None else str(column), "preview": preview and os.fsencode(preview)}
        others = (
            os.fsencode(each) if isinstance(each, str | os.PathLike) else _beside_file(each, source, options)
            for each in self._bind(inputs)
        )
        paths = (os.fsencode(source), *others, os.fsencode(target))
        _core.run(self._parsed.handle, paths, options, Path(source).is_dir())

    def _bind(self, inputs: Mapping[str, Any]) -> list[Any]:
        for name in inputs:
            if name not in self.inputs:
                raise TypeError(f"'{name}' is neither an option nor an other= of {self!r}")
        for name in self.inputs:
            if name not in inputs:
                remedy = f"pass its array as the keyword '{name}', or rename it if an option has that name"
                raise TypeError(f"other={name} names no earlier step; {remedy}")
            if isinstance(inputs[name], Number):
                raise TypeError(f"{name}= takes an array; write a number into the pipeline, as in other={inputs[name]}")
        return [inputs[name] for name in self.inputs]

    def _run(
        self, given: Any, operands: list[Any], names: str | None, planes: bool, out: Any, options: dict[str, Any]
    ) -> Any:
        if self._parsed.columns and out is not None:
            raise TypeError("the result is a table, so it takes no out=")
        array, is_labelled = plain(given), _labelled.kind_of(given)
        if is_labelled and names is None:
            names = _labelled.names_of(given)
        shape = shape_of_any(array)
        axes = axes_named(_core.name_axes(self._parsed.handle, shape, names), planes)
        others = [_named_operand(given, axes, shape, each) for each in operands]
        if library_of(array) is None or (others and any(library_of(each) is None for each, _ in others)):
            from ._dask import run_lazily

            result = run_lazily(self._source, self._parsed, array, axes, others, out, options)
        else:
            target = out if out is None else _labelled.target_in(out, given)
            result = run_now(self._parsed, array, axes, others, target, options)
        if self._parsed.columns:
            return self._as_table(result, axes)
        if out is not None or not is_labelled:
            return result if out is None else out
        if result.dtype == "int64":
            return _labelled.counts_like(given, axes.names, axes.batch, result)
        return _labelled.like(given, axes.names, result)

    def _as_table(self, rows: Any, axes: Axes) -> dict[str, Any]:
        """`rows` has the batch axes, unless the table pools them; then a row for each channel; then the columns."""
        library = library_of(rows) or NUMPY
        with library.on_device_of(rows):
            numbers = numpy.indices(rows.shape[:-1])[:-1] if rows.ndim > 2 else ()
            table = {name: library.beside(rows, each.ravel()) for name, each in zip(axes.batch, numbers, strict=False)}
            for i, (name, kind) in enumerate(self._parsed.columns):
                table[name] = library.convert(rows[..., i].reshape(-1), TYPES[kind])
            return table


def _named_operand(given: Any, axes: Axes, shape: tuple[int, ...], operand: Any) -> tuple[Any, str]:
    array, names = _labelled.operand_of(given, axes.names, operand) if _labelled.kind_of(operand) else (operand, None)
    array = plain(array)
    return array, names or operand_names(axes, shape, shape_of_any(array))


def _beside_file(operand: Any, source: StrPath, options: dict[str, Any]) -> tuple[Any, str]:
    """An array as the operand of a file, with the roles of its axes. A plain image does not need the file's."""
    array = NUMPY.take(plain(operand))
    is_image = array.ndim < 3 or (array.ndim == 3 and array.shape[2] <= 4)
    if (is_image and not (_labelled.kind_of(operand) or options["axes"])) or Path(source).is_dir():
        axes, shape = (
            axes_named("yx" if array.ndim == 2 else _core.name_axes(None, array.shape, None), False),
            array.shape,
        )
    else:
        _, about = open_series(
            source, {name: options[name] for name in ("column", "decimal", "raw", "page", "series", "axes")}
        )
        shape = tuple(about["shape"])
        names = about["axes"] or "klmnyx"[-len(shape) :]
        axes = axes_named(names, options["planes"])
    array, names = _named_operand(None, axes, shape, operand)
    return join_batch(numpy, NUMPY.take(array), names, axes, axes.batch_lengths(shape))
