"""A pipeline on arrays that are in memory, on the host or on a GPU."""

from typing import Any

import numpy

from . import _core
from ._axes import Axes, join_batch
from ._libraries import NUMPY, NumPy, library_of
from ._operands import Operand
from ._repeats import Repeats
from ._results import Form, Parsed
from ._tables import Rows


def run_now(
    pipeline: Parsed,
    operands: list[Operand],
    axes: Axes,
    out: Any,
    wants_mask: bool,
    options: dict[str, Any],
    repeats: Repeats | None = None,
) -> tuple[Any, Any, Form]:
    """The result, and its mask if that is wanted, or needed and NumPy's. No operand is Dask's."""
    main = operands[0].samples
    library = library_of(main) or NUMPY
    if hide := library.outside_compiler():
        return hide(run_now)(pipeline, operands, axes, out, wants_mask, options, repeats)  # type: ignore[no-any-return]
    with library.on_device_of(main):
        is_mask = pipeline.gives_truths or (pipeline.keeps_masks and library.is_mask(main))
        lengths = axes.batch_lengths(main.shape) if len(axes.batch) > 1 else ()
        if lengths:
            library.refuse_capture(main, "it has several batch axes")
        shared = tuple([_share(library, main, axes, lengths, each) for each in operands])
        repeats = repeats or Repeats()
        form = repeats.form_of(pipeline, operands, shared, axes, options.get("description"))
        result = None if out is None else _view_of_output(library, main, out, form, is_mask)
        is_in_out = result is not None
        if not is_in_out and (is_mask or out is not None or pipeline.columns):
            library.refuse_capture(main, "its result is converted or rearranged")
        if not is_in_out:
            result = library.empty(main, form.sizes, form.dtype)
        has_mask = (wants_mask or (form.needs_mask and out is None)) and library is NUMPY and not form.is_table
        mask = numpy.empty(form.sizes, "u1") if has_mask else None
        library.order_work(main, options)
        if not form.is_table or 0 not in form.sizes:
            arrays = (*shared, (library.share(result), form.roles, None, mask))
            repeats.run(pipeline.handle, arrays, tuple(main.shape), form, options)
        if mask is not None:
            mask = form.split(numpy, mask.view(bool))
        if is_in_out:
            return out, mask, form
        if form.lengths:
            result = form.split(library.module, result)
        if is_mask:
            result = library.convert(result, "bool")
        if out is not None:
            out[...] = result
        return result if out is None else out, mask, form


def table_now(pipeline: Parsed, operands: list[Operand], axes: Axes, options: dict[str, Any]) -> dict[str, Any]:
    """The same for a pipeline that gives rows."""
    main = operands[0].samples
    library = library_of(main) or NUMPY
    if hide := library.outside_compiler():
        return hide(table_now)(pipeline, operands, axes, options)  # type: ignore[no-any-return]
    with library.on_device_of(main):
        lengths = axes.batch_lengths(main.shape) if len(axes.batch) > 1 else ()
        shared = tuple([_share(library, main, axes, lengths, each) for each in operands])
        library.order_work(main, options)
        rows = Rows(library, main)
        return rows.as_table(_core.run_table(pipeline.handle, shared, options, rows))


def _view_of_output(library: NumPy, main: Any, out: Any, form: Form, is_mask: bool) -> Any:
    """`out` as the library can fill it; None if that takes a copy."""
    dtype = "bool" if is_mask and library.is_mask(out) else form.dtype
    sizes = form.split(numpy, numpy.broadcast_to(0, form.sizes)).shape if form.lengths else form.sizes
    _check_output(library, main, out, sizes, dtype)
    if dtype != form.dtype or (library is NUMPY and not out.dtype.isnative) or (form.lengths and form.is_table):
        return None
    if not form.lengths:
        return out
    names = "".join(name for name in form.axes.names if name in form.axes.batch or name in form.roles)
    joined, _ = join_batch(library.module, out, names, form.axes, form.lengths)
    return joined if library.address(joined) == library.address(out) else None


def _check_place(library: NumPy, main: Any, other: Any, role: str) -> None:
    if library_of(other) is not library or (library is not NUMPY and other.device != main.device):
        raise TypeError(
            f"{role} must be a {library.name} array on the device of the input; convert or move one of them"
        )


def _share(library: NumPy, main: Any, axes: Axes, lengths: tuple[int, ...], operand: Operand) -> tuple[object, ...]:
    samples, _, nodata, mask, description = operand
    if samples is main and operand.names is axes.names and not lengths and mask is None and not description:
        return library.share(library.take(main)), axes.roles, nodata
    if library_of(samples) is NUMPY:
        library = NUMPY
    else:
        _check_place(library, main, samples, "a second operand")
    return operand._replace(samples=library.take(samples)).joined(library.module, axes, lengths).shared(library)


def _check_output(library: NumPy, main: Any, out: Any, sizes: tuple[int, ...], dtype: str) -> None:
    if library is NUMPY and not isinstance(out, numpy.ndarray):
        raise TypeError(f"out= must be a NumPy array, as the input is, and not {type(out).__name__}")
    _check_place(library, main, out, "out=")
    library.check_output(out, sizes, dtype)
