type: pipeline
settings: {default_compute: "azureml:serverless"}
jobs:
  greet:
    type: command
    component:
      type: command
      command: echo ${{inputs.harbour}}
      environment: azureml:tides-env:3
      inputs:
        harbour: {type: string}
    inputs: {harbour: Brest}
    queue_settings: {job_tier: spot}
    environment_variables: {LOG_LEVEL: info}
  archive:
    component: azureml://registries/coast/components/tides_archive/versions/2
