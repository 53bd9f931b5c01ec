"""Pipelines on arrays and on files."""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Number
from pathlib import Path
from typing import Any, TypeAlias

from . import _core
from ._eager import run_now
from ._libraries import NUMPY, library_of
from ._shapes import TYPES

StrPath: TypeAlias = str | os.PathLike[str]


class Pipeline:
    """Steps that run as one job: `Pipeline("median size=3 roberts")`, or a list of those words.

    A pipeline can be used again, pickled, and shared between threads. `inputs` has the names that its `other=` words
    leave open; each is a keyword of the call.
    """

    __slots__ = ("_columns", "_handle", "_source", "inputs")

    def __init__(self, steps: str | Sequence[str] = "") -> None:
        self._source = steps if isinstance(steps, str) else tuple(steps)
        self._handle, self.inputs = _core.parse(steps) if isinstance(steps, str) else _core.parse_words(*self._source)
        self._columns = _core.columns(self._handle)

    def __repr__(self) -> str:
        return f"Pipeline({self._source!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipeline, (self._source,)

    def __call__(
        self,
        array: Any,
        /,
        *,
        out: Any = None,
        device: str | None = None,
        threads: int | None = None,
        memory: int | None = None,
        explain: Callable[[str], object] | None = None,
        **inputs: Any,
    ) -> Any:
        """Filter a NumPy, CuPy, PyTorch, JAX or Dask array into one of the same kind, on the same device.
        A table comes as a dict with such an array for each column.

        `out` takes the result, and may be an input. `device` is "auto", "cpu", "cuda" or "cuda:N". `memory` is the
        budget in bytes. `explain`, such as print, gets lines about the device, the kernels and the times.
        """
        options = {"device": device, "threads": threads, "memory": memory, "explain": explain}
        return self._run([array, *self._bind(inputs)], out, options)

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
            os.fsencode(each) if isinstance(each, str | os.PathLike) else NUMPY.take(each)
            for each in self._bind(inputs)
        )
        _core.run(self._handle, (os.fsencode(source), *others, os.fsencode(target)), options, Path(source).is_dir())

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

    def _run(self, arrays: list[Any], out: Any, options: dict[str, Any]) -> Any:
        if self._columns and out is not None:
            raise TypeError("the result is a table, so it takes no out=")
        if None in map(library_of, arrays):
            from ._dask import run_lazily

            result = run_lazily(self._source, self._handle, arrays, out, options)
        else:
            result = run_now(self._handle, arrays, out, options)
        return self._as_table(result) if self._columns else result

    def _as_table(self, rows: Any) -> dict[str, Any]:
        library = library_of(rows) or NUMPY
        with library.on_device_of(rows):
            return {name: library.convert(rows[:, i], TYPES[kind]) for i, (name, kind) in enumerate(self._columns)}
