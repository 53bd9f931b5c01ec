"""Files as programs really write them: every sample is read, or the message has the true cause."""

import io
import struct

import cv2
import numpy as np
import pytest
import soundfile
import tifffile
import vastpix as vp
from crafted import bare_tiff, png_chunk, saved, wav_header
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, ImageOps
from skimage.color import lab2rgb
from skimage.data import camera

PICTURE = camera()[200:264, 200:280]


def read(vastpix, content, options=""):
    (vastpix.folder / "a").write_bytes(content)
    assert vastpix(f"run a b.tif {options}").stderr == ""
    return tifffile.imread(vastpix.folder / "b.tif").squeeze()


def failure(vastpix, content):
    (vastpix.folder / "a").write_bytes(content)
    return vastpix("run a b.tif", 1).stderr


@pytest.mark.parametrize("kind", ["png", "jpg", "tif", "bmp", "npy", "pgm", "pfm", "wav", "plain"])
@pytest.mark.parametrize("gap", [b"", b"\n", bytes(20_000)], ids=len)
def test_a_second_file_in_a_pipe_is_an_error(vastpix, kind, gap):
    if kind == "plain":
        one = b"P2 2 1 255 1 2\n"
    else:
        vastpix(f"new a.{kind} width=30 height=1 seed=1 --rate 8000 --quiet" + " type=f32" * (kind == "pfm"))
        one = (vastpix.folder / f"a.{kind}").read_bytes()
    assert "follow" in vastpix("run - b.npy", 1, input=(one + gap) * 10).stderr
    vastpix("run - b.npy", input=one + (gap if kind not in ("pgm", "pfm", "wav") else b""))
    (vastpix.folder / "two").write_bytes(one * 2)
    with pytest.raises(vp.Error, match="follow"):
        vp.read(vastpix.folder / "two")


def test_joined_stacks_are_an_error(vastpix):
    tifffile.imwrite(file := io.BytesIO(), np.zeros((5, 8, 9), "u1"))
    assert "second TIFF" in failure(vastpix, file.getvalue() * 2)


def test_a_picture_that_belongs_to_a_photograph_is_no_second_image(vastpix):
    exif = Image.Exif()
    exif[271] = "Maker"
    small = saved(PICTURE[:8, :8], "JPEG")
    assert read(vastpix, saved(PICTURE, "JPEG", exif=exif) + small[:2] + small[20:]).shape == PICTURE.shape
    assert "second JPEG" in failure(vastpix, saved(PICTURE, "JPEG", exif=exif) + small)
    (vastpix.folder / "a").write_bytes(saved(PICTURE, "JPEG", xmp=b"<Container:Directory/>") + small)
    assert "without the pictures" in vastpix("run a b.tif").stderr


def test_samples_past_those_that_a_header_announces_are_an_error(vastpix):
    np.save(file := io.BytesIO(), PICTURE)
    assert "80 bytes follow" in failure(vastpix, file.getvalue() + PICTURE[0].tobytes())
    assert "follow" in failure(vastpix, b"P2 2 1 255 1 2 3 4\n")
    assert read(vastpix, b"P2 2 1 255 1 2\n# the end\n").tolist() == [1, 2]


def metamorph_stack(planes, compression=1):
    """One directory, whose UIC2 tag counts the planes."""
    count, height, width = planes.shape
    content = bare_tiff(
        width, height, 16, planes.tobytes() + bytes(24 * count), t279=2 * width * height, t259=compression, t33629=0
    )
    return content.replace(
        struct.pack("<HHII", 33629, 4, 1, 0), struct.pack("<HHII", 33629, 5, count, 8 + planes.nbytes)
    )


