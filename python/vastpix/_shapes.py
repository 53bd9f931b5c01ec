"""Between the axes and dtypes of arrays, and the library's shapes and types."""

from typing import TypeAlias

Shape: TypeAlias = tuple[int, int, int, int, int, int, bool]  # batch, depth, height, width, channels, type, is_signal

TYPES = ("uint8", "uint16", "int16", "int32", "float32", "float64", "int64")
TYPE_NAMES = {name: name[0] + name.lstrip("uintfloa") for name in TYPES}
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


def shape_of(roles: str, lengths: tuple[int, ...], dtype: str) -> Shape:
    """`roles` has one of x, y, z, c and n, the batch, for each axis."""
    of = dict(zip(roles, lengths, strict=True))
    is_signal = "y" not in of and "z" not in of
    return of.get("n", 0), of.get("z", 0), of.get("y", 1), of["x"], of.get("c", 1), TYPES.index(dtype), is_signal


def result_axes(shape: Shape, roles: str, lengths: tuple[int, ...], is_table: bool) -> tuple[str, tuple[int, ...]]:
    """The roles and lengths of a result's axes, from those of its input. Channels that are merged lose theirs."""
    batch, _, height, width, channels, _, _ = shape
    if is_table:
        return ("nyx", (lengths[roles.index("n")], height, width)) if batch else ("yx", (height, width))
    of = dict(zip(roles, lengths, strict=True))
    if of.get("c", channels) != channels:
        del of["c"]
    # The library takes an array without planes for one without columns.
    if of.get("n") != 0 and of.get("z") != 0:
        of["x"] = width
    if "y" in of:
        of["y"] = height
    return "".join(of), tuple(of.values())
