type: sweep
trial:
  command: python train.py ${{search_space.optimizer}} ${{search_space.depth}}
  code: ../shared/src
  environment: {image: "python:3.11-slim"}
  environment_variables: {LOG_LEVEL: info}
  distribution: {type: pytorch, process_count_per_instance: 2}
  resources: {instance_count: 2}
  queue_settings: {job_tier: standard}
sampling_algorithm: {type: grid}
search_space:
  optimizer: {type: choice, values: [adam, sgd]}
  depth: {type: choice, values: [2, 4]}
objective: {goal: maximize, primary_metric: accuracy}
early_termination: {type: median_stopping, evaluation_interval: 1, delay_evaluation: 5}
limits: {max_total_trials: 4}
resources: {instance_type: Standard_NC48ads_A100_v4}
queue_settings: {job_tier: standard}
services:
  board: {type: tensor_board, log_dir: outputs/board}
