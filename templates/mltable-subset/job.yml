# yaml-language-server: $schema=.amlio/job.schema.json
description: Mount only the files that match a pattern.
code: src
command: python main.py --data ${{inputs.data}} --out ${{outputs.result}}
inputs:
  data:
    type: mltable
    paths:
      - data/**/*.csv  # or azureml://datastores/NAME/paths/PATH/**/*.csv
outputs:
  result:
    type: uri_folder
environment:
  image: library/python:3.12
# compute: azureml:CLUSTER  # Without it, the job runs serverless.
