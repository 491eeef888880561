name: train
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - numpy=1.26
  - conda-forge::tqdm
  - pip:
      - --extra-index-url https://wheels.example.com/whl/cpu
      - mlflow==2.16.2
      - azureml-mlflow==1.57.0.post1
      - requests[socks]>=2.31
      - requests<3
      - tomli; python_version < '3.11'
