"""What a script needs of its job: variables, an identity, a metric's name and GPUs."""

from pathlib import Path

import pytest
import yaml
from azure.ai.ml.entities import Environment

import amlio
from amlio.checks.files import check_paths
from amlio.vocabulary.vms import gpus_of
from tests.support.cli import write
from tests.support.scripts import report, rules, said

RANK = "import os\nrank = os.environ['%s']\n"


@pytest.mark.parametrize(
    ("variable", "kind", "is_set"),
    [
        ("LOCAL_RANK", "pytorch", True),
        ("LOCAL_RANK", "mpi", False),
        ("RANK", None, False),
        ("MASTER_ADDR", "mpi", True),
        ("OMPI_COMM_WORLD_RANK", "mpi", True),
        ("OMPI_COMM_WORLD_RANK", "pytorch", False),
        ("TF_CONFIG", "tensorflow", True),
        ("TF_CONFIG", "pytorch", False),
    ],
)
def test_a_distribution_sets_only_its_own_variables(variable, kind, is_set):
    fields = {"distribution": {"type": kind}} if kind else {}
    expected = [] if is_set else ["warning unset-rank-variable src/train.py:2"]
    assert said(RANK % variable, **fields) == expected


@pytest.mark.parametrize(
    ("script", "command", "is_found"),
    [
        ("import os\nint(os.getenv('RANK'))", "python train.py", True),
        ("import torch.distributed as d\nd.init_process_group('nccl')", "python train.py", True),
        (RANK % "NODE_RANK", "torchrun train.py", True),
        ("", "torchrun --node_rank=$NODE_RANK train.py", True),
        ("", "torchrun --node_rank ${NODE_RANK:-0} train.py", False),
        (RANK % "RANK", "torchrun train.py", False),
        (RANK % "RANK", "RANK=0 python train.py", False),
        (RANK % "OMPI_COMM_WORLD_RANK", "mpirun -n 2 python train.py", False),
        ("import os\nint(os.getenv('RANK', 0))", "python train.py", False),
        ("import os\nif 'RANK' in os.environ:\n    os.environ['RANK']", "python train.py", False),
        (
            "import os\nos.environ.setdefault('RANK', '0')\nos.environ['RANK']",
            "python train.py",
            False,
        ),
        ("import os\nx = os.environ['RANK'] if False else 0", "python train.py", False),
        ("import d\nd.init_process_group('gloo', 'tcp://a', rank=0)", "python train.py", False),
    ],
)
def test_other_ways_to_need_or_set_a_rank(script, command, is_found):
    assert rules(script, command) == ["unset-rank-variable"] * is_found


def test_mount_settings_come_too_late_in_a_script_or_command():
    name = "DATASET_MOUNT_BLOCK_BASED_CACHE_ENABLED"
    assert said(f"import os\nos.environ['{name}'] = 'true'") == [
        "warning late-mount-setting src/train.py:2"
    ]
    assert rules(f"import os\nos.environ.update({{'{name}': '1'}})") == ["late-mount-setting"]
    assert rules("", f"export {name}=true; python train.py") == ["late-mount-setting"]
    assert rules(f"import os\nprint(os.environ.get('{name}'))") == []
    assert rules(f"import os, mltable\nos.environ['{name}'] = 'true'") == []


def pipeline(**fields):
    write("src/train.py", "import c\ndef sign_in():\n    return c.AzureMLOnBehalfOfCredential()\n")
    step = {"code": "src", "command": "python train.py", "environment": "azureml:e:1"}
    job = {"type": "pipeline", "settings": {"default_compute": "azureml:c"}}
    job |= {"jobs": {"a": step | fields.pop("step", {})}, **fields}
    return [each.rule for each in check_paths([write("p.yml", yaml.safe_dump(job))]).findings]


def test_a_step_has_its_own_identity_or_its_pipeline_s():
    user, managed = {"identity": {"type": "user_identity"}}, {"identity": {"type": "managed"}}
    assert pipeline() == pipeline(step=managed, **user) == ["needs-user-identity"]
    assert pipeline(step=user) == pipeline(**user) == []


