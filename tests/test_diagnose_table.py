"""Each failure in `amlio diagnose`'s table, in the form that its program prints."""

import re

import pytest

from amlio.advise.diagnose.job_terms import TERMS
from amlio.advise.diagnose.signatures import signatures
from tests.support.components import REPOSITORY
from tests.support.job_logs import (
    LIBRARIES,
    build,
    findings_in,
    only_finding,
    progress,
    traceback,
)

# Each row is the kind, what the log says, and a part of the message or the fix.
RAISED = [
    ("removed-module", "ModuleNotFoundError: No module named 'crypt'", "standard-crypt"),
    ("removed-module", "ModuleNotFoundError: No module named 'smtpd'", "python<3.12"),
    ("removed-module", "AttributeError: module 'pkgutil' has no attribute 'ImpImporter'", "3.12"),
    ("missing-module", "ModuleNotFoundError: No module named 'tomllib'", "3.11 or newer"),
    ("missing-module", "ModuleNotFoundError: No module named 'tkinter'", "MPLBACKEND"),
    ("missing-module", "ModuleNotFoundError: No module named '_bz2'", "complete Python"),
    (
        "version-mismatch",
        "ImportError: cannot import name 'Set' from 'collections' (/usr/lib/python3.10/c.py)",
        "collections.abc",
    ),
    (
        "marshmallow-version",
        "ImportError: cannot import name 'FieldInstanceResolutionError' from 'marshmallow.utils'",
        "azure-ai-ml>=1.26.3",
    ),
    ("out-of-memory", "OpError: OOM when allocating tensor on CPU:0 by allocator cpu", "the node"),
    ("out-of-memory", "ray.exceptions.OutOfMemoryError: Task was killed", "the node"),
    (
        "unknown-argument",
        "ValueError: Some specified arguments are not used by the HfArgumentParser: ['--a', 'b']",
        "take '--a b'",
    ),
    ("missing-module", "ModuleNotFoundError: No module named 'cv2'", "opencv-python-headless"),
    ("missing-module", "ImportError: Missing optional dependency 'xlrd'. Use pip.", "add xlrd"),
    ("import-path", "ModuleNotFoundError: No module named 'src'", "PYTHONPATH=."),
    ("import-path", "ImportError: attempted relative import with no known parent package", "-m"),
    ("removed-module", "ModuleNotFoundError: No module named 'distutils'", "python<3.12"),
    ("version-mismatch", "ModuleNotFoundError: No module named 'torch._six'", "pin torch"),
    (
        "version-mismatch",
        f"ImportError: cannot import name 'Old' from 'sklearn.utils' ({LIBRARIES}/sklearn/u.py)",
        "pin scikit-learn",
    ),
    ("no-pkg-resources", "ModuleNotFoundError: No module named 'pkg_resources'", "setuptools<82"),
    ("numpy-version", "ValueError: numpy.dtype size changed, may indicate binary", "numpy<2"),
    (
        "marshmallow-version",
        f"ImportError: cannot import name '_T' from 'marshmallow.fields' ({LIBRARIES}/m.py)",
        "1.26.3",
    ),
    ("missing-library", "ImportError: libGL.so.1: cannot open shared object file", "headless"),
    ("missing-library", "OSError: libcudnn.so.8: cannot open shared object file", "libcudnn.so.8"),
    (
        "no-mlflow-plugin",
        "mlflow.tracking.registry.UnsupportedModelRegistryStoreURIException:  Model registry "
        "functionality is unavailable; got unsupported URI 'azureml://x' for model registry",
        "azureml-mlflow",
    ),
    (
        "mlflow-too-new",
        "TypeError: azureml_artifacts_builder() got an unexpected keyword argument 'tracking_uri'",
        "3.1.1",
    ),
    (
        "mlflow-too-new",
        "mlflow.exceptions.MlflowException: API request to endpoint /api/2.0/mlflow/logged-models "
        "failed with error code 404 != 200. Response body: ''",
        "mlflow<3",
    ),
    (
        "too-many-parameters",
        "mlflow.exceptions.RestException: INVALID_PARAMETER_VALUE: Response: {'Error': {'Message': "
        "'A field of the entity is over the size limit. FieldName=Parameters, Limit=200'}}",
        "log_dict",
    ),
    (
        "mlflow-too-old",
        "mlflow.exceptions.MlflowException: Model Registry features are not supported by the store "
        "with URI: 'file:///home/mlruns'. Stores with the following URI schemes are supported",
        "MLflow 2.1",
    ),
    (
        "other-experiment",
        "mlflow.exceptions.MlflowException: Cannot start run with ID 99beae56 because active "
        "experiment ID does not match environment run ID. Make sure --experiment-name matches",
        "experiment_name",
    ),
    (
        "output-not-empty",
        "mlflow.exceptions.MlflowException: Path '/mnt/model' already exists and is not empty",
        "${{name}}",
    ),
    ("read-only-input", "OSError: [Errno 30] Read-only file system: '/in/a.idx'", "outputs"),
    ("disk-full", "OSError: [Errno 28] No space left on device", "cache_size"),
    (
        "no-token",
        "azure.core.exceptions.ClientAuthenticationError: No token received.",
        "user_identity",
    ),
    (
        "storage-keys-off",
        "azure.core.exceptions.HttpResponseError: This is not permitted.\nRequestId:1\n"
        "ErrorCode:KeyBasedAuthenticationNotPermitted",
        "identity access",
    ),
    (
        "access-denied",
        "azure.core.exceptions.HttpResponseError: No.\nErrorCode:AuthorizationPermissionMismatch",
        "Storage Blob Data Reader",
    ),
    (
        "not-found",
        "azureml.dataprep.api.errorhandlers.ExecutionError: \n"
        "Error Code: ScriptExecution.StreamAccess.NotFound",
        "`path`",
    ),
    (
        "duplicate-gpu",
        "torch.distributed.DistBackendError: NCCL error in: NCCLUtils.hpp:275, invalid usage\n"
        "ncclInvalidUsage: This usually reflects invalid usage of NCCL library.\nLast error:\n"
        "Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 100000",
        "LOCAL_RANK",
    ),
    ("missing-rank-variable", "KeyError: 'OMPI_COMM_WORLD_RANK'", "{type: mpi}"),
    ("missing-rank-variable", "KeyError: 'NODE_RANK'", "{type: pytorch}"),
    (
        "shared-memory",
        "RuntimeError: DataLoader worker (pid 91) is killed by signal: Bus error.",
        "resources.shm_size",
    ),
    (
        "shared-memory",
        "RuntimeError: unable to write to file </torch_9_1>: No space left on device (28)",
        "resources.shm_size",
    ),
    ("gpu-out-of-memory", "torch.OutOfMemoryError: CUDA out of memory. Tried 2 GiB", "batch"),
    ("out-of-memory", "numpy._core._exceptions._ArrayMemoryError: Unable to allocate", "memory"),
    (
        "out-of-memory",
        "RuntimeError: DataLoader worker (pid 9) is killed by signal: Killed.",
        "work",
    ),
    ("worker-died", "RuntimeError: DataLoader worker (pid(s) 9) exited unexpectedly", "shm_size"),
    ("no-such-gpu", "RuntimeError: CUDA error: invalid device ordinal", "LOCAL_RANK"),
    ("no-gpu", "RuntimeError: Found no NVIDIA driver on your system.", "GPU size"),
    ("cuda-version", "AssertionError: Torch not compiled with CUDA enabled", "CUDA build"),
    ("cuda-version", "RuntimeError: CUDA error: no kernel image is available for execution", "pin"),
    ("device-assert", "RuntimeError: CUDA error: device-side assert triggered", "BLOCKING"),
    ("gpu-fault", "RuntimeError: CUDA error: uncorrectable ECC error encountered", "again"),
    (
        "port-in-use",
        "torch.distributed.DistNetworkError: The server socket has failed to listen on any local "
        "network address. port: 29500, name: EADDRINUSE, message: address already in use",
        "process_count_per_instance",
    ),
    (
        "unused-parameters",
        "RuntimeError: Expected to have finished reduction in the prior iteration before",
        "find_unused_parameters",
    ),
    (
        "missing-file",
        "FileNotFoundError: [Errno 2] No such file or directory: '/mnt/cap/wd/INPUT_raw/a.csv'",
        "input 'raw'",
    ),
    (
        "missing-file",
        "FileNotFoundError: [Errno 2] No such file or directory: '../data/a.csv'",
        "make it an input",
    ),
    ("wrong-input-type", "IsADirectoryError: [Errno 21] Is a directory: '/in'", "uri_file"),
    ("syntax-error", "SyntaxError: invalid syntax", "train.py:12"),
    ("ranks-timed-out", "RuntimeError: Timed out waiting 4000ms for recv operation to", "timeout"),
    ("ranks-never-met", "torch.distributed.DistStoreError: Timed out after 901 s", "MASTER_ADDR"),
    ("rank-lost", "RuntimeError: [pair.cc:553] Connection closed by peer [a]:1", "all ranks"),
    ("nccl-error", "RuntimeError: NCCL error in: x.cpp:1, unhandled system error", "NCCL_DEBUG"),
    ("gated-model", "OSError: You are trying to access a gated repo.", "HF_TOKEN"),
    ("version-mismatch", "TypeError: Descriptors cannot be created directly.", "protobuf<3.21"),
    ("missing-module", "ModuleNotFoundError: No module named 'azureml'", "with azureml-"),
    ("disk-full", "RuntimeError: PytorchStreamWriter failed writing file data/1", "checkpoints"),
    ("stopped", "KeyboardInterrupt", "spot"),
]
PRINTED = [
    ("unknown-argument", "FATAL Flags parsing error: Unknown command line flag 'lr'", "flag 'lr'"),
    ("shared-memory", "[ERROR] ['python', 'a.py'] exits with return code = -7", "shm_size"),
    ("native-crash", "[ERROR] ['python', 'a.py'] exits with return code = -11", "native"),
    ("duplicate-openmp", "OMP: Error #15: Initializing libiomp5.so, but found another", "OpenMP"),
    ("nccl-error", "a:1:2 [0] NCCL WARN NET/IB : Got completion with error 12", "InfiniBand"),
    (
        "registry-unreachable",
        "Error response from daemon: Get https://host/v2/: net/http: request canceled",
        "firewall",
    ),
    (
        "unreadable-value",
        traceback('  File "<unknown>", line 1\n    [1,\nSyntaxError: never closed').rstrip(),
        "in quotes",
    ),
    (
        "unknown-argument",
        "usage: a.py [--l_rate X]\na.py: error: unrecognized arguments: --l-rate 1",
        "write --l_rate",
    ),
    ("unknown-argument", "a.py: error: unrecognized arguments: world", "double quotes"),
    ("unknown-argument", "Error: No such option: --epoch Did you mean --epochs?", "write --epochs"),
    ("unknown-argument", "╭─ Error ─╮\n│ No such option: --lx    │\n╰─────────╯", "remove --lx"),
    ("unknown-argument", "Could not override 'lr'.\nTo append use +lr=1", "'lr'"),
    ("missing-module", "/usr/bin/python3: No module named torch", "add torch"),
    ("empty-argument", "a.py: error: argument -r/--rate: expected one argument", "$[[--rate $"),
    ("missing-argument", "a.py: error: the following arguments are required: --data", "--data"),
    ("missing-argument", "Error: Missing option '--data'.", "--data"),
    ("invalid-argument", "a.py: error: argument --n: invalid int value: '1.5'", "'1.5'"),
    ("invalid-argument", "Error: Invalid value for '--n': 'x' is not a valid integer.", "--n"),
    (
        "missing-script",
        "python: can't open file '/x/exe/wd/a.py': [Errno 2] No such file",
        "'a.py'",
    ),
    ("command-not-found", "/bin/bash: line 1: torchrun: command not found", "add torch"),
    ("command-not-found", "/bin/bash: line 2: --epochs: command not found", "line break"),
    ("not-executable", "/bin/bash: line 1: ./run.sh: Permission denied", "`bash`"),
    ("shell-syntax", "/bin/bash: -c: line 1: syntax error near unexpected token `('", "quotes"),
    ("windows-line-endings", "run.sh: line 2: $'\\r': command not found", "'run.sh'"),
    ("windows-line-endings", "run.sh: line 1: set: pipefail\r: invalid option name", "LF"),
    ("missing-requirements-file", "ERROR: Could not open requirements file: [Errno 2] No", "-r"),
    ("out-of-memory", "run.sh: line 4:    57 Killed                  python a.py", "137"),
    ("shared-memory", "run.sh: line 4:    57 Bus error               (core dumped) a", "shm_size"),
    ("native-crash", "Fatal Python error: Segmentation fault", "PYTHONFAULTHANDLER"),
    ("duplicate-gpu", "n:1:2 [0] init.cc:737 NCCL WARN Duplicate GPU detected : rank 0", "GPUs"),
    (
        "metric-not-logged",
        "[2026-03-01T10:00:00][ENFORCER][INFO]Jobs [a] do not contain any metrics with the primary "
        "metric name at this moment, policy cannot be applied.\n[CONTROLLER][INFO]It is FINISHED",
        "objective.primary_metric",
    ),
]
FROM_AZURE = [
    ("cannot-mount", "AzureMLCompute job failed.\nBFSMountError: Unable to mount", "firewall"),
    ("cannot-mount", "Run failed: AZFMountError: unable to mount Azure File", "share"),
    ("cannot-mount", 'MountVolume.SetUp failed for volume "a"', "datastore"),
    ("wrong-architecture", "OrchestrateJobError: exec /bin/sh: exec format error", "linux/amd64"),
    ("container-failed", "AzureMLCompute job failed.\nJobContainerConfigFailed: no", "container"),
    ("image-build-failed", "Image build failed. For more details, check the log.", "20_image"),
    (
        "image-pull-denied",
        "AzureMLCompute job failed.\nFailedPullingImage: Unable to pull",
        "AcrPull",
    ),
    ("no-such-image", "Failed to pull Docker image a:1: manifest for a:1 not found", "image"),
    ("missing-build-path", '"message": "The ContextUri field is required."', "build.path"),
    ("no-such-environment", "(UserError) No environment exists for name: gpu, version: 2", "'gpu'"),
    ("optional-input", "Message: Optional input x must be placed in nested argument: $[[]]", "$[["),
    ("empty-input", '{"errors": {"Value": ["The Value field is required."]}}', "`inputs`"),
    ("invalid-step-name", "Node name should be a valid python identifier(lower letters", "under"),
    ("no-such-datastore", "Could not find datastore: raw_data.", "'raw_data'"),
    ("no-such-compute", "(UserError) Unknown compute target 'gpu'.", "'gpu'"),
    ("quota-exceeded", "An Exception with status code JobNodeCountExceedsCoreQuota, The", "quota"),
    ("invalid-instance-type", "Invalid instance type. The requests are too large", "instance_type"),
    ("not-found", "Error Code: ScriptExecution.StreamAccess.NotFound\nNative Error: x", "`path`"),
    ("not-found", "Failed to mount URI a at b: DataAccessError(NotFound)", "`path`"),
    ("write-denied", "Error Code: ScriptExecution.WriteStreams.Authentication", "Contributor"),
    (
        "cannot-mount",
        "Error Code: ScriptExecution.StreamAccess.Validation\nValidation Error Code: NotSupported\n"
        "\tNotSupported { message: \"Mounting http resource requires 'Content-Length' header\" }",
        "datastore",
    ),
    (
        "out-of-memory",
        "Execution failed. User process 'python' exited with status code 137.",
        "memory",
    ),
    ("time-limit", "it timed out after 60 s (limits.timeout)", "raise `limits.timeout`"),
]
PIP_FAILED = "\nPip subprocess output:\n" + "Collecting six\n  Downloading six.whl\n" * 400
PIP_FAILED += "CondaEnvException: Pip failed"
NO_VERSIONS = "ERROR: Could not find a version that satisfies the requirement a"
NO_VERSIONS += " (from versions: none)"
BUILT = [
    ("no-such-package", NO_VERSIONS, "correct the name"),
    ("index-denied", f"WARNING: 401 Error, Credentials not correct\n{NO_VERSIONS}", "login"),
    (
        "index-unreachable",
        f"WARNING: Retrying (Retry(total=0)) after connection broken by 'A'\n{NO_VERSIONS}",
        "firewall",
    ),
    (
        "unsigned-repository",
        "W: GPG error: NO_PUBKEY 0A\nE: The repository 'https://host InRelease' is not signed.",
        "newer base image",
    ),
    ("disk-full", "ERROR: OSError: [Errno 28] No space left on device", "image_build_compute"),
    ("no-conda", "Unable to run conda package manager.", "conda"),
    (
        "package-build-failed",
        "Collecting fast\n  error: subprocess-exited-with-error\n"
        "  egg_info did not run successfully.\n"
        + traceback("ModuleNotFoundError: No module named 'torch'", script="setup.py").rstrip(),
        "install torch first",
    ),
    (
        "no-such-package",
        "ERROR: Ignored the following yanked versions: 2.4.0\n"
        f"ERROR: No matching distribution found for torch==2.1.0+cu118{PIP_FAILED}",
        "--extra-index-url",
    ),
    ("no-such-package", "ERROR: No matching distribution found for cv2", "opencv-python-headless"),
    ("invalid-requirement", f"ERROR: Invalid requirement: 'six=1.2' (from{PIP_FAILED}", "six==1.2"),
    ("invalid-requirement", "ERROR: Invalid requirement: 'six 1.2': Expected end", "NAME==VERSION"),
    (
        "placeholder-package",
        "  error: subprocess-exited-with-error\n      The 'sklearn' PyPI package is deprecated, use"
        f"\nerror: metadata-generation-failed{PIP_FAILED}",
        "scikit-learn",
    ),
    (
        "missing-requirements-file",
        "ERROR: Could not open requirements file: [Errno 2] No such file or directory: '/r.txt'",
        "under `pip:`",
    ),
    (
        "conflicting-requirements",
        "ERROR: Cannot install a==1 and b==2 because these package versions have conflicting "
        "dependencies.\nERROR: ResolutionImpossible: for help visit",
        "a==1 and b==2",
    ),
    ("conflicting-requirements", "LibMambaUnsatisfiableError: Encountered problems", "loosen"),
    (
        "no-such-conda-package",
        "Solving environment: ...working... failed\n\nResolvePackageNotFound: \n  - vc=14.2=h21\n",
        "vc=14.2=h21",
    ),
    ("unusable-channel", "UnavailableInvalidChannel: HTTP 404 Not Found for channel", "channels"),
    ("no-conda", "/bin/sh: 1: conda: not found", "Dockerfile"),
    ("conda-activate", "conda: error: argument COMMAND: invalid choice: 'activate' (", "conda run"),
    (
        "missing-dockerfile",
        "ERROR: resolve : lstat deploy: no such file or directory",
        "build.path",
    ),
    (
        "missing-build-file",
        '#7 ERROR: failed to calculate checksum of ref a::b: "/r.txt": not found',
        "r.txt",
    ),
    ("no-such-system-package", "#6 1.204 E: Unable to locate package libfoo", "apt-get update"),
    ("package-build-failed", "  ERROR: Failed building wheel for psycopg2", "psycopg2"),
    ("slow-solve", "Solving environment: ...working... Killed", "fewer"),
    ("out-of-memory", "Collecting torch\nKilled", "--no-cache-dir"),
    ("image-build-failed", "ERROR: the mirror is on fire", "on fire"),
]
LOGS = [
    *((kind, progress() + traceback(said), words) for kind, said, words in RAISED),
    *((kind, f"{progress()}{said}\n", words) for kind, said, words in PRINTED),
    *FROM_AZURE,
    *((kind, build(said), words) for kind, said, words in BUILT),
    (
        "slow-solve",
        "Step 8/14 : RUN conda env create\nSolving environment: ...working... ",
        "pinned",
    ),
]


