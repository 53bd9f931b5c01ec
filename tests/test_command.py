"""The command: its subcommands, exit statuses, and what happens to the output when things go wrong."""

import json
import os
import pty
import subprocess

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
    assert vastpix("help median").stdout == vastpix("median --help").stdout == vastpix("ops median").stdout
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
        ("run a.png b.png blur", 2, "did you mean 'gaussian'"),
        ("run a.png median size=3", 2, "name the output file"),
        ("run a.png b.png median 5", 2, "as in 'median size="),
        ("run a.png b.png median --size 5", 2, "size=VALUE"),
        ("run a.png b.png expr 255-a", 2, "expr 'code="),
        ("run a.png b.jpg cast type=u16", 2, "'normalize', which stretches"),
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
        ("run a.png b.png percentile", 2, "q="),
        ("run a.png b.png percentile q=101", 2, "from 0 to 100"),
        ("run a.png -", 2, "--format png"),
        ("run a.png b.jpg --compress zstd", 2, "write to .tif"),
        ("run a.png b.tif --compress zip", 2, "deflate"),
        ("run a.png b.tif --alpha kepe", 2, "did you mean 'keep'"),
        ("run a.png b.tif --raw 9by9", 2, "640x480:u16"),
        ("run a.png b.tif --raw 900x9:u8", 1, "needs 8100 bytes"),
        ("run a.png b.tif --page 2", 2, "no page 2"),
        ("run a.png b.tif --preview a.png", 2, "another name"),
        ("run a.png b.tif --preview nowhere/p.png", 1, "create its folder"),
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


def test_the_preview_of_an_image_is_small_and_stretched(vastpix):
    a = np.tile(np.linspace(1000, 1001, 3000), (1500, 1))
    a[:100, :100], a[700, 1500] = np.nan, 1e9
    np.save(vastpix.folder / "a.npy", a)
    vastpix("run a.npy b.npy --preview p.png")
    shown = vastpix.read("p.png")
    assert shown.shape == (375, 750)
    assert abs(shown[-1] - np.linspace(0, 255, 750)).max() < 3


def test_the_preview_of_a_signal_shows_it_before_and_after(vastpix):
    a = np.zeros(100_000)
    a[50_000] = 1
    np.save(vastpix.folder / "a.npy", a)
    vastpix("run a.npy b.npy median --preview p.png")
    shown = vastpix.read("p.png").astype(int)
    before, after = np.array_split((shown[..., 2] - shown[..., 0] > 100).any(axis=1), 2)
    assert before.sum() > 200
    assert after.sum() == 1


@pytest.mark.parametrize("library", [["-D", "libvastpix.so"], ["-g", "libvastpix.a"]])
def test_only_public_symbols_are_exported(library):
    listed = subprocess.check_output(["nm", "--defined-only", *library], cwd=BUILD, text=True)
    symbols = [line.split()[2] for line in listed.splitlines() if len(line.split()) == 3]
    assert "vastpix_run" in symbols
    assert [symbol for symbol in symbols if not symbol.startswith("vastpix_")] == []


@pytest.mark.parametrize("own_picture", [False, True])
def test_the_demo_leaves_pictures_and_a_table(vastpix, own_picture):
    vastpix("new 'my picture.jpg' width=90 height=60 channels=3 seed=1")
    arguments = ["my picture.jpg"] if own_picture else []
    environment = {**os.environ, "DEMO_OUTPUT": str(vastpix.folder)}
    subprocess.run([ROOT / "scripts/demo", *arguments], cwd=vastpix.folder, env=environment, check=True)
    for name in ("lbp", "roberts", "difference", "signal-median", "wavelet-edges", "objects"):
        assert np.ptp(vastpix.read(f"{name}.png")) > 0
    objects = np.genfromtxt(vastpix.folder / "objects.csv", delimiter=",", names=True)
    assert objects.size == 15 or (own_picture and objects.size)


@pytest.mark.parametrize("code", ["\x1b[2J", "\n", "\x9b", "\u202e", "\udc9b"], ids=ascii)
def test_text_from_files_does_not_drive_the_terminal(vastpix, code):
    def shown(*words):
        return subprocess.run([vastpix.program, *words], cwd=vastpix.folder, capture_output=True, check=False).stderr

    tables = {"cell": f'1\n2\n"x{code}"\n3\n4\n', "header": f'"t{code}x",v\n0,1\n', f"ä{code}": "1\n\n2\n3\n4\n"}
    (vastpix.folder / f"in{code}").mkdir()
    for name, content in tables.items():
        (vastpix.folder / f"in{code}/{name}.csv").write_bytes(os.fsencode(content))
    for message, lines in (
        (shown("run", f"in{code}", "out"), 4),
        (shown("run", "a.npy", f"in{code}"), 1),
        (shown("info", f"missing{code}"), 1),
    ):
        assert len(message.splitlines()) == lines
        assert all(line.decode().isprintable() and b"\\x" in line for line in message.splitlines())
    assert "ä" in shown("info", f"in{code}/ä{code}.csv").decode()


def test_a_table_that_is_written_to_a_terminal_stays_text(vastpix):
    (vastpix.folder / "a.csv").write_text("# \x1b[1m\nname,v\n\x1b[2J,1\n")
    ours, theirs = pty.openpty()
    subprocess.run(
        [vastpix.program, "run", "a.csv", "-", "--format=csv"], cwd=vastpix.folder, stdout=theirs, check=True
    )
    os.close(theirs)
    with os.fdopen(ours, "rb") as terminal:
        assert [terminal.readline() for _ in range(3)] == [b"# \\x1b[1m\r\n", b"name,v\r\n", b"\\x1b[2J,1\r\n"]
