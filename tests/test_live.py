"""vastpix run --stream."""

import io
import os
import select
import shlex
import signal
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import soundfile
import vastpix as vp
from numpy.testing import assert_array_equal
from PIL import Image

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}


@pytest.fixture
def frames(rng):
    return rng.integers(0, 256, (5, 21, 34), "u1")


@pytest.fixture
def through(vastpix):
    """Gives the output's bytes and the messages."""

    def run(data, line, status=0):
        done = subprocess.run(
            [vastpix.program, "run", "-", "-", "--stream", *shlex.split(line)],
            input=data,
            cwd=vastpix.folder,
            capture_output=True,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return done.stdout, done.stderr.decode()

    return run


@contextmanager
def started(vastpix, line):
    with subprocess.Popen([vastpix.program, "run", "-", "-", "--stream", *shlex.split(line)], **PIPES) as job:
        try:
            yield job
        finally:
            job.kill()


def take(job, count):
    data = b""
    while len(data) < count:
        assert select.select([job.stdout], [], [], 8)[0], f"nothing came after {data[-80:]!r}"
        data += (more := job.stdout.read(count - len(data)))
        assert more, job.stderr.read()
    return data


def saved(frame, kind, **options):
    Image.fromarray(frame).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def y4m(planes, colours, width=34, height=21):
    head = f"YUV4MPEG2 W{width} H{height} F30:1 Ip A1:1 C{colours}\n".encode()
    return head + b"".join(
        b"FRAME\n" + b"".join(plane.tobytes() for plane in frame) for frame in zip(*planes, strict=True)
    )


def each(steps, frames):
    return vp.Pipeline(steps)(frames, axes="tyxc"[: frames.ndim])


def ffmpeg(line, data=None):
    return subprocess.run(
        ["ffmpeg", "-v", "error", *shlex.split(line)], input=data, capture_output=True, check=True
    ).stdout


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv444p10le", "gray"])
def test_ffmpeg_at_both_ends(vastpix, pixels):
    source = f"-f lavfi -i testsrc2=size=98x54:rate=10:duration=1 -pix_fmt {pixels} -strict -1"
    dtype, luma = "u2" if "10" in pixels else "u1", 98 * 54
    given = np.frombuffer(ffmpeg(f"{source} -f rawvideo -"), dtype).reshape(10, -1)
    for steps in ("median", "median sobel"):
        ours = f"{vastpix.program} run - - --stream --format y4m {steps}"
        line = f"ffmpeg -v error {source} -f yuv4mpegpipe - | {ours} | ffmpeg -v error -i - -f rawvideo -"
        done = subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, check=True)
        result = np.frombuffer(done.stdout, dtype).reshape(10, -1)
        assert_array_equal(result[:, :luma].reshape(10, 54, 98), each(steps, given[:, :luma].reshape(10, 54, 98)))
        assert (result.shape[1], done.stderr) == (given.shape[1] if steps == "median" else luma, b"")


@pytest.mark.parametrize("codec", ["ppm", "png", "mjpeg"])
def test_pictures_from_and_to_ffmpeg(through, codec):
    pictures = ffmpeg(f"-f lavfi -i testsrc2=size=64x48:rate=4:duration=1 -f image2pipe -c:v {codec} -")

    def decoded(steps):
        data, _ = through(pictures, f"--format png {steps}")
        return np.frombuffer(ffmpeg("-f image2pipe -i - -f rawvideo -", data), "u1").reshape(4, 48, 64, 3)

    assert_array_equal(decoded("median"), each("median", decoded("")))
    data, _ = through(pictures, "--format y4m")
    colours = np.frombuffer(ffmpeg("-i - -pix_fmt rgb24 -f rawvideo -", data), "u1")
    assert abs(colours.astype(int) - decoded("").ravel()).max() <= 2


def test_the_planes_of_y4m(through, frames):
    planes = frames, frames[:, :11, :17].copy(), frames[:, 10:, 17:].copy()
    data = y4m(planes, "420mpeg2")
    assert through(data, "--format y4m median")[0] == y4m([each("median", plane) for plane in planes], "420mpeg2")
    whole = [frames, *(plane.repeat(2, 1).repeat(2, 2) for plane in planes[1:])]
    assert through(data, "--format y4m crop x=3:8 y=1:4")[0] == y4m(
        [plane[:, 1:4, 3:8] for plane in whole], "444", 5, 3
    )
    assert through(data, "--format raw gray")[0] == frames.tobytes()
    for kind in ("pgm", "png", "jpg"):
        result, message = through(data, f"--format {kind} median", 2)
        assert not result
        assert "how its colours become RGB" in message
    assert through(data, "--format pgm gray median") == through(y4m([frames], "mono"), "--format pgm median")


