"""The NPP functions that the GPU benchmark compares with, on CuPy arrays."""

import ctypes
from typing import Any

import cupy
from table import Run

BORDER_REPLICATE = 2


class _Pair(ctypes.Structure):
    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class _Context(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device_and_limits", ctypes.c_int * 4),
        ("shared_bytes", ctypes.c_size_t),
        ("capability_and_flags", ctypes.c_int * 4),
    )


def _bind(library: str, name: str, *arguments: object, keep_alive: object = None) -> Run:
    function = getattr(ctypes.CDLL(f"libnpp{library}.so.{cupy.cuda.runtime.runtimeGetVersion() // 1000}"), name)
    gpu = cupy.cuda.runtime.getDeviceProperties(0)
    limits = (0, gpu["multiProcessorCount"], gpu["maxThreadsPerMultiProcessor"], gpu["maxThreadsPerBlock"])
    context = _Context(None, limits, gpu["sharedMemPerBlock"], (gpu["major"], gpu["minor"], 0, 0))

    def run(_arrays: object = keep_alive) -> None:
        if (status := function(*arguments, context)) < 0:
            raise RuntimeError(f"{name} failed with {status}")

    return run


def _image(array: Any) -> tuple[ctypes.c_void_p, int]:
    return ctypes.c_void_p(array.data.ptr), array.strides[0]


def _size(array: Any) -> _Pair:
    return _Pair(array.shape[1], array.shape[0])


def absolute_difference(a: Any, b: Any) -> Run:
    out = cupy.empty_like(a)
    return _bind("ial", "nppiAbsDiff_8u_C1R_Ctx", *_image(a), *_image(b), *_image(out), _size(a), keep_alive=out)


def roberts_one_diagonal(a: Any, _: Any) -> Run:
    out = cupy.empty_like(a)
    arguments = (*_image(a), _size(a), _Pair(0, 0), *_image(out), _size(a), BORDER_REPLICATE)
    return _bind("if", "nppiFilterRobertsDownBorder_8u_C1R_Ctx", *arguments, keep_alive=out)


def median(size: int, a: Any) -> Run:
    """NPP leaves the border to the caller, so this filters the interior."""
    half = size // 2
    inner, out, window, needed = a[half:-half, half:-half], cupy.empty_like(a), _Pair(size, size), ctypes.c_uint()
    kind = {"uint8": "8u", "uint16": "16u", "float32": "32f"}[a.dtype.name]
    _bind("if", f"nppiFilterMedianGetBufferSize_{kind}_C1R_Ctx", _size(inner), window, ctypes.byref(needed))()
    scratch = cupy.empty(needed.value + 1, "uint8")
    arguments = (*_image(inner), *_image(out), _size(inner), window, _Pair(half, half), _image(scratch)[0])
    return _bind("if", f"nppiFilterMedian_{kind}_C1R_Ctx", *arguments, keep_alive=(out, scratch))
