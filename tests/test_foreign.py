"""Formats that OpenSlide and GDAL read."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import openslide
import pytest
import rasterio
import rasterio.shutil
import scipy.io
import tifffile
import vastpix as vp
from conftest import BUILD
from rio_cogeo import cog_validate

PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500, 0, -10, 900)}
WHEELS_GDAL = str(next(Path(rasterio.__file__).parent.parent.glob("rasterio.libs/libgdal-*")))


@pytest.fixture(params=["found", "rasterio's"])
def gdal(request, monkeypatch):
    """The one that the command finds is the system's, if that has one."""
    if request.param != "found":
        monkeypatch.setenv("VASTPIX_GDAL", WHEELS_GDAL)


def write(path, samples, driver, **options):
    count, height, width = samples.shape
    with rasterio.MemoryFile() as memory:
        with memory.open(
            "GTiff", width, height, count, dtype=samples.dtype, nodata=options.pop("nodata", None), **PLACE
        ) as file:
            file.write(samples)
        rasterio.shutil.copy(memory.name, path, driver, **options)


def write_slide(path, samples):
    options = {"tile": (256, 256), "compression": 33005, "metadata": None, "photometric": "rgb"}
    with tifffile.TiffWriter(path) as file:
        for step in (1, 4):
            file.write(samples[::step, ::step], description="Aperio Image Library\n|MPP = 0.25", **options)


@pytest.mark.parametrize(
    ("name", "driver", "dtype", "bands", "options"),
    [
        ("a.jp2", "JP2OpenJPEG", "u2", 1, {"reversible": True, "quality": 100, "blockxsize": 256, "blockysize": 256}),
        ("a.dat", "ENVI", "f4", 5, {"interleave": "BIL", "nodata": 7}),
        ("a", "ENVI", "u4", 1, {}),
        ("a.bil", "EHdr", "i2", 2, {}),
        ("a.nc", "netCDF", "i2", 1, {"nodata": 7}),
        ("a.asc", "AAIGrid", "i4", 1, {"nodata": 7}),
    ],
)
def test_gdal_gives_samples_and_meaning(vastpix, rng, gdal, name, driver, dtype, bands, options):
    samples = rng.integers(0, 999, (bands, 600, 700)).astype(dtype)
    write(vastpix.folder / name, samples, driver, **options)
    assert vastpix(f"run {name} b.tif --pyramid --threads 3").stdout == ""
    assert cog_validate(vastpix.folder / "b.tif")[0]
    with rasterio.open(vastpix.folder / "b.tif") as file:
        assert np.array_equal(file.read(), samples)
        assert (file.crs, file.transform) == (PLACE["crs"], PLACE["transform"])
        assert file.nodata == options.get("nodata")


def test_a_level_of_jpeg_2000_has_its_place(vastpix, rng, gdal):
    write(vastpix.folder / "a.jp2", rng.integers(0, 999, (1, 600, 700), "u2"), "JP2OpenJPEG", resolutions=3)
    vastpix("run a.jp2 b.tif --level 1")
    with (
        rasterio.open(vastpix.folder / "a.jp2", overview_level=0) as level,
        rasterio.open(vastpix.folder / "b.tif") as file,
    ):
        assert np.array_equal(file.read(), level.read())
        assert file.transform == level.transform


def test_a_variable_of_netcdf_is_named_by_the_path(vastpix, rng, gdal):
    samples = rng.random((4, 20, 30)).astype("f4")
    with scipy.io.netcdf_file(vastpix.folder / "a.nc", "w") as file:
        for name, values in {"time": np.arange(4.0), "lat": 50.0 - np.arange(20), "lon": np.arange(30.0)}.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "d", (name,))[:] = values
        for name in ("heat", "rain"):
            file.createVariable(name, "f", ("time", "lat", "lon"))[:] = samples
    assert "heat, rain" in vastpix("info a.nc", 2).stderr
    assert json.loads(vastpix("info a.nc/rain --json").stdout)["axes"] == "tyx"
    assert np.array_equal(vastpix.read("a.nc/rain", "median"), vp.median(samples, axes="tyx"))
    vastpix("info a.nc/snow", 2)


