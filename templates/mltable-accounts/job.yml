# yaml-language-server: $schema=.amlio/job.schema.json
description: Mount folders of several storage accounts as one.
code: src
command: python main.py --data ${{inputs.data}} --out ${{outputs.result}}
inputs:
  data:
    type: mltable
    paths:
      - east/  # or wasbs://CONTAINER@EAST.blob.core.windows.net/PATH/
      - west/  # or wasbs://CONTAINER@WEST.blob.core.windows.net/PATH/
outputs:
  result:
    type: uri_folder
environment:
  image: library/python:3.12
# compute: azureml:CLUSTER  # Without it, the job runs serverless.
