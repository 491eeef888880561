type: pipeline
settings: {default_compute: "azureml:cpu-cluster"}
jobs:
  tune:
    type: sweep
    trial: ../component/train.yml
    inputs:
      readings: {type: uri_folder, path: "azureml:tides-readings:1"}
    outputs:
      model:
    sampling_algorithm: random
    search_space:
      rate: {type: uniform, min_value: 0.01, max_value: 0.1}
    objective: {goal: minimize, primary_metric: loss}
    early_termination: {type: median_stopping}
    limits: {max_total_trials: 8, max_concurrent_trials: 2}
