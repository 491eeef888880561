"""Sums a series for pi in slow steps, and resumes from its last checkpoint."""

import argparse
import json
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, required=True)
parser.add_argument("--checkpoints", type=Path, required=True)
args = parser.parse_args()

checkpoint = args.checkpoints / "state.json"
state = json.loads(checkpoint.read_text()) if checkpoint.exists() else {"step": 0, "pi": 3.0}
print(f"starting at step {state['step']}")
while state["step"] < args.steps:
    time.sleep(0.2)  # Stands for real work.
    n = 2 * state["step"] + 2
    term = (-1) ** state["step"] * 4 / (n * (n + 1) * (n + 2))
    state = {"step": state["step"] + 1, "pi": state["pi"] + term}
    # An eviction in the middle of a write must not spoil the only checkpoint.
    partial = checkpoint.with_suffix(".partial")
    partial.write_text(json.dumps(state))
    partial.replace(checkpoint)
print(f"pi is about {state['pi']:.4f}")
