type: sweep
compute: azureml:cpu-cluster
trial:
  command: echo ${{search_space.rate}}
  environment: azureml:tides-env:3
sampling_algorithm: grid
search_space:
  rate: {type: choice, values: [0.1, 0.01]}
objective: {goal: maximize, primary_metric: accuracy}
early_termination: {type: bandit, slack_amount: 0.1}
limits: {max_total_trials: 2}
