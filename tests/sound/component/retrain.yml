$schema: https://azuremlschemas.azureedge.net/latest/pipelineComponent.schema.json
type: pipeline
name: tides_retrain
version: "2"
display_name: Retrain
inputs:
  readings: {type: uri_folder}
  epochs: {type: integer, default: 5}
outputs:
  model: {type: uri_folder}
jobs:
  train:
    type: command
    component: ./train.yml
    inputs:
      readings: ${{parent.inputs.readings}}
      epochs: ${{parent.inputs.epochs}}
    outputs:
      model: ${{parent.outputs.model}}
