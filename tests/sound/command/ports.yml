$schema: https://azuremlschemas.azureedge.net/latest/commandJob.schema.json
type: command
name: tides-ports-1
display_name: Every kind of port
description: Reads each type of input.
experiment_name: tides
tags: {team: coast}
properties: {origin: nightly}
code: ../shared/src
command: >-
  python train.py ${{inputs.readings}} ${{inputs.charts}} ${{inputs.table}} ${{inputs.base}}
  ${{inputs.epochs}} ${{inputs.rate}} ${{inputs.harbour}} ${{inputs.shuffle}} ${{inputs.seed}}
  ${{outputs.model}} ${{outputs.plots}} ${{outputs.scratch}}
environment: azureml:tides-env:3
compute: azureml:cpu-cluster
inputs:
  readings: {type: uri_file, path: ../shared/table/tides.csv, mode: download, datastore: lake}
  charts:
    type: uri_folder
    path: azureml://datastores/lake/paths/charts/
    mode: ro_mount
  table: {type: mltable, path: "azureml:tides-table:2", mode: eval_mount}
  base: {type: mlflow_model, path: azureml:tides-model@latest, mode: download}
  epochs: 12
  rate: 0.05
  harbour: Brest
  shuffle: true
  seed: {value: 7}
outputs:
  model: {type: custom_model, name: tides-model, version: "4", mode: upload}
  plots: {type: uri_folder, path: "azureml://datastores/lake/paths/plots/", mode: rw_mount}
  scratch:
