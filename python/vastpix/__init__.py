"""Filters for signals, images and volumes of any size, with the same bits on an NVIDIA GPU and a SIMD CPU.

    import vastpix as vp
    vp.median(a, size=5)                        # NumPy, CuPy, PyTorch, JAX, Dask, xarray or pandas
    vp.gaussian(stack, sigma=2, axes="zyx")
    p = vp.Pipeline("median size=3 roberts")
    p(a)
    p.run_file("in.tif", "out.tif")

A wrong call raises ValueError or TypeError, and a job that fails raises vastpix.Error.
"""

from ._core import Error as Error
from ._core import formats as formats
from ._core import version as _version
from ._devices import Device as Device
from ._devices import devices as devices
from ._files import read as read
from ._files import write as write
from ._load import load as load
from ._pipeline import Pipeline as Pipeline
from ._repeats import release_memory as release_memory
from ._steps import *  # noqa: F403
from ._stream import Stream as Stream

__version__ = _version
