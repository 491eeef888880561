type: sweep
compute: azureml:cpu-cluster
trial:
  command: echo '${{search_space.model}}'
  environment: azureml:tides-env:3
sampling_algorithm: random
search_space:
  model:
    type: choice
    values:
      - {family: forest, trees: {type: choice, values: [50, 100]}}
      - {family: linear, penalty: {type: uniform, min_value: 0.1, max_value: 0.9}}
objective: {goal: minimize, primary_metric: loss}
early_termination: {type: truncation_selection, truncation_percentage: 20, evaluation_interval: 1}
limits: {max_total_trials: 10}
