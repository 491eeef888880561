$schema: https://azuremlschemas.azureedge.net/latest/sweepJob.schema.json
type: sweep
name: tides-sweep-1
display_name: Every distribution
description: Draws from each distribution.
experiment_name: tides
tags: {team: coast}
properties: {origin: nightly}
compute: azureml:cpu-cluster
identity:
  type: managed
  client_id: 00000000-0000-0000-0000-000000000003
trial:
  code: ../shared/src
  command: >-
    python train.py ${{inputs.readings}} ${{inputs.epochs}} ${{outputs.model}}
    ${{search_space.dropout}} ${{search_space.rate}} ${{search_space.width}}
    ${{search_space.batch}} ${{search_space.bias}} ${{search_space.scale}}
    ${{search_space.shift}} ${{search_space.window}} ${{search_space.seed}}
  environment: azureml:tides-env:3
inputs:
  readings:
    type: uri_folder
    path: azureml:tides-readings:1
    mode: ro_mount
    path_on_compute: /tmp
  epochs: 12
outputs:
  model: {type: uri_folder}
sampling_algorithm: {type: random, seed: 11, rule: sobol, logbase: e}
search_space:
  dropout: {type: uniform, min_value: 0.1, max_value: 0.5}
  rate: {type: loguniform, min_value: -9, max_value: -2}
  width: {type: quniform, min_value: 32, max_value: 256, q: 32}
  batch: {type: qloguniform, min_value: 2, max_value: 6, q: 4}
  bias: {type: normal, mu: 0, sigma: 0.5}
  scale: {type: lognormal, mu: 0, sigma: 1}
  shift: {type: qnormal, mu: 10, sigma: 3, q: 1}
  window: {type: qlognormal, mu: 2, sigma: 1, q: 2}
  seed: {type: randint, upper: 100}
objective: {goal: minimize, primary_metric: loss}
early_termination: {type: bandit, slack_factor: 0.2, evaluation_interval: 2, delay_evaluation: 4}
limits: {max_total_trials: 40, max_concurrent_trials: 4, timeout: 36000, trial_timeout: 1800}
