"""Looks up records of a fixed size at random places in a file."""

import argparse
import json
import random
from pathlib import Path

RECORD_BYTES = 16

parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--lookups", type=int, required=True)
args = parser.parse_args()

records = args.data.stat().st_size // RECORD_BYTES
result = {}
with args.data.open("rb") as file:
    for index in random.Random(0).choices(range(records), k=args.lookups):
        file.seek(index * RECORD_BYTES)
        key, value = file.read(RECORD_BYTES).decode().split()
        result[key] = int(value)
(args.out / "result.json").write_text(json.dumps(result))
print(result)