def test_every_plane_of_a_tiff_is_read(vastpix, rng):
    planes = rng.integers(0, 65536, (4, 16, 32), "u2")
    assert_array_equal(read(vastpix, metamorph_stack(planes)), planes)
    assert "compressed MetaMorph stack" in failure(vastpix, metamorph_stack(planes, 5))
    for options in (
        [{"truncate": True}] * 2,
        [{"truncate": True, "description": "mine", "photometric": "minisblack"}],
        [{"subifds": 1}, {}] * 2,
        [{"description": "Aperio Image Library", "metadata": None, "tile": (16, 16)}] * 4,
    ):
        with tifffile.TiffWriter(file := io.BytesIO()) as writer:
            for part, option in zip(np.split(planes, len(options)), options, strict=True):
                writer.write(part.squeeze(), **option)
        assert_array_equal(read(vastpix, file.getvalue()), planes, str(options))


@pytest.mark.parametrize("length", [0x7FFFF000, 0x7FFFFFFF, 0x7FFF0000, 0x80000000, 0xFFFFFFFF])
def test_a_long_wav_of_unknown_length_is_read_to_its_end(vastpix, length):
    frames = 805_306_368 if length < 2**32 - 1 else 1_300_000_000
    with (vastpix.folder / "a.wav").open("wb") as file:
        file.write(wav_header(length, channels=2))
        file.truncate(44 + 4 * frames)
    assert f"width: {frames}\n" in vastpix("info a.wav").stdout


@pytest.mark.parametrize(("length", "riff_length"), [(0x7FFFF000, None), (0, 0), (0, 36)])
@pytest.mark.parametrize(("bits", "encoding"), [(8, 1), (16, 1), (24, 1), (32, 3), (8, 7)])
def test_a_short_one_has_the_samples_of_the_clean_file(vastpix, rng, length, riff_length, bits, encoding):
    samples = rng.integers(0, 64, 2400, "u1").tobytes()
    clean = read(vastpix, wav_header(len(samples), bits, 2, encoding) + samples)
    for tags in (b"", b"cue \4\0\0\0\0\0\0\0LIST\4\0\0\0INFO"):
        content = wav_header(length, bits, 2, encoding, riff_length) + samples + tags
        assert_array_equal(read(vastpix, content), clean, strict=True)


def jpeg_with_restarts():
    return cv2.imencode(".jpg", PICTURE, [cv2.IMWRITE_JPEG_RST_INTERVAL, 10])[1].tobytes()


@pytest.mark.parametrize("in_tiff", [False, True])
@pytest.mark.parametrize("zeros", [1, 3, 16, 5000])
@pytest.mark.parametrize("markers", [b"\xd1", b"\xd9", b"\xda", b"\xd0\xd1\xd2\xd3\xd4\xd5\xd6\xd9"], ids=bytes.hex)
def test_zeros_before_a_jpeg_s_markers_do_no_harm(vastpix, in_tiff, zeros, markers):
    padded = jpeg_with_restarts()
    for marker in markers:
        padded = padded.replace(bytes([255, marker]), bytes(zeros) + bytes([255, marker]))
    clean = read(vastpix, jpeg_with_restarts())
    assert_array_equal(read(vastpix, bare_tiff(80, 64, 8, padded, t259=7) if in_tiff else padded), clean)


@pytest.mark.parametrize("in_tiff", [False, True])
def test_damage_before_a_marker_still_fails(vastpix, in_tiff):
    sound = jpeg_with_restarts()
    at = sound.index(b"\xff\xd1")
    for content in (sound[:at] + b"\x55" * 16 + sound[at:], sound[: at - 40] + bytes(900) + sound[at:]):
        assert "damaged" in failure(vastpix, bare_tiff(80, 64, 8, content, t259=7) if in_tiff else content)


def test_a_transparent_colour_with_too_many_bits(vastpix):
    a = np.array([[False, True]])
    plain = saved(a, "PNG")
    assert read(vastpix, plain[:33] + png_chunk(b"tRNS", b"\0\xff") + plain[33:]).tolist() == [[0, 255], [255, 0]]


