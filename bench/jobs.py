"""What the benchmarks share: jobs, their data, and timing."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy
from skimage.data import camera

Run = Callable[[], object]

ROBERTS_FORMULA = "expr 'code=abs(a - a[1,1]) + abs(a[0,1] - a[1,0])'"
LBP_FORMULA = (
    "expr 'code=(a[-1,-1]>a)*128 + (a[0,-1]>a)*64 + (a[1,-1]>a)*32 + (a[1,0]>a)*16"
    " + (a[1,1]>a)*8 + (a[0,1]>a)*4 + (a[-1,1]>a)*2 + (a[-1,0]>a)' border=blank"
)


@dataclass(frozen=True)
class Peer:
    """Another library's way to do a job. `prepare` takes the two inputs."""

    name: str
    prepare: Callable[[Any, Any], Run]


@dataclass(frozen=True)
class Job:
    """A pipeline on noise, with its targets: shares of the copy's speed and of the peer's, and G samples/s."""

    pipeline: str
    dtype: str
    shape: tuple[int, ...]
    peer: Peer | None = None
    of_copy: float | None = None
    of_peer: float | None = None
    rate: float | None = None
    second_peer: tuple[Peer, float | None] | None = None  # with its target
    photograph: bool = False  # in the place of noise

    @property
    def type_name(self) -> str:
        return self.dtype[0] + self.dtype.lstrip("uintfloa")

    @property
    def data(self) -> str:
        sides = self.shape if len(self.shape) == 1 else (self.shape[1], self.shape[0], *self.shape[2:])
        kind = " signal" if len(sides) == 1 else " photograph" * self.photograph
        return f"{'x'.join(map(str, sides))} {self.type_name}{kind}"

    @property
    def label(self) -> str:
        formulas = {ROBERTS_FORMULA: "expr, Roberts", LBP_FORMULA: "expr, LBP"}
        return formulas.get(self.pipeline, self.pipeline)

    @property
    def peers(self) -> list[tuple[Peer, float | None]]:
        """Each with its target."""
        return ([(self.peer, self.of_peer)] if self.peer else []) + ([self.second_peer] if self.second_peer else [])


@dataclass(frozen=True)
class Timing:
    """A job's checked run."""

    job: Job
    a: Any
    b: Any
    output: Any
    seconds: float

    @property
    def samples(self) -> int:
        return int(self.a.size if "histogram" in self.job.pipeline else self.output.size)

    @property
    def rate(self) -> float:
        return self.samples / self.seconds

    @property
    def bandwidth(self) -> float:
        return moved_bytes(self.job, self.a, self.output) / self.seconds


def moved_bytes(job: Job, a: Any, output: Any) -> int:
    """What the job cannot avoid reading and writing."""
    reads = 0 if job.pipeline.startswith("fill") else 2 if "other=b" in job.pipeline else 1
    return int(reads * a.nbytes + output.nbytes)


@cache
def tiled_photograph(shape: tuple[int, ...], has_words: bool) -> Any:
    picture = camera()
    tiled = numpy.pad(picture, [(0, side - own) for side, own in zip(shape, picture.shape, strict=True)], "reflect")
    return (
        tiled * numpy.uint16(200) + numpy.random.default_rng(1).integers(100, 300, shape, "u2") if has_words else tiled
    )


def photograph(job: Job) -> Any:
    """scikit-image's photographer, mirrored until he fills the job's image. A wider type gets finer noise too."""
    return tiled_photograph(job.shape, job.dtype != "uint8").astype(job.dtype)


def chosen(jobs: list[Job], words: list[str]) -> list[Job]:
    """The jobs that contain any of the words, or all."""
    return [job for job in jobs if not words or any(word in f"{job.pipeline} {job.data}" for word in words)]


def seconds_in_turns(runs: list[Run], repeats: int = 9) -> list[float]:
    """Each one's median time after a warm-up. Taking turns exposes all alike to the machine's other load.

    A run stops once it has had a second. If its warm-up takes that long, that is its time.
    """
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(1 + repeats):
        for run, own in zip(runs, times, strict=True):
            if sum(own) <= 1:
                start = time.perf_counter()
                run()
                own.append(time.perf_counter() - start)
    return [statistics.median(own[1:] or own) for own in times]


def wall_seconds(run: Run, repeats: int = 9) -> float:
    return seconds_in_turns([run], repeats)[0]
