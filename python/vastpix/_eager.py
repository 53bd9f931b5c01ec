"""A pipeline on arrays that are in memory, on the host or on a GPU."""

from typing import Any, NamedTuple

import numpy

from . import _core
from ._axes import Axes, join_batch, split_batch
from ._libraries import NUMPY, NumPy, library_of
from ._shapes import COUNTS, TYPES, result_axes


class Parsed(NamedTuple):
    """A pipeline as the library has it."""

    handle: object
    columns: list[tuple[str, int]]
    keeps_masks: bool


def parsed(handle: object) -> Parsed:
    return Parsed(handle, _core.columns(handle), _core.keeps_masks(handle))


def run_now(
    pipeline: Parsed, main: Any, axes: Axes, others: list[tuple[Any, str]], out: Any, options: dict[str, Any]
) -> Any:
    """`others` have the names of their axes with them. None of the arrays is Dask's."""
    library = library_of(main) or NUMPY
    if hide := library.outside_compiler():
        return hide(run_now)(pipeline, main, axes, others, out, options)
    with library.on_device_of(main):
        is_mask = pipeline.keeps_masks and library.is_mask(main)
        main = library.take(main)
        lengths = axes.batch_lengths(main.shape) if len(axes.batch) > 1 else ()
        if lengths:
            main, _ = join_batch(library.module, main, axes.names, axes, lengths)
        shared = ((library.share(main), axes.roles), *[_share(library, main, axes, lengths, *each) for each in others])
        shape = _core.result_shape(pipeline.handle, shared)
        is_table, dtype = shape[5] == COUNTS or bool(pipeline.columns), TYPES[shape[5]]
        roles, sizes = result_axes(shape, axes.roles, main.shape, is_table)
        result = None
        if out is not None:
            dtype_of_out = "bool" if is_mask and library.is_mask(out) else dtype
            whole = (
                split_batch(numpy, numpy.broadcast_to(0, sizes), roles, axes, lengths, is_table) if lengths else None
            )
            _check_output(library, main, out, sizes if whole is None else whole.shape, dtype_of_out)
            if dtype_of_out == dtype and (library is not NUMPY or out.dtype.isnative):
                result = _joined_view(library, out, roles, axes, lengths, is_table)
        is_in_out = result is not None
        if not is_in_out:
            result = library.empty(main, sizes, dtype)
        library.order_work(main, options)
        if not is_table or 0 not in sizes:
            _core.run(pipeline.handle, (*shared, (library.share(result), roles)), options)
        if is_in_out:
            return out
        if lengths:
            result = split_batch(library.module, result, roles, axes, lengths, is_table)
        if is_mask:
            result = library.convert(result, "bool")
        if out is None:
            return result
        out[...] = result
        return out


def _joined_view(library: NumPy, out: Any, roles: str, axes: Axes, lengths: tuple[int, ...], is_table: bool) -> Any:
    """None if the batch axes of `out` cannot be joined without a copy."""
    if not lengths:
        return out
    if is_table:
        return None
    names = "".join(name for name in axes.names if name in axes.batch or name in roles)
    joined, _ = join_batch(library.module, out, names, axes, lengths)
    return joined if library.address(joined) == library.address(out) else None


def _check_place(library: NumPy, main: Any, other: Any, role: str) -> None:
    if library_of(other) is not library or (library is not NUMPY and other.device != main.device):
        raise TypeError(
            f"{role} must be a {library.name} array on the device of the input; convert or move one of them"
        )


def _share(
    library: NumPy, main: Any, axes: Axes, lengths: tuple[int, ...], other: Any, names: str
) -> tuple[object, str]:
    if library_of(other) is NUMPY:
        library = NUMPY
    else:
        _check_place(library, main, other, "a second operand")
    joined, roles = join_batch(library.module, library.take(other), names, axes, lengths)
    return library.share(joined), roles


def _check_output(library: NumPy, main: Any, out: Any, sizes: tuple[int, ...], dtype: str) -> None:
    if library is NUMPY and not isinstance(out, numpy.ndarray):
        raise TypeError(f"out= must be a NumPy array, as the input is, and not {type(out).__name__}")
    _check_place(library, main, out, "out=")
    library.check_output(out, sizes, dtype)
