# yaml-language-server: $schema=.amlio/job.schema.json
description: Read one large file once, from start to end.
code: src
command: >-
  python main.py
  --data ${{inputs.data}}
  --out ${{outputs.result}}
inputs:
  data:
    type: uri_file
    path: data/readings.csv  # or azureml://datastores/NAME/paths/PATH
    profile: sequential
outputs:
  result:
    type: uri_folder
environment:
  image: library/python:3.12
# compute: azureml:CLUSTER  # Without it, the job runs serverless.
