"""The command: its subcommands, exit statuses, and what happens to the output when things go wrong."""

import json
import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import BUILD, ROOT


def test_new_and_info(vastpix):
    vastpix("new a.npy width=5 height=4 channels=2 type=i16 value=-7")
    np.testing.assert_array_equal(np.load(vastpix.folder / "a.npy"), np.full((4, 5, 2), -7, "int16"), strict=True)
    described = json.loads(vastpix("info a.npy --json").stdout)
    assert described.items() >= {"width": 5, "height": 4, "channels": 2, "type": "i16", "pages": 1}.items()
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        vastpix(f"new {name}.npy width=1000 type=f32 seed={seed}")
    a = np.load(vastpix.folder / "a.npy")
    assert a.shape == (1000,)
    assert 0 <= a.min() < 0.1 < 0.9 < a.max() < 1
    vastpix("compare a.npy b.npy")
    vastpix("compare a.npy c.npy", 1)


def test_compare(vastpix):
    np.save(vastpix.folder / "a.npy", [[1.0, 2.0], [np.nan, 4.0]])
    np.save(vastpix.folder / "b.npy", [[1.0, 2.5], [np.nan, 9.0]])
    np.save(vastpix.folder / "c.npy", [1.0])
    assert vastpix("compare a.npy b.npy", 1).stdout.splitlines() == [
        "2 of 4 samples differ",
        "first: at x=1 y=0: 2 and 2.5",
        "largest: 5 at x=1 y=1: 4 and 9",
    ]
    assert "shapes differ" in vastpix("compare a.npy c.npy", 1).stdout
    assert "missing.npy" in vastpix("compare a.npy missing.npy", 2).stderr


def test_ops_and_devices(vastpix):
    assert "wavelet_edges" in vastpix("ops").stdout
    assert "even=mean|upper (default mean)" in vastpix("ops median").stdout
    assert "PNG, JPEG" in vastpix("devices").stdout


def test_without_a_gpu_cuda_fails_and_auto_works(vastpix):
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "VASTPIX_DEVICE": "cuda"}
    vastpix("new a.png width=9 height=9")
    assert "unavailable" in vastpix("devices", env=hidden).stdout
    assert "NVIDIA driver" in vastpix("run a.png b.png lbp", 1, env=hidden).stderr
    assert not (vastpix.folder / "b.png").exists()
    explained = vastpix("run --explain a.png --device=auto b.png lbp", env=hidden).stderr
    assert all(word in explained for word in ("device: cpu", "tiles of", "kernel: lbp", "time:"))


@pytest.mark.parametrize(
    ("line", "status", "remedy"),
    [
        ("", 2, "vastpix run"),
        ("filter", 2, "start with run"),
        ("ops medain", 2, "did you mean 'median'"),
        ("run a.png", 2, "an output file"),
        ("run a.png b.png medain", 2, "did you mean 'median'"),
        ("run a.png b.png --thread 2", 2, "--threads"),
        ("run a.png b.png --threads 0", 2, "from 1"),
        ("run a.png b.png --memory lots", 2, "512M"),
        ("run a.png b.png median --memory 1K", 2, "the smallest that works is"),
        ("run a.png b.png --device", 2, "needs a value"),
        ("run a.png b.png fsdwt", 2, "cast type=u8"),
        ("run a.png b.xyz", 2, ".png"),
        ("run a.png b.txt", 2, ".npy"),
        ("run missing.png b.png", 1, "missing.png"),
        ("run a.png b.npy subtract other=missing.png", 1, "missing.png"),
        ("run a.png nowhere/b.png", 1, "create its folder"),
        ("new b.png height=3", 2, "width="),
        ("new b.png width=3 value=1 seed=1", 2, "not both"),
        ("new b.png width=3 value=x", 2, "a number"),
        ("new b.npy width=1099511627777", 2, "2^40"),
    ],
)
def test_a_wrong_call_says_what_to_do_and_writes_nothing(vastpix, line, status, remedy):
    vastpix("new a.png width=9 height=9")
    assert remedy in vastpix(line, status).stderr
    assert [path.name for path in vastpix.folder.iterdir()] == ["a.png"]


