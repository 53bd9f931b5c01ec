"""Each step on data in GPU memory, beside a copy and NPP or CuPy. Usage: python bench/gpu.py [WORD... | overheads]

Every result is checked against the CPU backend's.
"""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import by_hand
import cupy
import npp
from cupyx.scipy import ndimage
from jobs import LBP_FORMULA, ROBERTS_FORMULA, Job, Peer, Run, Timing, chosen, photograph, wall_seconds
from library import prepare, vastpix
from table import RATE_TITLES, Figure, Rival, print_header, print_rate, share

IMAGE, SIGNAL = (16384, 16384), (2**26,)


def array_median(size: int) -> Peer:
    return in_cupy(ndimage.median_filter, size)


def npp_median(size: int) -> Peer:
    return in_npp(npp.median, size)


def image_median(size: int, dtype: str, of_peer: float | None) -> Job:
    return Job(f"median size={size}", dtype, IMAGE if size <= 7 else (4096, 4096), npp_median(size), None, of_peer)


def signal_median(size: int, of_copy: float | None = None, of_peer: float | None = None) -> Job:
    return Job(f"median size={size}", "float32", SIGNAL, array_median(size), of_copy, of_peer)


def in_npp(function: Callable[..., Run], *parameters: float) -> Peer:
    return Peer("NPP", lambda a, _: function(*parameters, a))


def in_cupy(function: Callable[..., Any], *parameters: Any) -> Peer:
    return Peer("CuPy", lambda a, b: lambda: function(a, *parameters, output=b, mode="nearest"))


def own_median(size: int) -> Peer:
    return Peer(f"our size={size}", lambda a, _: prepare(f"median size={size}", a)[0])


CUPY_SUBTRACT = Peer("CuPy", lambda a, b: lambda: cupy.subtract(a, b, dtype="int16"))
NPP_ROBERTS, NPP_MEDIAN = Peer("NPP, one diagonal", npp.roberts_one_diagonal), npp_median(3)
CANNY = Job("canny low=50 high=150", "uint8", IMAGE, in_npp(npp.canny, 50, 150), None, 2)
CHAIN = Job(
    "median size=3 sobel norm=l1 threshold level=80", "uint8", IMAGE, Peer("NPP, three calls", npp.chain), None, 6
)
JOBS = [
    Job("subtract other=b", "uint8", IMAGE, CUPY_SUBTRACT, 0.9),
    Job("subtract other=b mode=abs", "uint8", IMAGE, Peer("NPP", npp.absolute_difference), None, 1),
    Job("fill value=7", "uint8", IMAGE, Peer("CuPy", lambda _, b: lambda: b.fill(7)), 0.9),
    Job("threshold level=80", "uint8", IMAGE, Peer("CuPy", lambda a, _: lambda: a > 80), 0.9),
    Job("cast type=f32", "uint8", IMAGE, Peer("CuPy", lambda a, _: lambda: a.astype("float32")), 0.9),
    Job("cast type=u8 scale=255", "float32", IMAGE, None, 0.9),
    Job("cast type=u8 scale=0.00389105", "uint16", IMAGE, None, 0.9),
    Job("gray", "uint8", (*IMAGE, 3)),
    Job("threshold level=otsu", "uint8", IMAGE),
    Job("lbp", "uint8", IMAGE, None, 0.85),
    *(
        Job(f"roberts norm={norm}", "uint8", IMAGE, NPP_ROBERTS, target)
        for norm, target in (("l1", 0.7), ("sum", 0.7), ("l2", 0.45))
    ),
    Job("sobel norm=l1 type=i16", "uint8", IMAGE, Peer("NPP, one direction", npp.sobel_one_direction), 0.7),
    *(
        Job(text, "uint8", IMAGE)
        for text in ("sobel norm=l1", "sobel", "laplacian", "convolve kernel=1,2,1/2,4,2/1,2,1 scale=0.0625")
    ),
    *(Job(f"fsdwt levels={levels}", "uint8", IMAGE, None, 0.7) for levels in (1, 2, 3)),
    *(Job(f"ifsdwt levels={levels}", "int16", IMAGE, None, 0.5) for levels in (1, 2, 3)),
    Job("wavelet_edges", "uint8", IMAGE, None, 0.25),
    *(signal_median(size, of_copy=0.8) for size in (3, 5, 7, 9)),
    signal_median(31, of_peer=30),
    signal_median(101, of_peer=100),
    *(Job(f"median size={size}", "float32", SIGNAL, own_median(size + 1), None, 1 / 1.5) for size in (4, 8, 30, 100)),
    Job("median size=1001", "float32", (1_440_000,), array_median(1001), None, 200),
    Job("median size=10001", "float32", (1_440_000,), own_median(1001), None, 0.25),
    Job("median size=3", "uint8", IMAGE, NPP_MEDIAN, 0.85),
    Job("median size=3", "float32", IMAGE, NPP_MEDIAN, 0.75),
    *(image_median(size, "uint8", target) for size, target in ((5, 8), (7, 15), (15, 20))),
    *(image_median(size, "float32", target) for size, target in ((5, 5), (7, 20), (15, 50))),
    *(
        job
        for dtype, rate in (("uint8", 3), ("uint16", 1), ("float32", 1))
        for job in (
            Job("median size=31", dtype, (4096, 4096), rate=rate),
            Job("median size=101", dtype, (4096, 4096), own_median(31), None, 31 / 101),
        )
    ),
    *(Job(f"median size={size}", "float32", (4096, 4096)) for size in ("1001x1", "1x1001", "201x9", "7 border=shrink")),
    Job("percentile q=10 size=51", "uint16", (4096, 4096)),
    Job("gaussian sigma=1 size=5", "uint8", IMAGE, in_npp(npp.gaussian, 5), None, 5),
    Job("gaussian sigma=2", "uint8", IMAGE, in_npp(npp.gaussian, 13), None, 5),
    *(
        Job(f"gaussian sigma={sigma}", dtype, IMAGE, in_cupy(ndimage.gaussian_filter, sigma))
        for sigma, dtype in ((10, "uint8"), (1, "float32"), (2, "float32"), (10, "float32"))
    ),
    *(Job(f"box size={size}", "uint8", IMAGE, in_npp(npp.box, size)) for size in (3, 5, 31)),
    Job("box size=301", "uint8", IMAGE),
    Job("dilate size=5", "uint8", IMAGE, in_npp(npp.dilate, 5), None, 15),
    *(Job(f"dilate size={size}", "uint8", IMAGE) for size in (31, 301)),
    *(Job(f"dilate size={size} shape=disk", "uint8", IMAGE) for size in (7, 31)),
    Job("bilateral sigma=3 range=30", "uint8", (4096, 4096), in_npp(npp.bilateral, 4, 3, 30), photograph=True),
    Job("lbp_circle method=uniform", "uint8", IMAGE, rate=300),
    Job("lbp_circle points=16 radius=2", "uint8", IMAGE),
    CANNY,
    replace(CANNY, photograph=True),
    Job("threshold level=150 despeckle min=20", "uint8", IMAGE),
    Job("threshold level=150 despeckle min=20", "uint8", IMAGE, photograph=True),
    Job("normalize", "uint16", IMAGE),
    Job("tophat size=31", "uint8", IMAGE),
    Job(LBP_FORMULA, "uint8", IMAGE, Peer("a thread a pixel", by_hand.lbp), None, 2),
    Job(ROBERTS_FORMULA, "uint8", IMAGE, Peer("a thread a pixel", by_hand.roberts), None, 2),
    Job(ROBERTS_FORMULA, "float32", IMAGE),
    CHAIN,
    *(
        Job(text, "uint8", IMAGE, photograph=True)
        for text in ("histogram", "lbp_circle method=uniform histogram cell=16")
    ),
]


