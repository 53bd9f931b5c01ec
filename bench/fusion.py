"""Chains on the GPU with fusion off, as chosen, and wherever it can be. Usage: python bench/fusion.py [WORD...]"""

import os
import sys
from unittest import mock

from gpu import CHAIN, IMAGE, check, gpu_seconds, noise
from jobs import Job, chosen
from library import prepare
from table import print_header, print_row

POLICIES = ("off", "auto", "always")
CHAINS = [
    CHAIN,
    *(
        Job(text, "uint8", IMAGE)
        for text in (
            "subtract other=b mode=abs threshold level=20",
            "roberts norm=l1 threshold level=80",
            "subtract other=b mode=abs gaussian sigma=1 size=5",
            "threshold level=80 dilate",
            "open",
            "median roberts norm=l1",
            "laplacian cast type=u8 lbp",
            "canny low=500 high=900",
        )
    ),
    *(Job(text, "uint8", (9472, 9472, 3)) for text in ("gray roberts norm=l1", "gray lbp", "gray gaussian sigma=1")),
    *(Job(text, "uint16", IMAGE) for text in ("open", "median sobel norm=l1", "cast type=f32 sobel")),
    *(
        Job(text, "float32", (8192, 16384))
        for text in ("open", "box laplacian", "median roberts threshold level=0.2", "gaussian sigma=1 size=5 sobel")
    ),
]


def main() -> None:
    print_header("pipeline", "data", *(f"{policy}, G samples/s" for policy in POLICIES))
    for job in chosen(CHAINS, sys.argv[1:]):
        a, b = noise(job), noise(job)
        rates, outputs = [], []
        for policy in POLICIES:
            run, output = prepare(job.pipeline, a, b)
            with mock.patch.dict(os.environ, VASTPIX_FUSION=policy):
                rates.append(output.size / gpu_seconds(run))
            outputs.append(output)
        check(job, a, b, *outputs)
        print_row(job.pipeline, job.data, *(f"{rate / 1e9:.4g}" for rate in rates))


if __name__ == "__main__":
    main()
