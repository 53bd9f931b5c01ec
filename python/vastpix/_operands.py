"""What a job takes: samples with named axes, and what says which of them are missing."""

import sys
from typing import Any, NamedTuple, TypeAlias

import numpy

from . import _labelled
from ._axes import Axes, join_batch
from ._libraries import NumPy, plain

NoData: TypeAlias = float | str | None  # a number, or "none"; None leaves it to the array or the file


class Operand(NamedTuple):
    samples: Any
    names: str
    nodata: float | None = None
    mask: Any = None  # true where a sample is missing; all channels may share one
    description: str | None = None  # of a further input

    def joined(self, module: Any, axes: Axes, lengths: tuple[int, ...]) -> "Operand":
        """As join_batch gives it, with roles for names."""
        samples, roles = join_batch(module, self.samples, self.names, axes, lengths)
        mask = self.mask if self.mask is None else join_batch(module, self.mask, self.names, axes, lengths)[0]
        return self._replace(samples=samples, names=roles, mask=mask)

    def shared(self, library: NumPy) -> tuple[object, ...]:
        """What the extension takes. A mask is always NumPy's."""
        mask = None if self.mask is None else self.mask.view("u1")
        return library.share(self.samples), self.names, self.nodata, mask, self.description


def is_masked(array: Any) -> bool:
    """Dask's `_meta` is an empty chunk."""
    return type(array) is not numpy.ndarray and isinstance(getattr(array, "_meta", array), numpy.ma.MaskedArray)


def samples_of(given: Any) -> Any:
    """Without labels or a mask."""
    if is_masked(given):
        return given.data if isinstance(given, numpy.ndarray) else sys.modules["dask.array"].ma.getdata(given)
    return plain(given)


def mask_of(given: Any) -> Any:
    if not is_masked(given):
        return _labelled.mask_of(given) if _labelled.kind_of(given) == "DataArray" else None
    if not isinstance(given, numpy.ma.MaskedArray):
        return sys.modules["dask.array"].ma.getmaskarray(given)
    return None if given.mask is numpy.ma.nomask else given.mask


def operand_of(given: Any, samples: Any, names: str, nodata: NoData) -> Operand:
    if nodata is None and type(given) is numpy.ndarray:
        return Operand(samples, names)
    if isinstance(nodata, str) and nodata == "none":
        return Operand(samples, names, None, mask_of(given) if is_masked(given) else None)
    if nodata is None and _labelled.kind_of(given) == "DataArray":
        nodata = _labelled.nodata_of(given)
    try:
        value = None if nodata is None else float(nodata)
    except (TypeError, ValueError):
        raise TypeError(f"nodata= takes a number or 'none', not {nodata!r}") from None
    # The samples are rounded to half floats, and so must be the value that they are compared with.
    if value is not None and str(samples.dtype).endswith("float16"):
        value = float(numpy.float16(value))
    return Operand(samples, names, value, mask_of(given))


def nodata_option(nodata: NoData) -> str | None:
    """The value as the text of the option --nodata."""
    return nodata if nodata is None or isinstance(nodata, str) else repr(float(nodata))
