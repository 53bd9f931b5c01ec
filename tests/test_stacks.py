"""Files with more axes than an image: ImageJ, OME, MetaMorph and tifffile's stacks, plain pages, and NPY."""

import json
import struct

import numpy as np
import ome_types
import pytest
import tifffile
import vastpix as vp
import xarray as xr
from numpy.testing import assert_array_equal

SPACING = {"t": 30, "z": 0.5, "y": 0.65, "x": 0.65}
NAMES = ["DAPI", 'G<F>P & "\u00b5"']
LUTS = [np.outer(colour, np.arange(256)).astype("u1") for colour in ((0, 0, 1), (0, 1, 0))]


@pytest.fixture
def a(rng):
    """tzcyx"""
    return rng.integers(0, 4000, (2, 5, 2, 24, 30), "u2")


def info(vastpix, line):
    return json.loads(vastpix(f"info {line} --json").stdout)


def write_hyperstack(path, a, extra=None, **options):
    metadata = {"axes": "TZCYX", "spacing": 0.5, "unit": "um", "finterval": 30, "mode": "composite"}
    metadata |= {"Labels": NAMES * 10, "LUTs": LUTS} | (extra or {})
    tifffile.imwrite(path, a, imagej=True, resolution=(1 / 0.65, 1 / 0.65), metadata=metadata, **options)


def write_ome(path, a, axes="TZCYX", **options):
    metadata = {"axes": axes, "PhysicalSizeX": 0.65, "PhysicalSizeY": 0.65, "PhysicalSizeZ": 0.5, "TimeIncrement": 30}
    tifffile.imwrite(path, a, ome=True, metadata=metadata | {"Channel": {"Name": NAMES}}, **options)


def valid_ome(path):
    with tifffile.TiffFile(path) as file:
        return ome_types.from_xml(file.ome_metadata, validate=True)


@pytest.mark.parametrize("stored", [{}, {"byteorder": ">"}, {"compression": "zlib"}, {"truncate": True}])
@pytest.mark.parametrize("options", ["", "--compress deflate", "--memory 100K"])
def test_a_hyperstack_stays_one(vastpix, a, stored, options):
    write_hyperstack(vastpix.folder / "a.tif", a, **stored)
    assert vastpix(f"run a.tif b.tif median size=3 {options}").stderr == ""
    with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
        assert file.series[0].axes == "TZCYX"
        assert_array_equal(file.asarray(), vp.median(a, size=3, axes="tzcyx"), strict=True)
        kept = {"spacing": 0.5, "unit": "um", "finterval": 30, "mode": "composite", "Labels": NAMES * 10}
        assert {key: file.imagej_metadata[key] for key in kept} == kept
        assert_array_equal(file.imagej_metadata["LUTs"], LUTS)
        assert file.pages[0].resolution == pytest.approx((1 / 0.65, 1 / 0.65))
        assert "compress" in options or file.series[0].dataoffset, "ImageJ needs the planes without gaps"
    facts = info(vastpix, "b.tif")
    assert [facts[key] for key in ("axes", "shape", "spacing", "channel_names")] == [
        "tzcyx",
        [*a.shape],
        SPACING,
        NAMES,
    ]
    assert "z 0.5" in vastpix("info b.tif").stdout


@pytest.mark.parametrize("axes", ["TZCYX", "TCZYX", "ZTCYX", "CZTYX"])
@pytest.mark.parametrize(
    ("stored", "options"), [({}, ""), ({"compression": "zlib", "tile": (16, 16)}, "--compress lzw")]
)
def test_an_ome_tiff_stays_one(vastpix, a, axes, stored, options):
    a = a.transpose(["TZCYX".index(name) for name in axes])
    write_ome(vastpix.folder / "a.tif", a, axes, **stored)
    assert vastpix(f"run a.tif b.tif gaussian sigma=1 threshold --memory 2M {options}").stderr == ""
    with tifffile.TiffFile(vastpix.folder / "b.tif") as file:
        assert file.series[0].axes == axes
        assert_array_equal(file.asarray(), vp.Pipeline("gaussian sigma=1 threshold")(a, axes=axes.lower()), strict=True)
    pixels = valid_ome(vastpix.folder / "b.tif").images[0].pixels
    assert (pixels.physical_size_x, pixels.physical_size_z, pixels.time_increment) == (0.65, 0.5, 30)
    assert [channel.name for channel in pixels.channels] == NAMES


