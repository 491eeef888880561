"""Saves and loads a model in MLflow's format, which `mlflow.pyfunc.load_model` reads.

`mlflow.sklearn` has functions of the same names. They need pandas; if you add it, use those.
"""

import json
import pickle
import platform
from pathlib import Path

import numpy as np
import sklearn
from mlflow.models import Model
from sklearn.base import BaseEstimator

_PICKLE = "model.pkl"


def save_model(model: BaseEstimator, folder: Path) -> None:
    (folder / _PICKLE).write_bytes(pickle.dumps(model))

    packages = ["mlflow", f"numpy=={np.__version__}", f"scikit-learn=={sklearn.__version__}"]
    environment = {
        "channels": ["conda-forge"],
        "dependencies": [f"python={platform.python_version()}", "pip", {"pip": packages}],
    }
    (folder / "conda.yaml").write_text(json.dumps(environment, indent=2))

    description = Model()
    description.add_flavor("sklearn", pickled_model=_PICKLE, serialization_format="pickle")
    description.add_flavor(
        "python_function", loader_module="mlflow.sklearn", model_path=_PICKLE, env="conda.yaml"
    )
    description.save(str(folder / "MLmodel"))


def load_model(folder: Path) -> BaseEstimator:
    return pickle.loads((folder / _PICKLE).read_bytes())
