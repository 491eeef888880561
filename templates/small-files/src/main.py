"""Reads every file of a folder once."""

import argparse
import json
import os
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--out", type=Path, required=True)
args = parser.parse_args()

files = size = 0
# On a mount, scandir yields its first entry at once; listdir waits for the whole listing.
for entry in os.scandir(args.data):
    size += len(Path(entry.path).read_bytes())
    files += 1

result = {"files": files, "bytes": size}
(args.out / "result.json").write_text(json.dumps(result))
print(result)
