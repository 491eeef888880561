# yaml-language-server: $schema=.amlio/job.schema.json
description: Read very many small files, each once.
code: src
command: >-
  python main.py
  --data ${{inputs.data}}
  --out ${{outputs.result}}
inputs:
  data:
    type: uri_folder
    path: data  # or azureml://datastores/NAME/paths/PATH
    # If the script waits for one file at a time, use `profile: multi-epoch` and `prefetch: data`.
    profile: small-files
outputs:
  result:
    type: uri_folder
environment:
  image: library/python:3.12
# compute: azureml:CLUSTER  # Without it, the job runs serverless.
