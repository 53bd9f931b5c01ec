"""A signal that is filtered as it comes."""

from threading import Lock
from typing import Any

import numpy

from . import _core
from ._libraries import NUMPY, library_of
from ._operands import NoData, is_masked, operand_of, samples_of
from ._results import Parsed
from ._shapes import TYPES, shape_of


class Stream:
    """From `Pipeline.stream()`. What `push` and `finish` give, end to end, is the pipeline's result for the whole."""

    def __init__(self, pipeline: Parsed, nodata: NoData, options: dict[str, Any]) -> None:
        # The library's stream points into the pipeline and the options, so it is the first to go.
        self._handle: object = None
        self._pipeline, self._nodata, self._options = pipeline, nodata, options
        self._lock = Lock()
        self._has_channels = self._is_mask = False

    def __del__(self) -> None:
        self._handle = None

    def push(self, samples: Any) -> Any:
        """Take a number, or the next samples along x or xc, and give the results that are now known, which may be none.

        The first push sets the type and the channels.
        """
        array = samples_of(samples)
        if library_of(array) is not NUMPY or is_masked(samples):
            raise TypeError("a stream takes NumPy arrays without a mask; convert it, with NaN or nodata= for the gaps")
        if array.ndim > 2:
            raise ValueError(
                f"a stream takes samples along x or xc, not {array.ndim} axes; call the pipeline on frames"
            )
        is_mask = self._pipeline.gives_truths or (self._pipeline.keeps_masks and NUMPY.is_mask(array))
        nodata = operand_of(samples, array, "x", self._nodata).nodata
        array = NUMPY.take(numpy.atleast_1d(array))
        with self._lock:
            if self._handle is None:
                self._has_channels, self._is_mask = array.ndim == 2, is_mask
                self._open(array.shape[1] if self._has_channels else 1, array.dtype.name, nodata)
            return self._results(((array, "xc"[: array.ndim]),))

    def finish(self) -> Any:
        """End the signal, and give the rest of the result."""
        with self._lock:
            if self._handle is None:
                self._open(1, "float64", None)
            return self._results(None)

    def _open(self, channels: int, dtype: str, nodata: float | None) -> None:
        shape = shape_of("xc", (0, channels), dtype, nodata)
        self._handle = _core.open_stream(self._pipeline.handle, shape, self._options)

    def _results(self, arrays: tuple[object, ...] | None) -> Any:
        (_, _, _, _, channels, kind, *_), data = _core.push(self._handle, arrays)
        known = numpy.frombuffer(data, TYPES[kind])
        known = known.reshape(-1, channels) if channels > 1 or self._has_channels else known
        return known.astype(bool) if self._is_mask else known
