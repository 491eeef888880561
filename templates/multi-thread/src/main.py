"""Counts a file's lines, with each thread reading its own part."""

import argparse
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--threads", type=int, required=True)
args = parser.parse_args()

part_size = args.data.stat().st_size // args.threads + 1


def count_lines(part: int) -> int:
    lines, left = 0, part_size
    with args.data.open("rb") as file:
        file.seek(part * part_size)
        while block := file.read(min(left, 1 << 20)):
            lines += block.count(b"\n")
            left -= len(block)
    return lines


with ThreadPoolExecutor(args.threads) as pool:
    result = {"lines": sum(pool.map(count_lines, range(args.threads)))}
(args.out / "result.json").write_text(json.dumps(result))
print(result)
