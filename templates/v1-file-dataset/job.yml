# yaml-language-server: $schema=.amlio/job.schema.json
description: Mount a v1 FileDataset.
code: src
command: python main.py --data ${{inputs.data}} --out ${{outputs.result}}
inputs:
  data:
    type: mltable
    path: table  # Sample data. To read your dataset, write azureml:NAME:VERSION.
    mode: eval_mount
outputs:
  result:
    type: uri_folder
environment:
  image: library/python:3.12
# compute: azureml:CLUSTER  # Without it, the job runs serverless.
