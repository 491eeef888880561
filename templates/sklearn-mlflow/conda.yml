name: sklearn-mlflow
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - numpy==2.2.6
      - scikit-learn==1.6.1
      - mlflow-skinny==2.22.2  # MLflow 3 cannot log a model to Azure ML.
      - azureml-mlflow==1.62.0.post6
