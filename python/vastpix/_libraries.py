"""What differs between NumPy, CuPy, PyTorch and JAX. None of the last three is imported unless its array is given."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from math import isnan
from typing import Any

import numpy

from ._core import Error
from ._labelled import kind_of, samples_of
from ._shapes import taken_as

NO_WAITING, LEGACY_STREAM = -1, 1  # as DLPack numbers streams
_NO_CONTEXT = nullcontext()


def _capsule(array: Any, stream: int | None) -> object:
    try:
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            return array.__dlpack__(stream=stream)
    except BufferError as error:
        raise TypeError(f"the array cannot be shared: {error}") from error


@cache
def _name_of(dtype: Any) -> str:
    return str(getattr(dtype, "name", dtype)).removeprefix("torch.")


class NumPy:
    """The other libraries say where they differ from this."""

    name = "NumPy"
    module: Any = numpy
    has_views = True

    def take(self, array: Any) -> Any:
        """The array in a type that vastpix takes, which is the array itself where it can be."""
        array = self.plain(array)
        given = _name_of(array.dtype)
        wanted = taken_as(given)
        if wanted == given:
            return array
        self.refuse_capture(array, f"{given} has to become {wanted} first")
        widened = self.convert(array, wanted)
        if given.endswith("int64"):
            # Converting back saturates on a GPU, so the greatest integer would seem to be exact.
            fits = widened < (2.0**64 if given == "uint64" else 2.0**63)
            with numpy.errstate(invalid="ignore"):
                if not (fits & (self.convert(widened, given) == array)).all():
                    raise ValueError(f"some of these {given} values do not fit float64; convert the array yourself")
        return widened

    def is_bare(self, array: Any) -> bool:
        """Whether the array's shape, type and device say all there is to know about a job on it."""
        return type(array) is self.module.ndarray

    def takes_as_it_is(self, array: Any) -> bool:
        """For a bare array."""
        return bool(array.dtype.isnative) and taken_as(_name_of(array.dtype)) == _name_of(array.dtype)

    def plain(self, array: Any) -> Any:
        if type(array) is not numpy.ndarray:
            array = numpy.from_dlpack(array) if _has_only_dlpack(array) else numpy.asarray(array)
        return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))

    def convert(self, array: Any, dtype: str) -> Any:
        return array.astype(dtype)

    def whole_numbers(self, array: Any) -> Any:
        """What becomes of NaN does not matter."""
        with numpy.errstate(invalid="ignore"):
            return self.convert(array, "int64")

    def beside(self, like: Any, numbers: Any) -> Any:
        """A NumPy array as one of this library, on the device of `like`."""
        return self.module.asarray(numbers)

    def is_mask(self, array: Any) -> bool:
        return _name_of(getattr(array, "dtype", None)) == "bool"

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def is_capturing(self, array: Any) -> bool:
        """Whether work on the array would go into a CUDA graph."""
        return False

    def refuse_capture(self, array: Any, reason: str) -> None:
        """A graph would go on writing to a temporary array after its memory has passed to another."""
        if self.is_capturing(array):
            raise Error(
                f"this job cannot be captured in a CUDA graph, so nothing was queued: {reason}; do that yourself"
            )

    def outside_compiler(self) -> Any:
        """While a compiler follows the caller, a decorator that hides a function from it; else None."""

    def on_device_of(self, array: Any) -> AbstractContextManager[Any]:
        return _NO_CONTEXT

    def order_work(self, array: Any, options: dict[str, Any]) -> None:
        """Set the options that put the job in order with the library's own work."""

    def empty(self, like: Any, sizes: tuple[int, ...], dtype: str) -> Any:
        return numpy.empty(sizes, dtype)

    def check_output(self, out: Any, sizes: tuple[int, ...], dtype: str) -> None:
        if tuple(out.shape) != sizes:
            raise ValueError(f"the result has the shape {sizes}, but out= has {tuple(out.shape)}")
        if _name_of(out.dtype) != dtype:
            raise TypeError(f"the result is {dtype}, but out= is {_name_of(out.dtype)}; change it, or end with a cast")

    def share(self, array: Any) -> object:
        """What the extension reads the array through."""
        return array


def _has_only_dlpack(array: Any) -> bool:
    return hasattr(array, "__dlpack__") and not hasattr(array, "__array__")


class CuPy(NumPy):
    """The job joins the current stream, so it needs no waiting before or after."""

    name = "CuPy"

    def __init__(self) -> None:
        self.module = sys.modules["cupy"]

    def plain(self, array: Any) -> Any:
        return array

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def is_capturing(self, array: Any) -> bool:
        return bool(self.module.cuda.get_current_stream().is_capturing())

    def on_device_of(self, array: Any) -> Any:
        return array.device

    def order_work(self, array: Any, options: dict[str, Any]) -> None:
        options["stream"] = self.module.cuda.get_current_stream().ptr

    def empty(self, like: Any, sizes: tuple[int, ...], dtype: str) -> Any:
        return self.module.ndarray(sizes, dtype)

    def share(self, array: Any) -> object:
        return _capsule(array, NO_WAITING)


