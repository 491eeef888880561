description: Trains on 2 nodes from two replicas of a packed dataset.
code: src
command: python train.py --data ${{inputs.shapes}} --out ${{outputs.model}}
inputs:
  shapes:
    type: uri_folder
    replicas:
      - azureml://datastores/east/paths/shapes.ds/
      - azureml://datastores/west/paths/shapes.ds/
outputs:
  model:
    type: uri_folder
distribution:
  type: pytorch
resources:
  instance_count: 2
environment: azureml:amlio-torch@latest
