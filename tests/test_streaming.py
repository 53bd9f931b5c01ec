"""Memory that follows the budget, pipes, and what happens to the output when things go wrong."""

import os
import pty
import re
import resource
import shlex
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

OUTPUTS = ["b.tif", "b.png", "b.jpg", "b.npy", "b.pgm", "b.bmp", "b.raw", "b.wav", "b.csv"]


def test_the_output_may_be_the_input_and_keeps_its_links_and_permissions(vastpix):
    vastpix("new a.tif width=300 height=300 seed=1")
    vastpix("run a.tif expected.png median")
    (vastpix.folder / "a.tif").chmod(0o640)
    (vastpix.folder / "link.tif").symlink_to("a.tif")
    done = vastpix("run a.tif link.tif median")
    assert done.stdout == done.stderr == ""
    vastpix("compare a.tif expected.png")
    assert (vastpix.folder / "a.tif").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", OUTPUTS)
def test_standard_input_and_output(vastpix, name):
    vastpix("new a.npy width=60000 seed=1")
    vastpix(f"run a.npy {name} median size=3x1 threshold")
    line = [vastpix.program, "run", "-", "-", "median", "size=3x1", "threshold", "--format", name[2:]]
    done = subprocess.run(line, input=(vastpix.folder / "a.npy").read_bytes(), capture_output=True, check=True)
    assert done.stdout == (vastpix.folder / name).read_bytes()


def test_pipes_and_inherited_files_are_written_through(vastpix):
    (vastpix.folder / "out.txt").symlink_to("/dev/stdout")
    assert vastpix("run /dev/stdin out.txt median", input=b"1\n9\n2\n").stdout == "1\n2\n2\n"
    (vastpix.folder / "log").write_text("earlier\n")
    with (vastpix.folder / "log").open("a") as log:
        subprocess.run([vastpix.program, "run", "-", vastpix.folder / "out.txt"], input=b"7", stdout=log, check=True)
    assert (vastpix.folder / "log").read_text() == "earlier\n7\n"
    os.mkfifo(vastpix.folder / "pipe.tif")
    with subprocess.Popen([vastpix.program, "new", vastpix.folder / "pipe.tif", "width=2", "value=7"]):
        assert vastpix.read("pipe.tif").tolist() == [[7, 7]]
    assert (vastpix.folder / "pipe.tif").is_fifo()


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_full_disk_leaves_the_earlier_output(vastpix, name):
    vastpix("new a.npy width=60000 seed=1")
    vastpix(f"run a.npy {name}")
    earlier = (vastpix.folder / name).read_bytes()
    for room in (5, 9000, len(earlier) - 1):
        failed = vastpix(
            f"run a.npy {name}", 1, preexec_fn=lambda room=room: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        )
        assert "free some space" in failed.stderr
        assert (vastpix.folder / name).read_bytes() == earlier
        assert len(list(vastpix.folder.iterdir())) == 2


def blank_array(path, shape):
    np.lib.format.open_memmap(path, "w+", "uint8", shape)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_signal_leaves_the_earlier_output(vastpix, number, status):
    blank_array(vastpix.folder / "a.npy", (1_000_000, 8000))
    (vastpix.folder / "b.tif").write_text("earlier")
    line = [vastpix.program, "run", "a.npy", "b.tif", "median", "size=9", "--explain", "--device=cpu"]
    with subprocess.Popen(line, cwd=vastpix.folder, stderr=subprocess.PIPE) as process:
        process.stderr.readline()  # the output is open by the time the plan is explained
        time.sleep(0.2)
        process.send_signal(number)
        assert process.wait(20) == status
    assert (vastpix.folder / "b.tif").read_text() == "earlier"
    assert number == signal.SIGKILL or len(list(vastpix.folder.iterdir())) == 2


