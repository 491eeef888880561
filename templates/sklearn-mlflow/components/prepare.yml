type: command
name: prepare
description: Split the data into a training, a validation and a test set.
inputs:
  seed:
    type: integer
    default: 0
outputs:
  data:
    type: uri_folder
command: >-
  python prepare.py
  --seed ${{inputs.seed}}
  --data ${{outputs.data}}
code: ../src
environment:
  image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04
  conda_file: ../conda.yml
