"""No file changes unless its job succeeds, and then nothing is lost that the job did not read."""

import io
import os
import struct
import subprocess
from xml.etree import ElementTree as ET

import numpy as np
import pytest
import rasterio
import tifffile
import vastpix as vp
from crafted import bare_tiff, saved
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image, ImageOps, IptcImagePlugin
from PIL.PngImagePlugin import PngInfo
from PIL.TiffImagePlugin import IFDRational

PICTURE = np.arange(64 * 48, dtype="uint8").reshape(48, 64)
pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def refused(vastpix, line, status=2, **options):
    before = contents(vastpix.folder)
    message = vastpix(line, status, **options).stderr
    assert contents(vastpix.folder) == before
    return message


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.npy"])
@pytest.mark.parametrize("closed", [">&- 2>&-", "<&- 2>&-", "<&- >&- 2>&-"])
def test_messages_for_a_closed_descriptor_do_not_land_in_a_file(vastpix, name, closed):
    vastpix(f"new {name} width=90 height=70 seed=1")
    vastpix(f"run {name} right-{name} median")
    vastpix(f"run {name} {name} median --explain", before=("sh", "-c", f'"$0" "$@" {closed}'))
    assert (vastpix.folder / name).read_bytes() == (vastpix.folder / f"right-{name}").read_bytes()
    assert "Bad file" in vastpix(f"run {name} - --format npy", 1, before=("sh", "-c", '"$0" "$@" >&-')).stderr


def overwrite(path):
    with path.open("r+b") as file:
        file.seek(-5000, os.SEEK_END)
        file.write(bytes(4000))


def overwrite_and_hide_it(path):
    earlier = path.stat()
    overwrite(path)
    os.utime(path, ns=(earlier.st_atime_ns, earlier.st_mtime_ns))