def test_a_hyperstack_is_translated_to_ome(vastpix, a):
    write_hyperstack(vastpix.folder / "a.tif", a)
    vastpix("run a.tif b.ome.tif")
    pixels = valid_ome(vastpix.folder / "b.ome.tif").images[0].pixels
    assert (pixels.physical_size_z, pixels.physical_size_z_unit.value) == (0.5, "\u00b5m")
    assert [channel.color.as_rgb_tuple() for channel in pixels.channels] == [(0, 0, 255), (0, 255, 0)]
    assert_array_equal(tifffile.imread(vastpix.folder / "b.ome.tif"), a)
    assert "the spacing, the channels' names" in vastpix("run a.tif b.npy").stderr


def test_the_series_of_a_file_are_filtered_alone(vastpix, a, rng):
    rgb = rng.integers(0, 256, (3, 20, 21, 3), "u1")
    with tifffile.TiffWriter(vastpix.folder / "a.ome.tif") as file:
        file.write(a, metadata={"axes": "TZCYX", "Name": "first"})
        file.write(rgb, photometric="rgb", metadata={"axes": "ZYXS", "Name": "second"})
    vastpix("run a.ome.tif b.tif median")
    expected = [vp.median(a, axes="tzcyx"), vp.median(rgb, axes="zyxc")]
    for index, each in enumerate(expected):
        assert_array_equal(tifffile.imread(vastpix.folder / "b.tif", series=index), each)
        assert_array_equal(vastpix.read("a.ome.tif", f"median --series {index + 1}"), each)
    assert [image.name for image in valid_ome(vastpix.folder / "b.tif").images] == ["first", "second"]
    assert info(vastpix, "b.tif")["series"] == 2
    assert "--series" in vastpix("run a.ome.tif b.npy", 2).stderr
    assert "no series 3" in vastpix("run a.ome.tif b.npy --series 3", 2).stderr
    assert "its other series" in vastpix("run a.ome.tif a.ome.tif --series 1", 2).stderr
    with pytest.raises(ValueError, match="series="):
        vp.read(vastpix.folder / "b.tif")


def ome_xml(inside, sizes='SizeZ="5" SizeC="1" SizeT="1"', uuid="0"):
    return (
        f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{uuid}">'
        f'<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" SizeX="30" SizeY="24" {sizes}>'
        f"{inside}</Pixels></Image></OME>"
    )


def write_pages(path, pages, description):
    tifffile.imwrite(path, pages, description=description, metadata=None, photometric="minisblack")


def write_set(folder, volume, companion=False):
    """A file for each plane."""
    folder.mkdir()
    where = '<TiffData FirstZ="{0}" IFD="0"><UUID FileName="z{0}.ome.tif">urn:uuid:{0}</UUID></TiffData>'
    planes = "".join(where.format(z) for z in (3, 1, 0, 2, 4))
    for z, plane in enumerate(volume):
        pointer = f'<OME UUID="urn:uuid:{z}"><BinaryOnly MetadataFile="all.companion.ome" UUID="urn:uuid:9"/></OME>'
        write_pages(folder / f"z{z}.ome.tif", plane, pointer if companion else ome_xml(planes, uuid=z))
    if companion:
        (folder / "all.companion.ome").write_text(ome_xml(planes, uuid=9))


