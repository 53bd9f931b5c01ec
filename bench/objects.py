"""The steps on objects beside their peers, on smoothed noise and on the blobs above its deviation.

Usage: python bench/objects.py cpu|gpu [WORD...]. The CPU has one thread. A GPU's results are checked against it.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy
from jobs import seconds_in_turns, wall_seconds
from library import vastpix
from table import RATE_TITLES, Figure, Rival, print_header, print_rate

ON_GPU = sys.argv[1:2] == ["gpu"]
IMAGE, VOLUME = ((8192,) * 2, (512,) * 3) if ON_GPU else ((4096,) * 2, (256,) * 3)


class Case(NamedTuple):
    pipeline: str
    data: tuple[str, ...]  # the input, then what `b` and `c` are
    shape: tuple[int, ...]
    peer: str = ""
    run_peer: Callable[..., object] | None = None
    target: float | None = None  # times the peer's rate, or without a peer G samples/s


@cache
def made(name: str, shape: tuple[int, ...]) -> Any:
    axes = "zyx"[-len(shape) :]
    if name == "field":
        field = vastpix.gaussian(
            numpy.random.default_rng(1).standard_normal(shape, "f4"), 4, border="reflect", axes=axes
        )
        return field / field.std()
    if name == "noise":
        return numpy.random.default_rng(1).integers(0, 2, shape, "u1")
    if name == "spiral":
        y, x = numpy.ogrid[: shape[0], : shape[1]]
        y, x = y - shape[0] / 2, x - shape[1] / 2
        return ((numpy.hypot(x, y) / 16 + numpy.arctan2(y, x) / (2 * numpy.pi)) % 1 < 0.5).astype("u1")
    field = made("field", shape)
    if name == "seeds":
        return vastpix.Pipeline("maxima label")(field, axes=axes) * (field > 1)
    recipes = {
        "blobs": lambda: (field > 1).astype("u1"),
        "u16": lambda: (20000 + 4000 * field).clip(2000).astype("u2"),
        "lowered": lambda: made("u16", shape) - 2000,
        "depths": lambda: -field,
    }
    return recipes[name]()


def gpu_cases() -> list[Case]:
    import cupy
    from cucim.core.operations.morphology import distance_transform_edt
    from cucim.skimage import filters, measure, morphology
    from cupyx.scipy import ndimage

    def label(a: Any) -> Any:
        return ndimage.label(a, cupy.ones((3,) * a.ndim))[0]

    def measured(a: Any, b: Any) -> Any:
        """Without the axes and perimeters that ours has too, for which it takes 3 s."""
        names = ["label", "num_pixels", "centroid", "bbox", "intensity_mean", "intensity_std"]
        names += ["intensity_min", "intensity_max"]
        return measure.regionprops_table(measure.label(a), b, properties=names)

    def both(pipeline: str, data: tuple[str, ...], peer: str, run: Any, *targets: float) -> list[Case]:
        return [
            Case(pipeline, data, *each) for each in zip((IMAGE, VOLUME), (peer,) * 2, (run,) * 2, targets, strict=True)
        ]

    return [
        *both("label", ("blobs",), "CuPy", label, 6, 6),
        *both("label", ("noise",), "CuPy", label, 4, 4),
        Case("label", ("spiral",), IMAGE),
        *both("label measure other=b", ("blobs", "u16"), "cuCIM", measured, 10, 20),
        *both("fill_holes", ("blobs",), "CuPy", ndimage.binary_fill_holes, 15, 4),
        *both("distance", ("blobs",), "cuCIM", distance_transform_edt, 5, 2.5),
        Case("reconstruct other=b", ("lowered", "u16"), (2048, 2048), "cuCIM", morphology.reconstruction, 20),
        *both("watershed other=b mask=c", ("depths", "seeds", "blobs"), "", None, 8, 8),
        *both("separate", ("blobs",), "", None, 3, 3),
        Case(
            "local_threshold method=sauvola r=32767.5",
            ("u16",),
            IMAGE,
            "cuCIM",
            lambda a: a > filters.threshold_sauvola(a, 51),
            20,
        ),
    ]


def cpu_cases() -> list[Case]:
    import cc3d
    import cv2
    import diplib
    import edt
    import fill_voids
    from skimage.segmentation import watershed

    cv2.setNumThreads(1)
    diplib.SetNumberOfThreads(1)
    return [
        Case("label", ("blobs",), IMAGE, "OpenCV", cv2.connectedComponents, 1.5),
        Case("label", ("blobs",), VOLUME, "cc3d", cc3d.connected_components, 1.5),
        Case("label", ("noise",), IMAGE, "OpenCV", cv2.connectedComponents),
        Case("label", ("spiral",), IMAGE, "OpenCV", cv2.connectedComponents),
        Case("label measure", ("blobs",), IMAGE, "OpenCV", cv2.connectedComponentsWithStats, 3),
        Case("fill_holes", ("blobs",), IMAGE, "fill_voids", fill_voids.fill, 4),
        Case("distance", ("blobs",), IMAGE, "edt", edt.edt, 3),
        Case("distance", ("blobs",), VOLUME, "edt", edt.edt, 3),
        Case("reconstruct other=b", ("lowered", "u16"), IMAGE, "DIPlib", diplib.MorphologicalReconstruction, 2),
        Case(
            "watershed other=b mask=c",
            ("depths", "seeds", "blobs"),
            IMAGE,
            "scikit-image",
            lambda a, b, c: watershed(a, b, mask=c),
            4,
        ),
        Case("separate", ("blobs",), IMAGE),
        Case("local_threshold method=sauvola r=32767.5", ("u16",), IMAGE),
    ]


def runner(case: Case, arrays: list[Any], **options: Any) -> Callable[[], Any]:
    """As the peers do, it allocates its result."""
    pipeline, others = vastpix.Pipeline(case.pipeline), dict(zip("bc", arrays[1:], strict=False))
    return lambda: pipeline(arrays[0], axes="zyx"[-len(case.shape) :], **others, **options)


def seconds_on_gpu(case: Case, arrays: list[Any]) -> list[float]:
    import cupy

    def timed(run: Callable[[], object]) -> float:
        run()
        return wall_seconds(lambda: (run(), cupy.cuda.get_current_stream().synchronize()))

    on_gpu, peer = [cupy.asarray(each) for each in arrays], case.run_peer
    got, expected = runner(case, on_gpu)(), runner(case, arrays, device="cpu")()
    pairs = zip(got.values(), expected.values(), strict=True) if isinstance(got, dict) else [(got, expected)]
    if not all(numpy.array_equal(mine.get(), its) for mine, its in pairs):
        sys.exit(f"{case.pipeline}: the GPU and the CPU differ")
    return [timed(runner(case, on_gpu)), *([timed(lambda: peer(*on_gpu))] if peer else [])]


def seconds_on_cpu(case: Case, arrays: list[Any]) -> list[float]:
    peer = case.run_peer
    return seconds_in_turns([runner(case, arrays, device="cpu", threads=1), *([lambda: peer(*arrays)] if peer else [])])


def main() -> None:
    print_header(*RATE_TITLES)
    for case in gpu_cases() if ON_GPU else cpu_cases():
        data = f"{case.shape[0]}{'²³'[len(case.shape) - 2]} {case.data[0]}"
        if sys.argv[2:] and not any(word in f"{case.pipeline} {data}" for word in sys.argv[2:]):
            continue
        arrays = [made(name, case.shape) for name in case.data]
        own, *peer = (arrays[0].size / each for each in (seconds_on_gpu if ON_GPU else seconds_on_cpu)(case, arrays))
        rivals = [Rival(case.peer, rate, case.target) for rate in peer]
        print_rate(case.pipeline, data, Figure(own, None if peer else case.target), "", rivals)


if __name__ == "__main__":
    main()