def run_with_a_pause(vastpix, line, meanwhile):
    """The job waits for its output to be read, long before the end of its input."""
    command = [vastpix.program, *line.split(), "--format=raw", "--memory=1M", "--device=cpu"]
    with subprocess.Popen(command, cwd=vastpix.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(1)
        meanwhile()
        return process.communicate()[1].decode(), process.returncode


@pytest.mark.parametrize("change", [overwrite, overwrite_and_hide_it, lambda path: os.truncate(path, 100_000)])
@pytest.mark.parametrize("name", ["a.npy", "a.png", "a.tif", "lzw.tif"])
@pytest.mark.parametrize("line", ["run {} -", "run b.npy - subtract other={}"])
def test_an_input_that_changes_fails_the_job(vastpix, rng, change, name, line):
    a = rng.integers(0, 256, (2000, 2000), "u1")
    vp.write(vastpix.folder / "b.npy", a)
    if name == "lzw.tif":
        tifffile.imwrite(vastpix.folder / name, a, compression="lzw", rowsperstrip=2000)
    else:
        vp.write(vastpix.folder / name, a)
    message, status = run_with_a_pause(vastpix, line.format(name), lambda: change(vastpix.folder / name))
    assert status == 1
    assert f"{name}: the file changed while it was read" in message


@pytest.mark.parametrize(
    "change",
    [lambda path: path.chmod(0o400), lambda path: path.rename(path.with_name("b")), lambda path: path.unlink()],
)
def test_an_input_may_change_its_name_or_mode(vastpix, change):
    vastpix("new a.npy width=2000 height=2000")
    assert run_with_a_pause(vastpix, "run a.npy -", lambda: change(vastpix.folder / "a.npy")) == ("", 0)


def test_an_output_that_is_written_into_the_input_is_refused(vastpix):
    vastpix("new a.npy width=9")
    assert "would change" in refused(vastpix, "run a.npy - --format npy", before=("sh", "-c", '"$0" "$@" >>a.npy'))


@pytest.mark.parametrize(
    ("link", "target", "line"),
    [
        ("d/link.npy", "a.npy", "run d d subtract other=10 mode=abs"),
        ("out/a.npy", "b.npy", "run d out"),
        ("out/a.npy", "../d/b.npy", "run d out"),
        ("d/link.npy", "../out/a.npy", "run d out"),
        ("out/a.npy", "../other/b.npy", "run d out subtract other=other"),
        ("p.png", "b.png", "run d/a.npy b.png --preview p.png"),
        ("here", ".", "run d/a.npy b.png --preview here/b.png"),
        ("unused", ".", "run d/a.npy b.png --preview ./b.png"),
        ("p.png", "/dev/stdout", "run d/a.npy - --format png --preview p.png"),
    ],
)
def test_two_names_for_one_file_are_refused(vastpix, link, target, line):
    for folder in ("d", "other", "out"):
        (vastpix.folder / folder).mkdir()
    for name in ("d/a.npy", "d/b.npy", "other/a.npy", "other/b.npy"):
        np.save(vastpix.folder / name, np.full((4, 4), 100, "u1"))
    (vastpix.folder / link).symlink_to(target)
    assert "another" in vastpix(line, 2).stderr
    assert not [*(vastpix.folder / "out").glob("b*"), *vastpix.folder.glob("b*")]
    assert all((np.load(path) == 100).all() for path in vastpix.folder.glob("[do]*/[ab].npy") if path.exists())


def test_hard_links_each_get_their_result(vastpix):
    (vastpix.folder / "d").mkdir()
    np.save(vastpix.folder / "d/a.npy", np.full((4, 4), 100, "u1"))
    (vastpix.folder / "d/b.npy").hardlink_to(vastpix.folder / "d/a.npy")
    vastpix("run d d subtract other=10 mode=abs")
    assert [np.load(vastpix.folder / f"d/{name}.npy").max() for name in "ab"] == [90, 90]


@pytest.mark.parametrize("line", ["/dev/full --format tif --preview p.png", "b.tif --preview full.png"])
def test_a_failed_job_changes_neither_output(vastpix, line):
    vastpix("new a.npy width=50 height=40 seed=1")
    (vastpix.folder / "full.png").symlink_to("/dev/full")
    for name in ("p.png", "b.tif"):
        (vastpix.folder / name).write_text("earlier")
    assert "No space" in refused(vastpix, f"run a.npy {line}", 1)


def acl(user, group):
    entries = [(1, 6, 2**32 - 1), (2, user, 12345), (4, group, 2**32 - 1), (16, 6, 2**32 - 1), (32, 0, 2**32 - 1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)


def test_a_file_keeps_its_acl_and_gains_none(vastpix):
    with_list, without = vastpix.folder / "a.npy", vastpix.folder / "b.npy"
    for path in (with_list, without):
        np.save(path, PICTURE)
        path.chmod(0o640)
    try:
        os.setxattr(with_list, "system.posix_acl_access", acl(6, 0))
        os.setxattr(vastpix.folder, "system.posix_acl_default", acl(4, 4))
    except OSError as error:
        pytest.skip(f"this file system has no ACLs: {error}")
    vastpix("run . . median")
    assert os.getxattr(with_list, "system.posix_acl_access") == acl(6, 0)
    assert "system.posix_acl_access" not in os.listxattr(without)
    assert without.stat().st_mode & 0o777 == 0o640


def raster(path, change):
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(path, "w", "GTiff", 64, 48, 1, dtype="uint8") as file,
    ):
        file.write(PICTURE, 1)
        change(file)


def two_frames(kind):
    return lambda path: path.write_bytes(saved(PICTURE, kind, save_all=True, append_images=[Image.new("L", (64, 48))]))


def levels_below(path):
    with tifffile.TiffWriter(path) as file:
        file.write(PICTURE, subifds=1)
        file.write(PICTURE[::2, ::2])


def slide(path):
    with tifffile.TiffWriter(path) as file:
        file.write(PICTURE, description="Aperio Image Library", metadata=None, tile=(16, 16))
        file.write(PICTURE[:9, :9], description="Aperio Image Library\nlabel", metadata=None)


@pytest.mark.parametrize(
    ("name", "make", "options", "lost"),
    [
        ("a.png", two_frames("PNG"), "", "animation"),
        ("a.jpg", two_frames("MPO"), "", "further frames"),
        ("a.jpg", lambda path: path.write_bytes(saved(PICTURE, "JPEG") + b"\0\0\0\x18ftypmp42"), "", "video"),
        ("a.tif", lambda path: raster(path, lambda file: file.write_mask(PICTURE > 9)), "--nodata none", "mask"),
        ("a.tif", lambda path: raster(path, lambda file: file.build_overviews([2])), "--level 1", "finer levels"),
        ("a.tif", levels_below, "", "thumbnails"),
        ("a.tif", lambda path: tifffile.imwrite(path, PICTURE, extratags=[(37724, 7, 9, bytes(9))]), "", "layers"),
        ("a.tif", slide, "", "further pictures"),
        (
            "a.tif",
            lambda path: tifffile.imwrite(path, PICTURE, imagej=True, metadata={"unit": "um", "Info": "notes"}),
            "",
            "ImageJ",
        ),
        ("a.tif", lambda path: tifffile.imwrite(path, PICTURE, ome=True, metadata={"Description": "notes"}), "", "OME"),
        ("a.tif", two_frames("TIFF"), "--page 1", "other pages"),
        ("a.csv", lambda path: path.write_text("name,v\na,1\nb,2\n"), "--format npy", "other columns"),
        ("a.jpg", lambda path: path.write_bytes(saved(PICTURE, "JPEG", exif=camera_exif())), "--format bmp", "EXIF"),
        ("a.jpg", lambda path: path.write_bytes(saved(PICTURE, "JPEG", comment="mine")), "--format png", "captions"),
        ("a.jpg", lambda path: path.write_bytes(saved(PICTURE, "JPEG", xmp=b'<a GImage:Data="AA"/>')), "", "XMP"),
        ("a.png", lambda path: png_with_text(path, {"Raw profile type 8bim": "\n8bim\n1\n00"}), "", "Photoshop"),
        ("a.png", lambda path: png_with_text(path, {"Raw profile type exif": "\nexif\n9\n4d4d"}), "", "EXIF"),
    ],
)
def test_replacing_what_was_not_read_is_refused(vastpix, name, make, options, lost):
    make(vastpix.folder / name)
    (vastpix.folder / f"link-{name}").symlink_to(name)
    for output in (name, f"link-{name}"):
        assert lost in refused(vastpix, f"run {name} {output} median {options}").splitlines()[-1]
    vastpix(f"run {name} b.npy median {options}")


def test_that_holds_for_a_second_operand_and_in_a_folder(vastpix):
    (vastpix.folder / "d").mkdir()
    two_frames("PNG")(vastpix.folder / "d/a.png")
    assert "animation" in refused(vastpix, "run d d median", 1).splitlines()[-2]
    np.save(vastpix.folder / "b.npy", PICTURE)
    assert "destroy" in refused(vastpix, "run b.npy d/a.png subtract other=d/a.png mode=abs")


def camera_exif():
    exif = Image.Exif()
    exif.update({271: "Maker", 306: "2020:01:02 03:04:05", 274: 6, 40091: b"T\0\0\0"})
    exif[ExifTags.IFD.Exif] = {33434: IFDRational(1, 3), 36867: "2020:01:02 03:04:05", 37500: b"maker's note", 64999: 7}
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (IFDRational(48), IFDRational(8), IFDRational(1234, 100))}
    return exif