class PyTorch(NumPy):
    """As CuPy, for tensors on a GPU."""

    name = "PyTorch"

    def __init__(self) -> None:
        self.module = sys.modules["torch"]
        if not hasattr(getattr(self.module, "compiler", None), "is_compiling"):
            raise TypeError("vastpix needs PyTorch 2.3 or later; upgrade it, or pass tensor.numpy()")

    def is_bare(self, array: Any) -> bool:
        return False

    def plain(self, array: Any) -> Any:
        if array.requires_grad:
            raise TypeError("vastpix has no gradients; pass tensor.detach()")
        # A trace would record only the allocation of the result.
        if self.module.jit.is_tracing() or self.module._C._len_torch_dispatch_stack():
            raise TypeError("vastpix cannot be traced; call it outside the traced function, or use torch.compile")
        return array.resolve_neg()

    def beside(self, like: Any, numbers: Any) -> Any:
        return self.module.as_tensor(numbers, device=like.device)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def is_capturing(self, array: Any) -> bool:
        return bool(array.is_cuda and self.module.cuda.is_current_stream_capturing())

    def outside_compiler(self) -> Any:
        return self.module.compiler.disable if self.module.compiler.is_compiling() else None

    def convert(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(self.module, dtype))

    def on_device_of(self, array: Any) -> Any:
        return self.module.cuda.device_of(array)

    def order_work(self, array: Any, options: dict[str, Any]) -> None:
        if array.is_cuda:
            options["stream"] = self.module.cuda.current_stream(array.device).cuda_stream

    def empty(self, like: Any, sizes: tuple[int, ...], dtype: str) -> Any:
        return self.module.empty(sizes, dtype=getattr(self.module, dtype), device=like.device)

    def check_output(self, out: Any, sizes: tuple[int, ...], dtype: str) -> None:
        super().check_output(self.plain(out), sizes, dtype)
        if out.is_neg():
            raise ValueError("out= is a lazily negated view; leave it out to get a new tensor")
        if not out.is_inference():
            self.module.autograd.graph.increment_version(out)

    def share(self, array: Any) -> object:
        return _capsule(array, NO_WAITING if array.is_cuda else None)


class JAX(NumPy):
    """JAX does not lend its stream, and frees memory in that stream's order, so the call waits for its job."""

    name = "JAX"
    has_views = False

    def __init__(self) -> None:
        self.jax = sys.modules["jax"]
        self.module = self.jax.numpy

    def is_bare(self, array: Any) -> bool:
        return False

    def plain(self, array: Any) -> Any:
        if isinstance(array, self.jax.core.Tracer):
            raise TypeError("vastpix cannot be traced; call it outside jit and grad, or through jax.pure_callback")
        if len(array.devices()) > 1:
            raise TypeError("the array lies on several devices; gather it on one with jax.device_put")
        return array

    def on_device_of(self, array: Any) -> Any:
        """Without this, JAX would make 32-bit arrays when asked for 64."""
        return (self.jax if hasattr(self.jax, "enable_x64") else self.jax.experimental).enable_x64(True)

    def order_work(self, array: Any, options: dict[str, Any]) -> None:
        options.update(stream=LEGACY_STREAM, wait=True)

    def empty(self, like: Any, sizes: tuple[int, ...], dtype: str) -> Any:
        with self.jax.ensure_compile_time_eval():
            return self.module.zeros(sizes, dtype, device=next(iter(like.devices())))

    def check_output(self, out: Any, sizes: tuple[int, ...], dtype: str) -> None:
        raise TypeError("JAX arrays cannot change, so out= cannot be one; use the result")

    def share(self, array: Any) -> object:
        """Unversioned, because this is also how a new array, which nobody else has seen, is filled."""
        return array.__dlpack__(stream=None if array.__dlpack_device__()[0] == 1 else LEGACY_STREAM)


NUMPY = NumPy()
_instance = cache(lambda library: library())
_by_type: dict[type, NumPy | None] = {numpy.ndarray: NUMPY}


def library_of(array: Any) -> NumPy | None:
    """None for a Dask array. What is no library's is left to numpy.asarray."""
    kind = type(array)
    if kind not in _by_type:
        known = (
            ("cupy", "ndarray", CuPy),
            ("torch", "Tensor", PyTorch),
            ("jax", "Array", JAX),
            ("dask.array", "Array", None),
        )
        found = [each for module, name, each in known if isinstance(array, getattr(sys.modules.get(module), name, ()))]
        _by_type[kind] = NUMPY if not found else found[0] and _instance(found[0])
    return _by_type[kind]


def plain(array: Any) -> Any:
    """Without labels. What is no library's, such as a list, becomes NumPy's."""
    if type(array) is numpy.ndarray:
        return array
    array = samples_of(array) if kind_of(array) else array
    return NUMPY.plain(array) if library_of(array) is NUMPY else array


def shape_of_any(array: Any) -> tuple[int, ...]:
    if library_of(array) is None and any(map(isnan, array.shape)):
        raise ValueError("the sizes of the chunks are unknown; call compute_chunk_sizes() first")
    if not array.shape:
        taken_as(_name_of(array.dtype))
    return tuple(array.shape)