@pytest.mark.parametrize("companion", [False, True])
def test_a_set_of_files_is_one_volume(vastpix, a, companion):
    volume = a[0, :, 0]
    write_set(vastpix.folder / "set", volume, companion)
    assert_array_equal(vastpix.read("set/z2.ome.tif", "median"), vp.median(volume, axes="zyx"))
    vastpix("run set/z2.ome.tif whole.tif")
    vastpix("compare whole.tif set/z0.ome.tif")
    for target in ("z2", "z4"):
        assert "set of files" in vastpix(f"run set/z2.ome.tif set/{target}.ome.tif median", 2).stderr
    (vastpix.folder / "set/z4.ome.tif").unlink()
    assert "z4.ome.tif" in vastpix("run set/z2.ome.tif b.tif", 1).stderr
    assert_array_equal(vastpix.read("set/z2.ome.tif", "--page 1"), volume[2])


def test_a_folder_gives_one_result_for_a_set(vastpix, a):
    write_set(vastpix.folder / "set", a[0, :, 0])
    assert "holds its whole set" in vastpix("run set out").stderr
    assert [path.name for path in (vastpix.folder / "out").iterdir()] == ["z0.ome.tif"]
    assert_array_equal(tifffile.imread(vastpix.folder / "out/z0.ome.tif"), a[0, :, 0])


def test_a_renamed_file_is_read_from_itself(vastpix, a):
    planes = '<TiffData PlaneCount="5"><UUID FileName="old.tif">urn:uuid:7</UUID></TiffData>'
    write_pages(vastpix.folder / "a.tif", a[0, :, 0], ome_xml(planes))
    assert_array_equal(vp.load(vastpix.folder / "a.tif").transpose("z", "y", "x"), a[0, :, 0])


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        (ome_xml("<TiffData/>", 'SizeZ="7"'), "more planes"),
        (ome_xml("<TiffData/>", 'SizeZ="2"'), "fewer planes"),
        (ome_xml("<TiffData/>", 'SizeZ="4e9" SizeT="4e9" SizeC="4e9"'), "in no file"),
        (ome_xml('<TiffData PlaneCount="4"/>'), "in no file"),
        (ome_xml('<TiffData/><TiffData FirstZ="4"><UUID FileName="../b.tif"/></TiffData>'), "outside its folder"),
        (ome_xml("<a>" * 70 + "</a>" * 70), "nested"),
        (ome_xml("")[:-9], "unclosed"),
        ('<!DOCTYPE OME [<!ENTITY a "b">]><OME/>', "DOCTYPE"),
        ("ImageJ=1.5\nimages=12\nchannels=2\nslices=6\n", "do not add up"),
        ('{"shape": [9, 24, 30], "axes": "ZYX"}', "more pages"),
    ],
)
def test_a_description_that_does_not_fit_is_named_and_can_be_overruled(vastpix, a, description, cause):
    write_pages(vastpix.folder / "a.tif", a[0, :, 0], description)
    message = vastpix.capped("run a.tif b.tif median --threads 1", 1).stderr
    assert cause in message
    assert "--axes" in message
    assert_array_equal(vastpix.read("a.tif", "median --axes zyx"), vp.median(a[0, :, 0], axes="zyx"))


def test_one_plane_with_its_stacks_description_is_an_image(vastpix, a):
    write_pages(vastpix.folder / "a.tif", a[0, 0, 0], ome_xml("<TiffData/>"))
    assert "ignored" in vastpix("run a.tif b.npy").stderr
    assert_array_equal(np.load(vastpix.folder / "b.npy"), a[0, 0, 0])