def with_thumbnail(exif):
    tiff, picture = bytearray(exif[6:]), saved(PICTURE[:8, :8], "JPEG", comment=b"thumbnail")
    tiff += bytes(len(tiff) % 2)
    struct.pack_into(">I", tiff, 10 + 12 * struct.unpack_from(">H", tiff, 8)[0], len(tiff))
    tiff += struct.pack(">HHHIIHHIII", 2, 513, 4, 1, len(tiff) + 30, 514, 4, 1, len(picture), 0)
    return exif[:6] + tiff + picture


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "big.tif"])
def test_exif_stays_in_a_file_that_is_replaced_and_spreads_to_no_other(vastpix, name):
    path, is_tiff = vastpix.folder / name, name.endswith(".tif")
    exif = camera_exif()
    Image.fromarray(PICTURE).save(
        path, exif=exif.tobytes() if is_tiff else with_thumbnail(exif.tobytes()), big_tiff="big" in name
    )
    assert is_tiff or b"thumbnail" in path.read_bytes()
    note = path.read_bytes().index(b"maker's note") - path.read_bytes().index(b"II" if is_tiff else b"MM\0*")
    vastpix(f"run {name} other-{name} median")
    assert b"Maker" not in (vastpix.folder / f"other-{name}").read_bytes()
    vastpix(f"run {name} {name} median")
    vastpix(f"compare {name} other-{name}")
    assert b"thumbnail" not in path.read_bytes()
    assert path.read_bytes().index(b"maker's note") - path.read_bytes().index(b"II" if is_tiff else b"MM\0*") == note
    with Image.open(io.BytesIO(path.read_bytes())) as result:
        kept = result.getexif()
        assert (kept[271], kept[306], kept[274]) == ("Maker", "2020:01:02 03:04:05", 6 if is_tiff else 1)
        assert kept[40091] == b"T\0\0\0"
        assert not kept.get_ifd(ExifTags.IFD.IFD1)
        for directory in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):
            assert kept.get_ifd(directory) == exif[directory]
    if not is_tiff:
        assert vp.read(path).shape == (64, 48)


def png_with_text(path, texts, compress=False, **options):
    info = PngInfo()
    for keyword, text in texts.items():
        info.add_text(keyword, text, compress)
    Image.fromarray(PICTURE).save(path, pnginfo=info, **options)


