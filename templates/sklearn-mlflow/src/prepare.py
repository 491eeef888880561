"""Splits the handwritten digits that come with scikit-learn into three sets."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int, required=True)
parser.add_argument("--data", type=Path, required=True)
args = parser.parse_args()

features, labels = load_digits(return_X_y=True)
rows = np.arange(len(labels))
train, rest = train_test_split(rows, test_size=0.4, stratify=labels, random_state=args.seed)
validation, test = train_test_split(
    rest, test_size=0.5, stratify=labels[rest], random_state=args.seed
)

for name, chosen in {"train": train, "validation": validation, "test": test}.items():
    np.savez(args.data / f"{name}.npz", features=features[chosen], labels=labels[chosen])
    print(f"{name}: {len(chosen)} rows")
