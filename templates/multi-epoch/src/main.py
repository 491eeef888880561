"""Fits a line to points that are stored one to a file, reading them all in every epoch."""

import argparse
import json
import random
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--epochs", type=int, required=True)
args = parser.parse_args()

files = sorted(args.data.iterdir())
slope = intercept = 0.0
for epoch in range(1, args.epochs + 1):
    random.Random(epoch).shuffle(files)
    loss = 0.0
    for path in files:
        point = json.loads(path.read_text())
        error = slope * point["x"] + intercept - point["y"]
        slope -= 0.3 * error * point["x"]
        intercept -= 0.3 * error
        loss += error**2 / len(files)
    print(f"epoch {epoch}: loss {loss:.4f}")

result = {"slope": round(slope, 2), "intercept": round(intercept, 2)}
(args.out / "result.json").write_text(json.dumps(result))
print(result)
