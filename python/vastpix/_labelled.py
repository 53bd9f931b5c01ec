"""xarray's and pandas' arrays as operands: their axes go by name. Neither library is imported here."""

import json
import sys
from typing import Any

import numpy

from . import _core

LETTERS = dict.fromkeys(("x", "lon", "longitude"), "x") | dict.fromkeys(("y", "lat", "latitude"), "y") | {"z": "z"}
LETTERS |= dict.fromkeys(("c", "channel", "band"), "c") | {"time": "t"}
NODATA_KEYS, SCALE_KEYS = ("_FillValue", "nodata"), {"scale_factor", "add_offset"}
MASK = "missing"  # a DataArray has no mask of its own, so this coordinate holds it

_kinds: dict[type, str | None] = {numpy.ndarray: None}


def kind_of(array: Any) -> str | None:
    """DataArray, Series, DataFrame or None."""
    if type(array) not in _kinds:
        known = (("xarray", "DataArray"), ("pandas", "Series"), ("pandas", "DataFrame"))
        found = (name for module, name in known if isinstance(array, getattr(sys.modules.get(module), name, ())))
        _kinds[type(array)] = next(found, None)
    return _kinds[type(array)]


def samples_of(array: Any) -> Any:
    if kind_of(array) == "DataArray":
        return array.data
    types = dict(array.dtypes.items()) if array.ndim == 2 else {array.name: array.dtype}
    for name, dtype in types.items():
        if dtype.kind not in "biuf":
            raise TypeError(f"the column {name!r} holds {dtype}; choose those that hold numbers, as select_dtypes does")
    if all(isinstance(dtype, numpy.dtype) for dtype in types.values()):
        return array.to_numpy(numpy.result_type(*types.values()) if types else float)
    return array.to_numpy(float, na_value=numpy.nan)


def names_of(array: Any) -> str | None:
    """None if its dimensions are only numbered."""
    if kind_of(array) != "DataArray" or array.ndim == 1:
        return "xc"[: array.ndim]
    if all(dim == f"dim_{i}" for i, dim in enumerate(array.dims)):
        return None
    words = [str(dim).lower() for dim in array.dims]
    letters = [LETTERS.get(word, word if len(word) == 1 and "a" <= word <= "z" else "") for word in words]
    if "x" not in letters or any(letters.count(letter) > 1 for letter in "xyzc"):
        raise ValueError(
            f"the dimensions {array.dims} do not say which is x, or name an axis twice; give a letter for each with "
            "axes=, such as 'yx' for an image or 'xc' for a signal with channels"
        )
    spare = (letter for letter in "nmlkji" if letter not in letters)
    return "".join(each if each and each not in letters[:i] else next(spare) for i, each in enumerate(letters))


def names_channels(name: object) -> bool:
    return LETTERS.get(str(name).lower()) == "c"


def nodata_of(array: Any) -> Any:
    """A DataArray's. Where xarray or `load` has put NaN in its place, it is in the encoding."""
    for key in NODATA_KEYS:
        if array.attrs.get(key) is not None:
            return array.attrs[key]
    if array.dtype.kind != "f" or array.encoding.get("_FillValue") is None:
        return None
    return numpy.nan if array.encoding.keys() & SCALE_KEYS else array.encoding["_FillValue"]


def mask_of(array: Any) -> Any:
    """A DataArray's, with a length of 1 for channels that share it."""
    if MASK not in array.coords or array.coords[MASK].dtype != bool:
        return None
    sizes = {dim: 1 if names_channels(dim) else length for dim, length in array.sizes.items()}
    return array.coords[MASK].variable.set_dims(sizes | dict(array.coords[MASK].sizes)).data


def _check_same_place(main: dict[str, Any], other: dict[str, Any]) -> None:
    """Of the rasters that two DataArrays were loaded from, even if those have been cut since."""
    if main and other:
        raster = numpy.broadcast_to(numpy.uint8(0), main["extent"]), "yx", None, None
        places = [json.dumps({"geotiff": each}) for each in (main, other)]
        _core.result_of(_core.parse("subtract other=b")[0], (raster, (*raster, places[1])), places[0])


def operand_of(main: Any, main_names: str, other: Any, moves_channels: bool) -> tuple[Any, str | None]:
    """The samples of a labelled operand, and its names. Its labels must be those of a labelled input."""
    if kind_of(main) == kind_of(other) == "DataArray" and set(other.dims) <= set(main.dims):
        _check_same_place(main.attrs.get("geotiff", {}), other.attrs.get("geotiff", {}))
        channels = [dim for dim, name in zip(main.dims, main_names, strict=True) if name == "c" and moves_channels]
        sys.modules["xarray"].align(main, other, join="exact", copy=False, exclude=channels)
        return other.data, "".join(main_names[main.dims.index(dim)] for dim in other.dims)
    is_pandas = {kind_of(main), kind_of(other)} <= {"Series", "DataFrame"}
    if is_pandas and not all(mine.equals(its) for mine, its in zip(main.axes, other.axes, strict=False)):
        raise ValueError("the operands differ in their index or columns; align them, or pass other.to_numpy()")
    return samples_of(other), names_of(other)


def target_in(out: Any, main: Any) -> Any:
    """The samples of `out`, in the order of a labelled input's dimensions."""
    if kind_of(out) != "DataArray":
        return out
    if kind_of(main) == "DataArray" and set(out.dims) <= set(main.dims):
        return out.transpose(*main.dims, missing_dims="ignore").data
    return out.data
