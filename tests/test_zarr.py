"""Plain Zarr arrays, against zarr-python and xarray."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numcodecs
import numpy as np
import pytest
import rasterio
import tifffile
import vastpix as vp
import xarray
import zarr
from stores import contents, edit, store, stored
from zarr import codecs

TYPES = ["u1", "u2", "i2", "i4", "f4", "f8", "i1", "u4", "i8", "f2", "?"]
pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_layout(rng, shape, dtype):
    chunks = tuple(int(rng.integers(max(side // 4, 1), side + 3)) for side in shape)
    options = {"chunks": chunks, "fill_value": dtype.type(rng.integers(2))}
    if rng.random() < 0.4:
        compressors = [None, numcodecs.GZip(), numcodecs.Zlib(), numcodecs.Zstd(), numcodecs.Blosc("lz4", shuffle=2)]
        return options | {
            "zarr_format": 2,
            "order": pick(rng, "CF"),
            "compressors": pick(rng, compressors),
            "chunk_key_encoding": {"name": "v2", "separator": pick(rng, "./")},
        }
    compressors = [codecs.GzipCodec(), codecs.ZstdCodec(checksum=True), codecs.BloscCodec(), codecs.Crc32cCodec()]
    options["compressors"] = [pick(rng, compressors) for _ in range(rng.integers(4))]
    options["serializer"] = codecs.BytesCodec(endian=pick(rng, ["little", "big"]))
    options["filters"] = [codecs.TransposeCodec(order=rng.permutation(len(shape)).tolist())][: rng.integers(2)]
    options["chunk_key_encoding"] = {"name": pick(rng, ["default", "v2"]), "separator": pick(rng, "./")}
    if rng.random() < 0.5:
        sides = tuple(int(side * rng.integers(1, 4)) for side in chunks)
        options["shards"] = {"shape": sides, "index_location": pick(rng, ["start", "end"])}
    return options


@pytest.mark.parametrize("seed", range(60))
def test_random_arrays_go_both_ways(vastpix, seed):
    rng = np.random.default_rng(seed)
    rank = int(rng.integers(1, 6))
    shape = tuple(int(side) for side in rng.integers(1, [0, 900, 70, 24, 10, 6][rank], rank))
    dtype = np.dtype(pick(rng, TYPES))
    options = random_layout(rng, shape, dtype)
    samples = (rng.random(shape) * 200 - 100 * (dtype.kind in "if")).astype(dtype)
    samples[: shape[0] // 2] = options["fill_value"]
    if "order" in options and rng.random() < 0.5:
        samples = samples.astype(dtype.newbyteorder(">"))
    given = store(vastpix.folder / "a.zarr", samples, **options)
    assert np.array_equal(vp.read(vastpix.folder / "a.zarr"), samples)

    more = f"--zarr {pick(rng, '233')} --compress {pick(rng, ['none', 'gzip', 'zstd', 'blosc'])}"
    assert vastpix(f"run a.zarr b.zarr {more} --memory {pick(rng, ['200K', '64M'])}").stderr == ""
    result = stored(vastpix.folder / "b.zarr")
    assert np.array_equal(result[...], samples)
    assert result.chunks == given.chunks
    assert result.shards == (given.shards if "--zarr 3" in more else None)
    vastpix("compare a.zarr b.zarr")


def test_a_transpose_may_come_before_the_shards(tmp_path, rng):
    samples = rng.integers(0, 999, (13, 20, 9), "u2")
    shards = codecs.ShardingCodec(
        chunk_shape=(2, 4, 2), codecs=[codecs.TransposeCodec(order=(1, 0, 2)), codecs.BytesCodec()]
    )
    store(
        tmp_path / "a.zarr",
        samples,
        chunks=(8, 8, 8),
        filters=[codecs.TransposeCodec(order=(2, 0, 1))],
        serializer=shards,
        compressors=None,
    )
    assert np.array_equal(vp.read(tmp_path / "a.zarr"), samples)


def test_public_stores_read_as_zarr_python_reads_them(vastpix, shared):
    for path in sorted((shared / "files/zarr").glob("v*.zarr")):
        if "zfpy" in path.name:
            assert "codec 'numcodecs.zfpy'" in vastpix(f"info {path}", 1).stderr
        else:
            assert np.array_equal(vastpix.read(path), stored(path)[...])
    sharded = shared / "files/zarr/sharded.zarr"
    for path in (sharded, sharded / "group", sharded / "group/array"):
        assert np.array_equal(vastpix.read(path), stored(sharded / "group/array")[...])


@pytest.mark.parametrize(
    ("names", "chunks", "steps"),
    [
        ("zyx", (16, 32, 32), "gaussian sigma=2"),
        ("zyx", (1, 70, 90), "median size=3 threshold label"),
        ("xzy", (7, 70, 11), "box size=5 normalize"),
        ("cyx", (1, 33, 17), "sobel"),
        ("ytx", (16, 9, 64), "erode size=7"),
        ("zyx", (16, 32, 32), "crop x=5:61 z=3: resize scale=0.7"),
        ("zyx", (16, 32, 32), "project along=y"),
    ],
)
def test_chunks_threads_and_budget_change_no_byte(vastpix, rng, names, chunks, steps):
    samples = rng.integers(0, 4000, (45, 70, 90), "u2")
    store(vastpix.folder / "a.zarr", samples, names, chunks=chunks, shards=tuple(2 * side for side in chunks))
    vastpix(f"run a.zarr b.zarr {steps}")
    assert np.array_equal(stored(vastpix.folder / "b.zarr")[...], vp.Pipeline(steps)(samples, axes=names))
    for options in ("--threads 1 --memory 1500K", "--threads 5 --memory 3M"):
        vastpix(f"run a.zarr c.zarr {steps} {options}")
        assert contents(vastpix.folder / "c.zarr") == contents(vastpix.folder / "b.zarr")


def test_chunks_that_the_budget_cannot_hold_are_put_aside(vastpix, rng):
    samples = rng.integers(0, 4000, (70, 300, 500), "u2")
    tifffile.imwrite(vastpix.folder / "a.tif", samples, compression="zlib")
    vastpix("run a.tif b.zarr --axes zyx --memory 4M --chunks 64x64x32")
    assert stored(vastpix.folder / "b.zarr").chunks == (32, 64, 64)
    vastpix("run b.zarr c.tif --memory 4M --compress zstd box size=3")
    assert np.array_equal(tifffile.imread(vastpix.folder / "c.tif"), vp.box(samples, size=3, axes="zyx"))


def test_a_chunk_is_read_once_and_only_if_it_is_needed(vastpix, rng):
    store(vastpix.folder / "a.zarr", rng.integers(0, 4000, (64, 256, 256), "u2"), "zyx", chunks=(32, 64, 64))
    size = sum(each.stat().st_size for each in vastpix.folder.rglob("*") if each.is_file())

    def bytes_read(steps):
        before = int(Path("/proc/self/io").read_text().split()[1])
        vp.Pipeline(steps).run_file(vastpix.folder / "a.zarr", vastpix.folder / "b.zarr")
        return int(Path("/proc/self/io").read_text().split()[1]) - before

    assert 0.99 * size < bytes_read("gaussian sigma=2") < 1.05 * size
    assert bytes_read("crop x=70:120 y=:60 z=40:") < size / 30


@pytest.mark.parametrize("compressors", [None, codecs.ZstdCodec(), codecs.BloscCodec(), codecs.GzipCodec(level=1)])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_halos_come_from_the_starts_and_ends_of_chunks(vastpix, rng, compressors, order):
    samples = rng.integers(0, 4000, (100, 200, 230), "u2")
    filters = [codecs.TransposeCodec(order=order)]
    store(vastpix.folder / "a.zarr", samples, "zyx", chunks=(32, 32, 32), compressors=compressors, filters=filters)
    expected = vp.box(samples, size=5, axes="zyx")
    for memory in ("1M", "3M"):
        vastpix(f"run a.zarr b.zarr box size=5 --memory {memory} --threads 3")
        assert np.array_equal(vp.read(vastpix.folder / "b.zarr"), expected)


def test_a_huge_chunk_is_refused_with_the_budget_that_works(vastpix):
    zarr.create_array(str(vastpix.folder / "a.zarr"), shape=(40000, 40000), chunks=(40000, 40000), dtype="u2")
    assert "--memory" in vastpix.capped("run a.zarr b.csv stats", 2).stderr


def test_axes_without_names_stay_without(vastpix, rng):
    samples = rng.integers(0, 255, (9, 20, 30), "u1")
    vp.write(vastpix.folder / "a.zarr", samples, chunks=(4, 8, 16))
    vastpix("run a.zarr b.zarr cast type=u16")
    assert stored(vastpix.folder / "b.zarr").metadata.dimension_names is None
    assert "ambiguous" in vastpix("run b.zarr c.zarr median", 2).stderr
    assert "ambiguous" in vastpix("run b.zarr c.ome.zarr", 2).stderr
    vastpix("run b.zarr c.zarr median --axes zyx")
    assert stored(vastpix.folder / "c.zarr").metadata.dimension_names == ("z", "y", "x")
    assert np.array_equal(vp.read(vastpix.folder / "c.zarr", page=3), vp.median(samples, axes="zyx")[2])
    facts = json.loads(vastpix("info c.zarr/ --json").stdout)
    assert (facts["format"], facts["axes"], facts["chunks"]) == ("Zarr", "zyx", [4, 8, 16])


def test_an_empty_array_stays_empty(vastpix):
    store(vastpix.folder / "a.zarr", np.zeros((0, 5), "u1"), "yx", chunks=(2, 2))
    vastpix("run a.zarr b.zarr median")
    assert stored(vastpix.folder / "b.zarr").shape == (0, 5)


def test_the_fill_value_is_ordinary_and_the_attribute_is_not(vastpix):
    samples = np.full((8, 8), 7, "i2")
    samples[5, 5] = 107
    store(vastpix.folder / "a.zarr", samples, chunks=(4, 4), fill_value=7)
    store(vastpix.folder / "b.zarr", samples, chunks=(4, 4), attributes={"_FillValue": 7})
    assert vastpix.read("a.zarr", "erode")[5, 5] == 7
    vastpix("run b.zarr c.zarr erode")
    result = stored(vastpix.folder / "c.zarr")
    assert np.array_equal(result[...], samples)
    assert (result.attrs["nodata"], result.fill_value) == (7, 7)


@pytest.mark.parametrize("version", [2, 3])
def test_a_dataset_of_xarray_keeps_its_meaning(vastpix, rng, version):
    heat = rng.random((3, 20, 30)).astype("f4")
    heat[1, 4, 5] = np.nan
    coordinates = {"lat": 50 - np.arange(20) * 0.5, "lon": 10 + np.arange(30) * 0.5, "time": [1, 2, 3]}
    attributes = {"units": "K", "grid_mapping": "crs", "range": [float("nan"), 2**70]}
    data = xarray.Dataset({"heat": (("time", "lat", "lon"), heat, attributes)}, coordinates)
    data["crs"] = xarray.DataArray(0, attrs={"crs_wkt": rasterio.CRS.from_epsg(4326).to_wkt()})
    encoding = {"heat": {"_FillValue": -9.0}} if version == 3 else {}
    data.to_zarr(vastpix.folder / "a.zarr", zarr_format=version, encoding=encoding, consolidated=True)

    vastpix("run a.zarr map.tif crop t=1:2 project along=t")
    with rasterio.open(vastpix.folder / "map.tif") as result:
        assert (result.crs.to_epsg(), result.transform[:6], result.units) == (
            4326,
            (0.5, 0, 9.75, 0, -0.5, 50.25),
            ("K",),
        )
    vastpix("run a.zarr/heat a.zarr/smooth median")
    vastpix("run a.zarr/heat a.zarr/hot threshold level=0.5 --nodata none")
    after = xarray.open_zarr(vastpix.folder / "a.zarr", consolidated=True)
    assert after.smooth.dims == after.hot.dims == data.heat.dims
    assert np.array_equal(after.smooth, vp.median(heat, axes="tyx", nan="keep"), equal_nan=True)
    assert np.array_equal(after.hot, (heat > 0.5) * 255)
    assert repr(after.heat.attrs["range"]) == repr(attributes["range"])
    assert "heat, hot, smooth" in vastpix("info a.zarr", 2).stderr
    assert "Zarr" in vastpix(f"run a.zarr/heat a.zarr/other --zarr {5 - version}", 2).stderr


def test_packed_values_keep_their_scale(vastpix, rng):
    attributes = {"scale_factor": 0.01, "add_offset": 273.0}
    store(vastpix.folder / "a.zarr", rng.integers(0, 99, (9, 9), "i2"), "yx", attributes=attributes)
    vastpix("run a.zarr b.zarr median")
    vastpix("run a.zarr c.zarr sobel")
    assert attributes.items() <= dict(stored(vastpix.folder / "b.zarr").attrs).items()
    assert dict(stored(vastpix.folder / "c.zarr").attrs) == {}


def test_load_is_lazy_in_the_chunks_of_the_store(tmp_path, rng):
    samples = rng.random((9, 40, 50)).astype("f4")
    store(tmp_path / "a.zarr", samples, "zyx", chunks=(4, 16, 32), shards=(8, 16, 64))
    array = vp.load(tmp_path / "a.zarr", chunks={})
    assert array.data.chunksize == (4, 16, 32)
    assert np.array_equal(vp.load(tmp_path / "a.zarr", chunks=7), samples)
    vp.write(tmp_path / "b.zarr", array)
    result = stored(tmp_path / "b.zarr")
    assert (result.chunks, result.shards) == ((4, 16, 32), (8, 16, 64))
    assert np.array_equal(result[...], samples)


def test_an_operand_may_have_the_name_of_an_option(tmp_path):
    for name in ("a.npy", "b.npy"):
        np.save(tmp_path / name, np.ones((3, 3), "u1"))
    vp.Pipeline("subtract other=labels").run_file(tmp_path / "a.npy", tmp_path / "c.npy", labels=tmp_path / "b.npy")
    assert (np.load(tmp_path / "c.npy") == 0).all()


def test_a_folder_of_stores_is_a_folder_of_files(vastpix, rng):
    samples = rng.integers(0, 255, (2, 20, 30), "u1")
    store(vastpix.folder / "in/a.zarr", samples[0])
    tifffile.imwrite(vastpix.folder / "in/b.ome.tif", samples[1])
    assert vastpix("run in out median --format ome.zarr").stderr == ""
    for name, each in zip("ab", samples, strict=True):
        assert np.array_equal(stored(vastpix.folder / f"out/{name}.ome.zarr/0")[...], vp.median(each))
    assert "--format zarr" in vastpix("run in all.zarr median", 2).stderr


# ---- Damage ----


def flip_last(path):
    data = bytearray(path.read_bytes())
    data[-1] ^= 1
    path.write_bytes(data)


def link_to_nothing(path):
    path.unlink()
    path.symlink_to("nowhere")


def make_pipe(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize("compressors", [None, codecs.GzipCodec(), codecs.ZstdCodec(), codecs.BloscCodec()])
@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-3]),
        lambda path: path.write_bytes(b""),
        link_to_nothing,
        make_pipe,
    ],
)
def test_a_damaged_chunk_is_named(vastpix, rng, compressors, harm):
    store(vastpix.folder / "a.zarr", rng.integers(1, 9, (20, 20), "u2"), chunks=(10, 10), compressors=compressors)
    harm(vastpix.folder / "a.zarr/c/1/0")
    assert "a.zarr: chunk c/1/0: the file is damaged" in vastpix.capped("run a.zarr b.zarr", 1).stderr
    assert [each.name for each in vastpix.folder.iterdir()] == ["a.zarr"]


def test_checksums_are_checked(vastpix, rng):
    samples = rng.integers(1, 999, (20, 20), "u2")
    store(vastpix.folder / "a.zarr", samples, chunks=(10, 10), compressors=codecs.Crc32cCodec())
    store(vastpix.folder / "b.zarr", samples, chunks=(5, 5), shards=(10, 10))
    vastpix("run a.zarr c.zarr")
    for name, text in {"a": "chunk c/0/1", "b": "shard c/0/1", "c": "chunk c/0/1"}.items():
        flip_last(vastpix.folder / f"{name}.zarr/c/0/1")
        message = vastpix(f"run {name}.zarr out.npy", 1).stderr
        assert text in message
        assert "checksum" in message


def test_an_index_that_points_outside_its_shard_is_damage(vastpix):
    shards = codecs.ShardingCodec(chunk_shape=(2,), index_codecs=[codecs.BytesCodec()])
    store(vastpix.folder / "a.zarr", np.arange(1, 5, dtype="u1"), chunks=(4,), serializer=shards, compressors=None)
    flip_last(vastpix.folder / "a.zarr/c/0")
    assert (
        "shard c/0: the file is damaged or cut short (its index points outside it)"
        in vastpix("run a.zarr b.npy", 1).stderr
    )


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"codecs": [{"name": "bytes"}, {"name": "brotli"}]}, "codec 'brotli'"),
        ({"codecs": [{"name": "numcodecs.delta"}, {"name": "bytes"}]}, "codec 'numcodecs.delta'"),
        ({"data_type": "complex64"}, "complex64"),
        ({"data_type": "bfloat16"}, "bfloat16"),
        ({"chunk_grid": {"name": "rectilinear"}}, "'rectilinear'"),
        ({"storage_transformers": [{"name": "packing"}]}, "'packing'"),
        ({"encryption": {}}, "extension 'encryption'"),
        ({"zarr_format": 4}, "Zarr 4"),
        ({"shape": [2] * 7}, "7 axes"),
        ({"shape": [2**40, 2**40]}, "beyond any disk"),
        ({"attributes": {"deep": json.loads("[" * 70 + "]" * 70)}}, "limit of 64"),
        ({"attributes": {"long": "x" * 2**26}}, "64 MiB"),
    ],
)
def test_what_is_unsupported_is_named_and_not_called_damaged(vastpix, change, text):
    store(vastpix.folder / "a.zarr", np.ones((4, 4), "u1"))
    edit(vastpix.folder / "a.zarr/zarr.json", lambda document: document.update(change))
    message = vastpix.capped("run a.zarr b.npy", 1).stderr
    assert text in message
    assert "damaged" not in message


def test_a_store_that_changes_fails_the_job(tmp_path):
    array = store(tmp_path / "a.zarr", np.ones((8, 8), "u1"), chunks=(4, 4))
    reader, _ = vp._files.open_series(tmp_path / "a.zarr", {})
    vp._files.read_run(reader, 0, np.empty(32, "u1"))
    array[:4] = 2
    with pytest.raises(vp.Error, match="changed while it was read"):
        vp._files.read_run(reader, 32, np.empty(32, "u1"))


# ---- Nothing is lost ----


@pytest.fixture
def earlier(vastpix, rng):
    """The contents of b.zarr. a.npy takes a while to replace it."""
    store(vastpix.folder / "b.zarr", np.ones((4, 4), "u1"))
    np.save(vastpix.folder / "a.npy", rng.integers(0, 999, (3000, 3000), "u2"))
    return contents(vastpix.folder / "b.zarr")


def test_a_full_disk_leaves_the_earlier_store(vastpix, earlier):
    assert "free some space" in vastpix("run a.npy b.zarr", 1, before=("prlimit", "--fsize=9000")).stderr
    assert contents(vastpix.folder / "b.zarr") == earlier
    assert len(list(vastpix.folder.iterdir())) == 2


def test_a_kill_leaves_the_earlier_store_and_the_next_job_clears_up(vastpix, earlier):
    line = [vastpix.program, "run", "a.npy", "b.zarr", "--threads=1", "--device=cpu", "median", "size=41"]
    with subprocess.Popen(line, cwd=vastpix.folder) as job:
        while job.poll() is None and not any(vastpix.folder.glob(".vastpix-*/store/c/0/0")):
            time.sleep(0.002)
        job.send_signal(signal.SIGSTOP)
        vastpix("run b.zarr c.zarr")
        assert any(vastpix.folder.glob(".vastpix-*/store/c/0/0"))
        job.kill()
    assert contents(vastpix.folder / "b.zarr") == earlier
    vastpix("run b.zarr c.zarr")
    assert sorted(each.name for each in vastpix.folder.iterdir()) == ["a.npy", "b.zarr", "c.zarr"]


def test_only_a_store_is_replaced(vastpix):
    store(vastpix.folder / "a.zarr", np.ones((4, 4), "u1"))
    (vastpix.folder / "folder.zarr").mkdir()
    (vastpix.folder / "folder.zarr/notes.txt").write_text("mine")
    (vastpix.folder / "file.zarr").write_text("mine")
    before = contents(vastpix.folder)
    for name in ("folder.zarr", "folder.zarr/", "file.zarr", "file.zarr/"):
        assert "is no Zarr store" in vastpix(f"run a.zarr {name}", 2).stderr
    assert "within a Zarr array" in vastpix("run a.zarr a.zarr/more", 2).stderr
    assert "create its folder first" in vastpix("run a.zarr no/b.zarr", 1).stderr
    assert "pipe" in vastpix("run a.zarr - --format zarr", 2).stderr
    assert contents(vastpix.folder) == before


def test_a_store_that_replaces_its_input_keeps_attributes_permissions_and_links(vastpix, rng):
    samples = rng.integers(0, 255, (20, 20), "u1")
    store(vastpix.folder / "a.zarr", samples, chunks=(8, 8), attributes={"patient": "A 17"})
    (vastpix.folder / "a.zarr").chmod(0o750)
    (vastpix.folder / "link.zarr").symlink_to("a.zarr")
    vastpix("run a.zarr b.zarr median")
    vastpix("run a.zarr link.zarr/ median")
    assert np.array_equal(stored(vastpix.folder / "a.zarr")[...], vp.median(samples))
    assert dict(stored(vastpix.folder / "a.zarr").attrs) == {"patient": "A 17"}
    assert dict(stored(vastpix.folder / "b.zarr").attrs) == {}
    assert (vastpix.folder / "a.zarr").stat().st_mode & 0o777 == 0o750
    assert (vastpix.folder / "link.zarr").is_symlink()


def test_a_group_that_holds_the_input_is_not_replaced(vastpix):
    vastpix("new a.zarr/raw/cells width=9 height=9 seed=1")
    assert isinstance(zarr.open_group(str(vastpix.folder / "a.zarr"))["raw/cells"], zarr.Array)
    before = contents(vastpix.folder)
    assert "would destroy the input" in vastpix("run a.zarr/raw/cells a.zarr", 2).stderr
    assert "the rest of its group" in vastpix("run a.zarr a.zarr", 2).stderr
    assert "second job" in vastpix("run a.zarr b.zarr median name=m sobel --also m=b.zarr/m", 2).stderr
    assert contents(vastpix.folder) == before


@pytest.mark.parametrize(
    "line",
    [
        "b.zarr --chunks 0x4",
        "b.zarr --chunks 4x",
        "b.zarr --chunks 1x2x3x4",
        "b.zarr --zarr 1",
        "b.zarr --compress lzw",
        "b.tif --chunks 4x4",
        "b.tif --tile 100",
        "b.png --pyramid",
        "b.tif --pyramid --tile none",
        "b.tif --level 1",
        "b.zarr stats",
    ],
)
def test_wrong_options_are_refused(vastpix, line):
    np.save(vastpix.folder / "a.npy", np.ones((4, 4), "u1"))
    vastpix(f"run a.npy {line}", 2)
    assert len(list(vastpix.folder.iterdir())) == 1


def test_the_fill_value_of_xarray_in_version_2_is_missing(vastpix):
    samples = np.full((20, 20), 20.0)
    samples[5, 5] = np.nan
    packed = {"t": {"dtype": "i2", "_FillValue": -999}}
    xarray.Dataset({"t": (("y", "x"), samples)}).to_zarr(vastpix.folder / "a.zarr", zarr_format=2, encoding=packed)
    vastpix("run a.zarr/t a.zarr/t box")
    assert np.array_equal(xarray.open_zarr(vastpix.folder / "a.zarr").t, samples, equal_nan=True)


def test_a_result_in_a_dataset_follows_its_coordinates(vastpix):
    places = {"lat": 60.0 - np.arange(40), "lon": np.arange(60.0)}
    xarray.Dataset({"a": (("lat", "lon"), np.zeros((40, 60), "f4"))}, places).to_zarr(vastpix.folder / "s.zarr")
    vastpix("run s.zarr/a s.zarr/b median")
    assert "coordinates" in vastpix("run s.zarr/a s.zarr/half resize scale=0.5", 2).stderr
    xarray.open_zarr(vastpix.folder / "s.zarr").sortby("lat").to_zarr(vastpix.folder / "f.zarr")
    assert "geotransform: -0.5, 1, 0, 20.5, 0, 1" in vastpix("info f.zarr/b").stdout


@pytest.mark.parametrize("options", ["", "--axes yx"])
def test_dimensions_keep_names_that_mean_nothing_to_us(vastpix, options):
    xarray.Dataset({"a": (("rlat", "rlon"), np.zeros((20, 30), "f4"))}).to_zarr(vastpix.folder / "s.zarr")
    vastpix(f"run s.zarr/a s.zarr/b median {options}")
    assert xarray.open_zarr(vastpix.folder / "s.zarr").b.dims == ("rlat", "rlon")


def test_a_group_within_a_store_is_not_replaced(vastpix):
    vastpix("new s.zarr/well/field width=4 height=4")
    assert "group" in vastpix("new s.zarr/well width=4 height=4", 2).stderr


def test_falling_coordinates_are_kept_or_their_loss_is_told(vastpix):
    given = xarray.DataArray(
        np.ones((4, 5), "f4"), {"y": [30.0, 20, 10, 0], "x": [2.0, 4, 6, 8, 10]}, ("y", "x"), name="v"
    )
    given.to_dataset().to_zarr(vastpix.folder / "theirs.zarr", consolidated=False)
    vp.write(vastpix.folder / "ours.zarr", given)
    for name in ("theirs.zarr/v", "ours.zarr"):
        xarray.testing.assert_equal(vp.load(vastpix.folder / name), given)
        assert vastpix(f"run {name} part.zarr crop y=1:3").stderr == ""
        xarray.testing.assert_equal(vp.load(vastpix.folder / "part.zarr"), given[1:3])
    for name in ("a.tif", "a.ome.zarr"):
        assert "along y fall" in vastpix(f"run ours.zarr {name}").stderr
        with pytest.warns(UserWarning, match="along y fall"):
            vp.write(vastpix.folder / name, given)
        assert vp.load(vastpix.folder / name).y.values.tolist() == [0, 10, 20, 30]