@pytest.mark.parametrize("kind", ["raw", "y4m", "PPM", "PNG", "JPEG", "plain"])
def test_each_frame_comes_out_before_the_next_goes_in(vastpix, frames, kind):
    def encoded(i):
        if kind in ("raw", "y4m"):
            return frames[i].tobytes() if kind == "raw" else y4m([frames[i : i + 1]], "mono")[0 if i == 0 else -720 :]
        if kind == "plain":
            return f"P2 # a note\n34 21\n255\n{' '.join(map(str, frames[i].ravel()))}\n".encode()
        return saved(frames[i], kind, **({"comment": b"\xff\xd9"} if kind == "JPEG" else {}))

    with started(vastpix, "--format raw threshold" + " --raw 34x21:u8" * (kind == "raw")) as job:
        for i, frame in enumerate(frames):
            job.stdin.write(data := encoded(i))
            assert (
                take(job, frame.size)
                == vp.threshold(np.array(Image.open(io.BytesIO(data))) if kind == "JPEG" else frame).tobytes()
            )
        job.stdin.close()
        assert (job.wait(8), job.stderr.read()) == (0, b"")


@pytest.mark.parametrize("kind", ["raw", "y4m", "PPM", "PNG", "JPEG"])
def test_half_a_frame_is_an_error_after_the_whole_ones(through, frames, kind):
    data = {"raw": frames.tobytes(), "y4m": y4m([frames], "mono")}.get(kind) or b"".join(
        saved(frame, kind) for frame in frames
    )
    result, message = through(data[:-100], "--format raw median" + " --raw 34x21:u8" * (kind == "raw"), 1)
    assert len(result) == 4 * frames[0].size
    assert "standard input: frame 5: it is cut short" in message


@pytest.mark.parametrize("steps", ["threshold label measure", "stats", "histogram bins=4"])
def test_tables_are_those_of_the_file(vastpix, through, frames, steps):
    np.save(vastpix.folder / "frames.npy", frames)
    expected = vastpix(f"run frames.npy - --axes tyx --format csv {steps}").stdout
    assert through(frames.tobytes(), f"--raw 34x21:u8 --format csv {steps}")[0].decode() == expected


def test_a_background_alpha_and_changing_sizes(vastpix, through, frames, rng):
    np.save(vastpix.folder / "background.npy", frames[0])
    result, _ = through(
        frames.astype(">u2").tobytes(), "--raw 34x21:u16be --format raw subtract other=background.npy type=i32"
    )
    assert result == (frames.astype("i4") - frames[0]).tobytes()
    pictures = [saved(rng.integers(0, 256, shape, "u1"), "PNG") for shape in ((9, 9, 4), (12, 7), (9, 9, 3))]
    for i, picture in enumerate(pictures):
        (vastpix.folder / "in.png").write_bytes(picture)
        vastpix(f"run in.png {i}.png median")
    assert through(b"".join(pictures), "--format png median")[0] == b"".join(
        (vastpix.folder / f"{i}.png").read_bytes() for i in range(3)
    )
    assert "but the first gave" in through(b"".join(pictures), "--format raw", 1)[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--raw 4x4:u8 --format raw threshold over=all", "needs the end"),
        ("--raw 4x4:u8 --format raw project along=t", "along t"),
        ("--raw 4x4:u8 --format raw crop t=0:3", "along t"),
        ("--raw u8 --format raw normalize", "normalize needs the whole signal"),
        ("--raw 4x4:u8 --format tif", "frames are streamed as"),
        ("--raw u8 --format wav", "--rate"),
        ("--raw u8 --format raw --preview a.png", "cannot go with --preview"),
    ],
)
def test_refusals_come_before_any_input(vastpix, line, cause):
    with started(vastpix, line) as job:
        assert job.wait(8) == 2
        assert cause in job.stderr.read().decode()


def test_without_the_option_a_second_frame_names_it(vastpix, frames):
    two = [saved(frames[0], kind) * 2 for kind in ("PPM", "PNG", "JPEG")]
    for data, line, status in (
        *((each, "", 1) for each in two),
        (frames.tobytes(), "--raw 34x21:u8", 1),
        (y4m([frames], "mono"), "", 2),
    ):
        assert "--stream" in vastpix(f"run - out.npy {line}", status, input=data).stderr


def test_an_earlier_output_outlasts_a_refusal_and_no_input_is_emptied(vastpix, frames):
    (path := vastpix.folder / "a.raw").write_bytes(frames.tobytes())
    assert "is an input too" in vastpix("run a.raw a.raw --stream --raw 34x21:u8", 2).stderr
    vastpix("run - a.raw --stream --raw 34x21:u8", 1, input=b"short")
    assert path.read_bytes() == frames.tobytes()
    assert "No space left" in vastpix("run a.raw /dev/full --stream --raw 34x21:u8 --format raw", 1).stderr


@pytest.mark.parametrize(
    "line", ["--raw 64x64:u8 --format raw", "--raw 64x64:u8 --format png", "--raw u8 --format csv"]
)
def test_a_reader_that_goes_away_ends_the_job_quietly(vastpix, line):
    with subprocess.Popen([vastpix.program, "run", "/dev/zero", "-", "--stream", *line.split()], **PIPES) as job:
        take(job, 1000)
        job.stdout.close()
        assert (job.wait(8), job.stderr.read()) == (0, b"")


