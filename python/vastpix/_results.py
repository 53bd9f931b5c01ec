"""What a pipeline will make of its operands: the result's axes and type, and how it shows missing samples."""

import json
from math import prod
from typing import Any, NamedTuple

from . import _core
from ._axes import Axes, axes_named, split_batch
from ._shapes import COUNTS, TYPES


class Parsed(NamedTuple):
    """A pipeline as the library has it."""

    handle: object
    columns: list[tuple[str, int]]
    keeps_masks: bool
    moves_samples: bool
    gives_rows: bool
    gives_truths: bool


def parse(steps: str | tuple[str, ...]) -> tuple[object, tuple[str, ...]]:
    """The library's pipeline for a text or for its words, and the names of its further inputs."""
    return _core.parse(steps) if isinstance(steps, str) else _core.parse_words(*steps)


def parsed(handle: object) -> Parsed:
    return Parsed(handle, _core.columns(handle), *_core.traits(handle))


class Form(NamedTuple):
    axes: Axes  # of which a table has only the batch
    lengths: tuple[int, ...]  # of the batch axes, if there are several
    roles: str  # these two are of the array that the library fills, which has one batch axis
    sizes: tuple[int, ...]
    dtype: str
    is_table: bool
    nodata: float | None
    needs_mask: bool  # no value is left to mark its missing samples
    about: dict[str, Any]  # as vastpix_pipeline_describe gives it; empty if the input has no description

    def names_of(self, samples: Any) -> str:
        """The axes of the result's samples, which lack c if the steps have merged the channels."""
        return self.axes.names if samples.ndim == len(self.axes.names) else self.axes.names.replace("c", "")

    def split(self, module: Any, array: Any) -> Any:
        """With each batch axis apart again."""
        return split_batch(module, array, self.roles, self.axes, self.lengths, self.is_table)


def form_of(
    pipeline: Parsed, shared: tuple[object, ...], axes: Axes, shape: tuple[int, ...], description: str | None
) -> Form:
    """`axes` and `shape` are the main input's. A pipeline that moves samples needs its description."""
    (batch, _, height, width, channels, kind, _, nodata, masks), text = _core.result_of(
        pipeline.handle, shared, description
    )
    about = json.loads(text) if text else {}
    is_table = kind == COUNTS or bool(pipeline.columns)
    of = dict(zip(axes.names, shape, strict=True))
    if pipeline.moves_samples and (batch or not is_table):
        axes, of = axes_named(about["axes"], "z" in axes.batch), dict(zip(about["axes"], about["shape"], strict=True))
    elif not is_table:
        if of.get("c", channels) != channels:
            del of["c"]
        # The library takes an array without planes for one without columns.
        if width or all(of[name] for name in of if name not in "xyc"):
            of["x"] = width
        if "y" in of:
            of["y"] = height
    lengths = tuple(of.pop(name) for name in axes.batch) if len(axes.batch) > 1 else ()
    sizes: tuple[int, ...]
    if is_table:
        items = prod(lengths or (of[name] for name in axes.batch))
        roles, sizes = ("nyx", (items, height, width)) if batch else ("yx", (height, width))
    else:
        roles = axes.roles if "c" in of else axes.roles.replace("c", "")
        sizes = (prod(lengths), *of.values()) if lengths else tuple(of.values())
    return Form(axes, lengths, roles, sizes, TYPES[kind], is_table, nodata, masks > 0, about)
