"""The library's descriptions of its steps, and Python values as their parameters' text."""

import inspect
import numbers
import operator
from typing import Any, NamedTuple, NoReturn

import numpy

from . import _core
from ._shapes import TYPE_NAMES

PYTHON_VALUES = {
    "NAME|NUMBER|FILE": "an array or a number",
    "NAME|FILE": "an array",
    "LO:HI": "a slice without a step, or (LO, HI)",
    "NAMES": "a list of names",
    "CHANNELS": "a number from 1 or a name, or a list of those",
}


class Parameter(NamedTuple):
    name: str
    help: str
    values: str
    default: str | None
    required: bool

    @property
    def python_default(self) -> Any:
        if self.required:
            return inspect.Parameter.empty
        text = self.default or ""
        return {"": None, "false": False}.get(
            text, int(text) if text.isdigit() else float(text) if text[:2] == "0." else text
        )

    @property
    def python_values(self) -> str:
        if self.takes_sides:
            return f"{self.values.partition('|')[0]}, or a tuple in axis order"
        return PYTHON_VALUES.get(self.values, self.values)

    @property
    def takes_array(self) -> bool:
        return self.values.endswith("|FILE")

    @property
    def takes_numbers(self) -> bool:
        return "NUMBER" in self.values

    @property
    def takes_sides(self) -> bool:
        return self.values.startswith(("N|WxH", "NUMBER|XxY"))

    def sides_of(self, value: Any) -> tuple[Any, ...] | None:
        """None unless the value says something of each of several axes."""
        if isinstance(value, str) or not (self.takes_sides or self.name == "kernel") or numpy.ndim(value) == 0:
            return None
        return numpy.shape(value) if self.name == "kernel" else tuple(value)

    def text(self, value: Any, names: str) -> str:
        """`names` are those of the array's axes. What is wrong with the text is left to the library to say."""
        if type(value) is int or type(value) is float:
            return repr(value)
        if self.name == "type" and not (isinstance(value, str) and value in TYPE_NAMES.values()):
            return _type_text(value)
        if isinstance(value, str):
            return value
        if isinstance(value, bool | numpy.bool_):
            return str(value).lower() if self.values == "false|true" else str(int(value))
        if getattr(value, "ndim", None) == 0:
            if not hasattr(value, "item"):
                raise TypeError(f"{self.name}= needs its number now; compute {value!r} first")
            return repr(value.item()) if type(value.item()) in (int, float) else self._refuse(value)
        if isinstance(value, numbers.Real):
            return repr(float(value))
        if self.takes_sides and isinstance(value, tuple | list | numpy.ndarray):
            return self._sides_text(value, names)
        if self.values == "LO:HI" and isinstance(value, slice | range) and value.step in (None, 1):
            value = (value.start, value.stop)
        if self.values == "LO:HI" and isinstance(value, tuple | list) and len(value) == 2:
            return ":".join("" if end is None else str(operator.index(end)) for end in value)
        if self.values in ("CHANNELS", "NAMES") and isinstance(value, tuple | list | range | numpy.ndarray):
            return ",".join(map(str, value))
        if self.name == "range" and numpy.ndim(value) in (1, 2):
            return _matrix_text(numpy.array(value, float, ndmin=3))
        if self.name == "kernel" and numpy.ndim(value) > 0:
            return _matrix_text(_kernel_as_zyx(numpy.asarray(value, float), names))
        return self._refuse(value)

    def _sides_text(self, value: Any, names: str) -> str:
        sides = [float(side) if self.values.startswith("NUMBER") else operator.index(side) for side in value]
        neutral = int(self.name != "sigma")
        of = dict(zip(_axes_of_sides(len(sides), names), sides, strict=False))
        if not of or any(side != neutral for name, side in of.items() if name not in "xyz"):
            raise ValueError(
                f"{self.name}= is a number, or a tuple in the order of the axes ({names}), with {neutral} for channels "
                f"and batch axes, which are filtered apart; not {tuple(value)}"
            )
        in_space = "xyz" if "z" in of else "xy" if "y" in of else "x"
        return "x".join(repr(of.get(name, neutral)) for name in in_space)

    def _refuse(self, value: Any) -> NoReturn:
        raise TypeError(f"{self.name}= takes {self.python_values}, not {value!r}")


