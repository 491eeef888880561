type: pipeline
compute: azureml:cpu-cluster
jobs:
  report: file:../shared/report-step.yml
