"""A seed keeps its rows from one release to the next, or held-out rows leak into training.

The expected ids are those that the released engine gave. Do not update them to make a test pass.
"""

from math import nan

import pytest

from amlio import datasets


def filled(place, rows):
    """Two files, of which the first has a patch, so that the index is read in two scans."""
    ds = datasets.create(place, {"label": "label", "x": "float", "y": "float"})
    for _ in range(2):
        ds.extend(
            {"label": "abc"[n % 3], "x": n % 7 / 7, "y": n % 9 / 9 if n % 5 else nan}
            for n in range(rows)
        )
        ds.commit("Fill")
    ds.update(5, x=0.1)
    ds.commit("Patch")
    return ds


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return filled(tmp_path_factory.mktemp("draws") / "ds", 20)


@pytest.mark.parametrize(
    ("clauses", "ids"),
    [
        ("WHERE RANDOM() < 0.2", [4, 8, 11, 12, 1026, 1031, 1033, 1035, 1040, 1041]),
        ("WHERE label = 'a' AND RANDOM() < 0.4", [3, 6, 12, 1027, 1030, 1033]),
        ("WHERE RANDOM() < 0.3 AND id % 2 = 0", [4, 8, 12, 1026, 1038, 1040, 1042]),
        ("WHERE lower(label) = 'a' AND RANDOM() < 0.4", [9, 12, 1027, 1030, 1033]),
        ("WHERE x > 0.5 AND RANDOM() < 0.3", [6, 13, 1029, 1030, 1035, 1043]),
        ("WHERE RANDOM() < 0.3 AND y < 0.5", [2, 9, 18, 19, 1026, 1027, 1028, 1037, 1043]),
        ("WHERE RANDOM() < 0.1 OR id = 3", [3, 9, 13, 1033]),
        ("WHERE id IN (1, 3, 5, 7, 22, 24, 26, 28) AND RANDOM() < 0.5", [3, 5]),
        ("ORDER BY RANDOM() LIMIT 6", [8, 1033, 12, 1040, 11, 4]),
        ("ORDER BY WEIGHTED(y) LIMIT 6", [8, 1041, 13, 1031, 4, 12]),
        ("ORDER BY WEIGHTED(1 / (y + 1)) LIMIT 6", [8, 1033, 12, 11, 1026, 4]),
        ("USING SAMPLE 6", [0, 7, 1034, 1038, 12, 1041]),
        ("USING SAMPLE 20% (bernoulli, 7)", [2, 6, 11, 12, 16, 1026, 1030, 1035, 1036, 1040]),
    ],
)
def test_a_seed_keeps_its_rows(small, clauses, ids):
    assert small.query(f"SELECT id FROM dataset {clauses}", seed=3)["id"] == ids


def test_a_seed_keeps_its_rows_in_a_long_scan(tmp_path):
    sql = "SELECT id FROM dataset WHERE RANDOM() < 0.0008 AND x > 0.5 AND label = 'a'"
    ids = [3870, 5667, 9330, 26157, 39339, 41025, 72799, 76090, 86239, 117544]
    assert filled(tmp_path / "ds", 55_000).query(sql, seed=3)["id"] == ids
