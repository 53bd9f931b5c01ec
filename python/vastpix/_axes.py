"""From named axes to the five that the library knows: x, y, z, c, and one batch axis, n."""

from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

from . import _core


class Axes(NamedTuple):
    """The axes of the main input, or of the result."""

    names: str
    batch: str  # the names along which items are filtered alone
    roles: str  # of the array's axes, once its batch axes are joined

    def batch_lengths(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(shape[self.names.index(name)] for name in self.batch)


@lru_cache(maxsize=256)
def axes_named(names: str, planes: bool) -> Axes:
    batch = "".join(name for name in names if name not in ("xyc" if planes else "xyzc"))
    if len(batch) > 1:
        return Axes(names, batch, "n" + "".join(name for name in names if name not in batch))
    return Axes(names, batch, "".join("n" if name in batch else name for name in names))


def operand_names(main: Axes, main_shape: tuple[int, ...], shape: tuple[int, ...]) -> str:
    """An unnamed operand with fewer axes has the input's last ones, as in NumPy, or else is one plane or channel."""
    if len(shape) == len(main.names):
        return main.names
    for names in (
        main.names[-len(shape) :],
        *([name for name in main.names if name in kept] for kept in ("yx", "yxc", "zyx", "x")),
        main.names.replace("c", ""),
    ):
        if "x" in names and shape == tuple(main_shape[main.names.index(name)] for name in names):
            return "".join(names)
    return _core.name_axes(None, shape, None)


def join_batch(module: Any, array: Any, names: str, main: Axes, lengths: tuple[int, ...]) -> tuple[Any, str]:
    """The array with one axis for the main input's batch, which has these lengths, or with none; and its roles.

    `module` is NumPy or its like. Several batch axes are copied if no stride leads through them all.
    """
    present = [name for name in main.batch if name in names]
    if foreign := set(names) - set(present) - set("xyzc"):
        raise ValueError(f"the second operand has the axis {min(foreign)}, which the input ({main.names}) lacks")
    if not present or len(main.batch) == 1:
        return array, "".join("n" if name in present else name for name in names)
    array = module.moveaxis(array, tuple(map(names.index, present)), tuple(range(len(present))))
    rest = tuple(array.shape[len(present) :])
    if tuple(array.shape[: len(present)]) != tuple(lengths[main.batch.index(name)] for name in present):
        raise ValueError(f"the operands differ in shape along {', '.join(present)}; make their sizes equal")
    array = array[tuple(slice(None) if name in present else None for name in main.batch)]
    joined = array if len(present) == len(lengths) else module.broadcast_to(array, (*lengths, *rest))
    return joined.reshape((prod(lengths), *rest)), "n" + "".join(name for name in names if name not in present)


def split_batch(module: Any, result: Any, roles: str, main: Axes, lengths: tuple[int, ...], is_table: bool) -> Any:
    """Gives a result the main input's batch axes again; a table has them first."""
    if len(main.batch) < 2 or "n" not in roles:
        return result
    result = result.reshape((*lengths, *result.shape[1:]))
    if is_table:
        return result
    names = [name for name in main.names if name in main.batch or name in roles]
    return module.moveaxis(result, tuple(range(len(lengths))), tuple(map(names.index, main.batch)))
