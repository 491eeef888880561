"""Reads a table. With `mode: direct`, Azure ML passes its URI in place of a folder."""

import argparse
import csv
import json
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--data", required=True)
parser.add_argument("--out", type=Path, required=True)
args = parser.parse_args()

if Path(args.data).is_dir():  # A local run gets the sample data as a folder.
    rows = list(csv.DictReader(Path(args.data, "rows.csv").read_text().splitlines()))
else:
    import mltable

    rows = mltable.load(args.data).to_pandas_dataframe().to_dict("records")

result = {"rows": len(rows), "columns": list(rows[0])}
(args.out / "result.json").write_text(json.dumps(result))
print(result)
