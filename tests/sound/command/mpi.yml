command: hostname
environment: azureml://registries/coast/environments/tides-env/versions/3
compute: gpu-cluster
distribution: {type: mpi, process_count_per_instance: 2}
resources:
  instance_count: 2
  max_instance_count: 4
  locations: [westeurope]
  properties: {pool: {tier: shared}}
  docker_args: [--ipc=host]
identity: {type: aml_token}
