# yaml-language-server: $schema=.amlio/job.schema.json
description: Read one large file once, with each thread reading a part.
code: src
command: >-
  python main.py
  --data ${{inputs.data}}
  --threads ${{inputs.threads}}
  --out ${{outputs.result}}
inputs:
  data:
    type: uri_file
    path: data/readings.csv  # or azureml://datastores/NAME/paths/PATH
    # The profile `threaded-parts` fetches less, but uses up to 512 MB of memory.
    profile: multi-thread
  threads: 4
outputs:
  result:
    type: uri_folder
environment:
  image: library/python:3.12
# compute: azureml:CLUSTER  # Without it, the job runs serverless.
