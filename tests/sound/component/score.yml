$schema: https://azuremlschemas.azureedge.net/latest/parallelComponent.schema.json
type: parallel
name: tides_score
version: "1"
inputs:
  readings: {type: uri_folder}
outputs:
  scores: {type: uri_file}
input_data: ${{inputs.readings}}
mini_batch_size: "10"
logging_level: INFO
max_concurrency_per_instance: 2
error_threshold: 5
mini_batch_error_threshold: 1
retry_settings: {max_retries: 2, timeout: 60}
resources: {instance_count: 2}
task:
  type: run_function
  code: ../shared/src
  entry_script: score.py
  program_arguments: --harbour Brest
  append_row_to: ${{outputs.scores}}
  environment: azureml:tides-env:3
