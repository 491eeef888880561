type: command
name: train
description: Fit a classifier, and score it on the validation set.
inputs:
  data:
    type: uri_folder
  c:
    type: number
    description: The inverse of the strength of regularisation.
outputs:
  model:
    type: mlflow_model
command: >-
  python train.py
  --data ${{inputs.data}}
  --c ${{inputs.c}}
  --model ${{outputs.model}}
code: ../src
environment:
  image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04
  conda_file: ../conda.yml
