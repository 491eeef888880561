"""Lists the files that the table selected."""

import argparse
import json
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--out", type=Path, required=True)
args = parser.parse_args()

files = sorted(path for path in args.data.rglob("*") if path.is_file())
result = {path.relative_to(args.data).as_posix(): len(path.read_bytes()) for path in files}
(args.out / "result.json").write_text(json.dumps(result))
print(result)
