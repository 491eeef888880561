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
    # The script waits for each file, so the node reads ahead, which needs a profile with a cache.
    # If the data is far larger than the disk, use `profile: small-files` and many threads instead.
    profile: multi-epoch
    prefetch: data
outputs:
  result:
    type: uri_folder
environment:
  image: library/python:3.12
# compute: azureml:CLUSTER  # Without it, the job runs serverless.