@pytest.mark.parametrize(
    ("name", "driver"), [("a.jp2", "JP2OpenJPEG"), ("a.dat", "ENVI"), ("a.nc", "netCDF"), ("a.bil", "EHdr")]
)
def test_a_file_that_is_cut_short_fails(vastpix, rng, gdal, name, driver):
    write(vastpix.folder / name, rng.integers(0, 999, (1, 300, 300), "i2"), driver)
    os.truncate(vastpix.folder / name, (vastpix.folder / name).stat().st_size * 4 // 5)
    done = vastpix(f"run {name} b.tif", 1)
    assert "damaged or cut short" in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_a_header_is_no_input_of_a_folder(vastpix, rng):
    (vastpix.folder / "in").mkdir()
    write(vastpix.folder / "in/a.dat", rng.integers(0, 99, (1, 9, 9), "u1"), "ENVI")
    vastpix("run in out median --format tif")
    assert [each.name for each in (vastpix.folder / "out").iterdir()] == ["a.tif"]


def test_gdal_opens_nothing_that_a_file_names(vastpix, rng, gdal):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"/vsicurl/http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        source = f"<SimpleSource><SourceFilename>{address}</SourceFilename></SimpleSource>"
        band = f'<VRTRasterBand dataType="Byte">{source}</VRTRasterBand>'
        virtual = f'<VRTDataset rasterXSize="9" rasterYSize="9">{band}</VRTDataset>'
        write(vastpix.folder / "a.jp2", rng.integers(0, 99, (1, 18, 18), "u1"), "JP2OpenJPEG")
        for name in ("a.jp2.ovr", "b.hgt"):
            (vastpix.folder / name).write_text(virtual)
        overviews = f'<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{address}</MDI></Metadata>'
        (vastpix.folder / "a.jp2.aux.xml").write_text(f"<PAMDataset>{overviews}</PAMDataset>")
        vastpix("run a.jp2 c.tif", timeout=20)
        (vastpix.folder / "a.jp2.ovr").unlink()
        vastpix("run a.jp2 c.tif --level 1", 2, timeout=20)
        for name in ("b.hgt", address):
            vastpix(f"run {name} c.tif", 1, timeout=20)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_gdal_works_beside_rasterio_in_one_process(tmp_path, rng):
    samples = rng.integers(0, 999, (1, 60, 70), "u2")
    write(tmp_path / "a.jp2", samples, "JP2OpenJPEG", reversible=True, quality=100)
    uses = ["vastpix.load('a.jp2').attrs['geotiff']['coordinate_system']", "__import__('rasterio').open('a.jp2').crs"]
    for order in (uses, uses[::-1]):
        code = f"import vastpix; print({', '.join(order)})"
        environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, check=True
        )
        assert done.stdout.split() == [b"EPSG:32633"] * 2


def test_a_slide_in_jpeg_2000_is_read_with_its_levels_and_microns(vastpix, rng):
    write_slide(vastpix.folder / "a.svs", vp.gaussian(rng.integers(0, 255, (1100, 1300, 3), "u1"), sigma=1))
    with openslide.OpenSlide(vastpix.folder / "a.svs") as slide:
        for level, size in enumerate(slide.level_dimensions):
            expected = np.array(slide.read_region((0, 0), level, size))[..., :3]
            assert np.array_equal(vastpix.read("a.svs", f"--level {level}"), expected)
    vastpix("run a.svs b.tif --level 1")
    with openslide.OpenSlide(vastpix.folder / "b.tif") as slide:
        assert (slide.level_count, float(slide.properties["openslide.mpp-x"])) == (2, pytest.approx(1))
    os.truncate(vastpix.folder / "a.svs", (vastpix.folder / "a.svs").stat().st_size // 2)
    vastpix("run a.svs c.tif", 1)


def test_without_them_the_message_names_the_package(vastpix, rng):
    write_slide(vastpix.folder / "a.svs", rng.integers(0, 255, (64, 64, 3), "u1"))
    write(vastpix.folder / "a.jp2", rng.integers(0, 99, (1, 18, 18), "u1"), "JP2OpenJPEG")
    assert [line.count("unavailable") for line in vastpix("devices").stdout.splitlines()[-2:]] == [0, 0]
    without = os.environ | {"VASTPIX_GDAL": "none", "VASTPIX_OPENSLIDE": "none"}
    assert "openslide-bin" in vastpix("info a.svs", 1, env=without).stderr
    assert "rasterio" in vastpix("info a.jp2", 1, env=without).stderr
    assert "GDAL: unavailable" in vastpix("devices", env=without).stdout


def test_netcdf_keeps_time_and_z_apart(vastpix, rng, gdal):
    samples = rng.random((2, 3, 4, 5), "f4")
    with scipy.io.netcdf_file(vastpix.folder / "a.nc", "w") as file:
        for name, length in zip(("time", "z", "y", "x"), samples.shape, strict=True):
            file.createDimension(name, length)
            file.createVariable(name, "f8", (name,))[:] = np.arange(length, 0.0, -1)
        file.createVariable("v", "f4", ("time", "z", "y", "x"))[:] = samples
    assert "axes: tzyx" in vastpix("info a.nc/v").stdout
    vastpix("run a.nc/v b.npy")
    assert np.array_equal(np.sort(np.load(vastpix.folder / "b.npy"), axis=2), np.sort(samples, axis=2))
    assert "no variable" in vastpix("info a.nc/w", 2).stderr
