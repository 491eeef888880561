$schema: https://azuremlschemas.azureedge.net/latest/environment.schema.json
name: tides-env
version: "3"
description: An image with a conda file.
tags: {team: coast}
image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04:20250101.v1
conda_file: ../shared/conda.yml
os_type: linux