def write_metamorph(path, volume, distance):
    """One directory, whose second private tag counts the planes but points to six words for each."""
    count, height, width = volume.shape
    planes = b"".join(struct.pack("<6I", distance, 10, 2460000, 2000 * i, 0, 0) for i in range(count))
    at = 8 + volume.nbytes
    settings = struct.pack("<8I", 3, 1, 4, at + 32, 5, at + 32, 6, at + 40) + struct.pack("<3I4s", 13, 100, 3, b"\xb5m")
    tags = [(256, 4, 1, width), (257, 4, 1, height), (258, 3, 1, 16), (262, 3, 1, 1), (273, 4, 1, 8)]
    tags += [(278, 4, 1, height), (279, 4, 1, volume[0].nbytes), (33628, 4, 4, at), (33629, 5, count, at + 48)]
    directory = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *tag) for tag in tags) + bytes(4)
    body = volume.tobytes() + settings + planes
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory)


@pytest.mark.parametrize(("distance", "axes", "spacing"), [(4, "zyx", {"z": 0.4}), (0, "tyx", {"t": 2})])
def test_a_metamorph_stack_keeps_its_calibration(vastpix, a, distance, axes, spacing):
    write_metamorph(vastpix.folder / "a.stk", a[0, :, 0], distance)
    vastpix("run a.stk b.tif median")
    assert_array_equal(tifffile.imread(vastpix.folder / "b.tif"), vp.median(a[0, :, 0], axes=axes))
    for name in ("a.stk", "b.tif"):
        facts = info(vastpix, name)
        assert (facts["axes"], facts["spacing"]) == (axes, spacing | {"y": 0.13, "x": 0.13})


@pytest.mark.parametrize("layout", [{}, {"imagej": True, "metadata": {"axes": "ZYX"}}, {"metadata": None}])
def test_pages_that_are_only_numbered_are_a_batch(vastpix, a, layout):
    pages = a[0, :, 0]
    tifffile.imwrite(vastpix.folder / "a.tif", pages, **layout)
    assert info(vastpix, "a.tif")["axes"] == "nyx"
    assert_array_equal(vp.read(vastpix.folder / "a.tif"), pages)
    assert_array_equal(vastpix.read("a.tif", "median threshold"), [vp.threshold(vp.median(page)) for page in pages])
    vastpix("run a.tif b.tif threshold over=all")
    assert_array_equal(tifffile.imread(vastpix.folder / "b.tif"), vp.threshold(pages, axes="zyx"))
    vastpix("run a.tif b.tif median --axes zyx")
    assert_array_equal(tifffile.imread(vastpix.folder / "b.tif"), vp.median(pages, axes="zyx"))
    assert info(vastpix, "b.tif")["axes"] == "zyx"
    assert_array_equal(vastpix.read("b.tif", "dilate --planes"), vp.dilate(vp.median(pages, axes="zyx"), axes="nyx"))
    assert "one plane" in vastpix("run a.tif b.png", 2).stderr


def test_a_calibrated_stack_has_one_level(vastpix, rng):
    a = rng.integers(0, 10, (7, 30, 40), "u1")
    a[2:5, 5:20] += 100
    tifffile.imwrite(vastpix.folder / "a.tif", a, imagej=True, metadata={"axes": "ZYX", "spacing": 2, "unit": "um"})
    assert_array_equal(vastpix.read("a.tif", "threshold") > 0, a >= 100)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("shape", "layout", "axes"),
    [
        ((5, 6, 7), {"metadata": {"axes": "ZYX"}}, "zyx"),
        ((5, 6, 3), {"metadata": {"axes": "ZYX"}, "photometric": "rgb"}, "zyx"),
        ((6, 7, 5), {"metadata": {"axes": "YXZ"}}, "yxz"),
        ((2, 5, 6, 7), {"metadata": {"axes": "EZYX"}, "truncate": True}, "ezyx"),
        ((2, 5, 6, 7), {}, "nmyx"),
        ((5, 6, 7, 3), {"metadata": {"axes": "ZYXS"}, "photometric": "rgb"}, "zyxc"),
    ],
)
def test_tifffiles_description_names_the_axes(vastpix, rng, shape, layout, axes):
    a = rng.integers(0, 256, shape, "u1")
    tifffile.imwrite(vastpix.folder / "a.tif", a, **layout)
    assert_array_equal(vp.read(vastpix.folder / "a.tif"), a)
    assert_array_equal(vastpix.read("a.tif", "median"), vp.median(a, axes=axes))
    vastpix("run a.tif b.tif median")
    written = vp.load(vastpix.folder / "b.tif")
    assert_array_equal(written.transpose(*axes), vp.median(a, axes=axes))
    assert_array_equal(tifffile.imread(vastpix.folder / "b.tif"), written)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("axes", ["tzcyx", "czyxt", "xynzc", "ntzyx"])