@pytest.mark.parametrize("compress", [False, True])
def test_exif_that_a_png_holds_as_text_counts_as_exif(vastpix, compress):
    path, exif = vastpix.folder / "a.png", with_thumbnail(camera_exif().tobytes())
    text = f"\nexif\n{len(exif):8}\n{exif.hex(chr(10), -36)}\n"
    png_with_text(path, {"Raw profile type exif": text, "exif:Orientation": "6"}, compress)
    with Image.open(path) as image:
        assert_array_equal(vp.read(path), ImageOps.exif_transpose(image))
    vastpix("run a.png a.png")
    assert b"thumbnail" not in path.read_bytes()
    with Image.open(path) as result:
        assert (result.size, result.text, result.getexif()[271], result.getexif()[274]) == ((48, 64), {}, "Maker", 1)


XMP = """<x xmlns:tiff="t" xmlns:xmpGImg="g"><a tiff:Orientation="6" xmpGImg:image='thumbnail'/>
<tiff:Orientation>6</tiff:Orientation>
<xmpGImg:image>thumbnail</xmpGImg:image><title>Zürich</title></x>"""
IPTC = b"\x1c\x02\x78\0\x07Caption"


def resources(*numbered):
    return b"".join(
        b"8BIM" + struct.pack(">H3pxI", number, b"ab", len(data)) + data + bytes(len(data) % 2)
        for number, data in numbered
    )


def captioned_jpeg(path, exif):
    stored, segments = resources((1036, b"thumbnail" * 9001), (1028, IPTC), (2000, b"path" * 20000)), b""
    for start in range(0, len(stored), 65000):
        segment = b"Photoshop 3.0\0" + stored[start : start + 65000]
        segments += struct.pack(">HH", 0xFFED, len(segment) + 2) + segment
    path.write_bytes(saved(PICTURE, "JPEG", exif=exif, xmp=XMP.encode(), comment="Caption", extra=segments))


def captioned_png(path, exif):
    info = PngInfo()
    info.add_itxt("XML:com.adobe.xmp", XMP)
    info.add_text("Title", "Caption")
    info.add_text("Description", "packed", zip=True)
    Image.fromarray(PICTURE).save(path, pnginfo=info, exif=exif)


def captioned_tiff(path, _):
    tags = {700: XMP.encode(), 33723: IPTC, 34377: resources((1028, IPTC), (1033, b"thumbnail"))}
    tifffile.imwrite(path, PICTURE, extratags=[(tag, 7, len(data), data) for tag, data in tags.items()])


@pytest.mark.parametrize("exif", [b"", camera_exif().tobytes()], ids=["upright", "turned"])
@pytest.mark.parametrize(
    ("name", "make"), [("a.jpg", captioned_jpeg), ("a.png", captioned_png), ("a.tif", captioned_tiff)]
)
def test_captions_stay_in_a_file_that_is_replaced_and_spread_to_no_other(vastpix, name, make, exif):
    path = vastpix.folder / name
    make(path, exif)
    vastpix(f"run {name} other-{name} median")
    assert not any(word in (vastpix.folder / f"other-{name}").read_bytes() for word in (b"Caption", b"rich"))
    vastpix(f"run {name} {name} median")
    vastpix(f"compare {name} other-{name}")
    assert b"thumbnail" not in path.read_bytes()
    with Image.open(path) as result:
        xmp, orientation = ET.fromstring(result.info["xmp"]), "1" if exif and name != "a.tif" else "6"
        assert xmp.findtext("title") == "Zürich"
        assert xmp.findtext("{t}Orientation") == xmp[0].get("{t}Orientation") == orientation
        if name == "a.png":
            assert (result.text["Title"], result.text["Description"]) == ("Caption", "packed")
        else:
            assert IptcImagePlugin.getiptcinfo(result) == {(2, 120): b"Caption"}
        if name == "a.jpg":
            assert result.info["comment"] == b"Caption"
            kept = b"".join(data[14:] for marker, data in result.applist if marker == "APP13")
            assert kept == resources((1028, IPTC), (2000, b"path" * 20000))
        if name == "a.tif":
            assert result.tag_v2[34377] == resources((1028, IPTC))


@pytest.mark.parametrize("order", "<>")
def test_iptc_that_is_declared_as_words_keeps_its_bytes(vastpix, order):
    path = vastpix.folder / "a.tif"
    tifffile.imwrite(path, PICTURE, byteorder=order, extratags=[(33723, 4, 3, struct.unpack(f"{order}3I", IPTC))])
    assert IPTC in path.read_bytes()
    vastpix("run a.tif a.tif")
    assert IPTC in path.read_bytes()


def test_the_offset_of_an_exif_that_is_gone_does_no_harm(vastpix):
    (vastpix.folder / "a.tif").write_bytes(bare_tiff(64, 48, 8, PICTURE.tobytes(), t34665=100))
    vastpix("run a.tif a.tif")
    assert_array_equal(tifffile.imread(vastpix.folder / "a.tif"), PICTURE)
