"""Pipelines on arrays and on files."""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Number
from pathlib import Path
from typing import Any, TypeAlias

import numpy

from . import _core
from ._libraries import NUMPY, NumPy, library_of
from ._shapes import TYPES, axes_of

StrPath: TypeAlias = str | os.PathLike[str]


class Pipeline:
    """Steps that run as one job: `Pipeline("median size=3 roberts")`, or a list of those words.

    A pipeline can be used again, pickled, and shared between threads. `inputs` has the names that its `other=` words
    leave open; each is a keyword of the call.
    """

    __slots__ = ("_handle", "_source", "inputs")

    def __init__(self, steps: str | Sequence[str] = "") -> None:
        self._source = steps if isinstance(steps, str) else tuple(steps)
        self._handle, self.inputs = _core.parse(steps) if isinstance(steps, str) else _core.parse_words(*self._source)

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
        main = arrays[0]
        library = library_of(main)
        if library is None or any(library_of(other) is None for other in arrays[1:]):
            from ._dask import run_lazily

            return run_lazily(self, arrays, out, options)
        if hide := library.outside_compiler():
            return hide(self._run)(arrays, out, options)
        with library.on_device_of(main):
            main = library.take(main)
            shared = (library.share(main), *[_share_operand(library, main, other) for other in arrays[1:]])
            shape = _core.result_shape(self._handle, shared)
            axes, dtype = axes_of(shape, tuple(main.shape)), TYPES[shape[3]]
            if out is not None:
                _check_output(library, main, out, axes, dtype)
            is_foreign = out is not None and library is NUMPY and not out.dtype.isnative
            result = library.empty(main, axes, dtype) if out is None or is_foreign else out
            library.order_work(main, options)
            _core.run(self._handle, (*shared, library.share(result)), options)
        if is_foreign:
            out[...] = result
        return result if out is None else out


def _check_place(library: NumPy, main: Any, other: Any, role: str) -> None:
    if library_of(other) is not library or (library is not NUMPY and other.device != main.device):
        raise TypeError(
            f"{role} must be a {library.name} array on the device of the input; convert or move one of them"
        )


def _share_operand(library: NumPy, main: Any, other: Any) -> object:
    if library_of(other) is NUMPY:
        return NUMPY.take(other)
    _check_place(library, main, other, "a second operand")
    return library.share(library.take(other))


def _check_output(library: NumPy, main: Any, out: Any, axes: tuple[int, ...], dtype: str) -> None:
    if library is NUMPY and not isinstance(out, numpy.ndarray):
        raise TypeError(f"out= must be a NumPy array, as the input is, and not {type(out).__name__}")
    _check_place(library, main, out, "out=")
    library.check_output(out, axes, dtype)
