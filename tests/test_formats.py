"""Each file format against an independent reader or writer."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps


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
    assert_array_equal(vastpix.read("a.jpg"), np.asarray(expected), strict=True)


def test_cmyk_becomes_rgb(vastpix, rng):
    Image.frombytes("CMYK", (30, 20), rng.bytes(2400)).save(vastpix.folder / "a.jpg")
    expected = np.asarray(Image.open(vastpix.folder / "a.jpg").convert("RGB"))
    assert abs(vastpix.read("a.jpg").astype(int) - expected).max() <= 1


@pytest.mark.parametrize("channels", [2, 4])
@pytest.mark.parametrize(
    ("pipeline", "opaque"),
    [("roberts", 255), ("median threshold --memory 200K", 255), ("cast type=u16", 65535), ("cast type=f32", 1)],
)
def test_alpha_goes_past_the_steps(vastpix, rng, channels, pipeline, opaque):
    a = rng.integers(0, 256, (300, 400, channels), "uint8")
    Image.fromarray(a).save(vastpix.folder / "a.png")
    result = vastpix.read("a.png", pipeline)
    assert_array_equal(result[..., :-1].squeeze(), vastpix.filter(a[..., :-1], pipeline))
    np.testing.assert_allclose(result[..., -1], a[..., -1] / 255 * opaque, rtol=1e-7)
    assert_array_equal(vastpix.read("a.png", "subtract other=a.png mode=abs")[..., -1], a[..., -1])
    assert_array_equal(vastpix.read("a.png", "gray"), vastpix.filter(a, "gray"))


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
    [(np.array([2**53 + 1]), "no exact f64"), (np.zeros(3, complex), "astype"), (np.zeros((2, 2, 2, 2)), "4 axes")],
)
def test_npy_that_cannot_be_held_is_refused(vastpix, array, cause):
    np.save(vastpix.folder / "a.npy", array)
    assert cause in vastpix("run a.npy b.npy", 1).stderr


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_text_round_trips(vastpix, rng, dtype):
    a = np.frombuffer(rng.bytes(8000), dtype)
    np.save(vastpix.folder / "a.npy", a)
    vastpix("run a.npy a.txt")
    assert_array_equal(np.loadtxt(vastpix.folder / "a.txt", dtype), a)
    assert_array_equal(vastpix.read("a.txt").astype(dtype), a)


@pytest.mark.parametrize(
    "content",
    [
        b"1\n\n-2.5",
        b"1\n#N/A\n# note\n-2.5",
        b'1\n""\n-2.5',
        b"\xef\xbb\xbf1\r\n\r\n-2.5\r\n\r\n",
        b"\r# volts\r +1e0\t\rNaN\r-2.50\r",
    ],
)
def test_text_as_people_save_it(vastpix, content):
    (vastpix.folder / "a.txt").write_bytes(content)
    assert_array_equal(vastpix.read("a.txt"), [1, np.nan, -2.5])


@pytest.mark.parametrize("line", ["1,5", "1 2", "0x10", "1e999", "volts", "#WERT!"])
def test_text_is_never_guessed_at(vastpix, line):
    (vastpix.folder / "a.txt").write_text(f"1\n{line}\n3\n")
    assert "line 2 is not a number" in vastpix("run a.txt b.txt", 1).stderr


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.npy", "a.ppm"])
@pytest.mark.parametrize("pipeline", ["", "fill", "threshold"])
def test_half_a_file_is_a_failure(vastpix, name, pipeline):
    vastpix(f"new {name} width=200 height=150 channels=3 seed=1")
    whole = (vastpix.folder / name).read_bytes()
    for length in (0, 9, len(whole) // 2, len(whole) - 1):
        (vastpix.folder / name).write_bytes(whole[:length])
        assert name in vastpix(f"run {name} out.npy {pipeline}", 1).stderr
        assert [path.name for path in vastpix.folder.iterdir()] == [name]


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def grey_png(side, data):
    header = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + png_chunk(b"IDAT", data) + png_chunk(b"IEND", b"")


def npy_header(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        grey_png(2**31 - 1, zlib.compress(bytes(100))),
        grey_png(4, zlib.compress(bytes(10))),
        grey_png(4, zlib.compress(bytes(20))[:-1] + b"\x55"),
        npy_header((2**39, 2**20)),
        npy_header((2**41,)),
        b"P5 1000000000000 1000000000000 255\n",
        b"P2 1 1 9 10",
        b"P5 1 1 255 AP5 1 1 255 B",
    ],
    ids=range(8),
)
def test_a_file_that_lies_is_a_failure(vastpix, content):
    (vastpix.folder / "liar").write_bytes(content)
    assert "liar" in vastpix("run liar out.npy", 1, timeout=10).stderr
