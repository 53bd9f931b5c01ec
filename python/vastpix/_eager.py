"""A pipeline on arrays that are in memory, on the host or on a GPU."""

from typing import Any

import numpy

from . import _core
from ._libraries import NUMPY, NumPy, library_of
from ._shapes import TYPES, axes_of


def run_now(handle: object, arrays: list[Any], out: Any, options: dict[str, Any]) -> Any:
    """`handle` is a parsed pipeline. None of the arrays is Dask's."""
    main = arrays[0]
    library = library_of(main) or NUMPY
    if hide := library.outside_compiler():
        return hide(run_now)(handle, arrays, out, options)
    with library.on_device_of(main):
        main = library.take(main)
        shared = (library.share(main), *[_share_operand(library, main, other) for other in arrays[1:]])
        shape = _core.result_shape(handle, shared)
        axes, dtype = axes_of(shape, tuple(main.shape)), TYPES[shape[3]]
        if out is not None:
            _check_output(library, main, out, axes, dtype)
        is_foreign = out is not None and library is NUMPY and not out.dtype.isnative
        result = library.empty(main, axes, dtype) if out is None or is_foreign else out
        library.order_work(main, options)
        _core.run(handle, (*shared, library.share(result)), options)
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