def _type_text(value: Any) -> str:
    try:
        name = numpy.dtype(str(value).removeprefix("torch.") if type(value).__module__ == "torch" else value).name
    except TypeError:
        return str(value)
    return TYPE_NAMES.get(name, name)


def _axes_of_sides(count: int, names: str) -> str:
    """The axes that so many sides belong to: all, those of space, or those of a plane. Empty if there are none."""
    choices = ("".join(name for name in names if name in kept) for kept in (names, "xyz", "xy"))
    return next((each for each in choices if len(each) == count), "")


def _kernel_as_zyx(kernel: Any, names: str) -> Any:
    """One with fewer axes than the array's planes lies along x."""
    own = _axes_of_sides(kernel.ndim, names) or "zyx"[-kernel.ndim :]
    if len(own) != kernel.ndim or any(
        side > 1 and name not in "xyz" for name, side in zip(own, kernel.shape, strict=True)
    ):
        raise ValueError(f"kernel= has the shape {kernel.shape}; give it the axes of space of the array ({names})")
    own += "".join(name for name in "zyx" if name not in own)
    kernel = kernel.reshape(kernel.shape + (1,) * (len(own) - kernel.ndim))
    kernel = numpy.moveaxis(kernel, tuple(map(own.index, "zyx")), (0, 1, 2))
    return kernel.reshape(kernel.shape[:3])


def _matrix_text(planes: Any) -> str:
    return "|".join("/".join(",".join(map(repr, row)) for row in plane) for plane in planes.tolist())


def names_by_sides(sides: tuple[Any, ...], neutral: int) -> str | None:
    """The axes that a window with a side for each implies: the last three are space, unless channels follow."""
    rank = len(sides)
    for last in ("zyx", "zyxc"):
        if rank >= len(last) and all(
            side == neutral for side in (*sides[: -len(last)], *sides[rank + 3 - len(last) :])
        ):
            return "lmn"[3 + len(last) - rank :] + last
    return "yx" if rank == 2 else None


class Step(NamedTuple):
    name: str
    help: str
    example: str
    parameters: list[Parameter]
    further_keys: str | None  # what any other keyword means

    @property
    def positional(self) -> list[Parameter]:
        """Those that need no keyword: the required ones, then the window; or else the step's first, unless
        that is histogram's cell, where NumPy has the bins."""
        chosen = [each for each in self.parameters if each.required]
        chosen += [each for each in self.parameters if not each.required and each.name == "size"]
        return chosen or [each for each in self.parameters[:1] if each.name != "cell"]

    @property
    def by_keyword(self) -> list[Parameter]:
        return [each for each in self.parameters if each not in self.positional]

    @property
    def docstring(self) -> str:
        lines = [self.help, "", "Parameters", "----------"]
        lines += ["array", "    NumPy, CuPy, PyTorch, JAX, Dask, xarray or pandas"]
        for each in self.positional + self.by_keyword:
            lines += [
                f"{each.name} : {each.python_values}",
                f"    {'the second operand' if each.name == 'other' and each.takes_numbers else each.help}",
            ]
        lines += ["axes", "    a letter for each axis, as in 'zyx'; not needed for (n,), (h, w) and (h, w, 1 to 4)"]
        lines += ["planes : bool", "    filter each plane of a volume alone"]
        lines += ["nodata", "    the value of missing samples, or 'none'; by default what a DataArray declares"]
        lines += ["**further", f"    {self.further_keys}"] if self.further_keys else []
        lines += ["out", "    takes the result, and may be an input", "device : auto|cpu|cuda|cuda:N"]
        return "\n".join([*lines, "    where host arrays are filtered; default $VASTPIX_DEVICE, else auto"])


def further_parameter(step: Step, name: str) -> Parameter:
    """A further keyword is an operand if the step has one, and else like its first parameter."""
    return next((each for each in step.parameters if each.takes_array), step.parameters[0])._replace(name=name)


STEPS = [Step(*each[:3], [Parameter(*parameter) for parameter in each[3]], each[4]) for each in _core.steps()]
