type: sweep
compute: azureml:cpu-cluster
trial:
  command: echo ${{search_space.dropout}}
  environment: azureml:tides-env:3
sampling_algorithm: {type: bayesian}
search_space:
  dropout: {type: uniform, min_value: 0.1, max_value: 0.5}
objective: {goal: minimize, primary_metric: loss}
limits: {max_total_trials: 20}
