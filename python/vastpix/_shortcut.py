"""A call on bare arrays that is like the one before skips what that found out about its axes and its result."""

from typing import Any, NamedTuple

from ._axes import Axes
from ._libraries import NumPy, library_of
from ._operands import Operand
from ._repeats import Repeats
from ._results import Form, Parsed


def _kinds_of(arrays: list[Any], out: Any, kind: type) -> list[object]:
    return [
        type(each) is kind and (each.shape, each.dtype, getattr(each, "device", None))
        for each in (arrays if out is None else (*arrays, out))
    ]


class Shortcut(NamedTuple):
    library: NumPy
    kind: type
    key: object
    roles: str
    form: Form

    def fits(self, arrays: list[Any], names: str | None, planes: bool, out: Any) -> bool:
        return self.key == (names, planes, _kinds_of(arrays, out, self.kind))

    def run(self, pipeline: Parsed, arrays: list[Any], out: Any, options: dict[str, Any], repeats: Repeats) -> Any:
        library, _, _, roles, form = self
        main, share = arrays[0], library.share
        with library.on_device_of(main):
            result = library.empty(main, form.sizes, form.dtype) if out is None else out
            library.order_work(main, options)
            shared = (*[(share(each), roles, None) for each in arrays], (share(result), form.roles, None, None))
            repeats.run(pipeline.handle, shared, main.shape, form, options)
        return result


def shortcut_after(
    arrays: list[Any], names: str | None, planes: bool, out: Any, operands: list[Operand], axes: Axes, form: Form
) -> Shortcut | None:
    """For a call that has succeeded, without no-data. None if anything was converted or rearranged."""
    library, kind = library_of(arrays[0]), type(arrays[0])
    if not library or not library.is_bare(arrays[0]) or len(axes.batch) > 1 or form.is_table or form.needs_mask:
        return None
    kinds = _kinds_of(arrays, out, kind)
    if not all(kinds) or any(each.names != axes.names for each in operands):
        return None
    if not all(map(library.takes_as_it_is, arrays if out is None else (*arrays, out))):
        return None
    return Shortcut(library, kind, (names, planes, kinds), axes.roles, form)