def test_npy_has_any_axes_in_any_order(vastpix, a, order, axes):
    a = np.asarray(a, order=order)
    expected = vp.Pipeline("median normalize")(a, axes=axes)
    assert_array_equal(vastpix.filter(a, f"median normalize --axes {axes} --memory 300K"), expected, strict=True)
    assert_array_equal(vp.read(vastpix.folder / "input.npy"), a)
    vastpix(f"run input.npy b.tif median normalize --axes {axes}")
    assert_array_equal(vp.load(vastpix.folder / "b.tif").transpose(*axes), expected)


def test_npy_without_names_is_refused_unless_the_call_settles_it(vastpix, a):
    volume = a[0, :, 0]
    assert_array_equal(vastpix.filter(volume, "median size=3x3x3"), vp.median(volume, axes="zyx"))
    assert_array_equal(vastpix.filter(volume, "subtract other=-1"), volume + 1)
    for line in ("b.npy median", "b.tif subtract other=1", "b.npy threshold"):
        assert "ambiguous" in vastpix(f"run input.npy {line}", 2).stderr
    facts = info(vastpix, "input.npy")
    assert (facts["axes"], facts["shape"]) == (None, [5, 24, 30])
    assert "at [0, 0, 0]" in vastpix("compare input.npy result.npy", 1).stdout
    np.save(vastpix.folder / "other.npy", volume.reshape(24, 5, 30))
    assert "shapes differ" in vastpix("compare input.npy other.npy", 1).stdout


