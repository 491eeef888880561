command: python train.py
code: ../shared/src
environment:
  image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04:20250101.v1
  conda_file: ../shared/conda.yml
  os_type: linux
  description: Built for this job.
environment_variables: {NCCL_DEBUG: WARN}
distribution: {type: pytorch, process_count_per_instance: 4}
resources:
  instance_count: 2
  instance_type: Standard_NC96ads_A100_v4
  shm_size: 16g
  docker_args: --ipc=host
queue_settings: {job_tier: standard, priority: high}
limits: {timeout: 7200}
identity: {type: user_identity}
services:
  shell: {type: ssh, nodes: all, ssh_public_keys: ssh-ed25519 AAAAexample}
  board: {type: tensor_board, log_dir: outputs/board}
  editor: {type: vs_code, properties: {theme: dark}}
  lab: {type: jupyter_lab, port: 8888}
