"""Folder to folder."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture
def arrays(vastpix, rng):
    (vastpix.folder / "in").mkdir()
    made = {f"{i} é.x": rng.integers(0, 256, rng.integers(17, 400, 2), "u1") for i in range(12)}
    for name, array in made.items():
        np.save(vastpix.folder / f"in/{name}.npy", array)
    return made


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("options", ["--threads 1", "--threads 5", "--threads 5 --memory 200K"])
def test_every_file_is_filtered(vastpix, arrays, options):
    (vastpix.folder / "in/.hidden").write_bytes(b"\0")
    assert vastpix(f"run in/ out/new median threshold --format png {options}").stderr == ""
    assert names(vastpix.folder / "out/new") == sorted(f"{name}.png" for name in arrays)
    for name, array in arrays.items():
        assert_array_equal(vastpix.read(f"out/new/{name}.png"), vastpix.filter(array, "median threshold"))


def test_a_bad_file_is_reported_and_the_others_finish(vastpix, arrays):
    (vastpix.folder / "in/broken.npy").write_bytes((vastpix.folder / "in/0 é.x.npy").read_bytes()[:-1])
    np.save(vastpix.folder / "in/deep.npy", np.zeros((2, 2, 5)))
    (vastpix.folder / "in/sub").mkdir()
    (vastpix.folder / "in/thumbnails").mkdir()
    message = vastpix("run in out gray", 1).stderr
    assert message.count("is not a file") == 1
    assert all(part in message for part in ("in/broken.npy", "in/deep.npy", "in/sub", "2 of the 14 files"))
    assert names(vastpix.folder / "out") == sorted(f"{name}.npy" for name in arrays)


@pytest.mark.usefixtures("arrays")
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("in out --format tif", "would both become"),
        ("in out --format xyz", ".png"),
        ("in out --preview p.png", "one file"),
        ("in in subtract 'other=in/0 é.x.npy'", "another folder"),
        ("'in/0 é.x.npy' in", "is a folder"),
    ],
)
def test_a_job_that_would_lose_something_is_refused_before_any_work(vastpix, line, cause):
    vastpix("new 'in/0 é.x.png' width=3 height=3")
    before = {path: path.read_bytes() for path in vastpix.folder.glob("in/*")}
    assert cause in vastpix(f"run {line}", 2).stderr
    assert names(vastpix.folder) == ["in"]
    assert {path: path.read_bytes() for path in vastpix.folder.glob("in/*")} == before


def test_a_second_folder_is_paired_by_name_and_the_output_may_be_the_input(vastpix, arrays):
    vastpix("run in smooth median")
    vastpix("run in in subtract other=smooth")
    for name, array in arrays.items():
        assert_array_equal(
            np.load(vastpix.folder / f"in/{name}.npy"), array.astype("i2") - vastpix.filter(array, "median")
        )


def test_a_file_in_an_unknown_format_is_blamed_and_not_its_output(vastpix):
    (vastpix.folder / "in").mkdir()
    (vastpix.folder / "in/a.gif").write_bytes(b"GIF89a\1\0\1\0\x80\0\0")
    assert "in no format that vastpix reads" in vastpix("run in out median", 1).stderr