@pytest.mark.parametrize("compression", ["zlib", "jpeg"])
def test_an_empty_tile_with_an_offset(vastpix, compression):
    tifffile.imwrite(file := io.BytesIO(), PICTURE, tile=(32, 32), compression=compression)
    expected = read(vastpix, file.getvalue())
    expected[:32, 32:64] = 0
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        counts = tiff.pages[0].tags["TileByteCounts"]
        counts.overwrite((counts.value[0], 0, *counts.value[2:]))
    assert_array_equal(read(vastpix, file.getvalue()), expected)


def test_imagej_s_colour_table_on_16_bits(vastpix):
    a = PICTURE.astype("u2") * 200
    tifffile.imwrite(file := io.BytesIO(), a, imagej=True, colormap=np.tile(np.arange(256, dtype="u2") * 256, (3, 1)))
    assert_array_equal(read(vastpix, file.getvalue()), a)


JPEG = saved(PICTURE, "JPEG")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (JPEG.replace(b"\xff\xc0", b"\xff\xc3"), "lossless JPEG"),
        (JPEG.replace(b"\xff\xc0", b"\xff\xf7"), "JPEG-LS"),
        (JPEG.replace(b"\xff\xc0\0\x0b\x08", b"\xff\xc1\0\x0b\x0c"), "precision 12"),
        (bare_tiff(80, 64, 8, JPEG.replace(b"\xff\xc0", b"\xff\xc3"), t259=7), "Unsupported JPEG process"),
        (bare_tiff(2, 2, 12, bytes(64), t259=5, t317=2), "12-bit"),
        (wav_header(64, 64) + bytes(64), "64-bit integers"),
        (wav_header(64, 16, encoding=3) + bytes(64), "16-bit floats"),
        (wav_header(64, 16, encoding=0x2000) + bytes(64), "0x2000"),
        (saved(PICTURE, "PNG")[:8] + png_chunk(b"CgBI", bytes(4)) + saved(PICTURE, "PNG")[8:], "CgBI"),
        (b"P2 1 1 100000 99999\n", "more than 16 bits"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_unsupported_is_not_called_damaged(vastpix, content, cause):
    message = failure(vastpix, content)
    assert cause in message
    assert "damaged" not in message


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("after_pixels", [False, True])
def test_a_png_comes_out_upright(vastpix, rng, orientation, after_pixels):
    exif = Image.Exif()
    exif[274] = orientation
    for a in (rng.integers(0, 65536, (20, 30), "u2"), rng.integers(0, 256, (20, 30, 3), "u1")):
        plain = saved(a, "PNG", dpi=(100, 200))
        at = -12 if after_pixels else 33
        content = plain[:at] + png_chunk(b"eXIf", exif.tobytes()[6:]) + plain[at:]
        expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
        for memory in ("", "--memory 16K"):
            assert_array_equal(read(vastpix, content, memory), expected)
        with Image.open(vastpix.folder / "b.tif") as result:
            assert (result.info["dpi"][0] > 150) == (orientation > 4)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("photometric", ["cielab", "icclab"])
def test_lab_greys_are_neutral(vastpix, bits, photometric):
    a = np.zeros((1, 3, 3), f"u{bits // 8}")
    a[0, :, 0] = np.array([64, 128, 255]) * (1 if bits == 8 else 257 if photometric == "cielab" else 256)
    a[..., 1:] = 2 ** (bits - 1) * (photometric == "icclab")
    tifffile.imwrite(file := io.BytesIO(), a, photometric=photometric)
    assert abs(read(vastpix, file.getvalue()) - np.array([[60], [119], [255]])).max() <= 1


def test_lab_colours_agree_with_little_cms_and_scikit_image(vastpix, rng):
    lab, rgb = ImageCms.createProfile("LAB"), ImageCms.createProfile("sRGB")
    picture = ImageCms.profileToProfile(
        Image.fromarray(rng.integers(40, 220, (20, 30, 3), "u1")), rgb, lab, outputMode="LAB"
    )
    picture.save(file := io.BytesIO(), "TIFF")
    expected = ImageCms.profileToProfile(picture, lab, rgb, outputMode="RGB", flags=ImageCms.Flags.NOOPTIMIZE)
    assert abs(read(vastpix, file.getvalue()).astype(int) - np.asarray(expected)).max() <= 1
    a = tifffile.imread(io.BytesIO(file.getvalue())).view("u1")
    tifffile.imwrite(file := io.BytesIO(), a, photometric="cielab", extratags=[(318, 5, 2, (3127, 10000, 3290, 10000))])
    expected = lab2rgb(np.dstack([a[..., 0] / 2.55, a.view("i1")[..., 1:]]), "D65") * 255
    assert abs(read(vastpix, file.getvalue()) - expected).max() <= 1


def test_a_fax_without_a_photometric_tag_is_black_on_white(vastpix):
    Image.new("1", (64, 8)).save(file := io.BytesIO(), "TIFF", compression="group4")
    with tifffile.TiffFile(io.BytesIO(file.getvalue())) as tiff:
        start, length = tiff.pages[0].dataoffsets[0], tiff.pages[0].databytecounts[0]
    strip = file.getvalue()[start : start + length]
    assert_array_equal(
        read(vastpix, bare_tiff(64, 8, 1, strip, t259=4, t262=None)),
        read(vastpix, bare_tiff(64, 8, 1, strip, t259=4, t262=0)),
    )


@pytest.mark.parametrize(("channels", "speakers"), [(6, 0x60F), (4, 0x107), (3, 0x3), (2, None)])
def test_a_wav_keeps_its_depth_and_its_speakers(vastpix, rng, channels, speakers):
    samples = rng.bytes(3 * channels * 500)
    (vastpix.folder / "a.wav").write_bytes(wav_header(len(samples), 24, channels, speakers=speakers) + samples)
    for pipeline in ("", "median", "gaussian sigma=2"):
        assert vastpix(f"run a.wav b.wav {pipeline}").stderr == ""
        content = (vastpix.folder / "b.wav").read_bytes()
        assert soundfile.info(vastpix.folder / "b.wav").subtype == "PCM_24"
        assert (struct.unpack_from("<I", content, 40)[0] if content[20:22] == b"\xfe\xff" else None) == speakers
        assert_array_equal(vastpix.read("b.wav"), np.rint(vastpix.read("a.wav", pipeline) / 256) * 256)
    vastpix("run a.wav b.wav expr code=a//256")
    assert_array_equal(vastpix.read("b.wav"), vastpix.read("a.wav") // 256)


def test_a_wav_needs_a_rate(vastpix):
    vastpix("new a.npy width=50 type=i16")
    for line in ("run a.npy b.wav", "new b.wav width=50"):
        assert "--rate" in vastpix(line, 2).stderr
        assert not (vastpix.folder / "b.wav").exists()
    vastpix("run a.npy b.wav --rate 360")
    assert soundfile.info(vastpix.folder / "b.wav").samplerate == 360
    vp.Pipeline().run_file(vastpix.folder / "b.wav", vastpix.folder / "c.wav", rate=500)
    assert soundfile.info(vastpix.folder / "c.wav").samplerate == 500


def test_metadata_over_the_limit_is_refused(vastpix):
    tifffile.imwrite(vastpix.folder / "a.tif", PICTURE, iccprofile=bytes(2**26 + 1))
    assert "limit of 64 MiB" in vastpix("run a.tif b.tif", 1).stderr


@pytest.mark.parametrize("marker", [b"\xff\xe1", b"\xff\xfe"])
def test_a_flood_of_jpeg_segments_is_refused_at_once(vastpix, marker):
    plain = saved(PICTURE, "JPEG")
    (vastpix.folder / "a.jpg").write_bytes(plain[:2] + (marker + b"\0\2") * 200_000 + plain[2:])
    assert "limit of 64 MiB" in vastpix.capped("info a.jpg", 1).stderr
