"""Runs the code blocks of README.md and docs/, fenced or indented. A block that nothing here can run fails.

Examples that need a GPU get the stand-in driver, or with --gpu a real one.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from typing import NamedTuple

import numpy as np
import pytest
import vastpix as vp
import xarray as xr
from conftest import BUILD, ROOT

# Shell lines that are skipped, and why.
NOT_RUN = {
    r"pip install ": "it installs packages; scripts/install-check does so in a fresh environment",
    r"cmake .*--install|cc .*pkg-config": "it needs an installation; test_install.py makes one in a folder",
    r"scripts/demo\b": "it builds; test_command.py runs it",
    r"scripts/test\b|.*build/vastpix_tests ": "it runs tests, as scripts/test does",
    r".*scripts/generate\.py": "it writes into the checkout; test_python.py compares what it would write",
    r"bench/run\b": "it takes minutes, and its results are timings",
}
# The starts of blocks that are notation, not code.
NOT_CODE = ("g = f(x,y) ",)

GREY_FILES = ("in.tif", "red.tif", "slide.tif", "before.tif", "after.tif", "cells.tif", "dark.tif", "flat.tif")
GREY_FILES += ("nuclei.tif", "sheet.png", "plate/a1.tif", "plate/a2.tif")
COLOUR_FILES = ("photo.jpg", "parts.jpg", "cloth.png")

# What the examples assume.
SHELL_COMMAND = """#!/bin/sh
[ "$1" != bench ] || set -- "$@" --seconds 0.001 --memory 12M
exec {program} "$@"
"""
PYTHON_NAMES = "import vastpix\nimage = vastpix.read('in.tif')\ndel vastpix\n"
C_PROGRAM = """#include <stdio.h>
#include <vastpix.h>
enum { width = 64, height = 48, pitch = 128, length = 1000 };
uint8_t pixels[width * height], edges[width * height], mask[length], *device_pixels, *device_codes;
float samples[length];
vastpix_array before, after, out;
vastpix_pipeline *pipeline;
vastpix_error error;
void *stream;
int report(const char *message) { return fprintf(stderr, "%s\\n", message); }
int example(void) {
EXAMPLE
    return 0;
}
int main(void) {
    before = after = vastpix_image(pixels, VASTPIX_U8, width, height, 1);
    out = vastpix_image(edges, VASTPIX_U8, width, height, 1);
    vastpix_shape both = {.width = pitch, .height = 2 * height, .channels = 1, .type = VASTPIX_U8};
    vastpix_array gpu = {0};
    if (vastpix_pipeline_parse("lbp", &pipeline, &error) ||
        (NEEDS_GPU && vastpix_gpu_alloc(&both, "cuda", &gpu, &error)))
        return report(error.message);
    device_pixels = gpu.data;
    device_codes = NEEDS_GPU ? device_pixels + pitch * height : NULL;
    return example() || (error.status && report(error.message));
}
"""
# Runs a CUDA kernel of that signature on the host, from standard input to standard output.
CUDA_PROGRAM = """#include <algorithm>
#include <cstdio>
#include <cstdlib>
#define __global__
using std::min;
struct { int x, y; } blockIdx, blockDim = {1, 1}, threadIdx;
EXAMPLE
int main() {
    static unsigned char in[64 * 48], out[64 * 48];
    if (!fread(in, sizeof in, 1, stdin))
        return 1;
    for (blockIdx.y = 0; blockIdx.y < 48; blockIdx.y++)
        for (blockIdx.x = 0; blockIdx.x < 64; blockIdx.x++)
            roberts(in, out, 64, 48);
    return !fwrite(out, sizeof out, 1, stdout);
}
"""


class Block(NamedTuple):
    place: str
    language: str
    code: str


BLOCK = re.compile(
    r"^(?P<margin> *)(?P<fence>```+|~~~+)(?P<language>[^\n]*)\n(?P<fenced>.*?)^(?P=margin)(?P=fence)$"
    r"|(?<=\n\n)(?P<indented>(?:    [^\n]*\n)+)",
    re.MULTILINE | re.DOTALL,
)


def blocks_of(page, text):
    for found in BLOCK.finditer(text):
        code = textwrap.dedent(found["indented"] or found["fenced"])
        language = found["language"] or (
            "notation"
            if code.startswith(NOT_CODE)
            else "error"
            if code.startswith("vastpix: ")
            else "sh"
            if code.startswith("vastpix ")
            else "pipeline"
        )
        line = text.count("\n", 0, found.start()) + 1
        yield Block(f"{page}:{line}", language, code)


def cases_of(block):
    """Each skipped line of a script is a case, and the rest of it is one."""
    if block.language in ("notation", "text") or block.place.startswith("tutorial.md"):
        return
    kept = []
    for line in block.code.splitlines(keepends=True):
        reasons = [why for rule, why in NOT_RUN.items() if block.language == "sh" and re.match(rule, line)]
        if reasons:
            yield pytest.param(block, id=block.place, marks=pytest.mark.skip(reason=f"{block.place}: {reasons[0]}"))
        else:
            kept.append(line)
    if kept:
        code = "".join(kept)
        yield pytest.param(block._replace(code=code), id=block.place + "-gpu" * needs_gpu(code))


def needs_gpu(code):
    return bool(re.search(r"\bcuda\b|\bon_gpu\b", code))


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = [block for page in PAGES for block in blocks_of(page.name, page.read_text())]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(1)
    (folder / "plate").mkdir()
    for name in GREY_FILES + COLOUR_FILES:
        vp.write(folder / name, rng.integers(0, 256, (48, 64) if name in GREY_FILES else (48, 64, 3), "uint8"))
    vp.write(folder / "slide.svs", rng.integers(0, 256, (48, 64, 3), "uint8"), format="tif")
    vp.write(folder / "confocal.tif", rng.integers(0, 256, (9, 2, 48, 64), "uint16"), axes="zcyx")
    vp.write(folder / "lapse.tif", rng.integers(0, 256, (5, 48, 64), "uint16"), axes="tyx")
    vp.write(folder / "dem.tif", rng.integers(0, 99, (48, 64), "int16"), nodata=0)
    bands = {"c": ["blue", "green", "red", "nir"]}
    vp.write(folder / "scene.tif", xr.DataArray(rng.integers(0, 99, (4, 48, 64), "uint16"), bands, ("c", "y", "x")))
    vp.write(folder / "signal.npy", rng.random(100))
    (folder / "log.csv").write_text("time,volts\n" + "".join(f"{i},{rng.random()}\n" for i in range(100)))
    (folder / "build").mkdir()
    (folder / "build/vastpix").write_text(SHELL_COMMAND.format(program=shlex.quote(str(BUILD / "vastpix"))))
    (folder / "build/vastpix").chmod(0o755)
    return folder


@pytest.fixture
def run(inputs, tmp_path, request):
    """Runs a program among the input files, and gives what it printed."""
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    environment = os.environ | {"PATH": f"{tmp_path / 'build'}:{os.environ['PATH']}", "PYTHONPATH": BUILD / "python"}
    stand_in = {
        "LD_LIBRARY_PATH": BUILD / "stand_in",
        "VASTPIX_NVRTC": BUILD / "stand_in/libnvrtc.so.12",
        "VASTPIX_CACHE": BUILD / "kernel-cache",
    }

    def run(*line, gpu=False, status=0, **options):
        chosen = stand_in if gpu and not request.config.getoption("gpu") else {}
        done = subprocess.run(line, cwd=tmp_path, env=environment | chosen, capture_output=True, check=False, **options)
        assert done.returncode == status, done.stderr.decode()
        assert status or not done.stderr
        return done

    return run


def run_sh(code, run):
    run("bash", "-eo", "pipefail", "-c", code, gpu=needs_gpu(code))


def run_pipeline(code, run):
    for line in code.splitlines():
        has_signal_offsets = re.search(r"a\[-?\d+\]", line)
        run_sh(f"vastpix run {'signal.npy' if has_signal_offsets else 'in.tif'} out.npy {line}", run)


def run_error(code, run):
    """The message quotes the formula that causes it."""
    formula = code.splitlines()[1].strip()
    assert run("vastpix", "run", "in.tif", "out.tif", "expr", f"code={formula}", status=2).stderr.decode() == code


def run_python(code, run):
    run(sys.executable, "-c", PYTHON_NAMES + code, gpu=needs_gpu(code))


def run_c(code, run):
    includes = "".join(re.findall(r"^#include.*\n", code, re.MULTILINE))
    body = re.sub(r"^#include.*\n", "", code, flags=re.MULTILINE)
    program = code if "int main(" in code else includes + C_PROGRAM.replace("EXAMPLE", body)
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-DNEEDS_GPU={needs_gpu(code):d}", f"-I{ROOT / 'include'}"]
    run("cc", *flags, "-xc", "-", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lvastpix", input=program.encode())
    run("./a.out", gpu=needs_gpu(code))


def run_cuda(code, run):
    """The page says that its command, and its line of Python, give what the kernel does."""
    page = (ROOT / "docs/expressions.md").read_text()
    run("c++", "-Wall", "-Wextra", "-Werror", "-xc++", "-", input=CUDA_PROGRAM.replace("EXAMPLE", code).encode())
    image = run("vastpix", "run", "in.tif", "-", "--format", "raw").stdout
    expected = run("./a.out", input=image).stdout
    run_sh(re.search(r"vastpix run in.tif out.tif expr .*", page)[0], run)
    assert run("vastpix", "run", "out.tif", "-", "--format", "raw").stdout == expected
    names = {"vp": vp, "image": np.frombuffer(image, "uint8").reshape(48, 64)}
    assert eval(re.search(r"`(vp\.expr\(.*?)`", page)[1], names).tobytes() == expected


RUNNERS = {
    "sh": run_sh,
    "pipeline": run_pipeline,
    "error": run_error,
    "python": run_python,
    "c": run_c,
    "cuda": run_cuda,
}


@pytest.mark.parametrize("block", [case for block in BLOCKS for case in cases_of(block)])
def test_the_example_runs(block, run):
    assert block.language in RUNNERS, f"mark the block as one of {', '.join(RUNNERS)}, or add a runner"
    RUNNERS[block.language](block.code, run)


def test_the_tutorial_prints_what_it_shows(run):
    """Its blocks build on each other, and a block of text is the output of the one before."""
    blocks = [block for block in BLOCKS if block.place.startswith("tutorial.md")]
    assert len(blocks) > 10
    for block, following in zip(blocks, [*blocks[1:], blocks[0]], strict=True):
        if block.language != "text":
            program = ("bash", "-eo", "pipefail") if block.language == "sh" else (sys.executable,)
            printed = run(*program, "-c", block.code).stdout.decode()
            assert printed == (following.code if following.language == "text" else ""), block.place


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#\s]*)(?:#([^)]*))?\)", BLOCK.sub("", page.read_text())):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], name


def test_no_fence_is_missed():
    fences = sum(len(re.findall(r"^[ \t>]*(```|~~~)", page.read_text(), re.MULTILINE)) for page in PAGES)
    found = [match for page in PAGES for match in BLOCK.finditer(page.read_text()) if match["fence"]]
    assert 2 * len(found) == fences
    assert {block.language for block in BLOCKS} >= RUNNERS.keys()
