# The form is explained in job-files.yml.
invalid-conda-file:
  job: &with-conda-file |
    command: ls
    environment:
      image: mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04
      conda_file: conda.yml
  files:
    conda.yml: |
      dependencies:
        - python: 3.11
  mend: ["python: ", "python="]
image-without-conda:
  job: |
    command: ls
    environment:
      image: python:3.11
      conda_file: {dependencies: [python=3.11]}
  mend: ["python:3.11", condaforge/miniforge3]
invalid-requirement:
  job: *with-conda-file
  files:
    conda.yml: |
      dependencies:
        - python=3.11
        - pip:
            - tqdm=4.66.5
  mend: [tqdm=, tqdm==]
local-requirement:
  job: *with-conda-file
  files:
    conda.yml: |
      dependencies:
        - python=3.11
        - pip:
            - -r requirements.txt
  mend: [-r requirements.txt, tqdm]
not-a-package:
  job: *with-conda-file
  files:
    conda.yml: |
      dependencies:
        - python=3.11
        - pip:
            - sklearn
  mend: [sklearn, scikit-learn]
not-for-linux:
  job: *with-conda-file
  files:
    conda.yml: |
      dependencies:
        - python=3.11
        - pip:
            - pywin32==306
  mend: ["==306", "==306; sys_platform == 'win32'"]
conflicting-pins:
  job: *with-conda-file
  files:
    conda.yml: |
      dependencies:
        - python=3.11
        - pip:
            - numpy==1.26.4
            - numpy>=2
  mend: [">=2", ">=1.26"]
unknown-python:
  job: *with-conda-file
  files:
    conda.yml: |
      dependencies:
        - python=3.1
  mend: ["python=3.1", "python=3.10"]
version-clash:
  job: *with-conda-file
  files:
    conda.yml: |
      dependencies:
        - python=3.11
        - pip:
            - pandas==1.5.3
  mend: ["1.5.3", "2.2.3"]
invalid-build:
  job: |
    command: ls
    environment:
      build: {dockerfile_path: Dockerfile}
  files:
    docker/Dockerfile: |
      FROM python:3.11
  mend: ["dockerfile_path: Dockerfile", "path: docker"]
missing-in-build:
  job: &with-dockerfile |
    command: ls
    environment:
      build: {path: docker}
  files:
    docker/Dockerfile: |
      FROM python:3.11
      COPY docker/requirements.txt .
      RUN pip install -r requirements.txt
    docker/requirements.txt: |
      tqdm
  mend: [COPY docker/, "COPY "]
conda-activate:
  job: *with-dockerfile
  files:
    docker/Dockerfile: |
      FROM condaforge/miniforge3
      RUN conda create -y -n train python=3.11
      RUN conda activate train && pip install tqdm
  mend: ["activate train &&", "run -n train"]
