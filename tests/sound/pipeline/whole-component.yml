type: pipeline
component: azureml:tides_retrain:2
settings: {default_compute: "azureml:cpu-cluster"}
inputs:
  readings: {type: uri_folder, path: "azureml:tides-readings:1"}
