"""A function for each step, made from its descriptor. scripts/generate.py writes their stubs."""

import inspect
import numbers
from collections.abc import Callable
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import numpy

from . import _core, _labelled
from ._descriptors import STEPS, Parameter, Step, further_parameter, names_by_sides
from ._libraries import shape_of_any
from ._operands import NoData, samples_of
from ._pipeline import Pipeline

_pipeline_of = lru_cache(maxsize=256)(Pipeline)


def _signature(step: Step) -> inspect.Signature:
    item = inspect.Parameter
    return inspect.Signature(
        [
            item("array", item.POSITIONAL_ONLY),
            *(item(each.name, item.POSITIONAL_OR_KEYWORD, default=each.python_default) for each in step.positional),
            *(item(each.name, item.KEYWORD_ONLY, default=each.python_default) for each in step.by_keyword),
            item("axes", item.KEYWORD_ONLY, default=None),
            item("planes", item.KEYWORD_ONLY, default=False),
            *(item(name, item.KEYWORD_ONLY, default=None) for name in ("nodata", "out", "device")),
            *([item("further", item.VAR_KEYWORD)] if step.further_keys else []),
        ]
    )


def _is_array(value: Any) -> bool:
    return not isinstance(value, str | numbers.Number | numpy.generic) and getattr(value, "ndim", 1) > 0


def _names_for(array: Any, given: str | None, parameter: Parameter, sides: tuple[Any, ...]) -> str:
    """A tuple is in axis order, so the axes are needed before there is a pipeline."""
    shape = shape_of_any(samples_of(array))
    if given is None and _labelled.kind_of(array):
        given = _labelled.names_of(array)
    try:
        return _core.name_axes(None, shape, given)
    except ValueError:
        if given is None and len(sides) == len(shape) and (names := names_by_sides(sides, parameter.name != "sigma")):
            return _core.name_axes(None, shape, names)
        raise


def _with_letters(given: dict[str, Any], letters: dict[Any, str]) -> dict[str, Any]:
    """Axes may be named by a DataArray's dimensions."""
    along = {"along": letters.get(given["along"], given["along"])} if "along" in given else {}
    return {letters.get(name, name): value for name, value in given.items()} | along


def _function_for(step: Step) -> Callable[..., Any]:
    signature, parameters = _signature(step), {each.name: each for each in step.parameters}
    required = {each.name for each in step.parameters if each.required}

    def function(
        array: Any,
        /,
        *values: Any,
        axes: str | None = None,
        planes: bool = False,
        nodata: NoData = None,
        out: Any = None,
        device: str | None = None,
        **given: Any,
    ) -> Any:
        for name in () if step.further_keys else given.keys() - parameters.keys():
            near = get_close_matches(name, signature.parameters, 1)
            hint = f"did you mean '{near[0]}'?" if near else f"it takes {', '.join(list(signature.parameters)[1:])}"
            raise TypeError(f"{step.name}() has no parameter '{name}'; {hint}")
        if values or not required <= given.keys():
            given = signature.bind(array, *values, **given).arguments
            del given["array"]
            given |= given.pop("further", {})
        if step.name in ("crop", "project") and _labelled.kind_of(array) == "DataArray":
            given = _with_letters(given, dict(zip(array.dims, axes or _labelled.names_of(array) or "", strict=False)))
        words, arrays = [step.name], {}
        for name, value in given.items():
            if value is None:
                continue
            parameter = parameters.get(name) or further_parameter(step, name)
            if parameter.takes_array and _is_array(value):
                arrays[f"{name}_"] = value
                words.append(f"{name}={name}_")
                continue
            if type(value) is not int and (sides := parameter.sides_of(value)) is not None:
                axes = _names_for(array, axes, parameter, sides)
            words.append(f"{name}={parameter.text(value, axes or '')}")
        pipeline = _pipeline_of(tuple(words))
        if len(pipeline.inputs) > len(arrays):
            text = next(each for each in pipeline.inputs if each not in arrays)
            name = next(name for name, value in given.items() if isinstance(value, str) and value == text)
            raise TypeError(f"{name}= takes an array or a number, not {text!r}; vastpix.read loads a file")
        others = [arrays[name] for name in pipeline.inputs] if arrays else []
        return pipeline._run(array, others, axes, planes, nodata, out, {"device": device})

    function.__name__ = function.__qualname__ = step.name
    function.__module__, function.__doc__ = "vastpix", step.docstring
    function.__dict__["__signature__"] = signature
    return function


globals().update({step.name: _function_for(step) for step in STEPS})
__all__ = [step.name for step in STEPS]