@pytest.mark.parametrize(("kind", "log", "words"), LOGS, ids=[row[0] for row in LOGS])
def test_a_known_failure_is_one_finding_with_its_line_and_its_fix(kind, log, words):
    finding = only_finding(log, "20_image_build_log.txt" if "Step 8" in log else "pasted.log")
    assert finding["kind"] == kind and words in finding["message"] + finding["fix"]
    lines = log.replace("\r", "\\r").replace("\t", " ").split("\n")
    for quote in finding["evidence"]:
        assert quote["text"] == lines[quote["line"] - 1].rstrip()


@pytest.mark.parametrize("said", [row[1] for row in RAISED], ids=[row[0] for row in RAISED])
def test_the_same_exception_is_none_once_the_job_goes_on(said):
    assert findings_in(progress() + traceback(said, top="load") + progress(2)) == []


def test_every_kind_is_tried_above_and_listed_in_the_docs():
    kinds = {each.kind for each in signatures()} - {"launcher-failed", "process-failed"}
    page = (REPOSITORY / "docs/diagnose.md").read_text()
    assert kinds - {row[0] for row in LOGS} == set()
    assert [kind for kind in kinds if f"`{kind}`" not in page] == []


def test_each_pattern_gives_what_its_row_speaks_of():
    for row in signatures():
        assert row.source
        needed = set(re.findall(r"<([a-z_]+)>", row.message + row.fix)) - {*TERMS, *row.defaults}
        for pattern in row.patterns:
            assert needed <= set(pattern.groupindex), pattern.pattern
