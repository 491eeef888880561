# yaml-language-server: $schema=.amlio/job.schema.json
description: Read very many small files again in every epoch.
code: src
command: >-
  python main.py
  --data ${{inputs.data}}
  --epochs ${{inputs.epochs}}
  --out ${{outputs.result}}
inputs:
  data:
    type: uri_folder
    path: data  # or azureml://datastores/NAME/paths/PATH
    profile: multi-epoch
    # prefetch: data  # Speeds up the first epoch, if each node reads most of the files.
  epochs: 5
outputs:
  result:
    type: uri_folder
environment:
  image: library/python:3.12
# compute: azureml:CLUSTER  # Without it, the job runs serverless.