def test_a_script_with_another_credential_to_fall_back_on_is_quiet():
    script = "try:\n    c = AzureMLOnBehalfOfCredential()\nexcept Exception:\n    c = None\n"
    assert rules(script) == []


@pytest.mark.parametrize(
    ("script", "is_found"),
    [
        ("import mlflow\nmlflow.log_metric('loss', 1)\nprint('val_loss')", True),
        ("import mlflow\nmlflow.log_metrics({'Val_Loss': 1})", True),
        ("import mlflow\nmlflow.log_metric(f'train_{name}', 1)", True),
        ("import numpy\nprint(numpy.log(2))", True),
        ("import mlflow\nmlflow.log_metric(key='val_loss', value=1)", False),
        ("import mlflow\nmlflow.log_metric(f'{split}_loss', 1)", False),
        ("import mlflow\nmlflow.log_metrics(scores)", False),
        ("import mlflow\nmlflow.log_metrics({**scores})", False),
        ("import mlflow\nmlflow.autolog()", False),
        ("import mlflow\nfit(report=mlflow.log_metric)", False),
        ("import mlflow\nmlflow.MlflowClient().log_metric(run, 'val_loss', 1)", False),
        ("from azureml.core import Run\nRun.get_context().log('val_loss', 1)", False),
        ("import transformers", False),
        ("import logs", False),
    ],
)
def test_a_sweep_s_metric(script, is_found):
    write("src/train.py", script)
    write("src/logs.py", "from mlflow import log_metric\nlog_metric('val_loss', 1)\n")
    write(
        "sweep.yml",
        """\
        type: sweep
        trial: {code: src, command: "python train.py ${{search_space.a}}", environment: {image: a}}
        search_space: {a: {type: choice, values: [1]}}
        sampling_algorithm: grid
        objective: {goal: minimize, primary_metric: val_loss}
        limits: {max_total_trials: 1}
        """,
    )
    findings = check_paths([Path("sweep.yml")]).findings
    assert [(f.rule, f.position.line) for f in findings] == [("metric-never-logged", 5)] * is_found


@pytest.mark.parametrize(
    ("size", "gpus"),
    [
        ("Standard_NC64as_T4_v3", 4),
        ("STANDARD_ND96ISR_H100_V5", 8),
        ("Standard_NV6ads_A10_v5", 1),
        ("Standard_DS3_v2", 0),
        ("Standard_E16s_v3", 0),
        ("Standard_ND128isr_NDR_GB200_v6", None),
        ("nc24", None),
        ("defaultinstancetype", None),
    ],
)
def test_gpus_of_a_size(size, gpus):
    assert gpus_of(size) == gpus


def on(size, processes=None):
    fields = {"resources": {"instance_type": f"Standard_{size}"}}
    if processes:
        fields["distribution"] = {"type": "pytorch", "process_count_per_instance": processes}
    return fields


FOUR, ONE, NONE = "NC96ads_A100_v4", "NC24ads_A100_v4", "DS3_v2"
TORCH = "import torch\n"


