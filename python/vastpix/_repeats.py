"""Calls that repeat, as on the frames of a camera, run as a prepared job."""

from collections import deque
from math import prod
from threading import Lock
from typing import Any

from . import _core
from ._axes import Axes
from ._operands import Operand
from ._results import Form, Parsed, form_of

# A job keeps its scratch memory, and planning is nothing beside the work on a larger array.
MOST_SAMPLES = 1 << 25
MOST_JOBS = 8

_holders: deque["Repeats"] = deque()  # of the jobs that were prepared last
_holders_lock = Lock()


def _forget_all_but(count: int) -> None:
    with _holders_lock:
        while len(_holders) > count:
            _holders.popleft().forget()


def release_memory() -> None:
    """Give back the GPU, pinned and scratch memory that finished jobs keep for the next one."""
    _forget_all_but(0)
    _core.release_memory()


class Repeats:
    """What a pipeline keeps of its last call. A thread that finds it in use makes a plain call."""

    __slots__ = ("_formed", "_job", "_key", "_lock")

    def __init__(self) -> None:
        self._lock = Lock()
        self._key: object = None
        self._job: object = None
        self._formed: tuple[object, Form] | None = None

    def forget(self) -> None:
        self._job = None

    def form_of(
        self, pipeline: Parsed, operands: list[Operand], shared: tuple[object, ...], axes: Axes, description: str | None
    ) -> Form:
        """Calls that are alike share one form, so nothing in it may be changed or given to the user."""
        kinds = [
            (type(samples), samples.shape, samples.dtype, names, repr(nodata), mask is None, described)
            for samples, names, nodata, mask, described in operands
        ]
        formed, key = self._formed, (kinds, axes, description)
        if not formed or formed[0] != key:
            formed = self._formed = key, form_of(pipeline, shared, axes, operands[0].samples.shape, description)
        return formed[1]

    def run(
        self, handle: object, arrays: tuple[object, ...], shape: tuple[int, ...], form: Form, options: dict[str, Any]
    ) -> None:
        """The job checks the arrays itself. One that is on a GPU takes its scratch from the stream's."""
        is_small = prod(shape) <= MOST_SAMPLES and prod(form.sizes) <= MOST_SAMPLES
        if not is_small or form.needs_mask or options.get("explain") or not self._lock.acquire(blocking=False):
            _core.run(handle, arrays, options)
            return
        try:
            key = (shape, form.dtype, {**options, "stream": None}, _core.planning_variables())
            job, self._job = self._job, None
            if key == self._key:
                self._job = _core.run_prepared(handle, arrays, options, job)
                if job is None and self not in tuple(_holders):
                    _holders.append(self)
                    _forget_all_but(MOST_JOBS)
            else:
                self._key = key
                _core.run(handle, arrays, options)
        finally:
            self._lock.release()
