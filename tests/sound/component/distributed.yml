name: tides_distributed
command: python train.py $[[--base ${{inputs.base}}]] ${{outputs.model}}
code: ../shared/src
additional_includes: [../shared/table]
environment:
  image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04:20250101.v1
  conda_file: ../shared/conda.yml
properties: {origin: nightly}
auto_delete_setting: {condition: created_greater_than, value: 30d}
distribution: {type: pytorch, process_count_per_instance: 2}
resources: {instance_count: 2, instance_type: Standard_NC48ads_A100_v4, shm_size: 8g}
inputs:
  base: {type: mlflow_model, optional: true}
outputs:
  model: {type: mlflow_model}
