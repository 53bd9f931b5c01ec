"""The NPP functions that the GPU benchmark compares with, on CuPy arrays."""

import ctypes
from typing import Any

import cupy
from jobs import Run

BORDER_REPLICATE, FILTER_SOBEL, NORM_L1, COMPARE_GREATER = 2, 0, 1, 4
MASK_SIZES = {3: 200, 5: 201, 13: 700}


class _Pair(ctypes.Structure):
    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class _Context(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device_and_limits", ctypes.c_int * 4),
        ("shared_bytes", ctypes.c_size_t),
        ("capability_and_flags", ctypes.c_int * 4),
    )


def _library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(f"libnpp{name}.so.{cupy.cuda.runtime.runtimeGetVersion() // 1000}")


def _bind(library: str, name: str, *arguments: object, keep_alive: object = None) -> Run:
    function = getattr(_library(library), name)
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


def _filter(library: str, name: str, a: Any, out_type: str, *middle: object, keep_alive: object = None) -> Run:
    """For the functions that take a border last."""
    out = cupy.empty_like(a, out_type)
    arguments = (*_image(a), _size(a), _Pair(0, 0), *_image(out), _size(a), *middle, BORDER_REPLICATE)
    return _bind(library, name, *arguments, keep_alive=(out, keep_alive))


def roberts_one_diagonal(a: Any, _: Any) -> Run:
    return _filter("if", "nppiFilterRobertsDownBorder_8u_C1R_Ctx", a, "uint8")


def sobel_one_direction(a: Any, _: Any) -> Run:
    return _filter("if", "nppiFilterSobelHorizBorder_8u16s_C1R_Ctx", a, "int16", MASK_SIZES[3])


def gaussian(size: int, a: Any) -> Run:
    return _filter("if", "nppiFilterGaussBorder_8u_C1R_Ctx", a, "uint8", MASK_SIZES[size])


def box(size: int, a: Any) -> Run:
    return _filter("if", "nppiFilterBoxBorder_8u_C1R_Ctx", a, "uint8", _Pair(size, size), _Pair(size // 2, size // 2))


def dilate(size: int, a: Any) -> Run:
    mask = cupy.ones((size, size), "uint8")
    window = (_image(mask)[0], _Pair(size, size), _Pair(size // 2, size // 2))
    return _filter("im", "nppiDilateBorder_8u_C1R_Ctx", a, "uint8", *window, keep_alive=mask)


def bilateral(radius: int, sigma: float, value_sigma: float, a: Any) -> Run:
    spreads = (ctypes.c_float(value_sigma**2), ctypes.c_float(sigma**2))
    return _filter("if", "nppiFilterBilateralGaussBorder_8u_C1R_Ctx", a, "uint8", radius, 1, *spreads)


def canny(low: int, high: int, a: Any) -> Run:
    out, needed = cupy.empty_like(a), ctypes.c_int()
    _library("if").nppiFilterCannyBorderGetBufferSize(_size(a), ctypes.byref(needed))
    scratch = cupy.empty(needed.value % 2**32, "uint8")
    how = (FILTER_SOBEL, MASK_SIZES[3], ctypes.c_short(low), ctypes.c_short(high), NORM_L1, BORDER_REPLICATE)
    arguments = (*_image(a), _size(a), _Pair(0, 0), *_image(out), _size(a), *how, _image(scratch)[0])
    return _bind("if", "nppiFilterCannyBorder_8u_C1R_Ctx", *arguments, keep_alive=(out, scratch))


def median(size: int, a: Any) -> Run:
    """NPP leaves the border to the caller, so this filters the interior."""
    half = size // 2
    inner, out, window, needed = a[half:-half, half:-half], cupy.empty_like(a), _Pair(size, size), ctypes.c_uint()
    kind = {"uint8": "8u", "uint16": "16u", "float32": "32f"}[a.dtype.name]
    _bind("if", f"nppiFilterMedianGetBufferSize_{kind}_C1R_Ctx", _size(inner), window, ctypes.byref(needed))()
    scratch = cupy.empty(needed.value + 1, "uint8")
    arguments = (*_image(inner), *_image(out), _size(inner), window, _Pair(half, half), _image(scratch)[0])
    return _bind("if", f"nppiFilterMedian_{kind}_C1R_Ctx", *arguments, keep_alive=(out, scratch))


def chain(a: Any, out: Any) -> Run:
    """A median, one direction of Sobel, and a threshold: less than the chain that it is compared with."""
    above = (*_image(a), ctypes.c_ubyte(80), *_image(out), _size(a), COMPARE_GREATER)
    calls = (median(3, a), sobel_one_direction(a, out), _bind("itc", "nppiCompareC_8u_C1R_Ctx", *above))
    return lambda: [call() for call in calls]
