type: pipeline
settings: {default_compute: "azureml:cpu-cluster"}
inputs:
  readings: {type: uri_folder, path: "azureml:tides-readings:1"}
outputs:
  model:
jobs:
  retrain:
    type: pipeline
    component: ../component/retrain.yml
    inputs:
      readings: ${{parent.inputs.readings}}
      epochs: 3
    outputs:
      model: ${{parent.outputs.model}}
