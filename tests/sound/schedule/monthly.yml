name: tides-monthly
trigger:
  type: recurrence
  frequency: month
  interval: 2
  schedule: {hours: 4, minutes: [0], month_days: [1, 15]}
create_job:
  type: command
  job: ../command/ray.yml
  compute: azureml:big-cluster
  environment: azureml:tides-env:3
  environment_variables: {LOG_LEVEL: info}
  resources: {instance_count: 4}
  limits: {timeout: 3600}
  identity: {type: managed_identity}
