"""A CSV import keeps every value, or says what it dropped."""

import csv
import math
import random

import pytest

from amlio import datasets
from tests.support.cli import amlio, write


def imported(content, *options, name="t.csv"):
    """The dataset, and what the import said."""
    result = amlio("dataset", "import", write(name, content.encode()), "ds", *options)
    assert result.status == 0, result.stderr
    return datasets.open("ds"), result.stderr


def column_of(name, cells, *options):
    ds, said = imported(f"n;{name}\n" + "".join(f"1;{cell}\n" for cell in cells), *options)
    return ds.columns[name].type, ds[name], said


@pytest.mark.parametrize(
    ("content", "expected", "said"),
    [
        ("a\ncat\na\n-\ndog\n", ["cat", "a", "-", "dog"], "kept as samples"),
        ("a,b\n-,-\n--,\nx,y\n", ["-", "--", "x"], "column names: lines 2, 3"),
        ("a\n1\na\n-\n2\n", [1, 2], "left out rows of dashes or column names: lines 3, 4"),
        ("a,b\n---,---\nx,y\na,b\nz,w\n", ["x", "z"], "column names: lines 2, 4"),
        ('a,b\n"x\ny",1\n,\n\nz,2\n', ["x\ny", "z"], "left out empty rows: line 4\n"),
        ("a\nx\n\ny\n", ["x", "y"], "left out empty rows: line 3"),
        ("a\nDear Ann,\n", ["Dear Ann"], "dropped a separator after the value"),
        ('a,b\n" x ",1\n', ["x"], "dropped the blanks around values, in: 'a'"),
        ("a,b\n1,x\nNA,y\n-,z\n", [1, None, None], "None in the column 'a': 'NA', '-'"),
    ],
)
def test_what_looks_like_decoration_is_kept_or_named(content, expected, said):
    ds, notes = imported(content)
    assert ds["a"] == expected and said in notes


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", ["01234", "99501"]),
        ("x", ["003.1", "250.00"]),
        ("x", ["+4915112345678", "+14155550123"]),
        ("x", ["1E5", "2E3", "12"]),
        ("x", ["12e3", "4567"]),
        ("x", ["192.168.100.200", "172.217.169.110"]),
        ("x", ["12345678901234567890", "1"]),
        ("app_version", ["1.10", "1.1"]),
    ],
)
def test_codes_stay_as_typed(name, cells):
    kind, values, said = column_of(name, cells)
    assert (kind, values) == ("text", cells) and "looks like codes" in said


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["+5", "+12"], "int", [5, 12]),
        (["+12345678", "\u22123"], "int", [12345678, -3]),
        (["1e5", "1e-5", "3"], "float", [1e5, 1e-5, 3]),
        (["1E5", "2.5E3"], "float", [1e5, 2500]),
        (["1.10", "2.25"], "float", [1.1, 2.25]),
        (["1.123.100.200", "12"], "int", [1123100200, 12]),
        (["1\u00a0234,5", "2"], "float", [1234.5, 2]),
        (["0.00012345678901234567", "-inf"], "float", [0.00012345678901234567, -math.inf]),
        (["1.000000000000000056e-01"], "float", [0.1]),
        (["9007199254740993"], "int", [2**53 + 1]),
    ],
)
def test_numbers_stay_numbers_without_a_word(cells, kind, expected):
    assert column_of("conversion", cells) == (kind, expected, "")


@pytest.mark.parametrize(
    ("cells", "expected", "said"),
    [
        (["1.10", "1.1"], [1.1, 1.1], "may be codes"),
        (["123 456 789"], [123456789], "may be codes"),
        (["9007199254740993", "0.5"], [2.0**53, 0.5], "rounded"),
        (["0.33333333333333333333"], [1 / 3], "rounded"),
        (["1e-400"], [0], "rounded"),
        (["1e400", "1.5"], [math.inf, 1.5], "rounded"),
    ],
)
def test_numbers_that_lose_their_spelling_are_named(cells, expected, said):
    _, values, notes = column_of("x", cells)
    assert values == expected and said in notes


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        ("text", ["1.10", "NA"], ["1.10", "NA"]),
        ("float", ["1E5", "007.5"], [1e5, 7.5]),
        ("int", ["007", "2.0", "9007199254740993.0"], [7, 2, 2**53 + 1]),
        ("label", ["2.0", "1"], ["2", "1"]),
        ("label", ["0.5", "1.50"], ["0.5", "1.50"]),
    ],
)
def test_the_users_type_wins(kind, cells, expected):
    assert column_of("x", cells, "--column", f"x={kind}") == (kind, expected, "")


@pytest.mark.parametrize("cell", ["2.5", "inf", "1,2,3"])
def test_an_int_column_refuses_what_is_not_whole(cell):
    source = write("t.csv", f"n;x\n1;{cell}\n")
    result = amlio("dataset", "import", source, "ds", "--column", "x=int")
    assert result.status == 1 and f"t.csv:2, column 'x': '{cell}' is not a whole" in result.stderr


