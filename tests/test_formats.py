"""Each file format against an independent reader or writer."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import soundfile
from crafted import png_chunk
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from scipy import ndimage
from scipy.io import wavfile


def by_opencv(path):
    pixels = cv2.imread(str(path), cv2.IMREAD_COLOR if path.suffix == ".jpg" else cv2.IMREAD_UNCHANGED)
    return pixels if pixels.ndim == 2 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize(
    ("name", "channels"), [("a.png", ()), ("a.PNG", (3,)), ("a.png", (4,)), ("a.pgm", ()), ("a.ppm", (3,))]
)
def test_lossless_images_keep_every_bit(vastpix, rng, dtype, name, channels):
    a = rng.integers(0, np.iinfo(dtype).max, (9, 13, *channels), dtype, endpoint=True)
    a.flat[:3] = (1, 256, 65535) if dtype == "uint16" else (0, 1, 255)
    np.save(vastpix.folder / "a.npy", a)
    vastpix(f"run a.npy {name}")
    assert_array_equal(by_opencv(vastpix.folder / name), a, strict=True)
    assert_array_equal(vastpix.read(name), a, strict=True)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg(vastpix, mode, progressive):
    Image.radial_gradient("L").convert(mode).save(vastpix.folder / "a.jpg", progressive=progressive)
    expected = np.asarray(Image.open(vastpix.folder / "a.jpg"))
    assert_array_equal(vastpix.read("a.jpg"), expected, strict=True)
    vastpix("run a.jpg b.jpeg")
    assert abs(np.asarray(Image.open(vastpix.folder / "b.jpeg")).astype(int) - expected).max() <= 4


@pytest.mark.parametrize("orientation", range(10))
def test_a_photograph_comes_out_upright(vastpix, rng, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    exif.endian = "<>"[orientation % 2]
    Image.fromarray(rng.integers(0, 256, (20, 30, 3), "uint8")).save(vastpix.folder / "a.jpg", exif=exif)
    expected = ImageOps.exif_transpose(Image.open(vastpix.folder / "a.jpg"))
    for memory in ("", "--memory 3K"):
        assert_array_equal(vastpix.read("a.jpg", memory), np.asarray(expected), strict=True)


def test_cmyk_becomes_rgb(vastpix, rng):
    Image.frombytes("CMYK", (30, 20), rng.bytes(2400)).save(vastpix.folder / "a.jpg")
    expected = np.asarray(Image.open(vastpix.folder / "a.jpg").convert("RGB"))
    assert abs(vastpix.read("a.jpg").astype(int) - expected).max() <= 1


def test_the_format_comes_from_the_content(vastpix):
    Image.new("L", (2, 2), 9).save(vastpix.folder / "liar.jpg", "PNG")
    assert "PNG" in vastpix("info liar.jpg").stdout


def test_public_pictures(vastpix, shared):
    paths = [
        path
        for pattern in ("pngsuite/*.png", "photos/*", "jpeg-exif/*.jpg", "pnm/*.p?m")
        for path in shared.glob(f"files/{pattern}")
    ]
    assert len(paths) > 100
    for path in paths:
        ours, theirs = vastpix.read(path), by_opencv(path)
        if ours.ndim == 3 and ours.shape[2] == 2:  # OpenCV makes grey with alpha RGBA, or drops a tRNS chunk
            ours = ours[..., 0] if theirs.ndim == 2 else ours[..., [0, 0, 0, 1]]
        assert_array_equal(ours, theirs, err_msg=path.name, strict=True)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"P1 3 1 0 1#x\n0", [[255, 0, 255]]),
        (b"P2\n# note\n2 1\n15\n1 15", [[17, 255]]),
        (b"P3 1 1 1000 1 2 1000", [[[1, 2, 1000]]]),
        (b"P4 9 2\n\x80\x80\x00\x00", [[0, *[255] * 7, 0], [255] * 9]),
        (b"P5 2 1 4095\n\x00\x01\x0f\xff", [[1, 4095]]),
        (b"P5 2 1 255\n\n ", [[10, 32]]),
        (b"P5\r\n2 1\r\n255\r\nAB", [[65, 66]]),
    ],
)
def test_every_kind_of_pnm(vastpix, content, expected):
    (vastpix.folder / "a").write_bytes(content)
    assert vastpix.read("a").tolist() == expected


@pytest.mark.parametrize(
    ("saved", "read"),
    [
        ("?", "u1"),
        ("i1", "i2"),
        (">u2", "u2"),
        (">i4", "i4"),
        ("f2", "f4"),
        (">f8", "f8"),
        ("u4", "f8"),
        (">i8", "f8"),
        ("u8", "f8"),
    ],
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy_is_widened_without_loss(vastpix, rng, saved, read, order):
    for version, shape in (((1, 0), (50,)), ((2, 0), (5, 7)), ((3, 0), (4, 6, 3))):
        a = rng.integers(0 if "u" in saved else -100, 100, shape).astype(saved, order=order)
        with (vastpix.folder / "a.npy").open("wb") as file:
            np.lib.format.write_array(file, a, version)
        assert_array_equal(vastpix.read("a.npy"), a.astype(read), strict=True)


@pytest.mark.parametrize("shape", [(700, 900, 2), (3, 600_000)])
def test_a_large_column_major_npy(vastpix, rng, shape):
    a = np.asfortranarray(rng.random(shape))
    assert_array_equal(vastpix.filter(a, "--memory 1M"), a)


@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.array([2**53 + 1]), "no exact f64"), (np.zeros(3, complex), "astype"), (np.zeros((1,) * 7), "7 axes")],
)
def test_npy_that_cannot_be_held_is_refused(vastpix, array, cause):
    np.save(vastpix.folder / "a.npy", array)
    assert cause in vastpix("run a.npy b.npy", 1).stderr


@pytest.mark.parametrize("channels", [(), (3,)])
def test_pfm(vastpix, rng, channels):
    a = rng.normal(size=(9, 13, *channels)).astype("f4")
    np.save(vastpix.folder / "a.npy", a)
    vastpix("run a.npy a.pfm")
    assert_array_equal(by_opencv(vastpix.folder / "a.pfm"), a, strict=True)
    assert_array_equal(vastpix.read("a.pfm", "--memory 64K"), a, strict=True)
    header = b"PF" if channels else b"Pf"
    (vastpix.folder / "b.pfm").write_bytes(header + b"\n13 9\n1.0\n" + a[::-1].astype(">f4").tobytes())
    assert_array_equal(vastpix.read("b.pfm"), a, strict=True)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_bmp(vastpix, rng, mode):
    picture = Image.frombytes("RGBA", (13, 9), rng.bytes(468)).convert("RGB" if mode == "P" else mode).convert(mode)
    picture.save(vastpix.folder / ("a.png" if mode == "RGBA" else "a.bmp"))
    expected = np.asarray(picture.convert({"1": "L", "P": "RGB"}.get(mode, mode)))
    vastpix(f"run {next(vastpix.folder.iterdir()).name} b.bmp")
    assert_array_equal(Image.open(vastpix.folder / "b.bmp"), expected, strict=True)
    assert_array_equal(vastpix.read("b.bmp"), expected, strict=True)


def run_length_bmp(codes):
    header = struct.pack("<2sIIIIiiHHIIiiII", b"BM", 0, 0, 66, 40, 4, 3, 1, 8, 1, len(codes), 0, 0, 3, 0)
    return header + bytes([0, 0, 0, 0, 10, 10, 10, 0, 20, 20, 20, 0]) + bytes(codes)


def test_bmp_run_lengths(vastpix):
    (vastpix.folder / "a").write_bytes(run_length_bmp([0, 3, 1, 2, 1, 0, 1, 2, 0, 0, 0, 2, 1, 1, 2, 1, 0, 1]))
    assert vastpix.read("a").tolist() == [[0, 10, 10, 0], [0, 0, 0, 0], [10, 20, 10, 20]]


def test_public_bitmaps(vastpix, shared):
    paths = list(shared.glob("files/bmp/*.bmp"))
    assert len(paths) > 9
    for path in paths:
        ours = np.atleast_3d(vastpix.read(path)).astype(int)
        assert abs(ours - np.asarray(Image.open(path).convert("RGB"))).max() <= ("565" in path.name), path.name


def test_raw(vastpix, rng):
    a = rng.integers(0, 65536, (4, 5, 3), "u2")
    a.astype(">u2").tofile(vastpix.folder / "a.dat")
    assert_array_equal(vastpix.read("a.dat", "--raw 5x4x3:u16be"), a, strict=True)
    vastpix("run a.dat b.raw --raw 15x4:u16be")
    assert (vastpix.folder / "b.raw").read_bytes() == a.tobytes()
    assert_array_equal(vastpix.read("b.raw", "--raw i16"), a.view("i2").ravel(), strict=True)
    assert "needs 40 bytes, but the file has 120" in vastpix("run b.raw c.npy --raw 5x4:u16", 1).stderr


@pytest.mark.parametrize(
    ("subtype", "dtype"),
    [("PCM_U8", "u1"), ("PCM_16", "i2"), ("PCM_24", "i4"), ("PCM_32", "i4"), ("FLOAT", "f4"), ("DOUBLE", "f8")],
)
@pytest.mark.parametrize(("container", "channels"), [("WAV", 1), ("WAVEX", 3), ("RF64", 2)])
@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_wav(vastpix, rng, subtype, dtype, container, channels):
    soundfile.write(vastpix.folder / "a.wav", rng.uniform(-1, 1, (1001, channels)), 12345, subtype, format=container)
    a = wavfile.read(vastpix.folder / "a.wav")[1]
    assert a.dtype == dtype
    assert vastpix("run a.wav b.wav median").stderr == ""
    rate, result = wavfile.read(vastpix.folder / "b.wav")
    assert rate == 12345
    assert_array_equal(result, ndimage.median_filter(a, 3, mode="nearest", axes=0), strict=True)
    (vastpix.folder / "a.wav").write_bytes((vastpix.folder / "a.wav").read_bytes()[:-2])
    assert "cut short" in vastpix("run a.wav b.wav", 1).stderr


@pytest.mark.parametrize("announced", [0, 200])
def test_a_recording_that_was_never_closed_is_a_failure(vastpix, announced):
    vastpix("new a.wav width=500 type=i16 seed=1 --rate 8000")
    whole = (vastpix.folder / "a.wav").read_bytes()
    (vastpix.folder / "a.wav").write_bytes(whole + b"LIST\x10\0\0\0INFO" + bytes(12))
    assert len(vastpix.read("a.wav")) == 500
    (vastpix.folder / "a.wav").write_bytes(whole[:40] + struct.pack("<I", announced) + whole[44:])
    assert "never closed" in vastpix("run a.wav b.npy", 1).stderr


@pytest.mark.parametrize("memory", ["", "--memory 64K"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (230, 301)])
def test_an_interlaced_png(vastpix, rng, shape, memory):
    a = rng.integers(0, 256, shape, "u1")
    starts_and_steps = zip(
        (0, 0, 4, 0, 2, 0, 1), (8, 8, 8, 4, 4, 2, 2), (0, 4, 0, 2, 0, 1, 0), (8, 8, 4, 4, 2, 2, 1), strict=True
    )
    rows = [
        b"\0" + row.tobytes() for y, down, x, across in starts_and_steps for row in a[y::down, x::across] if row.size
    ]
    (vastpix.folder / "a.png").write_bytes(small_png(shape, zlib.compress(b"".join(rows)), interlaced=1))
    assert_array_equal(vastpix.read("a.png", memory), a)


def test_threads_do_not_change_a_png(vastpix):
    vastpix("new a.png width=1023 height=2048 seed=1 --threads 1")
    vastpix("run a.png b.png --threads 7")
    vastpix("run a.png c.png --compress none")
    assert (vastpix.folder / "a.png").read_bytes() == (vastpix.folder / "b.png").read_bytes()
    assert_array_equal(Image.open(vastpix.folder / "b.png"), Image.open(vastpix.folder / "c.png"))


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg", "a.npy", "a.ppm", "a.bmp"])
@pytest.mark.parametrize("pipeline", ["", "fill", "threshold"])
def test_half_a_file_is_a_failure(vastpix, name, pipeline):
    vastpix(f"new {name} width=200 height=150 channels=3 seed=1")
    whole = (vastpix.folder / name).read_bytes()
    for length in (0, 9, len(whole) // 2, len(whole) - 1):
        (vastpix.folder / name).write_bytes(whole[:length])
        assert name in vastpix(f"run {name} out.npy {pipeline}", 1).stderr
        assert [path.name for path in vastpix.folder.iterdir()] == [name]


def small_png(shape, data, interlaced=0, palette=b""):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", *shape[::-1], 8, 3 if palette else 0, 0, 0, interlaced))
    colours = png_chunk(b"PLTE", palette) if palette else b""
    return b"\x89PNG\r\n\x1a\n" + header + colours + png_chunk(b"IDAT", data) + png_chunk(b"IEND", b"")


def encoded(name, **options):
    file = io.BytesIO()
    Image.new("RGB", (16, 16)).save(file, name, **options)
    return file.getvalue()


def with_bmp_size(content, width, height):
    return content[:18] + struct.pack("<ii", width, height) + content[26:]


def with_jpeg_size(content, side):
    return content.replace(struct.pack(">BHH", 8, 16, 16), struct.pack(">BHH", 8, side, side))


def npy_header(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        small_png((2**31 - 1, 2**31 - 1), zlib.compress(bytes(100))),
        small_png((4, 4), zlib.compress(bytes(10))),
        small_png((4, 4), zlib.compress(bytes(20))[:-1] + b"\x55"),
        npy_header((2**39, 2**20)),
        npy_header((2**41,)),
        b"P5 1000000000000 1000000000000 255\n",
        b"P2 1 1 9 10",
        b"P2 2 1 255 200 20",
        b"Pf\n9 9\n-1\n1234",
        small_png((1, 1), zlib.compress(b"\0\1"), palette=bytes(3)),
        run_length_bmp([4, 1, 0, 0]),
        run_length_bmp([5, 1, 0, 1]),
        run_length_bmp([4, 3, 0, 1]),
        b"P5 1 1 255 AP5 1 1 255 B",
        small_png((4, 4), zlib.compress(bytes(40))),
        small_png((1, 1), zlib.compress(bytes(2)), palette=bytes(3)).replace(
            b"\0\0\0\x0aIDAT", png_chunk(b"tRNS", bytes(3)) + b"\0\0\0\x0aIDAT"
        ),
        b"P1 1000000000 1000 0 1",
        b"Pf\n1000000000 1000\n-1\n1234",
        b"\x93NUMPY\2\0\xff\xff\xff\xff{",
        npy_header((2**20, 2**19)).replace(b"False", b"True "),
        *(with_bmp_size(content, 2**31 - 1, 2**30) for content in (run_length_bmp([0, 1]), encoded("BMP"))),
        *(with_jpeg_size(encoded("JPEG", progressive=progressive), 65500) for progressive in (False, True)),
    ],
    ids=range(24),
)
def test_a_file_that_lies_is_a_failure(vastpix, content):
    (vastpix.folder / "liar").write_bytes(content)
    assert "liar" in vastpix.capped("run liar out.npy", 1).stderr


def test_stray_bytes_in_a_jpeg_header_do_no_harm(vastpix):
    (vastpix.folder / "in.jpg").write_bytes(encoded("JPEG").replace(b"\xff\xda", b"\0\0\xff\xda"))
    assert vastpix.read("in.jpg").shape == (16, 16, 3)
