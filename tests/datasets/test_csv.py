"""Importing CSV."""

import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import amlio, tree, write
from tests.support.media import image

PLAIN = 'id,label,weight,zip,ok,note\n7,cat,1234.5,01234,true,"a, ""b""\nc"\n8,dög,,99501,false,\n'
EXPECTED = [
    {
        "source_id": 7,
        "label": "cat",
        "weight": 1234.5,
        "zip": "01234",
        "ok": True,
        "note": 'a, "b"\nc',
    },
    {"source_id": 8, "label": "dög", "weight": None, "zip": "99501", "ok": False, "note": None},
]


def plain(view):
    return [{name: value for name, value in sample.items() if name != "id"} for sample in view]


def separated(by):
    return PLAIN.replace(",", by).replace(f"a{by} ", "a, ")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        *[(each.encode(), ()) for each in (PLAIN, separated(";"), separated("\t"), separated("|"))],
        *[(PLAIN.encode(each), ()) for each in ("utf-8-sig", "utf-16", "utf-16-be")],
        (PLAIN.replace("\n", "\r\n").encode(), ()),
        (separated(", ").encode(), ()),
        (
            ("\n,,,,,\n" + PLAIN.replace("\n8", "\n\n,,,,,\n  \n-,-,-,-,-,-\n8") + "\n\n").encode(),
            (),
        ),
        (("sep=;\n" + separated(";").replace("1234.5", "1.234,5")).encode(), ()),
        (PLAIN.replace("1234.5", '"1,234.5"').replace("g,,", "g,N/A,").encode(), ()),
        (PLAIN.replace("note\n", "note,,\n").replace("true", "TRUE").encode(), ()),
        (PLAIN.encode("cp1252"), ("--encoding", "cp1252")),
        (("Report\n\n" + PLAIN).encode(), ("--skip-rows", 1)),
    ],
)
def test_a_csv_gives_the_same_however_it_was_saved(content, options):
    result = amlio("dataset", "import", write("t.csv", content), "ds", *options)
    assert result.status == 0, result.stderr
    assert plain(datasets.open("ds")) == EXPECTED


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (PLAIN.encode("cp1252"), "t.csv:4: this is not UTF-8"),
        ("Report\n" + PLAIN, "--skip-rows"),
        ("Report,,,,,\n" + PLAIN, "--skip-rows"),
        (PLAIN + "9,owl\n", "t.csv:5: this row has 2 fields"),
        (PLAIN + '9,"owl,1,1,true,x\n', "t.csv:5: a quote"),
        ("a;b\n1,234;x\n", "--decimal"),
        ("a;b\n1,5;x\n2.5;y\n", "another decimal mark"),
        ("n\n1\n2\n3\n4\n5 kg\n", "t.csv:6: '5 kg' is no number"),
        ("a,A\n1,2\n", "two columns"),
        ("1,2\n3,4\n", "column names"),
        ("a,b;c\n1,2;3\n", "--separator"),
        ("", "empty"),
        ("name\nab\0c\n", "t.csv:2: this line holds a NUL"),
        (b"PK\x03\x04", "Excel"),
        ("image\ngone.jpg\n", "t.csv:2, column 'image': cannot read"),
    ],
)
def test_a_csv_that_could_be_misread_is_refused_with_the_cause(content, said):
    result = amlio("dataset", "import", write("t.csv", content), "ds")
    assert result.status == 1 and said in result.stderr and tree("ds") == {}


def test_a_csv_names_files_and_the_user_names_types():
    write("data/pictures/a.jpg", image())
    write("data/t.csv", 'photo,far,v,n\npictures/a.jpg,pictures/a.jpg,"[1, 2]",3\n')
    types = {"photo": "image", "far": "link:image", "v": "embedding", "n": "label"}
    sample = datasets.import_from("data/t.csv", "ds", columns=types)[0]
    assert sample.raw("photo") == sample.raw("far") == image()
    assert (list(sample["v"]), sample["n"]) == ([1, 2], "3")
    for options, said in (
        ({"columns": {"foto": "image"}}, "'photo'"),
        ({"table": "t"}, "not for csv"),
    ):
        with pytest.raises(DatasetError, match=said):
            datasets.import_from("data/t.csv", "other", **options)