def test_a_second_file_is_matched_by_its_axes(vastpix, a):
    write_hyperstack(vastpix.folder / "a.tif", a)
    write_ome(vastpix.folder / "turned.tif", a.transpose(2, 1, 0, 3, 4) // 2, "CZTYX", compression="zlib")
    write_pages(vastpix.folder / "pages.tif", a.reshape(-1, 24, 30) // 2, None)
    np.save(vastpix.folder / "whole.npy", a // 2)
    for name in ("turned.tif", "pages.tif", "whole.npy"):
        assert_array_equal(vastpix.read("a.tif", f"subtract other={name}"), a - a // 2)
    write_ome(vastpix.folder / "dark.tif", a[0, 0] // 2, "CYX", compression="zlib")
    assert_array_equal(vastpix.read("a.tif", "subtract other=dark.tif --memory 100K"), a.astype(int) - a[0, 0] // 2)
    write_pages(vastpix.folder / "few.tif", a[0, :, 0], None)
    assert "as many pages" in vastpix("run a.tif b.tif subtract other=few.tif", 2).stderr


def test_a_table_has_a_column_for_each_batch_axis(vastpix, a):
    write_hyperstack(vastpix.folder / "a.tif", a)
    vastpix("run a.tif b.csv stats --planes")
    table = np.genfromtxt(vastpix.folder / "b.csv", delimiter=",", names=True)
    assert_array_equal([table["t"], table["z"]], np.indices(a.shape[:3]).reshape(3, -1)[:2])
    assert_array_equal(table["max"], a.max((3, 4)).ravel())
    assert_array_equal(vastpix.read("a.tif", "histogram bins=8"), vp.histogram(a, bins=8, axes="tzcyx"))


@pytest.mark.parametrize("write", [write_hyperstack, write_ome])
@pytest.mark.parametrize("chunks", [None, {"z": 2, "x": 11}])
def test_load_and_write_lose_nothing_that_a_file_job_keeps(tmp_path, a, write, chunks):
    write(tmp_path / "a.tif", a, compression="zlib")
    loaded = vp.load(tmp_path / "a.tif", chunks=chunks)
    assert (loaded.dims, list(loaded.c), loaded.z[1], bool(loaded.chunks)) == (tuple("tzcyx"), NAMES, 0.5, bool(chunks))
    assert_array_equal(loaded, a)
    vp.write(tmp_path / "by_array.tif", vp.median(loaded))
    vp.Pipeline("median").run_file(tmp_path / "a.tif", tmp_path / "by_file.tif")
    xr.testing.assert_identical(vp.load(tmp_path / "by_array.tif"), vp.load(tmp_path / "by_file.tif"))
    assert (tmp_path / "by_array.tif").read_bytes() == (tmp_path / "by_file.tif").read_bytes()


def test_a_stack_may_replace_itself_unless_that_loses_notes(vastpix, a):
    write_hyperstack(vastpix.folder / "a.tif", a)
    vastpix("run a.tif a.tif median")
    assert_array_equal(tifffile.imread(vastpix.folder / "a.tif"), vp.median(a, axes="tzcyx"))
    assert "its other pages" in vastpix("run a.tif a.tif --page 2", 2).stderr
    write_hyperstack(vastpix.folder / "a.tif", a, {"Info": "laser at 5%"})
    assert "ImageJ's notes" in vastpix("run a.tif a.tif median", 2).stderr
    assert "ImageJ's notes" in vastpix("run a.tif b.tif median --preview p.png").stderr


def test_public_stacks_keep_their_axes(vastpix, shared):
    for name in ("cases/hyperstack.tif", "cases/three-planes.stk", "files/microscopy/multi-channel-z-series.ome.tif"):
        vastpix(f"run {shared / name} b.tif median")
        before, after = info(vastpix, shared / name), info(vastpix, "b.tif")
        assert all(before.get(key) == after.get(key) for key in ("axes", "shape", "spacing", "units"))
        expected = vp.median(tifffile.imread(shared / name), axes=before["axes"])
        assert_array_equal(tifffile.imread(vastpix.folder / "b.tif"), expected)


@pytest.mark.parametrize("options", ["", "--axes zyx"])
def test_compressed_pages_share_their_predictor(vastpix, rng, options):
    """tifffile takes the first page's for the whole series."""
    a = rng.poisson(5, (6, 128, 128)).astype("u2")
    a[2:4] += np.arange(128, dtype="u2") * 37
    write_pages(vastpix.folder / "a.tif", a, None)
    vastpix(f"run a.tif b.tif --compress deflate {options}")
    assert_array_equal(tifffile.imread(vastpix.folder / "b.tif"), a)


@pytest.mark.parametrize(
    ("shape", "axes", "is_named"),
    [((3, 20, 30), "zyx", True), ((5, 4, 20, 30), "zcyx", True), ((4, 20, 30), "zyx", False)],
)
def test_a_short_axis_that_was_saved_as_rgb_planes_keeps_its_place(vastpix, rng, shape, axes, is_named):
    a, path = rng.integers(0, 4000, shape, "u2"), vastpix.folder / "a.tif"
    tifffile.imwrite(
        path, a, photometric="rgb", planarconfig="separate", metadata={"axes": axes.upper()} if is_named else {}
    )
    for given in [axes, None][: 1 + is_named]:
        assert_array_equal(vp.load(path, axes=given), a)
        vp.Pipeline("median").run_file(path, vastpix.folder / "b.tif", axes=given)
        assert_array_equal(tifffile.imread(vastpix.folder / "b.tif"), vp.median(a, axes=axes))


def test_fewer_axes_than_are_declared_keep_the_spacing_of_a_plane(vastpix, a):
    write_ome(vastpix.folder / "a.tif", a)
    assert "axes that the input declares" in vastpix("run a.tif b.tif --axes zyx").stderr
    facts = info(vastpix, "b.tif")
    assert (facts["shape"], facts["spacing"]) == ([20, 24, 30], {"y": 0.65, "x": 0.65})
    vastpix("run a.tif a.tif --axes zyx", 2)


@pytest.mark.parametrize("text", ["t,v,\n0,1,\n1,2,\n", "t,v\n[s],[V]\n0,1\n1,2\n", "# t v\n0 1\n1 2\n"])
def test_any_header_names_the_chosen_column(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    loaded = vp.load(tmp_path / "a.csv", column=2)
    assert (loaded.c, list(loaded)) == ("v", [1, 2])


def test_a_header_names_the_channels(tmp_path):
    (tmp_path / "a.csv").write_text('left,"a, b"\n1.5,2\n3,4.5\n')
    loaded = vp.load(tmp_path / "a.csv", column="all")
    assert list(loaded.c) == ["left", "a, b"]
    for labelled in (loaded, loaded.to_pandas()):
        vp.write(tmp_path / "b.csv", labelled)
        assert (tmp_path / "b.csv").read_text() == (tmp_path / "a.csv").read_text()


def test_write_says_what_it_leaves_out(tmp_path, a):
    write_hyperstack(tmp_path / "a.tif", a, {"Info": "laser at 5%"})
    with pytest.warns(UserWarning, match="ImageJ's notes"):
        vp.write(tmp_path / "b.tif", vp.load(tmp_path / "a.tif"))
    with pytest.warns(UserWarning, match="no even spacing"):
        vp.write(tmp_path / "b.tif", xr.DataArray(a[0, :3, 0], {"z": [0, 1, 5.0]}, tuple("zyx")))


def test_a_batch_of_signals_is_a_tiff_that_others_read(tmp_path, a):
    vp.write(tmp_path / "a.tif", a[0, 0, 0], axes="tx")
    assert_array_equal(vp.load(tmp_path / "a.tif").transpose("t", "x"), a[0, 0, 0])
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert (file.series[0].axes, file.series[0].shape) == ("TYX", (24, 1, 30))


def test_a_lazy_set_notices_a_change_to_any_of_its_files(tmp_path, a):
    write_set(tmp_path / "set", a[0, :, 0])
    lazy = vp.load(tmp_path / "set/z0.ome.tif", chunks=9)
    write_pages(tmp_path / "set/z3.ome.tif", a[1, 0, 0], None)
    with pytest.raises(vp.Error, match="changed"):
        lazy.compute()


def test_a_description_that_is_not_used_is_not_replaced(vastpix, a):
    path = vastpix.folder / "a.tif"
    for write, options in (
        (lambda: write_pages(path, a[0, 0, 0], ome_xml("<TiffData/>")), ""),
        (lambda: write_pages(path, a[0, :, 0], ome_xml("<TiffData/>", 'SizeZ="7"')), "--axes zyx"),
        (lambda: tifffile.imwrite(path, a[0, 0, 0], imagej=True, metadata={"Info": "laser at 5%"}), ""),
    ):
        write()
        before = path.read_bytes()
        assert "would destroy" in vastpix(f"run a.tif a.tif median {options}", 2).stderr
        assert path.read_bytes() == before


def test_a_set_that_starts_in_a_subfolder_gets_a_result(vastpix, a):
    (vastpix.folder / "set/sub").mkdir(parents=True)
    planes = '<TiffData PlaneCount="4"><UUID FileName="sub/first.tif"/></TiffData><TiffData FirstZ="4" IFD="0"/>'
    write_pages(vastpix.folder / "set/sub/first.tif", a[0, :4, 0], None)
    write_pages(vastpix.folder / "set/last.tif", a[0, 4, 0], ome_xml(planes))
    vastpix("run set out")
    assert_array_equal(tifffile.imread(vastpix.folder / "out/last.tif"), a[0, :, 0])
