"""The main steps on awkward shapes and wider types. Usage: python bench/corners.py cpu|gpu [WORD...]

A shape's figure is its rate over that of the aligned one-channel image, and a type's is its share of a copy's speed.
"""

import importlib
import sys
from dataclasses import replace
from typing import Any

from jobs import Job, chosen
from table import Cell, print_header, print_row, share

JOBS = [
    *(Job(text, "uint8", ()) for text in ("subtract other=b", "lbp", "roberts norm=l1", "roberts norm=l2")),
    *(Job("median size=3", dtype, ()) for dtype in ("uint8", "float32")),
    Job("fsdwt levels=2", "uint8", ()),
    Job("ifsdwt levels=2", "int16", ()),
    *(
        Job(text, "uint8", ())
        for text in (
            "wavelet_edges",
            "sobel norm=l1",
            "gaussian sigma=1 size=5",
            "dilate size=5",
            "lbp_circle method=uniform",
        )
    ),
]
# Each has about as many samples as the device's IMAGE, but for the small one. Those with True have a target.
SHAPES = {
    "gpu": {
        (71583, 3750): True,
        (16384, 16381): True,
        (9459, 9459, 3): True,
        (9472, 9472, 3): True,
        (2**22, 64): False,
    },
    "cpu": dict.fromkeys([(17896, 3750), (4730, 4730, 3), (2**20, 64), (507, 340)], False),
}
TARGET = 0.75
WIDER_TYPES = ("uint16", "float32")


def title(shape: tuple[int, ...]) -> str:
    return Job("", "uint8", shape).data.split()[0]


def main(device: str) -> None:
    bench: Any = importlib.import_module(device)
    copy = bench.copy_bandwidth()
    print_header("pipeline", "type", *map(title, SHAPES[device]), "u16, of copy", "f32, of copy")
    for job in chosen(JOBS, sys.argv[2:]):
        aligned = replace(job, shape=bench.IMAGE)
        rate = bench.time_job(aligned).rate
        cells: list[Cell] = []
        for shape, has_target in SHAPES[device].items():
            ratio = bench.time_job(replace(job, shape=shape)).rate / rate
            cells.append(share(ratio, TARGET if has_target else None))
        for dtype in WIDER_TYPES:
            takes_it = job.dtype == "uint8"
            cells.append(f"{bench.time_job(replace(aligned, dtype=dtype)).bandwidth / copy:.0%}" if takes_it else "")
        print_row(job.pipeline, job.type_name, *cells)


if __name__ == "__main__":
    main(sys.argv[1])
