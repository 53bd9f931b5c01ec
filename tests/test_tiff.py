"""TIFF against tifffile, Pillow and GDAL."""

import shutil
import struct

import numpy as np
import pytest
import rasterio
import tifffile
from crafted import bare_tiff
from numpy.testing import assert_array_equal
from PIL import Image

TYPES = ["u1", "u2", "i2", "i4", "f4", "f8"]
WIDENED = {"i1": "i2", "u4": "f8", "i8": "f8", "u8": "f8", "f2": "f4"}
pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def noise(rng, shape, dtype):
    return (rng.random(shape) * 200 - (0 if "u" in dtype else 100)).astype(dtype)


def as_brightness(page):
    """What tifffile reads, converted as the manual says."""
    if page.compression == tifffile.COMPRESSION.CCITTFAX4:  # tifffile's own decoder goes astray in the public fax
        return np.asarray(Image.open(page.parent.filehandle.path).convert("L"))
    a, kind = page.asarray(), page.photometric.name
    if page.planarconfig == 2 and page.samplesperpixel > 1:
        a = np.moveaxis(a, 0, -1)
    if kind == "PALETTE":
        colours = page.colormap[:, a.astype(int)] >> 8
        return colours[0] if (page.colormap == page.colormap[0]).all() else np.moveaxis(colours, 0, -1)
    if page.bitspersample < 8:
        a = np.rint(a * (255 / (2**page.bitspersample - 1))).astype("u1")
    if kind == "SEPARATED":
        return np.rint((255.0 - a[..., :3]) * (255 - a[..., 3:]) / 255)
    return ~a if kind == "MINISWHITE" else a


def test_public_files(vastpix, shared):
    paths = [*shared.glob("files/tiff*/*.tif*"), *shared.glob("files/geotiff/*.tif")]
    assert len(paths) > 70
    for path in paths:
        with tifffile.TiffFile(path) as file:
            pages = [page for page in file.pages if not page.is_reduced]
            assert f"pages: {len(pages)}\n" in vastpix(f"info {path}").stdout
            for number, page in enumerate(pages, 1):
                for memory in ("", "--memory 600K"):
                    assert_array_equal(
                        vastpix.read(path, f"--page {number} --palette expand {memory}"), as_brightness(page), path.name
                    )


def test_planes_are_not_read_as_pixels(vastpix, shared):
    planar = vastpix.read(shared / "files/tiff-libtiffpic/flower-rgb-planar-16.tif")
    assert planar[0, 0].tolist() == [22731, 22693, 18288]
    assert_array_equal(planar, vastpix.read(shared / "files/tiff-libtiffpic/flower-rgb-contig-16.tif"))


@pytest.mark.parametrize("dtype", [*TYPES, *WIDENED])
def test_every_layout_is_read(vastpix, rng, dtype):
    for _ in range(12):
        a = noise(rng, (*rng.integers(17, 300, 2), rng.choice([1, 2, 3, 5])), dtype)
        compression = rng.choice([None, "zlib", "lzw", "zstd", "packbits", "lzma"])
        planar = a.shape[2] > 1 and rng.random() < 0.5
        options = {
            "compression": compression,
            "predictor": compression in ("zlib", "lzw") and dtype not in ("i8", "u8") and bool(rng.random() < 0.7),
            "byteorder": "<" if dtype[0] == "f" and compression == "lzw" else rng.choice(["<", ">"]),
            "bigtiff": bool(rng.random() < 0.5),
            "planarconfig": "separate" if planar else "contig" if a.shape[2] > 1 else None,
            **[{"tile": (32, 48)}, {"rowsperstrip": 7}, {"rowsperstrip": 1000}][rng.integers(3)],
        }
        stored = np.moveaxis(a, -1, 0) if planar else a.squeeze()
        tifffile.imwrite(vastpix.folder / "a.tif", stored, photometric="minisblack", **options)
        expected = a.squeeze().astype(WIDENED.get(dtype, dtype))
        for memory in ("", "--memory 120K"):
            assert_array_equal(vastpix.read("a.tif", memory), expected, str(options), strict=True)


