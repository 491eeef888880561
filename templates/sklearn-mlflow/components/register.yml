type: command
name: register
description: Register a model, if it is good enough.
is_deterministic: false  # It changes the registry, so it must never be skipped.
inputs:
  model:
    type: mlflow_model
  result:
    type: uri_folder
  model_name:
    type: string
  min_accuracy:
    type: number
command: >-
  python register.py
  --model ${{inputs.model}}
  --result ${{inputs.result}}
  --model-name ${{inputs.model_name}}
  --min-accuracy ${{inputs.min_accuracy}}
code: ../src
environment:
  image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04
  conda_file: ../conda.yml
