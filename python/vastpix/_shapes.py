"""Between the axes and dtypes of arrays, and the library's shapes and types."""

from typing import TypeAlias

Shape: TypeAlias = tuple[int, int, int, int, bool]  # height, width, channels, type, is_signal

TYPES = ("uint8", "uint16", "int16", "int32", "float32", "float64", "int64")
COUNTS = TYPES.index("int64")
TAKEN_AS = {name: name for name in TYPES[:COUNTS]} | {
    "bool": "uint8",
    "int8": "int16",
    "float16": "float32",
    "bfloat16": "float32",
    "uint32": "float64",
    "int64": "float64",
    "uint64": "float64",
}


def taken_as(dtype: str) -> str:
    """The type that holds every value of this one; or for 64-bit integers, those that are exact in it."""
    if dtype.startswith(("str", "bytes")):
        raise TypeError("text cannot be filtered; for a file, use vastpix.read(path) or Pipeline.run_file")
    if dtype not in TAKEN_AS:
        raise TypeError(f"{dtype} arrays cannot be filtered; convert to one of {', '.join(TYPES[:COUNTS])}")
    return TAKEN_AS[dtype]


def shape_of(axes: tuple[int, ...], dtype: str) -> Shape:
    if not 1 <= len(axes) <= 3:
        raise ValueError(f"the array has {len(axes)} axes, but a signal is (n,) and an image (h, w) or (h, w, c)")
    height, width, channels = (1, *axes, 1) if len(axes) == 1 else (*axes, 1)[:3]
    return height, width, channels, TYPES.index(dtype), len(axes) == 1


def axes_of(shape: Shape, like: tuple[int, ...] = ()) -> tuple[int, ...]:
    """One channel gets an axis only if it had one in the array of axes `like`."""
    height, width, channels, kind, is_signal = shape
    axes = (width,) if is_signal else (height, width)
    return (*axes, channels) if channels > 1 or (like[2:] == (1,) and kind != COUNTS) else axes
