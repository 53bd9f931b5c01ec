"""vastpix bench: the form of what it prints, its check of the results, and its errors. Never a speed."""

import json
import os
import re
import signal
import subprocess

import pytest
from conftest import BUILD, stand_in

QUICK = "bench --seconds 0.001 --memory 12M"
NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "VASTPIX_DEVICE": "auto"}
RATE = r" +\d+(\.\d+)?"
CELL = RATE + r" +[<>]?\d+%"


def test_the_table_has_every_step_and_says_why_there_is_no_gpu(vastpix):
    devices, _, table = vastpix(f"{QUICK} --threads 2", env=NO_GPU).stdout.split("\n\n")
    assert re.fullmatch(r"cpu .*; 2 threads\ncuda +unavailable: .*NVIDIA driver.*", devices)
    heading, copy, *rows = table.splitlines()
    assert re.fullmatch("pipeline +data +one core +all cores", heading)
    assert re.fullmatch(f"copy, GB/s read and written({RATE}){{2}}", copy)
    assert [row for row in rows if not re.fullmatch(rf".+  [uif]\d+( signal| RGB)?({CELL}){{2}}", row)] == []
    assert {len(row) for row in rows} == {len(heading)}
    steps = re.findall(r"^\w+$", vastpix("ops").stdout, re.MULTILINE)
    assert len(steps) >= 30
    assert set(steps) - set(table.split()) == set()


@pytest.mark.parametrize(
    ("arguments", "data", "bytes_a_sample"),
    [
        ("subtract other=b --type u16", ("u16", "image"), 2 + 2 + 4),
        ("median size=5 --signal --type f64", ("f64", "signal"), 8 + 8),
        ("fill value=1", ("u8", "image"), 1),
        ("expr 'code=a[0,3] + y' border=reflect", ("u8", "image"), 1 + 1),
    ],
)
def test_the_share_of_copy_counts_what_a_pipeline_reads_and_writes(vastpix, arguments, data, bytes_a_sample):
    report = json.loads(vastpix(f"{QUICK} --json --device cpu --threads 1 {arguments}", env=stand_in()).stdout)
    (job,), ((place, copy),) = report["jobs"], report["copy_bytes_per_second"].items()
    assert ([device["name"] for device in report["devices"]], place) == (["cpu"], "one_core")
    assert (job["pipeline"], job["type"], job["kind"]) == (arguments.split(" --")[0], *data)
    rate = job[place]
    assert rate["of_copy"] * copy / rate["samples_per_second"] == pytest.approx(bytes_a_sample, rel=0.01)


@pytest.mark.parametrize(
    ("pipeline", "checked"),
    [("subtract other=b sobel", "bands"), ("lbp --signal", "bands"), ("threshold", "whole"), ("histogram", "whole")],
)
def test_arrays_stay_within_the_memory_and_only_local_steps_are_checked_in_bands(vastpix, pipeline, checked):
    line = f"bench --json --device cpu --threads 1 --memory 6M --seconds 0.1 {pipeline}"
    rate = json.loads(vastpix(line).stdout)["jobs"][0]["one_core"]
    assert rate["width"] * rate["height"] <= 2**21
    assert rate["checked"] == (checked if rate["width"] * rate["height"] >= 2**19 else "whole")


def test_it_makes_do_with_little_memory(vastpix):
    assert "lbp" in vastpix("bench --device cpu --threads 1 lbp", before=("prlimit", f"--as={100 << 20}")).stdout


@pytest.mark.parametrize(
    ("device", "columns"),
    [("auto", ["one core", "all cores", "on the GPU", "via the GPU"]), ("cuda:0", ["on the GPU", "via the GPU"])],
)
def test_the_gpu_columns_on_the_stand_in(vastpix, device, columns):
    printed = vastpix(f"{QUICK} --threads 2 --device {device} subtract other=b", env=stand_in()).stdout.splitlines()
    assert printed[1].startswith("cuda:0  stand-in")
    assert re.split("  +", printed[-3]) == ["pipeline", "data", *columns]
    assert re.fullmatch(f"subtract other=b +u8({CELL}){{{len(columns)}}}", printed[-1])


def test_a_gpu_that_stops_writing_results_is_caught(vastpix):
    """This driver runs only its first three launches, which leave the right result for the timed ones to find."""
    folder = vastpix.folder
    (folder / "libreal.so.1").write_bytes(
        (BUILD / "stand_in/libcuda.so.1").read_bytes().replace(b"libcuda.so.1", b"libreal.so.1")
    )
    (folder / "lazy.c").write_text(
        """#define _GNU_SOURCE
        #include <dlfcn.h>
        typedef unsigned u;
        u cuLaunchKernel(void *f, u x, u y, u z, u tx, u ty, u tz, u shared, void *stream, void **args, void **more) {
            static _Atomic int launches;
            __typeof__(cuLaunchKernel) *real = dlsym(dlopen("libreal.so.1", RTLD_NOW), "cuLaunchKernel");
            return ++launches > 3 ? 0 : real(f, x, y, z, tx, ty, tz, shared, stream, args, more);
        }"""
    )
    compiler = "cc -shared -fPIC lazy.c -o libcuda.so.1 -Wl,--no-as-needed libreal.so.1 -ldl"
    subprocess.run(compiler.split(), cwd=folder, check=True)
    done = vastpix("bench --seconds 1e-9 --memory 12M --device cuda --json subtract other=b", 1, env=stand_in(folder))
    assert "'subtract other=b' on 256x256 u8 in the column 'on the GPU' differs" in done.stderr
    assert done.stdout == ""


def test_ctrl_c_ends_it(vastpix):
    line = [vastpix.program, "bench", "--device=cpu", "--memory=12M"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130


@pytest.mark.parametrize(
    ("arguments", "status", "remedy"),
    [
        ("medain", 2, "did you mean 'median'"),
        ("median size=2000", 2, "limit of 1023"),
        ("median --type u9", 2, "choose from u8"),
        ("--signal", 2, "add one"),
        ("--seconds 0", 2, "such as 0.5"),
        ("--seconds nan", 2, "such as 0.5"),
        ("--memory 1535K", 2, "the smallest that works is 1536K"),
        ("--memory 1536K histogram cell=1", 1, "a larger --memory"),
        (" ".join(f"subtract other=b{i}" for i in range(8)), 2, "at most 7 further inputs"),
        ("--device gpu", 2, "choose auto, cpu, cuda"),
        ("--device cuda", 1, "NVIDIA driver"),
        ("--explain", 2, "--seconds"),
    ],
)
def test_a_wrong_call_says_what_to_do_and_times_nothing(vastpix, arguments, status, remedy):
    done = vastpix(f"bench {arguments}", status, env=NO_GPU)
    assert remedy in done.stderr
    assert done.stdout == ""


def test_every_job_on_a_real_gpu(vastpix, request):
    if not request.config.getoption("gpu"):
        pytest.skip("needs a GPU: scripts/gpu-check runs it")
    jobs = json.loads(vastpix("bench --device cuda --json").stdout)["jobs"]
    assert len(jobs) >= 30
    assert all(job.keys() >= {"on_gpu", "via_gpu"} for job in jobs)
