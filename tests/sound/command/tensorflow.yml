command: python train.py
code: azureml:/subscriptions/00000000-0000-0000-0000-000000000004/resourceGroups/coast/providers/Microsoft.MachineLearningServices/workspaces/tides/codes/tides-code/versions/1
environment:
  build: {path: ../shared/image, dockerfile_path: Dockerfile}
compute: azureml:gpu-cluster
distribution: {type: tensorflow, worker_count: 2, parameter_server_count: 1}
resources: {instance_count: 2}
identity: {type: managed, client_id: 00000000-0000-0000-0000-000000000001}
parent_job_name: tides-parent
