"""Test data in every type, and the rule for storing."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

TYPES = {"u8": "uint8", "u16": "uint16", "i16": "int16", "i32": "int32", "f32": "float32", "f64": "float64"}
PADDING = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect", "constant": "constant"}
every_type = pytest.mark.parametrize("dtype", TYPES.values())


def noise(rng, dtype, shape=(37, 83)):
    if dtype.startswith("float"):
        return (rng.standard_normal(shape) * 300).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def stored(values, dtype):
    if np.dtype(dtype).kind != "f":
        values = np.clip(np.rint(values), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)


def assert_same(actual, expected):
    assert_array_equal(actual, expected, strict=True)


def as_records(table):
    """A table's dict of columns, as the NPY file has it."""
    return np.asarray(np.rec.fromarrays(list(table.values()), names=list(table)))