def test_the_output_may_be_the_input_and_keeps_its_links_and_permissions(vastpix):
    vastpix("new a.png width=300 height=300 seed=1")
    vastpix("run a.png expected.png median")
    (vastpix.folder / "a.png").chmod(0o640)
    (vastpix.folder / "link.png").symlink_to("a.png")
    done = vastpix("run a.png link.png median")
    assert done.stdout == done.stderr == ""
    vastpix("compare a.png expected.png")
    assert (vastpix.folder / "a.png").stat().st_mode & 0o777 == 0o640


def test_pipes_are_read_and_written_through(vastpix):
    (vastpix.folder / "out.txt").symlink_to("/dev/stdout")
    assert vastpix("run /dev/stdin out.txt median", input=b"1\n9\n2\n").stdout == "1\n2\n2\n"


@pytest.mark.parametrize("name", ["b.png", "b.jpg", "b.npy", "b.pgm"])
def test_a_full_disk_leaves_the_earlier_output(vastpix, name):
    vastpix("new a.npy width=400 height=400 seed=1")
    (vastpix.folder / name).write_text("earlier")
    failed = vastpix(f"run a.npy {name}", 1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    assert "free some space" in failed.stderr
    assert (vastpix.folder / name).read_text() == "earlier"
    assert len(list(vastpix.folder.iterdir())) == 2


def sparse_image(path, height):
    np.lib.format.open_memmap(path, "w+", "uint8", (height, 8000))


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_signal_leaves_the_earlier_output(vastpix, number, status):
    sparse_image(vastpix.folder / "a.npy", 100_000)
    (vastpix.folder / "b.npy").write_text("earlier")
    line = [vastpix.program, "run", "a.npy", "b.npy", "median", "size=9", "--explain", "--device=cpu"]
    with subprocess.Popen(line, cwd=vastpix.folder, stderr=subprocess.PIPE) as process:
        process.stderr.readline()  # the output is open by the time the plan is explained
        time.sleep(0.2)
        process.send_signal(number)
        assert process.wait(20) == status
    assert (vastpix.folder / "b.npy").read_text() == "earlier"
    assert number == signal.SIGKILL or len(list(vastpix.folder.iterdir())) == 2


def test_memory_follows_the_budget_not_the_file(vastpix):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (48 << 20, 48 << 20))

    sparse_image(vastpix.folder / "a.npy", 12_000)
    for files in ("a.npy b.png", "b.png c.png"):
        vastpix(f"run {files} median roberts threshold --memory 8M --threads 1 --device cpu", preexec_fn=limit_memory)
    vastpix("compare a.npy c.png")


@pytest.mark.parametrize("library", [["-D", "libvastpix.so"], ["-g", "libvastpix.a"]])
def test_only_public_symbols_are_exported(library):
    listed = subprocess.check_output(["nm", "--defined-only", *library], cwd=BUILD, text=True)
    symbols = [line.split()[2] for line in listed.splitlines() if len(line.split()) == 3]
    assert "vastpix_run" in symbols
    assert [symbol for symbol in symbols if not symbol.startswith("vastpix_")] == []


@pytest.mark.parametrize("own_picture", [False, True])
def test_the_demo_leaves_pictures(vastpix, own_picture):
    vastpix("new 'my picture.jpg' width=90 height=60 channels=3 seed=1")
    arguments = ["my picture.jpg"] if own_picture else []
    environment = {**os.environ, "DEMO_OUTPUT": str(vastpix.folder)}
    subprocess.run([ROOT / "scripts/demo", *arguments], cwd=vastpix.folder, env=environment, check=True)
    for name in ("lbp", "roberts", "difference", "signal-median", "wavelet-edges"):
        assert np.ptp(vastpix.read(f"{name}.png")) > 0
