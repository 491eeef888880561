name: tides-inline
image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04:20250101.v1
conda_file:
  channels: [conda-forge]
  dependencies: [python=3.11]