@pytest.mark.parametrize(
    ("script", "command", "fields", "expected"),
    [
        (TORCH, "python train.py", on(FOUR, 4), []),
        (TORCH, "python train.py", on(FOUR, 5), ["more-processes-than-gpus"]),
        (TORCH, "deepspeed --num_gpus=8 train.py", on(FOUR), ["more-processes-than-gpus"]),
        (TORCH, "torchrun --nproc-per-node 8 train.py", on(FOUR, 1), ["more-processes-than-gpus"]),
        (TORCH, "python train.py", on(NONE, 4), []),
        (TORCH, "python train.py", on(FOUR, 2), ["idle-gpus"]),
        (TORCH, "python train.py", on(FOUR), ["idle-gpus"]),
        (TORCH, "torchrun train.py", on(FOUR), ["idle-gpus"]),
        (TORCH, "torchrun --nproc_per_node gpu train.py", on(FOUR, 1), []),
        (TORCH, "accelerate launch train.py", on(FOUR), []),
        (TORCH + "torch.nn.DataParallel(m)", "python train.py", on(FOUR), []),
        (TORCH + "import lightning", "python train.py", on(FOUR, 1), []),
        ("print(1)", "python train.py", on(FOUR), []),
        (TORCH + "m.to('cuda:1')", "python train.py", on(ONE), ["missing-gpu"]),
        (TORCH + "torch.cuda.set_device(4)", "python train.py", on(FOUR, 4), ["missing-gpu"]),
        (TORCH + "device = 'cuda:2'", "python train.py", on(ONE), ["missing-gpu"]),
        (TORCH, "CUDA_VISIBLE_DEVICES=0,1 python train.py", on(ONE), ["missing-gpu"]),
        (TORCH, "python train.py --device cuda:3", on(ONE), ["missing-gpu"]),
        ("Trainer(accelerator='gpu', devices=8)", "python train.py", on(FOUR), ["missing-gpu"]),
        (TORCH, "for i in 0 1; do CUDA_VISIBLE_DEVICES=$i python train.py & done", on(FOUR), []),
        (TORCH + "m.cuda()", "python train.py", on(NONE), ["missing-gpu"]),
        (TORCH + "m.cuda()", "python train.py", on(ONE), []),
        (
            TORCH + "m.to('cuda' if torch.cuda.is_available() else 'cpu')",
            "python train.py",
            on(NONE),
            [],
        ),
    ],
)
def test_gpus(script, command, fields, expected):
    assert rules(script, command, **fields) == expected


def test_a_count_that_is_pasted_into_a_launcher_is_pointed_at():
    command = "torchrun --nproc_per_node ${{inputs.n}} train.py"
    (finding,) = report(TORCH, command, inputs={"n": 8}, **on(FOUR)).findings
    assert finding.position.width == len("${{inputs.n}}")


@pytest.mark.parametrize(
    "filling",
    [
        "import importlib\nimportlib.import_module('plugin')",
        "import plugin",
        "from registry import MODELS as KNOWN\nKNOWN.append('b')",
    ],
)
def test_choices_that_other_code_may_add_to_are_not_judged(filling):
    files = {
        "registry.py": "MODELS = ['a']\ndef put(to, name):\n    to.append(name)\n",
        "plugin.py": "from registry import MODELS, put\nput(MODELS, 'b')\n",
        "train.py": "import argparse\nfrom registry import MODELS\n%s\n"
        "p = argparse.ArgumentParser()\np.add_argument('--model', choices=MODELS)\np.parse_args()",
    }
    for code, expected in ("", ["argument-choice"]), (filling, []):
        written = files | {"train.py": files["train.py"] % code}
        assert rules(written, "python train.py --model b") == expected


def test_command_reads_an_environment_object_and_the_size():
    write("src/train.py", "import pandas\n")
    conda = {"dependencies": ["python=3.11", "pip", {"pip": ["numpy", "tqdm=4"]}]}
    environment = Environment(image="condaforge/miniforge3", conda_file=conda)
    with pytest.warns(amlio.JobWarning) as warned:
        amlio.command(
            code="src",
            command="torchrun --nproc_per_node 2 train.py",
            environment=environment,
            instance_type=f"Standard_{ONE}",
        )
    said = " ".join(str(each.message) for each in warned)
    assert "[invalid-requirement]" in said and "[more-processes-than-gpus]" in said


RATE = "import argparse\np = argparse.ArgumentParser()\np.add_argument('--max-steps', type=int)\n"


def test_command_warns_of_a_literal_that_does_not_fit():
    write("src/train.py", RATE + "p.parse_args()")
    with pytest.warns(amlio.JobWarning, match="argument-type"):
        line = "python train.py --max-steps ${{inputs.n}}"
        amlio.command(code="src", command=line, inputs={"n": "many"})


@pytest.mark.parametrize(
    ("parse", "before", "is_mended"),
    [
        ("parse_args", "", True),
        ("parse_known_args", "", False),
        ("parse_args", "git pull && ", False),
    ],
)
def test_only_a_flag_that_surely_fails_is_mended(parse, before, is_mended):
    (finding,) = report(
        f"{RATE}args, _ = p.{parse}()", before + "python train.py --max_steps 1"
    ).findings
    assert (finding.edit is not None) is is_mended
