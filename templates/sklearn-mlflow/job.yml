# yaml-language-server: $schema=.amlio/job.schema.json
description: Tune and register a scikit-learn model, with MLflow.
type: pipeline
experiment_name: sklearn-mlflow
settings:
  default_compute: azureml:serverless  # or azureml:CLUSTER
inputs:
  model_name: digits-classifier
  min_accuracy: 0.9
outputs:
  result:
    type: uri_folder
jobs:
  prepare:
    component: ./components/prepare.yml
  tune:
    type: sweep
    trial: ./components/train.yml
    inputs:
      data: ${{parent.jobs.prepare.outputs.data}}
    outputs:
      model:
        type: mlflow_model
    search_space:
      c:
        type: choice
        values: [0.001, 0.1, 10]
    sampling_algorithm: grid
    objective:
      primary_metric: validation_accuracy
      goal: maximize
    limits:
      max_total_trials: 3
  evaluate:
    component: ./components/evaluate.yml
    inputs:
      data: ${{parent.jobs.prepare.outputs.data}}
      model: ${{parent.jobs.tune.outputs.model}}  # A sweep's output is that of its best trial.
    outputs:
      result: ${{parent.outputs.result}}
  register:
    component: ./components/register.yml
    inputs:
      model: ${{parent.jobs.tune.outputs.model}}
      result: ${{parent.jobs.evaluate.outputs.result}}
      model_name: ${{parent.inputs.model_name}}
      min_accuracy: ${{parent.inputs.min_accuracy}}
