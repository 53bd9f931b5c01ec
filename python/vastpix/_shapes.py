"""Between the axes and dtypes of arrays, and the library's shapes and types."""

from typing import TypeAlias

# batch, depth, height, width, channels, type, is_signal, no-data value, channels of the mask
Shape: TypeAlias = tuple[int, int, int, int, int, int, bool, float | None, int]

TYPES = ("uint8", "uint16", "int16", "int32", "float32", "float64", "int64")
TYPE_NAMES = dict(zip(TYPES, ("u8", "u16", "i16", "i32", "f32", "f64", "i64"), strict=True))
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


def shape_of(
    roles: str, lengths: tuple[int, ...], dtype: str, nodata: float | None = None, mask_channels: int = 0
) -> Shape:
    """`roles` has one of x, y, z, c and n, the batch, for each axis."""
    of = dict(zip(roles, lengths, strict=True))
    extent = of.get("n", 0), of.get("z", 0), of.get("y", 1), of["x"], of.get("c", 1)
    return *extent, TYPES.index(dtype), "y" not in of and "z" not in of, nodata, mask_channels