@pytest.mark.parametrize("bits", [1, 2, 3, 7, 9, 12, 15, 17, 24, 31, 33, 40, 53])
@pytest.mark.parametrize("signed", [False, True])
def test_every_depth_is_read(vastpix, rng, bits, signed):
    a = rng.integers(0, 2**bits, (3, 70_001 if bits == 12 else 11))
    rows = ["".join(f"{value:0{bits}b}" for value in row) for row in a]
    data = b"".join(int(row + "0" * (-len(row) % 8), 2).to_bytes(-(-len(row) // 8), "big") for row in rows)
    (vastpix.folder / "a.tif").write_bytes(bare_tiff(*a.shape[::-1], bits, data, ">", t339=1 + signed))
    expected = a - (a >> (bits - 1) << bits) if signed else np.rint(a * 255 / (2**bits - 1)) if bits < 8 else a
    assert_array_equal(vastpix.read("a.tif"), expected)


def test_min_is_white_keeps_its_depth(vastpix):
    tifffile.imwrite(vastpix.folder / "a.tif", np.array([[0, 1, 65535]], "u2"), photometric="miniswhite")
    assert_array_equal(vastpix.read("a.tif"), np.array([[65535, 65534, 0]], "u2"), strict=True)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [
        ("1", "group3"),
        ("1", "group4"),
        ("P", "tiff_lzw"),
        ("RGB", "jpeg"),
        ("YCbCr", "jpeg"),
        ("YCbCr", "tiff_lzw"),
        ("CMYK", "raw"),
    ],
)
def test_colours_become_brightness(vastpix, mode, compression):
    bands = [Image.radial_gradient("L"), Image.linear_gradient("L"), Image.linear_gradient("L").rotate(90)]
    Image.merge("RGB", bands).crop((0, 0, 251, 243)).convert(mode).save(
        vastpix.folder / "a.tif", compression=compression
    )
    expected = np.asarray(Image.open(vastpix.folder / "a.tif").convert("L" if mode == "1" else "RGB"))
    assert abs(vastpix.read("a.tif").astype(int) - expected).max() <= (mode == "YCbCr")


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("compress", ["none", "deflate", "zstd", "lzw"])
def test_others_read_what_is_written(vastpix, rng, dtype, compress):
    for channels in ((), (2,), (3,), (4,), (7,)):
        a = noise(rng, (150, 301, *channels), dtype)
        a = np.sort(a, axis=1) if channels == (3,) else a  # so that the predictor is worth it
        np.save(vastpix.folder / "a.npy", a)
        vastpix(f"run a.npy a.TIFF --compress {compress} --axes {'yxc'[: a.ndim]}")
        assert_array_equal(tifffile.imread(vastpix.folder / "a.TIFF"), a, strict=True)
        with rasterio.open(vastpix.folder / "a.TIFF") as file:
            assert_array_equal(np.moveaxis(file.read(), 0, -1).squeeze(), a, strict=True)
        assert_array_equal(vastpix.read("a.TIFF"), a, strict=True)


@pytest.mark.parametrize("compress", ["none", "deflate"])
def test_a_large_image_is_tiled_and_the_same_under_any_budget(vastpix, rng, compress):
    a = np.sort(rng.integers(0, 256, (700, 24_001), "u1"))
    np.save(vastpix.folder / "a.npy", a)
    vastpix(f"run a.npy a.tif --compress {compress} --threads 4 --tile 256")
    vastpix(f"run a.tif b.tif --compress {compress} --threads 1 --memory 2M")
    assert (vastpix.folder / "a.tif").read_bytes() == (vastpix.folder / "b.tif").read_bytes()
    with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
        assert file.pages[0].is_tiled
        assert not file.is_bigtiff
        assert_array_equal(file.asarray(), a)
    assert_array_equal(vastpix.read("b.tif", "median threshold --memory 3M"), vastpix.read("a.npy", "median threshold"))


def test_a_file_over_4_gib_goes_in_and_out(vastpix):
    if shutil.disk_usage(vastpix.folder).free < 6 << 30:
        pytest.skip("it needs 6 GiB of disk")
    a = np.lib.format.open_memmap(vastpix.folder / "a.npy", "w+", "u1", (66_000, 66_000))
    a[-2:, -2:] = 9
    a.flush()
    try:
        vastpix("run a.npy a.tif --tile 256")
        assert (vastpix.folder / "a.tif").stat().st_size > 2**32
        vastpix("run a.tif b.tif median --compress zstd")
        for name, corner in (
            ("a.tif", [[0, 0, 0], [0, 9, 9], [0, 9, 9]]),
            ("b.tif", [[0, 0, 0], [0, 0, 9], [0, 9, 9]]),
        ):
            with rasterio.open(vastpix.folder / name) as file:
                assert file.read(1, window=((65_997, 66_000), (65_997, 66_000))).tolist() == corner
            with tifffile.TiffFile(vastpix.folder / name) as file:
                page = file.pages[0]
                file.filehandle.seek(page.dataoffsets[-1])
                tile = page.decode(file.filehandle.read(page.databytecounts[-1]), len(page.dataoffsets) - 1)[0]
                assert tile[0, 205:208, 205:208, 0].tolist() == corner
    finally:
        (vastpix.folder / "a.tif").unlink(missing_ok=True)


def test_each_page_is_filtered_alone(vastpix, rng):
    pages = [noise(rng, (20 + 9 * (i == 3), 30), "u2") * (i + 1) for i in range(5)]
    with tifffile.TiffWriter(vastpix.folder / "a.tif") as file:
        for page in pages:
            file.write(page, compression="zlib")
            file.write(page[::2, ::2], subfiletype=1)
    vastpix("run a.tif b.tif median threshold")
    with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
        assert len(file.pages) == 5
        for page, result in zip(pages, file.pages, strict=True):
            assert_array_equal(result.asarray(), vastpix.filter(page, "median threshold"))
    assert_array_equal(vastpix.read("a.tif", "--page 4"), pages[3])
    assert "choose from 1 to 5" in vastpix("run a.tif b.png --page 6", 2).stderr
    assert "--page N" in vastpix("run a.tif b.png", 2).stderr
    assert "page=" in vastpix("compare a.tif b.tif", 1).stdout


def test_a_second_operand_has_as_many_pages_or_one(vastpix, rng):
    a, b = noise(rng, (2, 5, 8, 9), "f4")
    for name, array in (("a", a), ("b", b), ("short", b[:2])):
        tifffile.imwrite(vastpix.folder / f"{name}.tif", array, photometric="minisblack")
    Image.new("L", (9, 8), 7).save(vastpix.folder / "flat.png")
    for other, expected in (("b.tif", a - b), ("flat.png", a - 7)):
        vastpix(f"run a.tif c.tif subtract other={other}")
        assert_array_equal(tifffile.imread(vastpix.folder / "c.tif"), expected)
    assert "as many pages" in vastpix("run a.tif c.tif subtract other=short.tif", 2).stderr


@pytest.mark.parametrize("imagej", [False, True])
def test_a_stack_with_one_directory_keeps_its_pages(vastpix, rng, imagej):
    a = noise(rng, (5, 8, 9), "u2")
    tifffile.imwrite(vastpix.folder / "a.tif", a, imagej=imagej, truncate=True, byteorder=">")
    vastpix("run a.tif b.tif")
    assert_array_equal(tifffile.imread(vastpix.folder / "b.tif"), a)


def test_a_sparse_file_is_read_with_a_warning(vastpix):
    options = {"width": 64, "height": 32, "count": 1, "dtype": "float32", "blockxsize": 32, "blockysize": 32}
    with rasterio.open(vastpix.folder / "a.tif", "w", tiled=True, sparse_ok=True, nodata=-1, **options) as file:
        file.write(np.ones((32, 32), "f4"), 1, window=((0, 32), (0, 32)))
    assert "never written" in vastpix("run a.tif b.tif").stderr
    assert_array_equal(tifffile.imread(vastpix.folder / "b.tif")[0, 31:33], [1, -1])


@pytest.mark.parametrize("layout", [{"tile": (64, 64)}, {"rowsperstrip": 1000}])
@pytest.mark.parametrize("compression", [None, "zlib", "lzw", "jpeg"])
def test_a_cut_file_is_a_failure(vastpix, rng, layout, compression):
    tifffile.imwrite(vastpix.folder / "a.tif", noise(rng, (2, 300, 300), "u1"), compression=compression, **layout)
    whole = (vastpix.folder / "a.tif").read_bytes()
    with tifffile.TiffFile(vastpix.folder / "a.tif") as file:
        end = file.pages[1].dataoffsets[-1] + 9
    for length in (6, 30, len(whole) // 3, len(whole) // 2 + 300, end):
        (vastpix.folder / "a.tif").write_bytes(whole[:length])
        assert "a.tif" in vastpix("run a.tif b.tif", 1).stderr
        assert not (vastpix.folder / "b.tif").exists()


@pytest.mark.parametrize("memory", ["", "--memory 150K"])
def test_damage_in_a_deflate_strip_is_always_found(vastpix, rng, memory):
    a = np.sort(noise(rng, (400, 400), "u1"))
    tifffile.imwrite(vastpix.folder / "a.tif", a, compression="zlib", rowsperstrip=400)
    whole = (vastpix.folder / "a.tif").read_bytes()
    for place in rng.integers(1000, len(whole) - 100, 25):
        (vastpix.folder / "a.tif").write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        assert "damaged" in vastpix(f"run a.tif b.npy {memory}", 1).stderr


@pytest.mark.parametrize(
    "content",
    [
        bare_tiff(2**31, 2**31, 8, bytes(64)),
        bare_tiff(2**30, 2**20, 8, bytes(64), t259=8),
        bare_tiff(9, 9, 8, bytes(10))[:-4] + b"\x12\0\0\0",
        bare_tiff(0, 1, 8, bytes(8)),
    ],
    ids=range(4),
)
def test_a_directory_that_lies_is_a_failure(vastpix, content):
    (vastpix.folder / "liar").write_bytes(content)
    assert "liar" in vastpix.capped("run liar out.tif", 1).stderr


def test_what_libtiff_ignores_or_repairs_is_not_silent(vastpix, rng):
    def outcome(status, content):
        (vastpix.folder / "odd.tif").write_bytes(content)
        return vastpix("run odd.tif out.npy", status).stderr

    def with_two_values(content, tag):
        return content.replace(struct.pack("<HHI", tag, 3, 1), struct.pack("<HHI", tag, 3, 2))

    tifffile.imwrite(vastpix.folder / "in.tif", noise(rng, (8, 8), "u1"), compression="zlib", predictor=True)
    sound = (vastpix.folder / "in.tif").read_bytes()
    assert not outcome(0, sound)
    assert "Predictor" in outcome(1, with_two_values(sound, 317))
    assert "Photometric" in outcome(1, with_two_values(sound, 262))
    assert "StripByteCounts" in outcome(0, bare_tiff(8, 8, 8, bytes(32)))

    Image.fromarray(noise(rng, (64, 64), "u1")).save(vastpix.folder / "in.jpg")
    stream = bytearray((vastpix.folder / "in.jpg").read_bytes())
    assert not outcome(0, bare_tiff(64, 64, 8, stream, t259=7))
    stream[stream.find(b"\xff\xda") + 8] = 0  # a harmless fault, whose warning would hide that of the cut
    assert "damaged" in outcome(1, bare_tiff(64, 64, 8, stream[: len(stream) // 2] + b"\xff\xd9", t259=7))
