type: command
command: python train.py --report
code: ../shared/src
environment: azureml:tides-env:3
