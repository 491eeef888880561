# `channel` lists the packages of a made-up `defaults`, each with what it depends on.
unsolvable-requirement:
  job: |
    command: ls
    environment:
      image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04
      conda_file: conda.yml
  files:
    conda.yml: |
      channels: [defaults]
      dependencies:
        - python=3.8
        - pandas=2.2
  channel:
    python 3.8.20: []
    python 3.10.14: []
    pip 24.2: [python]
    pandas 2.0.3: ["python >=3.8"]
    pandas 2.2.3: ["python >=3.9"]
  mend: [python=3.8, python=3.10]