@pytest.mark.parametrize(
    ("cells", "kind", "numbers"),
    [
        (["7", "2", "0", "2"], "label", [7, 2, 0, 2]),
        (["1.0", "3", "1", "+2"], "label", [1, 3, 1, 2]),
        (["2.000000000000000000e+00", "0.000000000000000000e+00"], "label", [2, 0]),
        (["007", "010"], "label", [7, 10]),
        (["99999", "1"], "label", [99_999, 1]),
        (["100000", "1"], "int", [100_000, 1]),
        (["-1", "1.0"], "int", [-1, 1]),
        (["3.5", "4"], "float", [3.5, 4]),
        (["3,5", "4"], "float", [3.5, 4]),
    ],
)
def test_a_numeric_label_reaches_the_model_as_that_number(cells, kind, numbers):
    found, values, said = column_of("label", cells)
    if found == "label":  # A class's number is its place in the list.
        values = list(map(datasets.open("ds").columns["label"].classes.index, values))
    assert (found, values) == (kind, numbers)
    assert "as numbers, not classes" in said if kind != "label" else said == ""


@pytest.mark.parametrize("cells", [["1.1", "1.10", "2.1"], ["1 234", "7"]])
def test_labels_that_only_seem_to_be_numbers_stay_names(cells):
    kind, values, said = column_of("label", cells)
    assert (kind, values) == ("label", cells) and "as names" in said


@pytest.mark.parametrize("name", ["t.csv", "t.tsv"])
def test_a_lone_column_may_have_a_quoted_text_of_several_lines(name):
    ds, said = imported('text\n"one\ntwo"\nthree\n', name=name)
    assert ds["text"] == ["one\ntwo", "three"] and "--quote none parts them" in said


def test_a_missing_label_is_no_class_among_numbers():
    assert column_of("label", ["1", "NA", "", "0"])[:2] == ("label", ["1", None, None, "0"])


@pytest.mark.parametrize("name", ["label", "labels"])
def test_a_list_of_classes_is_no_fraction(name):
    ds, said = imported(f'n,{name}\n1,"3,12"\n2,4\n')
    assert ds[name] == ["3,12", "4"] and "--decimal" in said


def test_decimal_commas_among_separating_commas_are_named():
    ds, said = imported('n,tags\n1,"3,12"\n2,4\n')
    assert ds["tags"] == [3.12, 4] and "read commas as decimal marks" in said


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\t\n"])
@pytest.mark.parametrize(
    "texts",
    [
        ['"He said', "fine", 'so."', "last"],
        ['"Best" film', '"Hello"'],
        ["first", '"never closed', "last"],
    ],
)
def test_the_quotes_of_a_plain_tsv_are_text(texts, line_end):
    lines = ["text\tlabel", *(f"{text}\tpos" for text in texts)]
    ds, said = imported("".join(line + line_end for line in lines), name="t.tsv")
    assert ds["text"] == texts and "read quotes as text" in said


def test_a_tsv_of_indented_code_keeps_its_quoting():
    ds, _ = imported('n\tcode\n1\t"if x:\n\treturn"\n', name="t.tsv")
    assert ds["code"] == ["if x:\n\treturn"]


@pytest.mark.parametrize(
    ("content", "expected", "said"),
    [
        ('a\tb\n"Hello"\t1\n', ["Hello"], "--quote none keeps them): line 2"),
        ('a,b\n"x,1\ny",2\n', ["x,1\ny"], "--quote none parts them): line 2"),
        ('a\tb\n"x\t1\nshort\ny"\t2\n', ["x\t1\nshort\ny"], "--quote none parts them): line 2"),
    ],
)
def test_quotes_that_may_be_text_are_named(content, expected, said):
    ds, notes = imported(content)
    assert ds["a"] == expected and said in notes


@pytest.mark.parametrize(
    ("content", "quote", "expected"),
    [
        ('a,b\n"x,1\ny",2\n', "none", ['"x', 'y"']),
        ('a\tb\n"x\t1\ny"\t2\n', '"', ["x\t1\ny"]),
        ("a,b\n'x, ''y''',1\n\"z,2\n", "'", ["x, 'y'", '"z']),
    ],
)
def test_the_users_quote_wins(content, quote, expected):
    ds, said = imported(content, "--quote", quote)
    assert (ds["a"], said) == (expected, "")


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        ('a,b\n1,"Best" film\n', (), "--quote none"),
        ('"a"\t"b"\n"1"\t"cut', (), "t.csv:2: a quote is never closed"),
        ("5.1e+00,3.5e+00\n4.9e+00,3.0e+00\n", (), "the first row holds numbers"),
        ("a,b\n", ("--quote", "ab"), "is no quote"),
        ("a,b\n", ("--separator", '"'), "is no separator"),
        ("a,b\n", ("--encoding", "klingon"), "klingon"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(content, options, said):
    result = amlio("dataset", "import", write("t.csv", content), "ds", *options)
    assert result.status == 1 and said in result.stderr


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_what_a_csv_writer_wrote_comes_back(separator, quoting):
    chance = random.Random(0)
    pieces = ["é", "word", '"', "'", ",", ";", "|", "-", "x\ty", "x\ny", "x y"]
    rows = [
        [number, "".join(chance.choices(pieces, k=4)), chance.uniform(-1, 1) * 10.0**power]
        for number, power in enumerate(range(-100, 100))
    ]
    with open("t.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([list("ntx"), *rows])
    ds = datasets.import_from("t.csv", "ds")
    assert [list(row) for row in zip(ds["n"], ds["t"], ds["x"], strict=True)] == rows
