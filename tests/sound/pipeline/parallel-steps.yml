type: pipeline
settings: {default_compute: "azureml:cpu-cluster"}
jobs:
  score:
    type: parallel
    component: ../component/score.yml
    inputs:
      readings: {type: uri_folder, path: "azureml:tides-readings:1"}
  by_harbour:
    type: parallel
    inputs:
      table: {type: mltable, path: "azureml:tides-table:2", mode: direct}
    outputs:
      scores: {type: uri_file}
    input_data: ${{inputs.table}}
    partition_keys: [harbour]
    logging_level: DEBUG
    max_concurrency_per_instance: 2
    error_threshold: -1
    mini_batch_error_threshold: 3
    retry_settings: {max_retries: 1, timeout: 30}
    resources: {instance_count: 2}
    environment_variables: {LOG_LEVEL: info}
    task:
      type: run_function
      code: ../shared/src
      entry_script: score.py
      append_row_to: ${{outputs.scores}}
      environment: azureml:tides-env:3
