"""Stands for every script that the sound jobs run."""

import os
import sys

print(sys.argv[1:])
if "MLFLOW_RUN_ID" in os.environ:
    import mlflow

    mlflow.log_metrics({"loss": 0.1, "accuracy": 0.9})
