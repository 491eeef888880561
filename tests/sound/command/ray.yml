command: python train.py
code: ../shared/src
environment: azureml:tides-env@latest
compute: azureml:cpu-cluster
distribution:
  type: ray
  port: 6379
  address: ray-head:6379
  include_dashboard: true
  dashboard_port: 8265
  head_node_additional_args: --num-cpus=2
  worker_node_additional_args: --num-cpus=4
resources: {instance_count: 3}
identity:
  type: managed_identity
  object_id: 00000000-0000-0000-0000-000000000002
