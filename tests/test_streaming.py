"""Memory that follows the budget, pipes, and what happens to the output when things go wrong."""

import os
import pty
import re
import resource
import shlex
import signal
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from crafted import bare_tiff, png_chunk, saved
from numpy.testing import assert_array_equal
from PIL import Image
from scipy import ndimage

OUTPUTS = ["b.tif", "b.png", "b.jpg", "b.npy", "b.pgm", "b.bmp", "b.raw", "b.wav", "b.csv"]


def rate_for(name):
    return "--rate=8000" if name.endswith(".wav") else ""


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
    vastpix(f"run a.npy {name} median size=3x1 threshold {rate_for(name)}")
    line = [
        vastpix.program,
        "run",
        "-",
        "-",
        "median",
        "size=3x1",
        "threshold",
        "--format",
        name[2:],
        *rate_for(name).split(),
    ]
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
    line = f"run a.npy {name} {rate_for(name)}"
    vastpix(line)
    earlier = (vastpix.folder / name).read_bytes()
    for room in (5, 9000, len(earlier) - 1):
        failed = vastpix(line, 1, preexec_fn=lambda room=room: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
        assert "free some space" in failed.stderr
        assert (vastpix.folder / name).read_bytes() == earlier
        assert len(list(vastpix.folder.iterdir())) == 2


def blank_array(path, shape):
    np.lib.format.open_memmap(path, "w+", "uint8", shape)


def start_on_a_terminal(vastpix, line):
    """Gives the process and its terminal. When it draws its first bar there, a part of its result is done."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen([vastpix.program, *line.split()], cwd=vastpix.folder, stderr=theirs)
    os.close(theirs)
    return process, os.fdopen(ours, "rb", buffering=0)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_signal_leaves_the_earlier_output(vastpix, number, status):
    blank_array(vastpix.folder / "a.npy", (1_000_000, 8000))
    (vastpix.folder / "b.tif").write_text("earlier")
    process, terminal = start_on_a_terminal(vastpix, "run a.npy b.tif median size=9 --device=cpu")
    with process, terminal:
        assert re.match(rb"\r\[[#-]+\] +\d+%  [\d.]+ M samples/s  \d+:\d\d left", terminal.read(200))
        process.send_signal(number)
        assert process.wait(20) == status
    assert (vastpix.folder / "b.tif").read_text() == "earlier"
    assert number == signal.SIGKILL or len(list(vastpix.folder.iterdir())) == 2


@pytest.mark.parametrize(("option", "on_terminal"), [("--threads=1", False), ("--quiet", True)])
def test_a_progress_bar_shows_only_on_a_terminal(vastpix, option, on_terminal):
    """The job is held up by its output until a later one has drawn a bar, so its own is due when it goes on."""
    blank_array(vastpix.folder / "a.npy", (1_000_000, 8000))
    blank_array(vastpix.folder / "b.npy", (2000, 8000))
    ours, theirs = pty.openpty() if on_terminal else os.pipe()
    line = [vastpix.program, "run", "b.npy", "-", "--format=raw", "median", "--device=cpu", "--memory=1M", option]
    with subprocess.Popen(line, cwd=vastpix.folder, stdout=subprocess.PIPE, stderr=theirs) as silent:
        assert silent.stdout.read(1)
        later, terminal = start_on_a_terminal(vastpix, "run a.npy /dev/null --format=raw median size=9 --device=cpu")
        with later, terminal:
            assert b"%" in terminal.read(200)
            later.kill()
        assert len(silent.stdout.read()) == 2000 * 8000 - 1
    assert silent.returncode == 0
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


@pytest.mark.parametrize("steps", ["label measure", "distance", "maxima label name=s watershed source=input other=s"])
def test_objects_stay_within_the_budget(vastpix, steps):
    np.save(vastpix.folder / "a.npy", np.tile(np.hypot(*np.ogrid[-40:40, -40:40]) < 33, (50, 50)).astype("u1"))
    idle = peak_mebibytes(vastpix, "run a.npy b.npy fill --memory 1M")
    assert peak_mebibytes(vastpix, f"run a.npy b.npy {steps} --memory 12M") < idle + 15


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


def test_memory_follows_the_budget_for_a_compressed_volume(vastpix):
    volume = large_noise((48, 1024, 2048))
    tifffile.imwrite(
        vastpix.folder / "a.tif", volume, compression="zlib", compressionargs={"level": 1}, rowsperstrip=1024
    )
    assert peak_mebibytes(vastpix, "run a.tif b.tif --axes zyx dilate size=37 --memory 16M") < 36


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
    vastpix(f"new {name} width={length} seed=1 {rate_for(name)}")
    assert peak_mebibytes(vastpix, f"run {name} b{name} median threshold --memory 8M") < 30
    assert_array_equal(vastpix.read(f"b{name}"), vastpix.read(name, "median threshold"))


def test_a_volume_past_2_to_the_32_samples_streams(vastpix, rng):
    """The input is a sparse file. One patch lies across sample 2^32, and one in the last corner."""
    volume = np.lib.format.open_memmap(vastpix.folder / "a.npy", "w+", "u2", (1100, 2048, 2048))
    places = [np.s_[1021:1027, :20, :20], np.s_[-6:, -20:, -20:]]
    for place in places:
        volume[place] = rng.integers(1, 60000, (6, 20, 20))
    volume.flush()
    assert peak_mebibytes(vastpix, "run a.npy b.tif --axes zyx erode size=3 --compress zstd --memory 200M") < 256
    with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
        assert file.series[0].shape == volume.shape
        for z, y, x in places:
            expected = ndimage.minimum_filter(volume[z, y, x], 3)[1:-1, 1:-1, 1:-1]
            assert_array_equal(file.asarray(key=range(1100)[z])[:, y, x][1:-1, 1:-1, 1:-1], expected)


def test_the_smallest_budget_that_is_named_works(vastpix):
    vastpix("new a.tif width=5000 height=4000 seed=1 --compress deflate")
    least = int(re.search(r"works is (\d+)K", vastpix("run a.tif b.png median --memory 1K", 2).stderr)[1])
    vastpix(f"run a.tif b.png median --memory {least - 1}K", 2)
    vastpix(f"run a.tif b.png median --memory {least}K")


def wide_png(path, width, rows=1):
    packed = zlib.compress(bytes(1 + width // 8) * rows, 9)
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, rows, 1, 0, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", packed) + png_chunk(b"IEND", b""))


def huge_tile(path, side):
    tile = imagecodecs.zstd_encode(bytes(side * side // 16)) * 16 if side > 8192 else zlib.compress(bytes(side * side))
    tags = {"t322": side, "t323": side, "t324": 8, "t325": len(tile), "t259": 50000 if side > 8192 else 8}
    path.write_bytes(bare_tiff(16, 16, 8, tile, t273=None, t278=None, t279=None, **tags))


HEAVY_FILES = {
    "a tile": lambda path: huge_tile(path, 8192),
    "a PNG's row": lambda path: wide_png(path, 24_000_000),
    "a BMP's row": lambda path: Image.new("1", (40_000_000, 1)).save(path, "BMP"),
    "a strip's row": lambda path: tifffile.imwrite(path, np.zeros((1, 40_000_000), "u1"), compression="zlib"),
    "a fax's row": lambda path: Image.new("1", (2_000_000, 1)).save(path, "TIFF", compression="group4"),
    "zstd's window": lambda path: tifffile.imwrite(
        path, np.zeros((6000, 6000), "u1"), rowsperstrip=6000, compression="zstd", compressionargs={"level": 22}
    ),
    "a progressive strip": lambda path: path.write_bytes(
        bare_tiff(6000, 5000, 8, saved(np.zeros((5000, 6000), "u1"), "JPEG", progressive=True), t259=7)
    ),
    "a progressive JPEG": lambda path: Image.new("L", (6000, 5000)).save(path, "JPEG", progressive=True),
}


@pytest.mark.parametrize("kind", HEAVY_FILES)
@pytest.mark.parametrize("output", ["b.npy", "b.tif"])
def test_what_cannot_be_streamed_counts_against_the_budget(vastpix, kind, output):
    HEAVY_FILES[kind](vastpix.folder / "a")
    least = int(re.search(r"works is (\d+)K", vastpix.capped(f"run a {output} median --memory 16M", 2).stderr)[1])
    assert peak_mebibytes(vastpix, f"run a {output} median --memory {least}K") < least / 1024 + 16
    assert "works is" in vastpix("compare a a --memory 16M", 2).stderr


@pytest.mark.parametrize("make", [lambda path: huge_tile(path, 32768), lambda path: wide_png(path, 400_000_000)])
def test_by_default_a_gibibyte_of_it_is_refused(vastpix, make):
    make(vastpix.folder / "a")
    assert "width" in vastpix.capped("info a", 0).stdout
    assert re.search(r"works is \d+K \(1\.?\d* GiB", vastpix.capped("run a b.npy", 2).stderr)


def test_a_heavy_page_is_refused_before_the_others_are_filtered(vastpix):
    with tifffile.TiffWriter(vastpix.folder / "a.tif") as file:
        for side in (16, 4096):
            file.write(np.zeros((16, 16), "u1"), tile=(side, side), compression="zlib")
    message = vastpix("run a.tif b.tif --memory 8M --explain", 2).stderr
    assert "works is" in message
    assert "time:" not in message


def test_an_output_s_row_counts_too(vastpix):
    assert "works is" in vastpix("new a.png width=40000000 height=1 --memory 16M", 2).stderr
    blank_array(vastpix.folder / "a.npy", (1, 40_000_000))
    for name in ("b.png", "b.bmp", "b.tif"):
        assert "works is" in vastpix.capped(f"run a.npy {name} --memory 16M", 2).stderr
