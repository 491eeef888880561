# yaml-language-server: $schema=.amlio/job.schema.json
description: Read a v1 TabularDataset with the mltable package.
code: src
command: python main.py --data ${{inputs.data}} --out ${{outputs.result}}
inputs:
  data:
    type: mltable
    path: table  # Sample data. To read your dataset, write azureml:NAME:VERSION.
    mode: direct
outputs:
  result:
    type: uri_folder
environment:
  image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04
  conda_file:
    dependencies: [python=3.12, pip, pip: [mltable, pandas]]
# compute: azureml:CLUSTER  # Without it, the job runs serverless.
