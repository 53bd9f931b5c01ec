"""`stats` against exact fractions and NumPy, and the ways out for its table."""

import csv
import math
from fractions import Fraction

import numpy as np
import pytest
import tifffile
import vastpix as vp
from arrays import as_records, assert_same, every_type, noise

COLUMNS = ["count", "missing", "min", "max", "mean", "std", "sum"]


def check_against_fractions(samples):
    """The sum is rounded once, and the mean and the deviation at most three times."""
    row = {name: column.item() for name, column in vp.stats(samples).items()}
    exact = [Fraction(each) for each in samples.ravel().tolist()]
    mean = sum(exact) / len(exact)
    variance = sum(each * each for each in exact) / len(exact) - mean * mean
    assert (row["count"], row["min"], row["max"]) == (len(exact), min(exact), max(exact))
    assert row["sum"] == float(sum(exact))
    assert abs(Fraction(row["mean"]) - mean) <= Fraction(math.ulp(row["mean"]))
    std, slack = Fraction(row["std"]), 2 * Fraction(math.ulp(row["std"]))
    assert max(std - slack, 0) ** 2 <= variance <= (std + slack) ** 2


@every_type
def test_sums_are_exact(rng, dtype):
    check_against_fractions(noise(rng, dtype, (61, 83)))


@pytest.mark.parametrize(("dtype", "least", "greatest"), [("float32", -149, 127), ("float64", -1074, 1000)])
def test_sums_are_exact_at_every_magnitude(rng, dtype, least, greatest):
    for low, high in ((least, greatest), (least, least + 40), (greatest - 40, greatest), (-30, 30)):
        samples = np.ldexp(rng.uniform(-1, 1, 1500), rng.integers(low, high, 1500)).astype(dtype)
        check_against_fractions(samples)
        check_against_fractions(np.concatenate([samples, np.ones(1, dtype), -samples]))


def test_a_small_spread_about_a_large_mean(rng):
    check_against_fractions(1e15 + rng.integers(0, 3, 3000).astype(float))
    assert vp.stats(np.full(1000, 0.1))["std"].item() == 0
    assert vp.stats(np.full(1000, 0.1))["mean"].item() == 0.1


@pytest.mark.parametrize("channels", [2, 3, 4, 37])
def test_each_channel_equals_numpy(rng, channels):
    a = noise(rng, "float32", (40, 50, channels))
    a[rng.random(a.shape) < 0.1] = np.nan
    table, rows = vp.stats(a, axes="yxc"), a.reshape(-1, channels).astype(float)
    assert list(table) == COLUMNS
    assert_same(table["missing"], np.isnan(rows).sum(axis=0))
    assert_same(table["count"], len(rows) - table["missing"])
    for name in COLUMNS[2:]:
        np.testing.assert_allclose(table[name], getattr(np, f"nan{name}")(rows, axis=0), rtol=1e-12)


def test_an_empty_array_has_a_row():
    assert repr(as_records(vp.stats(np.zeros((0, 5), "uint8"))).tolist()) == "[(0, 0, nan, nan, nan, nan, 0.0)]"


@pytest.mark.parametrize(("name", "delimiter"), [("b.csv", ","), ("b.tsv", "\t")])
def test_text_has_the_names_and_every_digit(vastpix, tmp_path, rng, name, delimiter):
    a = noise(rng, "float64", (20, 30, 3))
    np.save(tmp_path / "a.npy", a)
    vastpix(f"run a.npy {name} stats")
    header, *rows = csv.reader((tmp_path / name).read_text().splitlines(), delimiter=delimiter)
    assert header == COLUMNS
    assert [row[:2] for row in rows] == [["600", "0"]] * 3
    assert [tuple(map(float, row)) for row in rows] == as_records(vp.stats(a)).tolist()


def test_what_cannot_hold_a_table_is_refused(vastpix, tmp_path, rng):
    a = noise(rng, "uint8")
    np.save(tmp_path / "a.npy", a)
    for page in (a, a[1:]):
        tifffile.imwrite(tmp_path / "pages.tif", page, append=True)
    for line, words in (
        ("a.npy b.tif stats", "table"),
        ("a.npy b.png stats", "table"),
        ("a.npy b.csv stats median", "last"),
        ("pages.tif b.csv stats", "--page"),
    ):
        assert words in vastpix(f"run {line}", status=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.npy", "pages.tif"]
    with pytest.raises(TypeError, match="table"):
        vp.stats(a, out=np.zeros((1, 7)))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_numbers_are_written_with_the_fewest_digits(vastpix, rng, dtype):
    values = np.concatenate([rng.normal(size=20000) * 10.0 ** rng.integers(-3, 6, 20000), 2.0 ** np.arange(-13, 20)])
    values = np.concatenate([values, values.round(3)]).astype(dtype)
    values = values[abs(values) > 1e-4]
    np.save(vastpix.folder / "a.npy", values)
    written = vastpix("run a.npy - --format csv").stdout.split()
    assert written == [np.format_float_positional(each, trim="-") for each in values]