def gpu_seconds(run: Run) -> float:
    """The median time of batches of calls, by events."""
    run()
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    times, calls = [], 1
    for _ in range(8):
        start.record()
        for _ in range(calls):
            run()
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, end) / 1000 / calls)
        calls = max(1, min(20, int(0.01 / times[0])))
        if times[0] > 0.1:
            return float(times[0])
    return float(statistics.median(times[1:]))


def host_seconds(run: Run) -> float:
    """The median time that a call keeps the host busy, with the GPU's queue never full."""
    run()
    times = []
    for _ in range(15):
        start = time.perf_counter()
        for _ in range(100):
            run()
        times.append((time.perf_counter() - start) / 100)
        cupy.cuda.Device().synchronize()
    return statistics.median(times)


def noise(job: Job) -> Any:
    if job.photograph:
        return cupy.asarray(photograph(job))
    if job.dtype.startswith("float"):
        return cupy.random.random(job.shape, job.dtype)
    high = 256 if job.dtype == "uint8" else 65536 if job.dtype == "uint16" else 500
    return cupy.random.randint(0, high, job.shape, "int32").astype(job.dtype)


def copy_bandwidth() -> float:
    source = noise(Job("", "uint8", (2**30,)))
    target = cupy.empty_like(source)
    return 2**31 / gpu_seconds(lambda: target.data.copy_from_device_async(source.data, source.nbytes))


def check(job: Job, a: Any, b: Any, *outputs: Any) -> None:
    on_cpu, expected = prepare(job.pipeline, a.get(), b.get() if "other=b" in job.pipeline else None, "cpu")
    on_cpu()
    expected = cupy.asarray(expected)
    if not all(cupy.array_equal(output, expected) for output in outputs):
        sys.exit(f"{job.pipeline} on {job.data}: the GPU and the CPU differ")


def time_job(job: Job) -> Timing:
    a, b = noise(job), noise(job)
    run, output = prepare(job.pipeline, a, b)
    seconds = gpu_seconds(run)
    check(job, a, b, output)
    return Timing(job, a, b, output, seconds)


def measure(job: Job, copy: float) -> None:
    timing = time_job(job)
    rivals = [
        Rival(peer.name, timing.samples / gpu_seconds(peer.prepare(timing.a, timing.b)), target)
        for peer, target in job.peers
    ]
    print_rate(job.label, job.data, Figure(timing.rate, job.rate), share(timing.bandwidth / copy, job.of_copy), rivals)


def print_overheads() -> None:
    small = noise(Job("", "uint8", (507, 340)))
    seconds = host_seconds(lambda: vastpix.median(small, size=3))
    print(f"\n`vp.median(cupy_array, size=3)` at 340x507: {seconds * 1e6:.1f} us of host time (40).")
    for width in (32768, 3750):
        host_array = noise(Job("", "uint8", (2**30 // width, width))).get()
        run, _ = prepare("median size=3", host_array, device="cuda")
        print(f"\n`median size=3` on 1 GiB of host memory, {width} wide: {2**30 / wall_seconds(run) / 1e9:.1f} GB/s.")


def measure_all(jobs: list[Job]) -> None:
    copy = copy_bandwidth()
    print(f"{cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()}: a copy moves {copy / 1e9:.0f} GB/s.\n")
    print_header(*RATE_TITLES)
    for job in jobs:
        measure(job, copy)


if __name__ == "__main__":
    measure_all(chosen(JOBS, sys.argv[1:]))
    if sys.argv[1:] in ([], ["overheads"]):
        print_overheads()
