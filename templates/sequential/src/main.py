"""Averages a column while reading the file once, in order."""

import argparse
import csv
import json
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--out", type=Path, required=True)
args = parser.parse_args()

total = rows = 0
with args.data.open(newline="") as file:
    for row in csv.DictReader(file):
        total += float(row["value"])
        rows += 1

result = {"rows": rows, "mean": round(total / rows, 3)}
(args.out / "result.json").write_text(json.dumps(result))
print(result)
