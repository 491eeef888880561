# As in job-files.yml.
ignored-file:
  files:
    src/.gitignore: "data/\n"
    src/train.py: "from data.loading import load\n"
    src/data/loading.py: "def load(): ...\n"
  job: |
    code: src
    command: python train.py
    environment: {image: "python:3.12"}
  mend: ["data/\n", "*.csv\n"]
missing-module:
  files: {src/lib/orchard.py: "print(1)\n"}
  job: |
    code: src
    command: python -m orchard
  mend: [python, cd lib && python]
unreachable-import:
  files:
    src/train.py: "from src.steps import run\n"
    src/steps.py: "def run(): ...\n"
  job: |
    code: src
    command: python train.py
    environment: {image: "python:3.12"}
  mend: [src.steps, steps]
missing-package:
  files:
    src/train.py: "import cv2\n"
    conda.yml: "dependencies: [python=3.11, pip, pip: [numpy]]\n"
  job: |
    code: src
    command: python train.py
    environment: {image: condaforge/miniforge3, conda_file: conda.yml}
  mend: ["[numpy]", "[opencv-python-headless]"]
missing-mlflow-plugin:
  files:
    src/train.py: "import mlflow\n\nmlflow.log_metric('loss', 0.3)\n"
    conda.yml: "dependencies: [python=3.11, pip, pip: [mlflow==2.16.2]]\n"
  job: |
    code: src
    command: python train.py
    environment: {image: condaforge/miniforge3, conda_file: conda.yml}
  mend: [2.16.2, "2.16.2, azureml-mlflow"]
script-syntax:
  files: {src/train.py: "%pip install matplotlib\n"}
  job: |
    code: src
    command: python train.py
  mend: ["%pip", "# %pip"]
python-version:
  files: {src/train.py: "def load(path: str | None): ...\n"}
  job: |
    code: src
    command: python train.py
    environment: {image: "python:3.9"}
  mend: ["3.9", "3.10"]
removed-module:
  files: {src/train.py: "import imp\n"}
  job: |
    code: src
    command: python train.py
    environment: {image: "python:3.12"}
  mend: [import imp, import importlib]
script-line-ends:
  files: {src/run.sh: "python train.py\r\n"}
  job: |
    code: src
    command: bash run.sh
  mend: ["\r", ""]
unset-rank-variable:
  files: {src/train.py: "import os\n\nrank = int(os.environ['LOCAL_RANK'])\n"}
  job: |
    code: src
    command: python train.py
    distribution: {type: mpi}
  mend: [mpi, pytorch]
late-mount-setting:
  files: {src/train.py: "import os\n\nos.environ['DATASET_MOUNT_READ_THREADS'] = '64'\n"}
  job: |
    code: src
    command: python train.py
  mend: [os.environ, "# os.environ"]
needs-user-identity:
  files:
    src/train.py: |
      from azure.ai.ml.identity import AzureMLOnBehalfOfCredential

      credential = AzureMLOnBehalfOfCredential()
  job: |
    code: src
    command: python train.py
    identity: {type: managed}
  mend: [managed, user_identity]
metric-never-logged:
  files: {src/train.py: "import mlflow\n\nmlflow.log_metric('val_loss', 0.3)\n"}
  job: |
    type: sweep
    trial: {code: src, command: "python train.py ${{search_space.rate}}", environment: "azureml:env:1"}
    search_space: {rate: {type: choice, values: [0.1, 0.01]}}
    sampling_algorithm: grid
    objective: {goal: minimize, primary_metric: val-loss}
    limits: {max_total_trials: 2}
  mend: [val-loss, val_loss]
more-processes-than-gpus:
  job: |
    command: torchrun --nproc_per_node 8 -m trainer
    resources: {instance_type: Standard_NC96ads_A100_v4}
  mend: [node 8, node 4]
idle-gpus:
  job: |
    command: python -m trainer
    distribution: {type: pytorch, process_count_per_instance: 4}
    resources: {instance_type: Standard_ND96isr_H100_v5}
  mend: ["instance: 4", "instance: 8"]
missing-gpu:
  files: {src/train.py: "import torch\n\ndevice = torch.device('cuda:1')\n"}
  job: |
    code: src
    command: python train.py
    resources: {instance_type: Standard_NC24ads_A100_v4}
  mend: ["cuda:1", "cuda:0"]
