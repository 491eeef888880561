description: Fits a plane with PyTorch DDP on 2 nodes of 2 processes, from two replicas of the data.
code: src
command: python train.py --data ${{inputs.points}} --out ${{outputs.model}}
inputs:
  points:
    type: uri_folder
    profile: multi-epoch
    replicas:
      - azureml://datastores/east/paths/points/
      - azureml://datastores/west/paths/points/
outputs:
  model:
    type: uri_folder
distribution:
  type: pytorch
  process_count_per_instance: 2
resources:
  instance_count: 2
environment:
  image: pytorch/pytorch:latest
