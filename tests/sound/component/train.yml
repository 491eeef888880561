$schema: https://azuremlschemas.azureedge.net/latest/commandComponent.schema.json
type: command
name: tides_train
version: "3"
display_name: Train
description: Fits the tide model.
tags: {team: coast}
is_deterministic: false
code: ../shared/src
environment: azureml:tides-env:3
command: >-
  python train.py ${{inputs.readings}} ${{inputs.epochs}} ${{inputs.rate}} ${{inputs.optimizer}}
  $[[--shuffle ${{inputs.shuffle}}]] ${{outputs.model}}
inputs:
  readings: {type: uri_folder, description: One file a harbour., mode: ro_mount}
  epochs: {type: integer, default: 10, min: 1, max: 100}
  rate: {type: number, default: 0.05, description: The step size.}
  optimizer: {type: string, default: adam, enum: [adam, sgd]}
  shuffle: {type: boolean, optional: true}
outputs:
  model: {type: uri_folder, description: The weights., mode: rw_mount}
