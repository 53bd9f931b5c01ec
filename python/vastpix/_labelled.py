"""xarray's and pandas' arrays: their axes go by name, and a result is of their kind. Neither is imported here."""

import sys
from typing import Any

import numpy

LETTERS = dict.fromkeys(("x", "lon", "longitude"), "x") | dict.fromkeys(("y", "lat", "latitude"), "y") | {"z": "z"}
LETTERS |= dict.fromkeys(("c", "channel", "band"), "c") | {"time": "t"}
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


def operand_of(main: Any, main_names: str, other: Any) -> tuple[Any, str | None]:
    """The samples of a labelled operand, and its names. Its labels must be those of a labelled input."""
    if kind_of(main) == kind_of(other) == "DataArray" and set(other.dims) <= set(main.dims):
        sys.modules["xarray"].align(main, other, join="exact", copy=False)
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


def like(array: Any, names: str, result: Any) -> Any:
    """The result with the labels of its input, as far as they still hold."""
    if kind_of(array) != "DataArray":
        pandas = sys.modules["pandas"]
        index = array.index if len(result) == len(array) else None
        if result.ndim == 2:
            made = pandas.DataFrame(result, index, array.columns, copy=False)
        else:
            made = pandas.Series(result, index, name=array.name if array.ndim == 1 else None, copy=False)
        made.attrs = array.attrs
        return made
    dims = [dim for dim, name in zip(array.dims, names, strict=True) if name != "c" or result.ndim == array.ndim]
    return _data_array(array, result, dims, array.attrs)


def counts_like(array: Any, names: str, batch: str, counts: Any) -> Any:
    """A histogram has its input's batch axes, a row for each channel and cell, and the bins."""
    if kind_of(array) != "DataArray":
        rows = array.columns if array.ndim == 2 and len(counts) == array.shape[1] else None
        return sys.modules["pandas"].DataFrame(counts, rows, copy=False)
    dims = [array.dims[names.index(name)] for name in batch if counts.ndim > 2]
    return _data_array(array, counts, [*dims, "histogram", "bin"], {})


def _data_array(array: Any, samples: Any, dims: list[Any], attrs: dict[Any, Any]) -> Any:
    unchanged = {dim for dim, length in zip(dims, samples.shape, strict=True) if array.sizes.get(dim) == length}
    stale = [name for name, coordinate in array.coords.items() if not set(coordinate.dims) <= unchanged]
    return sys.modules["xarray"].DataArray(samples, array.drop_vars(stale).coords, dims, array.name, attrs)
