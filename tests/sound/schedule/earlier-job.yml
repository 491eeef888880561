name: tides-again
trigger: {type: recurrence, frequency: hour, interval: 6}
create_job: azureml:tides-pipeline-1
