"""CSV, TSV and text, as people and spreadsheets save them."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_array_equal

NAN = np.nan
CLEAN = "date,volts\n2024-01-01,1.5\n2024-01-02,\n2024-01-03,-1234.25\n2024-01-04,3\n"
VALUES = [1.5, NAN, -1234.25, 3]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def save(vastpix, content):
    (vastpix.folder / "a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())


def lines(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


SPELLINGS = {
    "clean": CLEAN,
    "no header": CLEAN[11:],
    "no last line end": CLEAN[:-1],
    **{f"ends in {end!r}": CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\n\n", ",\n")},
    **{f"separated by {mark!r}": CLEAN.replace(",", mark) for mark in (";", "\t", "|", ", ", " ; ", ",\t")},
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32")},
    **{name: f"\ufeff{CLEAN}".encode(name) for name in ("utf-16-be", "utf-32-be")},
    "colour codes": CLEAN.replace("volts", "\x1b[1mvolts\x1b[0m\a\a\b"),
    "Latin-1": CLEAN.replace("volts", "µV").encode("latin-1"),
    "spaces": CLEAN.replace(",\n", ",NA\n").replace(",", "   "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t").encode("utf-16"),
    "decimal commas and spaces": GERMAN.replace(";\n", ";nan\n").replace(";", " "),
    "quoted decimal commas": lines(GERMAN, lambda line: '"' + line.replace(";", '","') + '"'),
    "thousands": CLEAN.replace("-1234.25", '"-1,234.25"'),
    **{f"thousands by {mark!r}": GERMAN.replace("1234", f"1{mark}234") for mark in (".", "\u00a0", "\u202f", "'")},
    "typeset minus": CLEAN.replace(",-", ",\u2212"),
    "exponents": CLEAN.replace("1.5", "+15e-1").replace("-1234.25", "-1.23425D+03"),
    "separator line": "sep=;\n" + GERMAN,
    "titles": "Run 5, bench 2\n\nRate,1000\nExported,2024-02-01\n,\n" + CLEAN,
    "padded titles": "Report;\n;\n" + GERMAN + ";\n;\n",
    "units": CLEAN.replace("volts\n", "volts\n(day),(V)\n"),
    "no units": CLEAN.replace("volts\n", "volts\n,-\n"),
    "comments": "# 1,2\n% 3\n" + CLEAN.replace("2024-01-03", '#2024-01-02,9\n// "x\n2024-01-03') + "# end\n",
    "empty rows": CLEAN.replace("2024-01-03", ",\n  \n2024-01-03"),
    "error cell": CLEAN.replace(",\n", ",#DIV/0!\n"),
    "dotted dates": GERMAN.replace("2024-01-0", "01.02.202"),
    "worded dates": CLEAN.replace("2024-01-0", "31 Jan 202"),
    "times": CLEAN.replace("2024-01-0", "1/31/2024 12:00:0"),
    "notes": CLEAN.replace("volts", "volts,note").replace("1.5", '1.5,"a, ""b""\nc; 5"'),
    "labels": "name,volts\nA 1,1.5\n#2,\nC,-1234.25\nD,3\n",
    "reversed": lines(CLEAN, lambda line: ",".join(line.split(",")[::-1])),
    "one column": "1.5\n#N/A\n# note\n-1234.25 # low\n3",
    "one column with an empty line": "\nvolts\n1.5\nNA\n\n-1234.25\n3\n\n",
    "one column with an empty cell": 'volts\n1.5\n""\n-1234.25\n3\n',
    "one column of decimal commas": "1,5\n#WERT!\n-1234,25\n3\n",
    "one double-spaced column": "1.5\n\nnan\n\n-1234.25\n\n3\n\n",
    "one row": "1.5,,-1234.25,3\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gives_the_clean_result_and_can_be_written_back(vastpix, spelling):
    save(vastpix, SPELLINGS[spelling])
    assert_array_equal(vastpix.read("a.csv"), VALUES, strict=True)
    for name in ("b.csv", "b.tsv", "b.txt"):
        vastpix(f"run a.csv {name} cast scale=2")
        assert_array_equal(vastpix.read(name), np.multiply(VALUES, 2), (vastpix.folder / name).read_bytes())


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("t,Volts\n0,5\n1,7\n", "--column vOLTS", [5, 7]),
        ("t,Größe µ\n0,5\n1,7\n", "--column 'GRÖßE µ'", [5, 7]),
        ("id,v\n#1,10\n#2,500\n", "", [10, 500]),
        ("id;v\n# first\n#a;1,5\n#b;2\n#c;2,25\n", "", [1.5, 2, 2.25]),
        ('id,note,v\n#1,"a,b",10\n2,c,20\n3,d,30\n# gain,x,2\n#4,e,40\n', "--column v", [10, 20, 30, 40]),
        ("path v\n//a/b 5\n%c 7\n#two words\n", "", [5, 7]),
        ("t,v\n0.0,5\n#0.5,6\n1.0,7\n", "--column v", [5, 7]),
        ("# id,v\n#1,10\n#2,500\n3,7\n", "--column v", [10, 500, 7]),
        ("#Device,X\n#Rate,1000\nt,v\n0,5\n1,7\n", "--column v", [5, 7]),
        ("#1,10\n2,5\n3,7\n", "--column 2", [5, 7]),
        ("n;ecg\n1;975\n2;1.987\n", "--column ecg --decimal comma", [975, 1987]),
        ("n;ecg\n0.5;975\n1;1.987\n", "--column ecg", [975, 1.987]),
        ("n,ecg\n1,975\n2,1.987\n", "--column ecg", [975, 1.987]),
        ("1\n2.125\n3\n", "", [1, 2.125, 3]),
        ("t,v,w\n0,5,8\n1,7,9\n", "--column 3,v", [[8, 5], [9, 7]]),
        ("t,v,w\na,5,8\nb,7,9\n", "--column all", [[5, 8], [7, 9]]),
        ('t,"v, raw"\n0,5\n1,7\n', "--column 'v, raw'", [5, 7]),
        ("# t v\n0 5\n1 7\n", "--column v", [5, 7]),
        (",0\n0,5.5\n1,7\n", "--column 2", [5.5, 7]),
        ("nm,400,500\n1,5,6\n2,7,8\n", "--column 400", [5, 7]),
        ("t,v,flags\n0,5.5,3|0\n1,7,3|1\n", "--column 2", [5.5, 7]),
        ("t,v\n0,100\n,\n3,103\n\x1a", "--column v", [100, 103]),
        ("1H,13C\n1,5\n2,7\n", "--column 13c", [5, 7]),
        (",450,550\n0,5,6\n1,7,8\n", "--column 450", [5, 7]),
        ("Model,X\nRate,1000\nGain,2\n\n0,5\n1,7\n2,8\n", "--column 2", [5, 7, 8]),
        ("12:00 10,5\n12:01 11,5\n", "--decimal comma", [10.5, 11.5]),
        ("name,v\nShell,5\nTotalEnergies,7\n", "", [5, 7]),
        ("P1 P2\n1 5\n2 7\n", "--column p2", [5, 7]),
        ("1,5\n2,7\n", "--column 2", [5, 7]),
        ("1,5\n2,7\n", "--decimal comma", [1.5, 2.7]),
        ("volts\n1,5\n2,7\n", "", [1.5, 2.7]),
        ("1,5\n2,07\n", "", [1.5, 2.07]),
        ("a;1,234\nb;2,345\n", "", [1.234, 2.345]),
        ("a\t1,234\nb\t2,345\n", "--decimal point", [1234, 2345]),
        ("0,5\t1,234\n1,5\t2,345\n", "--column 2", [1.234, 2.345]),
    ],
)
def test_columns_are_chosen(vastpix, content, options, expected):
    save(vastpix, content)
    assert vastpix.read("a.csv", options).tolist() == expected


@pytest.mark.parametrize(
    ("content", "options", "status", "cause"),
    [
        *((f"1\n{cell}\n3\n", "", 1, "line 2 has") for cell in ("1 2", "0x10", "1e999", "volts", "5%")),
        ("volts\n1.2.3\n2\n3\n", "", 1, "line 2 has '1.2.3'"),
        (CLEAN.replace("1.5", "high"), "", 1, "line 2 has 'high'"),
        ("t,v\n0,high\n1,2\n2,3\n", "--column v", 1, "line 2 has 'high'"),
        (CLEAN + "Total,-1229.75\n", "", 1, "line 6 has a word"),
        (CLEAN + "2024-01-05", "", 1, "line 6 has only 1 of the 2"),
        (CLEAN.replace("1.5", "1,5"), "", 1, "line 2 has 3 cells"),
        (CLEAN.replace("1.5", '"1.5'), "", 1, "line 2 has a quote"),
        ("a;1.5\nb;2,5\n", "", 1, "line 1 has a decimal point"),
        ("t,v;\n0,1;\n1,2;\n", "", 1, "line 2, '0,1;', can be split in two ways"),
        ("id,v\na,1\nb,2\nSum,3\n", "", 1, "line 4 has a word"),
        ("12:00 10,5\n12:01 11,5\n", "", 2, "the comma may be decimal"),
        ("t,v\n0,10.5 V\n1,99.5 V\n", "", 2, "column 2 could be the signal"),
        ("sample;ecg\n1;975\n2;981\n3;1.987\n4;1.009\n", "--column ecg", 2, "line 4 has '1.987', whose point"),
        ("a;1.987\nb;1.009\n", "", 2, "line 1 has '1.987', whose point"),
        ("ecg\n975\n1.987\n", "", 2, "line 3 has '1.987', whose point"),
        ("a\t12\nb\t1.250\n", "", 2, "line 2 has '1.250', whose point"),
        ("id,v\n1,3\n#2a,10\n3,4\n", "--column v", 1, "line 3 may be a row or a comment"),
        ("name,v\na\0,1\nb,2\n", "", 1, "line 2 has a NUL byte"),
        *(
            (text.encode(name), "", 1, "byte-order mark")
            for text in (CLEAN, "время,вольт\n1,2\n")
            for name in ("utf-16-le", "utf-16-be")
        ),
        ("date,volts\n", "", 1, "no column of numbers"),
        ("1,5\n2,7\n", "", 2, "line 1, '1,5', may be two columns"),
        ("a\t999\nb\t2,345\n", "", 2, "line 2 has '2,345'"),
        ("a;1,5\nb;2.345\n", "", 2, "line 2 has '2.345'"),
        ("t,v\n0,5\n1,7\n", "", 2, "1 (t), 2 (v)"),
        ("t,v\n0,5\n1,7\n", "--column w", 2, "no column 'w'"),
        ("t,v\n0,5\n1,7\n", "--column 0", 2, "no column '0'"),
        ("t,v,V\n0,5,6\n1,7,8\n", "--column v", 2, "several columns called"),
        ("t,v\n0,5,6\n1,7,8\n", "--column v", 2, "line 1 has 2 names but the rows have 3"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(vastpix, content, options, status, cause):
    save(vastpix, content)
    assert cause in vastpix(f"run a.csv b.csv {options}", status).stderr
    assert not (vastpix.folder / "b.csv").exists()


@pytest.mark.parametrize(
    ("content", "line"),
    [("1\n2\n\n3\n", 3), ("volts\nabout 5\n1\n", 2), ("volts\n-\n1\n", 2), ("id,v\nA,ERR\nB,ERR\nC,3\n", 2)],
)
def test_a_line_that_may_be_a_sample_gets_a_warning_and_keeps_its_place(vastpix, content, line):
    save(vastpix, content)
    assert f"warning: a.csv: line {line} " in vastpix("run a.csv b.csv").stderr
    assert (vastpix.folder / "b.csv").read_text() == content


def test_a_line_over_the_limit_is_refused(vastpix):
    save(vastpix, "1\n" + "2" * (17 << 20))
    assert "line 2 is over the limit of 16 MiB" in vastpix.capped("run a.csv b.csv", 1).stderr


def test_records_that_straddle_the_buffer(vastpix, rng):
    values = rng.integers(0, 10 ** rng.integers(1, 9, 60_000))
    save(vastpix, "".join(f'"x\r\n{"y" * (value % 7)}",{value}\r\n' for value in values))
    assert_array_equal(vastpix.read("a.csv"), values)


def test_the_rest_of_the_table_is_carried_along(vastpix):
    save(vastpix, '# lab, =1+1\nt;@v;note\n0,10;1,5;"a;b"\n-1;9;=SUM(A1)\n+2;2,5;-x\n# end\n')
    vastpix("run a.csv a.csv median --column 2")
    expected = "# lab,' =1+1\nt;'@v;note\n0,10;1,5;\"a;b\"\n-1;2,5;'=SUM(A1)\n+2;2,5;'-x\n# end\n"
    assert (vastpix.folder / "a.csv").read_text() == expected
    vastpix("run a.csv a.csv --column 2")
    assert (vastpix.folder / "a.csv").read_text() == expected


def test_copied_text_keeps_its_bytes(vastpix):
    content = b'name,\xb5V\n#1,5\n\x1b[1m\xe9,7\n"# x",9\n'
    save(vastpix, content)
    vastpix("run a.csv b.csv")
    assert (vastpix.folder / "b.csv").read_bytes() == content


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64"])
def test_numbers_round_trip(vastpix, rng, dtype):
    short = rng.integers(-(10**8), 10**8, 3000) / 10.0 ** rng.integers(0, 14, 3000)
    a = np.concatenate([np.frombuffer(rng.bytes(8000), dtype), short.astype(dtype), np.array([-0.0], dtype)])
    np.save(vastpix.folder / "a.npy", a)
    vastpix("run a.npy a.txt")
    assert_array_equal(np.loadtxt(vastpix.folder / "a.txt", dtype), a)
    assert_array_equal(vastpix.read("a.txt"), np.loadtxt(vastpix.folder / "a.txt"))
    assert np.signbit(vastpix.read("a.txt")[-1]) == (dtype != "int32")


def test_the_public_co2_table(vastpix, shared):
    path = shared / "files/signals/co2-mm-mlo.csv"
    rows = list(csv.reader(path.read_text().splitlines()))
    assert_array_equal(vastpix.read(path, "--column 3"), [float(row[2]) for row in rows[1:]])
    assert "6 names but the rows have 7" in vastpix(f"run {path} b.csv --column average", 2).stderr
    vastpix(f"run {path} b.csv --column 3 median size=12")
    result = list(csv.reader((vastpix.folder / "b.csv").read_text().splitlines()))
    assert [row[:2] + row[3:] for row in result] == [row[:2] + row[3:] for row in rows]


def subtract(vastpix, other, options):
    save(vastpix, "t,v\n0,1\n1,2\n2,3\n")
    (vastpix.folder / "b.csv").write_text(other)
    message = vastpix(f"run a.csv c.npy subtract other=b.csv {options}").stderr
    return ([1, 2, 3] - np.load(vastpix.folder / "c.npy")).tolist(), message


@pytest.mark.parametrize("column", ["2", "v"])
@pytest.mark.parametrize("header", ["w\n", ""])
def test_the_main_input_s_column_does_not_split_the_decimal_commas_of_another(vastpix, header, column):
    values, message = subtract(vastpix, header + "1,5\n2,0625\n3,75\n", f"--column {column}")
    assert values == [1.5, 2.0625, 3.75]
    assert ("'1,5', is read as one number" in message) == (not header or column == "2")


@pytest.mark.parametrize(
    ("other", "options"),
    [
        ("t,v\n0,5\n1,06\n2,7\n", "--column 2"),
        ("0,5\n1,6\n2,7\n", "--column 2"),
        ("title\n0,5\n1,6\n2,7\n", "--column 2 --decimal point"),
        ("5,6,7\n", "--column 2"),
        ("5 6 7\n", "--column v"),
    ],
)
def test_the_column_applies_to_another_input_only_if_that_has_several(vastpix, other, options):
    assert subtract(vastpix, other, options) == ([5, 6, 7], "")


def test_each_file_gets_its_own_warning(vastpix):
    for name in ("1.csv", "2.csv"):
        (vastpix.folder / name).write_text("1\n\n2\n3\n4\n")
    message = vastpix("run 1.csv b.npy subtract other=2.csv").stderr
    assert [message.count(f"{name}: line 2 is empty") for name in ("1.csv", "2.csv")] == [1, 1]


def test_a_column_is_found_without_the_apostrophes_around_its_name(vastpix):
    (vastpix.folder / "a.csv").write_text("'time','MLII','V5'\n0,1,2\n1,3,4\n2,5,6\n")
    assert vastpix.read("a.csv", "--column MLII").tolist() == [1, 3, 5]


def test_nan_as_no_data_is_no_loss_in_a_table(vastpix):
    (vastpix.folder / "a.csv").write_text("t,v\n0,1.5\n1,\n2,1.5\n")
    assert vastpix("run a.csv b.csv --column v --nodata nan median").stderr == ""
