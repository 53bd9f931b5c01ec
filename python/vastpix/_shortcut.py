"""A call on bare arrays that is like the one before skips what that found out about its axes and its result."""

from typing import Any, NamedTuple

from ._axes import Axes
from ._libraries import NumPy, library_of
from ._operands import Operand
from ._repeats import Repeats
from ._results import Form, Parsed


class Shortcut(NamedTuple):
    """The library itself refuses arrays that lie on different GPUs."""

    library: NumPy
    kind: type[Any]
    key: tuple[str | None, bool, bool]
    layouts: list[tuple[object, object]]  # the shape and type of each input, and of `out` if that was given
    roles: str
    form: Form

    def fits(self, arrays: list[Any], names: str | None, planes: bool, out: Any) -> bool:
        if self.key != (names, planes, out is None):
            return False
        for each, layout in zip((*arrays, out), self.layouts, strict=False):
            if type(each) is not self.kind or (each.shape, each.dtype) != layout:
                return False
        return True

    def run(self, pipeline: Parsed, arrays: list[Any], out: Any, options: dict[str, Any], repeats: Repeats) -> Any:
        library, main, form = self.library, arrays[0], self.form
        with library.on_device_of(main):
            result = library.empty(main, form.sizes, form.dtype) if out is None else out
            library.order_work(main, options)
            shared: tuple[object, ...] = ()
            for each in arrays:
                shared += ((library.share(each), self.roles, None),)
            repeats.run(pipeline.handle, (*shared, (library.share(result), form.roles)), main.shape, form, options)
        return result


def shortcut_after(
    arrays: list[Any], names: str | None, planes: bool, out: Any, operands: list[Operand], axes: Axes, form: Form
) -> Shortcut | None:
    """For a call that has succeeded, without no-data. None if anything was converted or rearranged."""
    library, kind = library_of(arrays[0]), type(arrays[0])
    if not library or not library.is_bare(arrays[0]) or len(axes.batch) > 1 or form.is_table or form.needs_mask:
        return None
    every = arrays if out is None else [*arrays, out]
    if not all(type(each) is kind and library.takes_as_it_is(each) for each in every):
        return None
    if any(each.names != axes.names for each in operands):
        return None
    layouts: list[tuple[object, object]] = [(each.shape, each.dtype) for each in every]
    return Shortcut(library, kind, (names, planes, out is None), layouts, axes.roles, form)
