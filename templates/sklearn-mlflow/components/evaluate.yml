type: command
name: evaluate
description: Score a model on the test set.
inputs:
  data:
    type: uri_folder
  model:
    type: mlflow_model
outputs:
  result:
    type: uri_folder
command: >-
  python evaluate.py
  --data ${{inputs.data}}
  --model ${{inputs.model}}
  --result ${{outputs.result}}
code: ../src
environment:
  image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04
  conda_file: ../conda.yml