def test_a_progress_bar_shows_only_on_a_terminal(vastpix):
    blank_array(vastpix.folder / "a.npy", (1_000_000, 8000))
    ours, theirs = pty.openpty()
    line = [vastpix.program, "run", "a.npy", "/dev/null", "--format=raw", "median", "size=9", "--device=cpu"]
    with subprocess.Popen(line, cwd=vastpix.folder, stderr=theirs) as process:
        os.close(theirs)
        shown = os.read(ours, 200).decode()
        process.kill()
    os.close(ours)
    assert re.match(r"\r\[[#-]+\] +\d+%  [\d.]+ M samples/s  \d+:\d\d left", shown)
    for quiet, terminal in (([], False), (["--quiet"], True)):
        ours, theirs = pty.openpty() if terminal else os.pipe()
        with subprocess.Popen(line + quiet, cwd=vastpix.folder, stderr=theirs) as process:
            time.sleep(0.4)
            process.kill()
        os.write(theirs, b"nothing before this")
        assert os.read(ours, 200) == b"nothing before this"
        os.close(ours)
        os.close(theirs)


def peak_mebibytes(vastpix, line, **options):
    """A child's peak counts its parent's until it starts, so a small Python stands between."""
    script = (
        "import os, sys; _, status, use = os.wait4(os.spawnv(1, sys.argv[1], sys.argv[1:]), 0); print(status, use[2])"
    )
    command = [sys.executable, "-S", "-c", script, vastpix.program, *shlex.split(line), "--device=cpu"]
    status, peak = subprocess.check_output(command, cwd=vastpix.folder, **options).split()
    assert status == b"0"
    return int(peak) / 1024


def large_noise(shape=(6000, 8000)):
    return np.resize(np.random.default_rng(1).integers(0, 256, 99_991, "u1"), shape)


@pytest.mark.parametrize(
    "layout",
    [
        {"rowsperstrip": 6000},
        {"rowsperstrip": 6000, "compression": "zlib", "compressionargs": {"level": 1}},
        {"rowsperstrip": 6000, "compression": "lzw"},
        {"tile": (6000, 128), "compression": "zlib", "compressionargs": {"level": 1}},
    ],
    ids=["one strip", "one deflate strip", "one LZW strip", "one row of tiles"],
)
def test_memory_follows_the_budget_for_a_tiff(vastpix, layout):
    tifffile.imwrite(vastpix.folder / "a.tif", large_noise(), **layout)
    assert peak_mebibytes(vastpix, "run a.tif b.tif --memory 8M") < 30
    assert_array_equal(tifffile.imread(vastpix.folder / "b.tif"), large_noise())


def test_memory_follows_the_budget_for_a_turned_jpeg(vastpix):
    exif = Image.Exif()
    exif[274] = 6
    Image.linear_gradient("L").resize((8000, 6000)).save(vastpix.folder / "a.jpg", exif=exif)
    assert peak_mebibytes(vastpix, "run a.jpg b.npy --memory 8M") < 30
    assert_array_equal(np.load(vastpix.folder / "b.npy"), np.rot90(Image.open(vastpix.folder / "a.jpg"), -1))


def test_memory_follows_the_budget_for_two_passes_on_a_pipe(vastpix):
    np.save(vastpix.folder / "a.npy", large_noise())
    vastpix("run a.npy a.png")
    content = (vastpix.folder / "a.png").read_bytes()
    assert peak_mebibytes(vastpix, "run - b.png median roberts threshold --memory 8M", input=content) < 30
    assert_array_equal(vastpix.read("b.png"), vastpix.read("a.npy", "median roberts threshold"))


@pytest.mark.parametrize(("name", "length"), [("a.wav", 60_000_000), ("a.csv", 5_000_000)])
def test_memory_follows_the_budget_for_a_signal(vastpix, name, length):
    vastpix(f"new {name} width={length} seed=1")
    assert peak_mebibytes(vastpix, f"run {name} b{name} median threshold --memory 8M") < 30
    assert_array_equal(vastpix.read(f"b{name}"), vastpix.read(name, "median threshold"))


def test_the_smallest_budget_that_is_named_works(vastpix):
    vastpix("new a.tif width=5000 height=4000 seed=1 --compress deflate")
    least = int(re.search(r"works is (\d+)K", vastpix("run a.tif b.png median --memory 1K", 2).stderr)[1])
    vastpix(f"run a.tif b.png median --memory {least - 1}K", 2)
    vastpix(f"run a.tif b.png median --memory {least}K")
