# yaml-language-server: $schema=.amlio/job.schema.json
description: Seek to records all over a large file.
code: src
command: >-
  python main.py
  --data ${{inputs.data}}
  --lookups ${{inputs.lookups}}
  --out ${{outputs.result}}
inputs:
  data:
    type: uri_file
    path: data/records.txt  # or azureml://datastores/NAME/paths/PATH
    profile: random-seek  # Use `dense-seek` if the file may not fit the node's disk.
  lookups: 5
outputs:
  result:
    type: uri_folder
environment:
  image: library/python:3.12
# compute: azureml:CLUSTER  # Without it, the job runs serverless.