def test_a_silent_input_does_not_delay_the_end(vastpix):
    for end, status in ((lambda job: job.stdout.close(), 0), (lambda job: job.send_signal(signal.SIGINT), 130)):
        with started(vastpix, "--raw u8 --format raw") as job:
            job.stdin.write(b"a")
            take(job, 1)
            end(job)
            assert job.wait(8) == status


def test_memory_is_flat_over_a_million_frames(vastpix):
    def resident(job):
        return int(Path(f"/proc/{job.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    with started(vastpix, "--raw 4x4:u8 --format raw median") as job:
        threading.Thread(target=lambda: [job.stdin.write(bytes(16_000)) for _ in range(1000)], daemon=True).start()
        take(job, 16 * 100_000)
        early = resident(job)
        for _ in range(900):
            take(job, 16_000)
        assert resident(job) - early < 1 << 20


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
def test_sound_equals_the_file(vastpix, through, rng, subtype):
    soundfile.write(path := vastpix.folder / "in.wav", rng.uniform(-1, 1, (90_001, 2)), 8000, subtype)
    vastpix("run in.wav whole.wav box size=4 hampel")
    vastpix("run in.wav streamed.wav --stream box size=4 hampel")
    piped, _ = through(ffmpeg(f"-i {path} -c copy -f wav -"), "--format wav box size=4 hampel")
    (vastpix.folder / "piped.wav").write_bytes(piped)
    expected = soundfile.read(vastpix.folder / "whole.wav")
    for name in ("streamed.wav", "piped.wav"):
        samples, rate = soundfile.read(vastpix.folder / name)
        assert_array_equal(samples, expected[0])
        assert (rate, soundfile.info(vastpix.folder / name).subtype) == (8000, subtype)
    assert "promises" in through(path.read_bytes()[:-99], "--format raw", 1)[1]


TABLES = [
    ("1\n2\n90\n4\n5\n6\n7.5", ""),
    ("20\r\n21\r\n22,5\r\n99\r\n23\r\n", ""),
    (
        '\ufeffLogger 7\n\ntime;volts;note\n0;1;ok\n1;2;=1+1\n# cable\n2;9,5;"a\nb"\n3;;é\n4;3;x\n# end\n',
        "--column volts",
    ),
    ("# t x y\n0 1.5 2\n1 9.5 3\n2 2.5 4\n3 3.5 99\n", "--column x,y"),
    ("1,2,9,4,5\n", ""),
]


@pytest.mark.parametrize(("text", "options"), TABLES)
def test_a_table_equals_the_file_however_it_trickles(vastpix, through, text, options):
    (vastpix.folder / "in.csv").write_bytes(data := text.encode())
    line = f"--format csv {options} median size=3"
    expected = vastpix(f"run in.csv - {line}").stdout
    assert through(data, line)[0].decode() == expected
    with started(vastpix, line) as job:
        for byte in data:
            job.stdin.write(bytes([byte]))
            select.select([], [], [], 0.002)
        job.stdin.close()
        assert job.stdout.read().decode().lstrip("\ufeff") == expected.lstrip("\ufeff"), job.stderr.read()


def test_a_serial_log_comes_out_row_by_row_until_a_bad_one(vastpix):
    with started(vastpix, "--format csv --column volts hampel size=3 align=trailing") as job:
        for row, expected in (
            (b"t,volts\r\n0,1\r\n", b"t,volts\n0,1\n"),
            (b"1,2\r\n", b"1,2\n"),
            (b"2,90\r\n", b"2,2\n"),
        ):
            job.stdin.write(row)
            assert take(job, len(expected)) == expected
        job.stdin.write(b"3,3\r\n4,oops\r\n")
        assert (job.wait(8), job.stdout.read()) == (1, b"3,3\n")
        assert "standard input: line 6 has 'oops'" in job.stderr.read().decode()


def test_a_total_at_the_end_of_a_long_table_is_an_error(through):
    rows = "".join(f"2024-01-01,{i}\n" for i in range(40_000))
    assert "line 40001 has a word" in through(f"{rows}Total,7\n".encode(), "--format csv median", 1)[1]


def test_frames_tell_that_they_cannot_hold_a_no_data_value(through):
    frames, messages = through(bytes(range(12)) * 3, "--raw 4x3:u8 --format raw --nodata 5 dilate")
    assert frames[5::12] == bytes([5] * 3)
    assert messages.count("cannot hold the no-data tag") == 1


@pytest.mark.parametrize("steps", ["median", "--column a,b pick channels=2,1"])
def test_a_streamed_table_shows_its_holes_and_losses_as_a_file_does(vastpix, steps):
    (vastpix.folder / "a.csv").write_text("t,a,b\n0,1,5\n1,-999,6\n2,3,7\n")
    words = f"run a.csv b.csv --nodata -999 {'--column a ' * ('column' not in steps)}{steps}"
    whole = vastpix(words).stderr, (vastpix.folder / "b.csv").read_text()
    assert (vastpix(f"{words} --stream").stderr, (vastpix.folder / "b.csv").read_text()) == whole
