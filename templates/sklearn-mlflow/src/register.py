"""Adds the model to MLflow's registry, or fails if it is not good enough."""

import argparse
import json
import sys
from pathlib import Path

import mlflow

parser = argparse.ArgumentParser()
parser.add_argument("--model", type=Path, required=True)
parser.add_argument("--result", type=Path, required=True)
parser.add_argument("--model-name", required=True)
parser.add_argument("--min-accuracy", type=float, required=True)
args = parser.parse_args()

accuracy = json.loads((args.result / "result.json").read_text())["test_accuracy"]
if accuracy < args.min_accuracy:
    sys.exit(f"not registered: a test accuracy of {accuracy:.3f} is under {args.min_accuracy}")

with mlflow.start_run() as run:
    mlflow.log_artifacts(str(args.model), "model")
    version = mlflow.register_model(f"runs:/{run.info.run_id}/model", args.model_name)
print(f"registered models:/{version.name}/{version.version}")
