"""Machines whose GPU is there but cannot be used as it seems, played by the stand-in driver."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import BUILD, stand_in

JOB = """
import numpy as np, vastpix as vp
lines = []
a = np.arange(4000, dtype="u2").reshape(40, 100)
"""
CHOICE = "print({line.split()[1] for line in lines if line.startswith('device:')})"


def run_python(script, environment):
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=environment | {"PYTHONPATH": str(BUILD / "python")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def loaded_nvrtc(tmp_path):
    """Only the driver is on the loader's path. The script starts as JAX does, by loading NVRTC by its path."""
    for folder, names in (("driver", ["libcuda.so.1"]), ("pip", ["libnvrtc.so.12", "libnvrtc-builtins.so.12.99"])):
        (tmp_path / folder).mkdir()
        for name in names:
            shutil.copy(BUILD / "stand_in" / name, tmp_path / folder)
    environment = stand_in(tmp_path / "driver") | {"VASTPIX_NVRTC": "", "VASTPIX_CACHE": str(tmp_path / "cache")}
    return f"import ctypes; ctypes.CDLL('{tmp_path}/pip/libnvrtc.so.12')" + JOB, environment


def test_the_built_ins_of_an_nvrtc_that_is_loaded_already_are_found(loaded_nvrtc):
    start, environment = loaded_nvrtc
    script = start + "print((vp.cast(a, 'f32', device='cuda') == a).all(), vp.devices()[1].description)"
    answer = run_python(script, environment)
    assert answer.startswith("True")
    assert answer.endswith("NVRTC 12.99")


def test_auto_uses_the_cpu_if_nvrtc_cannot_compile(loaded_nvrtc, tmp_path):
    start, environment = loaded_nvrtc
    (tmp_path / "pip/libnvrtc-builtins.so.12.99").unlink()
    job = """
vp.Pipeline("")(a, device="cuda")  # once the GPU has started, auto gives it even a short job
while not any("could not compile" in line for line in lines) and len(lines) < 9999:
    vp.Pipeline("median size=51")(np.tile(a, (20, 10)), threads=1, explain=lines.append)
assert any("could not compile" in line for line in lines), lines
assert not vp.devices()[1].usable
"""
    assert run_python(start + job + CHOICE, environment) == "{'cpu,'}"


@pytest.mark.parametrize(("variables", "device"), [({}, "cuda:0,"), ({"STAND_IN_TAKEN": "1"}, "cpu,")])
def test_dask_uses_the_cpu_if_the_gpu_gives_no_context(variables, device):
    job = """
import dask.array
lazy = vp.Pipeline("cast type=f32")(dask.array.from_array(a, 50), explain=lines.append)
assert (lazy.compute(scheduler="synchronous") == a).all()
"""
    assert run_python(JOB + job + CHOICE, stand_in() | variables | {"VASTPIX_DEVICE": ""}) == str({device})


@pytest.mark.parametrize(("threads", "kernels"), [(1, 1), (2, 4)])
def test_threads_compile_all_kernels_of_a_job_before_the_first_is_loaded(vastpix, threads, kernels):
    cache = vastpix.folder / "cache"
    environment = stand_in() | {"VASTPIX_CACHE": str(cache), "STAND_IN_REFUSES_MODULES": "1"}
    np.save(vastpix.folder / "a.npy", np.zeros((40, 100), "u2"))
    vastpix(f"run a.npy b.npy median threshold --device cuda --threads {threads}", 1, env=environment)
    assert sum(path.is_file() for path in cache.rglob("*")) == kernels


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core compiles one kernel at a time")
def test_so_do_the_cores_for_a_job_on_gpu_arrays(tmp_path):
    script = f"""
import ctypes, struct
library = ctypes.CDLL("{BUILD}/libvastpix.so")
arrays = [ctypes.create_string_buffer(999) for _ in range(2)]
for array, kind in zip(arrays, (1, 0)):
    shape = struct.pack("qqii", 100, 40, 1, kind) + bytes(999)  # u16, then u8
    assert library.vastpix_gpu_alloc(shape, b"cuda", array, None) == 0
print(library.vastpix_filter(b"median threshold", *arrays, None, None) != 0)
"""
    environment = stand_in() | {"VASTPIX_CACHE": str(tmp_path), "STAND_IN_REFUSES_MODULES": "1", "VASTPIX_DEVICE": ""}
    assert run_python(script, environment) == "True"
    assert len(list(tmp_path.iterdir())) == 4


def test_auto_counts_compiling_until_it_is_done_or_has_cost_as_much(tmp_path):
    """The stand-in refuses the kernels, so that no job has to run on it."""
    start = """
def takes_gpu():
    try:
        vp.Pipeline("median size=51")(np.tile(a, (20, 10)), threads=1, device="auto")
    except vp.Error as error:
        return "cuModuleLoadData" in str(error)
    return False
vp.Pipeline("")(a, device="cuda")
"""
    environment = stand_in() | {"VASTPIX_CACHE": str(tmp_path), "STAND_IN_REFUSES_MODULES": "1"}
    calls = int(run_python(JOB + start + "print(next(n for n in range(99) if takes_gpu()))", environment))
    assert 5 < calls < 50
    assert run_python(JOB + start + "print(takes_gpu())", environment) == "True"


@pytest.mark.parametrize(("budget", "device"), [("", "cuda:0"), ("--memory 8G", "cpu")])
def test_auto_counts_the_temporary_files_of_a_flood(vastpix, tmp_path, budget, device):
    np.save(tmp_path / "in.npy", np.zeros((6000, 6000), "u1"))
    environment = stand_in() | {"VASTPIX_CACHE": str(tmp_path / "cache"), "STAND_IN_REFUSES_MODULES": "1"}
    line = f"run in.npy out.npy separate --threads 16 --explain {budget}"
    assert f"device: {device}," in vastpix(line, status=int(device != "cpu"), env=environment).stderr
