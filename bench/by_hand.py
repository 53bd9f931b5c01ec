"""LBP and Roberts as people write them in CUDA, with a thread for each pixel."""

from typing import Any

import cupy
from jobs import Run

KERNEL = """
extern "C" __global__ void filter(const unsigned char *in, unsigned char *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1)
        return;
    const unsigned char *p = in + (size_t)y * width + x;
    out[(size_t)y * width + x] = RESULT;
}
"""


def _bind(result: str, a: Any, out: Any) -> Run:
    kernel = cupy.RawKernel(KERNEL.replace("RESULT", result), "filter")
    height, width = a.shape
    return lambda: kernel((-(-width // 32), -(-height // 8)), (32, 8), (a, out, cupy.int32(width), cupy.int32(height)))


def lbp(a: Any, out: Any) -> Run:
    ring = ("-1", "width - 1", "width", "width + 1", "1", "1 - width", "-width", "-1 - width")
    return _bind(" | ".join(f"(p[{offset}] > *p) << {bit}" for bit, offset in enumerate(ring)), a, out)


def roberts(a: Any, out: Any) -> Run:
    return _bind("min(abs(p[0] - p[width + 1]) + abs(p[width] - p[1]), 255)", a, out)
