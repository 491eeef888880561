$schema: https://azuremlschemas.azureedge.net/latest/pipelineJob.schema.json
type: pipeline
name: tides-pipeline-1
display_name: Inline steps
description: Cleans, then trains.
experiment_name: tides
tags: {team: coast}
properties: {origin: nightly}
identity: {type: user_identity}
settings:
  default_compute: azureml:cpu-cluster
  default_datastore: azureml:lake
  continue_on_step_failure: false
  force_rerun: true
inputs:
  raw: {type: uri_folder, path: "azureml:tides-raw:1", mode: ro_mount}
  epochs: 12
outputs:
  model: {type: uri_folder, mode: upload}
jobs:
  clean:
    command: python train.py ${{inputs.raw}} ${{outputs.readings}}
    code: ../shared/src
    environment: azureml:tides-env:3
    inputs:
      raw: ${{parent.inputs.raw}}
    outputs:
      readings:
  train:
    type: command
    display_name: Train
    command: echo ${{inputs.readings}} ${{inputs.epochs}} ${{outputs.model}}
    environment: {image: "python:3.11-slim"}
    environment_variables: {LOG_LEVEL: info}
    compute: azureml:gpu-cluster
    limits: {timeout: 3600}
    inputs:
      readings: ${{parent.jobs.clean.outputs.readings}}
      epochs: ${{parent.inputs.epochs}}
    outputs:
      model: ${{parent.outputs.model}}
