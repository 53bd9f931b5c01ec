"""xarray's and pandas' arrays as operands: their axes go by name. Neither library is imported here."""

import json
import sys
from typing import Any

import numpy

from . import _core
from ._coordinates import place_of

LETTERS = dict.fromkeys(("x", "lon", "longitude"), "x") | dict.fromkeys(("y", "lat", "latitude"), "y") | {"z": "z"}
LETTERS |= dict.fromkeys(("c", "channel", "band"), "c") | {"time": "t"}
NODATA_KEYS, SCALE_KEYS = ("_FillValue", "nodata", "missing_value"), {"scale_factor", "add_offset"}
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


def names_of(array: Any, *, is_beside_volume: bool = False) -> str | None:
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
    if "y" not in letters and not is_beside_volume:  # what is left of a volume is an image, as it is in a file
        letters = ["y" if letter == "z" else letter for letter in letters]
    spare = (letter for letter in "nmlkji" if letter not in letters)
    return "".join(each if each and each not in letters[:i] else next(spare) for i, each in enumerate(letters))


def names_channels(name: object) -> bool:
    return LETTERS.get(str(name).lower()) == "c"


def nodata_of(array: Any) -> Any:
    """A DataArray's. Where xarray or `load` has put NaN in its place, it is in the encoding."""
    for key in NODATA_KEYS:
        if array.attrs.get(key) is not None:
            return numpy.squeeze(array.attrs[key])[()]
    if array.dtype.kind != "f" or array.encoding.get("_FillValue") is None:
        return None
    return numpy.nan if array.encoding.keys() & SCALE_KEYS else array.encoding["_FillValue"]


def mask_of(array: Any) -> Any:
    """A DataArray's, with a length of 1 for channels that share it."""
    if MASK not in array.coords or array.coords[MASK].dtype != bool:
        return None
    sizes = {dim: 1 if names_channels(dim) else length for dim, length in array.sizes.items()}
    return array.coords[MASK].variable.set_dims(sizes | dict(array.coords[MASK].sizes)).data


def _check_same_place(main: dict[str, Any], other: dict[str, Any], extent: list[int]) -> None:
    """Of two descriptions' `geotiff`."""
    raster = numpy.broadcast_to(numpy.uint8(0), extent), "yx", None, None
    places = [json.dumps({"geotiff": each}) for each in (main, other)]
    _core.result_of(_core.parse("subtract other=b")[0], (raster, (*raster, places[1])), places[0])


def _compared_by_place(main: Any, main_names: str, other: Any, other_names: str) -> list[Any]:
    """Refuses rasters in different places. Gives the dimensions whose labels then need not be equal."""
    if "geotiff" not in main.attrs or "geotiff" not in other.attrs:
        return []
    place, other_place = place_of(main, main_names), place_of(other, other_names)
    if not place or not other_place:
        _check_same_place(main.attrs["geotiff"], other.attrs["geotiff"], main.attrs["geotiff"]["extent"])
        return []
    dims = [main.dims[main_names.index(name)] for name in "yx"]
    _check_same_place(place, other_place, [main.sizes[dim] for dim in dims])
    return dims


def operand_of(main: Any, main_names: str, other: Any, moves_samples: bool) -> tuple[Any, str | None]:
    """The samples of a labelled operand, and its names. Its labels must be those of a labelled input."""
    if kind_of(main) == kind_of(other) == "DataArray" and set(other.dims) <= set(main.dims):
        names = "".join(main_names[main.dims.index(dim)] for dim in other.dims)
        if "x" not in names:
            raise ValueError(f"the second operand has only {other.dims}; give it x too, as broadcast_like does")
        # Such an operand can only be meant for what a step makes of the input.
        free = [dim for dim in other.dims if moves_samples and other.sizes[dim] != main.sizes[dim]]
        if not any(name in "xy" and dim in free for name, dim in zip(names, other.dims, strict=True)):
            free += _compared_by_place(main, main_names, other, names)
        free += [dim for dim, name in zip(main.dims, main_names, strict=True) if name == "c" and moves_samples]
        sys.modules["xarray"].align(main, other, join="exact", copy=False, exclude=free)
        return other.data, names
    is_pandas = {kind_of(main), kind_of(other)} <= {"Series", "DataFrame"}
    if is_pandas and not all(mine.equals(its) for mine, its in zip(main.axes, other.axes, strict=False)):
        raise ValueError("the operands differ in their index or columns; align them, or pass other.to_numpy()")
    return samples_of(other), names_of(other, is_beside_volume="z" in main_names)


def target_in(out: Any, main: Any) -> Any:
    """The samples of `out`, in the order of a labelled input's dimensions."""
    if kind_of(out) != "DataArray":
        return out
    if kind_of(main) == "DataArray" and set(out.dims) <= set(main.dims):
        return out.transpose(*main.dims, missing_dims="ignore").data
    return out.data
