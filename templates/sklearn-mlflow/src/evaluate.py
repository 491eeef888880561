"""Scores the best model on the test set, which neither training nor the sweep has seen."""

import argparse
import json
from pathlib import Path

import mlflow
import numpy as np
from model_folder import load_model
from sklearn.metrics import accuracy_score, f1_score

parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--model", type=Path, required=True)
parser.add_argument("--result", type=Path, required=True)
args = parser.parse_args()

test = np.load(args.data / "test.npz")
predicted = load_model(args.model).predict(test["features"])
scores = {
    "test_accuracy": accuracy_score(test["labels"], predicted),
    "test_f1": f1_score(test["labels"], predicted, average="macro"),
}

mlflow.log_metrics(scores)
(args.result / "result.json").write_text(json.dumps(scores))
print(f"test accuracy: {scores['test_accuracy']:.3f}")
