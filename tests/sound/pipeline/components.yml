type: pipeline
inputs: {nodes: 2, processes: 4, cluster: gpu-cluster}
jobs:
  train:
    type: command
    component: ../component/train.yml
    comment: The counts are the pipeline's to choose.
    compute: ${{parent.inputs.cluster}}
    resources:
      instance_count: ${{parent.inputs.nodes}}
    distribution:
      type: pytorch
      process_count_per_instance: ${{parent.inputs.processes}}
    inputs:
      readings: {type: uri_folder, path: ../shared/table}
      optimizer: sgd
    outputs:
      model: {mode: upload}
  publish:
    component: azureml:tides_publish:1
    compute: azureml:cpu-cluster
    identity: {type: managed}
    properties: {origin: nightly}
    services:
      editor: {type: vs_code}
    inputs:
      model: ${{parent.jobs.train.outputs.model}}
