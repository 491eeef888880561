# Mistakes in `--set` and in values files. The top of job-files.yml explains the keys.
ineffective-override:
  job: |
    type: pipeline
    settings: {default_compute: "azureml:cpu"}
    jobs:
      list: {command: ls, environment: "azureml:env:1"}
  set: compute=azureml:gpu
  mend: [compute=, settings.default_compute=]
boolean-override:
  job: |
    command: if [ ${{inputs.fast}} = true ]; then echo fast; fi
    inputs: {fast: false}
  set: inputs.fast=true
  mend: ["fast: false", 'fast: "false"']
