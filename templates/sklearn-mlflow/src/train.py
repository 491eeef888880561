"""One trial of the sweep: fits a classifier, and logs the metric that trials are ranked by."""

import argparse
from pathlib import Path

import mlflow
import numpy as np
from model_folder import save_model
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--c", type=float, required=True)
parser.add_argument("--model", type=Path, required=True)
args = parser.parse_args()

train = np.load(args.data / "train.npz")
validation = np.load(args.data / "validation.npz")

model = make_pipeline(StandardScaler(), LogisticRegression(C=args.c, max_iter=1000))
model.fit(train["features"], train["labels"])
accuracy = model.score(validation["features"], validation["labels"])

# Azure ML and amlio both give the job an MLflow run, so nothing needs to be set up.
mlflow.log_param("C", args.c)
mlflow.log_metric("validation_accuracy", accuracy)
save_model(model, args.model)
print(f"validation accuracy: {accuracy:.3f}")
